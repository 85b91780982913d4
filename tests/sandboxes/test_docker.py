"""What only the Docker back end does."""

import json
import tempfile
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from threading import Thread

import pytest

from paragone_base import MachineError
from sandboxes import SandboxSettings, SandboxSpec, choose_backend, wanted_versions
from sandboxes.docker.enclosure import LABEL, remove_abandoned
from sandboxes.docker.image import DOCKERFILE, Image, default_base
from tests.sandboxes.helpers import output_of
from tests.support.sandboxes import docker_backend

pytestmark = pytest.mark.sandbox

HEALTHY = {"MemoryLimit": True, "PidsLimit": True, "CpuCfsQuota": True, "NCPU": 3, "MemTotal": 2**31}


@contextmanager
def engine_that_says(info, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps(info if self.path.endswith("/info") else {"ApiVersion": "1.41"}).encode()
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    # Not tmp_path, which may be too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder, ThreadingUnixStreamServer(f"{folder}/s", Handler) as server:
        monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/s")
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield
        finally:
            server.shutdown()


def test_auto_takes_an_engine_that_answers_and_gives_only_what_it_has(monkeypatch):
    with engine_that_says(HEALTHY, monkeypatch):
        backend = choose_backend("auto", SandboxSettings())
    limits = backend.limits_in_force(SandboxSettings().limits)
    assert (backend.name, limits.cores, limits.memory_mib) == ("docker", 3, 2048)

    assert choose_backend("auto", SandboxSettings()).name == "local"
    with pytest.raises(MachineError, match=r"no engine answers.*--sandbox local"):
        choose_backend("docker", SandboxSettings())


@pytest.mark.parametrize(
    ("info", "cause"),
    [({"MemoryLimit": False}, "cannot limit memory"), ({"SecurityOptions": ["name=rootless"]}, "rootless")],
)
def test_an_engine_that_cannot_keep_the_rules_is_passed_over(info, cause, monkeypatch):
    with engine_that_says(HEALTHY | info, monkeypatch):
        assert choose_backend("auto", SandboxSettings()).name == "local"
        with pytest.raises(MachineError, match=cause):
            choose_backend("docker", SandboxSettings())


def test_the_dockerfiles_default_base_follows_the_versions_file():
    assert f"ARG BASE_IMAGE={default_base(wanted_versions(SandboxSettings()))}\n" in DOCKERFILE.read_text()


def test_the_tag_follows_the_versions_and_not_the_route():
    def tag(**settings):
        return Image(docker_backend().engine, SandboxSettings(**settings)).tag

    assert tag() == tag(base_image="mirror/node", build_network="host") != tag(versions={"three": "0.185.0"})


def test_a_failed_build_names_its_cause_and_leaves_the_image():
    backend = docker_backend()
    image = Image(backend.engine, SandboxSettings(base_image="Not A Name"))
    before = image.find()
    with pytest.raises(MachineError, match=r"invalid reference format.*--base-image"):
        image.build(print, afresh=True)
    assert image.find() == before is not None


def test_the_hosts_proxy_settings_stay_out(workspace, tmp_path, monkeypatch):
    docker_backend()
    (tmp_path / "config.json").write_text(
        json.dumps({"proxies": {"default": {"ftpProxy": "ftp://me:canary@localhost"}}})
    )
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    backend = choose_backend("docker", SandboxSettings())
    with closing(backend.start(SandboxSpec(workspace))) as sandbox:
        container = output_of(sandbox, "cat /proc/self/mountinfo").partition("/containers/")[2][:64]
        assert "canary" not in json.dumps(backend.engine.api.inspect_container(container))


def test_a_container_that_was_never_started_is_swept_up_later(monkeypatch):
    backend = docker_backend()
    api, label = backend.engine.api, f"{LABEL}.test"
    monkeypatch.setattr("sandboxes.docker.enclosure.LABEL", label)  # Other tests are starting containers.
    api.create_container(Image(backend.engine, SandboxSettings()).tag, labels=[label])
    remove_abandoned(backend.engine)
    assert api.containers(all=True, filters={"label": label})
    remove_abandoned(backend.engine, older_than=-1)
    assert not api.containers(all=True, filters={"label": label})
