"""`sandbox build`, `sandbox verify` and `doctor`, as a maintainer uses them."""

import io
import json
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from paragone_base.files import cache_folder
from sandboxes import SandboxSettings
from sandboxes.local.toolchain import LocalToolchain
from tests.support.cli import paragone
from tests.support.sandboxes import docker_backend, local_backend

pytestmark = pytest.mark.sandbox


@pytest.fixture
def no_engine():
    return {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


@pytest.fixture
def own_cache(tmp_path):
    """A cache that has the slow parts of the toolchain, and no three.js."""
    local_backend()
    built, toolchains = LocalToolchain(SandboxSettings()), tmp_path / "cache/toolchains"
    toolchains.mkdir(parents=True)
    for place in (built.runtime, built.chromium):
        (toolchains / place.name).symlink_to(place)
    assert tmp_path not in cache_folder().parents
    return {"PARAGONE_CACHE": str(tmp_path / "cache")}


@pytest.fixture
def registry():
    """An npm registry with a three.js 0.999.0 and a Rapier 0.20.0 that hold no code."""
    releases = {"three": "0.999.0", "@dimforge/rapier3d-compat": "0.20.0"}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:].replace("%2f", "/").removesuffix(".tgz")
            manifest = {"name": name, "version": releases[name]}
            if self.path.endswith(".tgz"):
                body = packed("package/package.json", json.dumps(manifest).encode())
            else:
                versions = {releases[name]: manifest | {"dist": {"tarball": f"{url}/{name}.tgz"}}}
                body = json.dumps({"name": name, "versions": versions}).encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield {"npm_config_registry": url, "npm_config_update_notifier": "false"}
        server.shutdown()


def packed(name, content):
    archive, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def states(done):
    return {finding["name"]: finding["state"] for finding in json.loads(done.stdout)}


@pytest.mark.parametrize("prepared", [local_backend, docker_backend])
def test_verify_passes_on_a_real_build(prepared, tmp_path):
    name = prepared().name
    report = json.loads(
        paragone("sandbox", "verify", "--sandbox", name, "--json", "--out", "seen", cwd=tmp_path).stdout
    )
    proofs = {proof["name"]: proof for proof in report["proofs"]}
    assert report["sandbox"] == name and all(proof["passed"] for proof in proofs.values())
    assert {"three.js version", "WebGL2 frame", "Rapier step", "No network", "Limits in force"} <= proofs.keys()
    assert "wrote 968 triangles, and three.js loaded 968" in proofs["Blender export"]["detail"]
    assert (tmp_path / "seen/blender/screenshot.png").exists()


def test_another_three_is_built_recorded_and_caught_by_verify(tmp_path, own_cache, registry):
    def run(*arguments, expect=0):
        return paragone(
            "sandbox", *arguments, "--sandbox", "local", cwd=tmp_path, env=own_cache | registry, expect=expect
        )

    settings = tmp_path / "paragone.toml"
    settings.write_text('[sandbox.versions]\nthree = "0.998.0"\n')
    refused = run("build", expect=3).stderr.splitlines()[-1]
    assert "could not fetch three 0.998.0" in refused and refused.endswith("then run the same command.")

    settings.write_text('[sandbox.versions]\nthree = "0.999.0"\n')
    built = run("build", "--json")
    assert built.stderr == "Fetching three.js 0.999.0 and Rapier 0.20.0\n"
    assert "three.js 0.999.0 instead of 0.186.0" in json.loads(built.stdout)["deviations"]

    verified = run("verify", expect=1)
    assert "Fetching" not in verified.stderr
    assert "The local sandbox failed: WebGL2 frame, Rapier step, Blender export." in verified.stdout


def test_doctor_on_a_ready_machine_names_keys_and_never_shows_them(tmp_path, no_engine):
    local_backend()
    (tmp_path / ".env").write_text("ANTHROPIC_API_KEY=canary-canary\n")
    done = paragone("doctor", cwd=tmp_path, env=no_engine)
    assert "ANTHROPIC_API_KEY" in done.stdout and "canary" not in done.stdout + done.stderr
    assert "so the local sandbox is used" in done.stdout and "three.js 0.186.0" in done.stdout


def test_doctor_builds_nothing(tmp_path, no_engine):
    done = paragone("doctor", "--json", cwd=tmp_path, env=no_engine | {"PARAGONE_CACHE": str(tmp_path / "cache")})
    assert states(done)["Toolchain"] == "note" and "paragone sandbox build" in done.stdout
    assert not (tmp_path / "cache").exists()


def test_doctor_and_build_name_what_is_missing_and_how_to_get_it(tmp_path, no_engine):
    bare = no_engine | {"PATH": str(tmp_path)}
    assert "apt-get install bubblewrap" in paragone("sandbox", "build", cwd=tmp_path, env=bare, expect=3).stderr

    (tmp_path / "paragone.toml").write_text("[sandbox]\ncors = 2\n")
    done = paragone("doctor", cwd=tmp_path, env=bare, expect=1)
    assert "apt-get install bubblewrap" in done.stdout and "Did you mean 'cores'" in done.stdout
    assert done.stdout.endswith("Missing: Settings, bubblewrap.\n")
    assert (
        states(paragone("doctor", "--sandbox", "docker", "--json", cwd=tmp_path, env=bare, expect=1))["Docker"]
        == "missing"
    )


def test_doctor_reports_a_docker_engine(tmp_path):
    docker_backend()
    found = states(paragone("doctor", "--json", cwd=tmp_path))
    assert found["Docker"] == found["Toolchain"] == "ok" and "bubblewrap" not in found
