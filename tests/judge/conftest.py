from contextlib import ExitStack

import pytest

import paragone
from tests.support.model_servers import ChatServer


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    providers = ("openai", "openai-chat", "anthropic", "gemini")
    (tmp_path / "paragone.toml").write_text("".join(f"[providers.{name}]\nfirst_wait = 0\n" for name in providers))
    return tmp_path / "runs"


@pytest.fixture
def serve(monkeypatch):
    """Starts a strict server. Its `judge` calls `paragone.judge` with the server's model as the judge."""
    with ExitStack() as servers:

        def start(script, kind=ChatServer, **options):
            server = servers.enter_context(kind(script, **options))
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            server.judge = lambda benchmark="3d", **more: paragone.judge(
                benchmark, server.model, base_url=server.url, **more
            )
            return server

        yield start
