"""Every client through `paragone run`, in a real sandbox."""

import json
from contextlib import ExitStack, contextmanager

import pytest

from harness.errors import AccountError
from harness.scheduler.attempt import run_attempt
from harness.scheduler.context import RunContext, RunSpec
from paragone_base.settings import Settings
from task_specs import load_suite
from tests.models.talk import ANTHROPIC, CHAT, LITELLM_GEMINI, RESPONSES
from tests.support.cli import paragone
from tests.support.model_servers import Fault, Turn, call
from tests.support.model_servers.server import KEY
from tests.support.supervisors import Unsupervised

pytestmark = pytest.mark.sandbox

ROUTES = {"messages": ANTHROPIC, "responses": RESPONSES, "chat": CHAT, "routed": LITELLM_GEMINI}
PAINT = """python3 -c 'import PIL.Image; PIL.Image.new("RGB", (64, 64), "red").save("red.png")'; env"""
FIRST = Turn("Painting.", [call("code_exec", cmd=PAINT), call("view_image", path="red.png")], thinking="Red, I think.")
LAST = Turn("It is red.", [call("code_exec", cmd="ls")], thinking="So it is.")


@contextmanager
def serving(folder, script):
    """New servers, and so new addresses."""
    with ExitStack() as stack:
        servers = {name: stack.enter_context(route.server(script)) for name, route in ROUTES.items()}
        (folder / "paragone.toml").write_text(
            "[scenes]\nmax_turns = 2\n"
            + "".join(
                f'[models.{name}]\nmodel = "{ROUTES[name].model}"\nbase_url = "{server.url}"\nprovider = "{name}"\n'
                f"[providers.{name}]\nfirst_wait = 0.01\n"
                for name, server in servers.items()
            )
        )
        yield servers


def test_an_attempt_that_ran_out_of_credit_resumes_at_another_address(tmp_path, monkeypatch):
    keys = {route.server.key_variable: KEY for route in ROUTES.values()}
    # The first run is in this process, which has the SDKs loaded already.
    with serving(tmp_path, [Fault.cut(), FIRST, Fault.no_credit()]) as before, monkeypatch.context() as patch:
        for variable, key in keys.items():
            patch.setenv(variable, key)
        context = RunContext(
            RunSpec("3d", tmp_path / "runs", Settings.load(tmp_path / "paragone.toml"), "local"), print
        )
        suite = load_suite("3d")
        for name in ROUTES:
            with pytest.raises(AccountError):
                run_attempt(context, context.entrant(name).plan(suite, suite.task("pinball")), Unsupervised())

    (tmp_path / ".env").write_text("".join(f"{variable}={key}\n" for variable, key in keys.items()))
    with serving(tmp_path, [FIRST, Fault.ends_early(), LAST]) as after:
        options = ["--task", "pinball", "--sandbox", "local", "--json"]
        done = paragone("run", "3d", *(f"--model={name}" for name in ROUTES), *options, cwd=tmp_path, expect=1)
    rows = {row["model"]: (row["status"], row["turns"]) for row in json.loads(done.stdout)}
    assert rows == dict.fromkeys(ROUTES, ("turn_limit", 2))
    assert "Warning" not in done.stderr

    for name in ROUTES:
        requests = before[name].requests + after[name].requests
        assert [seen.turn for seen in requests] == [1, 1, 2, 2, 2]
        assert len(requests[2].images) == 1
        assert requests[-1].images == requests[2].images
        stored = context.store.find("3d", name, "pinball")
        replies = [event for event in stored.events() if event["type"] == "reply"]
        assert [reply["thinking"] for reply in replies] == [FIRST.thinking, LAST.thinking]
        assert all(reply["raw_usage"] and reply["rates"] for reply in replies)
        assert stored.record.usage == requests[1].usage + requests[4].usage
        assert stored.record.cost_usd == pytest.approx(sum(reply["cost_usd"] for reply in replies))
        assert stored.record.cost_usd > 0
    assert not [file for file in (tmp_path / "runs").rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
