from dataclasses import asdict
from io import BytesIO

import httpx
import PIL.Image
import pytest

from harness.agent.events import TurnReply
from harness.agent.images import keep_image
from harness.models.protocol import Reply, ToolCall
from harness.store import RunStore
from harness.usage import Usage
from tests.support.browser import browser, page  # noqa: F401
from viewer.server import serving


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "runs")


@pytest.fixture
def viewer(store):
    store.root.mkdir(exist_ok=True)
    with serving(store, 0) as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        client.address = address
        yield client


@pytest.fixture
def add_turn():
    """Logs a reply with one command and, unless `output` is None, its result."""

    def add(hold, turn, arguments='{"cmd": "ls"}', output="listing", colour=None):
        calls = (ToolCall(f"call_{turn}", "view_image" if colour else "code_exec", arguments),)
        reply = Reply(f"Reply {turn}.", "Pondering.", calls, usage=Usage(10, 2), raw_usage=asdict(Usage()))
        hold.log("reply", clock=turn, waiting=0, **TurnReply.of(turn, reply).as_json())
        result = {"text": output, "is_error": False}
        if colour:
            PIL.Image.new("RGB", (64, 36), colour).save(picture := BytesIO(), "PNG")
            result["image"] = keep_image(hold, picture.getvalue())
        if output is not None:
            hold.log("tool_result", clock=turn, waiting=0, turn=turn, call=0, **result)

    return add
