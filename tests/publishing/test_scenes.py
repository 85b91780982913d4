from tests.support.panel import add_entry


def test_a_scene_that_builds_the_libraries_address_gets_its_own_copy(project):
    project.add_scenes(1)
    code = b'import("./vendor/" + "three/three.js")'
    add_entry(project.runs, "3d", "alpha", "built", {"index.html": b"", "a.js": code, "in/b.htm": b""}, vendor="abc")
    project.publish(scene_url="https://scenes.example")
    (folder,) = project.root.glob("site-scenes/scenes/built-*")
    assert (folder / "a.js").read_bytes() == code and (folder / "vendor/three/three.js").is_file()
    assert '<script src="../paragone-guard/guard.js"' in (folder / "in/b.htm").read_text()
