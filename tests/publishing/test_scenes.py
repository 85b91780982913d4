import shutil

import pytest

import paragone
from tests.support.panel import add_entry


def test_a_scene_that_builds_the_libraries_address_gets_its_own_copy(project):
    project.add_scenes(1)
    code = b'import("./vendor/" + "three/three.js")'
    add_entry(project.runs, "3d", "alpha", "built", {"index.html": b"", "a.js": code, "in/b.htm": b""}, vendor="abc")
    project.publish(scene_url="https://scenes.example")
    (folder,) = project.root.glob("site-scenes/scenes/built-*")
    assert (folder / "a.js").read_bytes() == code and (folder / "vendor/three/three.js").is_file()
    assert '<script src="../paragone-guard/guard.js"' in (folder / "in/b.htm").read_text()


def test_the_policy_comes_before_anything_of_the_scenes(project):
    project.add_scenes(1)
    page = b"<!--><p>This ends the head, where a policy must be.--><!doctype html>"
    add_entry(project.runs, "3d", "alpha", "early", {"index.html": page}, vendor="abc")
    project.publish(scene_url="https://scenes.example")
    published = next(project.root.glob("site-scenes/scenes/early-*/index.html")).read_bytes()
    assert published.endswith(page) and b"Content-Security-Policy" in published.removesuffix(page)


def test_verify_names_a_live_scene_that_differs(project):
    project.add_scenes(1)
    project.publish(scene_url="https://scenes.example")
    assert paragone.verify(project.site) == []
    page = next(path for path in project.root.glob("site-scenes/scenes/*/index.html") if "scene-1" in path.read_text())
    page.write_text("A better scene")
    page.with_name("more.js").write_text("")
    (project.root / "site-scenes/_headers").unlink()
    name = page.parent.relative_to(project.root)
    assert paragone.verify(project.site) == [
        "site-scenes/_headers is missing",
        f"3d: beta at task-0: {name}/index.html has changed since it was published",
        f"3d: beta at task-0: {name}/more.js is not in data/scenes.json",
    ]
    moved, said = (project.root / "site-scenes").rename(project.root / "moved"), []
    assert paragone.verify(project.site, log=said.append) == [] and "scenes are not checked" in said[0]
    assert len(paragone.verify(project.site, scene_out=moved)) == 3


def test_leaving_out_the_scenes_address_does_not_take_them_down(project):
    project.add_scenes(1)
    project.publish(scene_url="https://scenes.example")
    with pytest.raises(paragone.InputError, match="Give the same --scene-url again"):
        project.publish()
    assert len(list(project.root.glob("site-scenes/scenes/*/index.html"))) == 3
    shutil.rmtree(project.root / "site-scenes")
    assert project.publish().scenes is None and paragone.verify(project.site) == []
