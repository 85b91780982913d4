"""How the loop deals with limits that nobody stated, and with replies that are not the model's act. No sandbox runs."""

import json
from dataclasses import asdict
from io import BytesIO
from types import SimpleNamespace

import PIL.Image
import pytest

from harness.agent import events
from harness.agent.caller import Caller
from harness.agent.journal import Journal
from harness.agent.loop import BLOCKED_DEVIATION, NO_VISION_DEVIATION, TRIMMED_DEVIATION, AgentLoop
from harness.agent.settings import SceneSettings
from harness.agent.tool_specs import TOOL_SPECS
from harness.agent.tools import Tools
from harness.errors import BadReply, Blocked, RequestRejected
from harness.events import read_transcript
from harness.retry import ProviderSettings
from harness.scheduler.jobs import refuse_changed_resume
from harness.store import DamagedAttempt, RunStore, Status
from harness.store.comparison import model_differences, resume_deviations
from harness.store.transcript import TRANSCRIPT_FILE, read_lines
from harness.usage import Usage
from paragone_base import InputError
from sandboxes.protocol import CommandResult, Outcome
from tests.models.talk import model_with
from tests.product.frozen import FORMAT_1
from tests.support.agents import FINISH, shell
from tests.support.attempts import planned
from tests.support.model_servers import SERVERS, AnthropicServer, ChatServer, Fault, Turn, call
from tests.support.model_servers.dialects import CompatibleServer, MistralServer
from tests.support.supervisors import Unsupervised

LOOK = Turn(calls=[call("view_image", path="a.png")])
FULL = Usage(90_000, 1)
WINDOW = {"context_window": 100_000}
NO = Fault.http(400, {"error": {"message": "Nope"}})
OVERFLOW_WORDINGS = [
    "Your request exceeded model token limit: 20000",
    "Range of input length should be [1, 20000]",
    "Prompt exceeds max length",
    "context window exceeds limit",
    "The input is longer than the model's context length",
    "total message size 9 exceeds limit",
    "请求无效",
]


class Words:
    """Stands in for a sandbox. The command is a number, of words to print."""

    def start(self):
        pass

    flush = start

    def run(self, script, timeout, cancel):
        return CommandResult(outcome=Outcome.EXITED, exit_code=0, stdout="word " * int(script), stderr="", seconds=0)

    def read_file(self, path, max_bytes):
        PIL.Image.new("RGB", (32, 32)).save(data := BytesIO(), "PNG")
        return data.getvalue()


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Runs the real loop and SDK against a script. Calling it again resumes."""

    def play(script, raises=None, *, server=CompatibleServer, entry=None, turns=250, **serving):
        scene, first = SceneSettings(max_turns=turns, refuse_bad_finish=False), planned()
        store, error = RunStore(tmp_path), None
        with server(script, **serving) as running, store.hold("3d", first.model, first.task) as hold:
            monkeypatch.setenv(running.key_variable, running.key)
            model = model_with(running.model, running.url, **entry or {})
            if not hold.exists:
                hold.save(first.changed(model_settings=dict(model.profile.settings)))
                (hold.folder / "workspace").mkdir()
            journal = Journal(hold, scene)
            opening = [events.Start("Build.", list(map(asdict, TOOL_SPECS))), events.Notice("brief", "A cube.")]
            for event in [events.Restart()] if journal.last_time else opening:
                journal.log(event)
            caller = Caller(model, journal, Unsupervised(), ProviderSettings(first_wait=0))
            tools = Tools(journal, Words(), model.profile, scene)
            loop = AgentLoop(journal, caller, tools, Unsupervised(), model.profile, scene)
            if raises:
                with pytest.raises(raises) as caught:
                    loop.run()
                error = str(caught.value)
            else:
                loop.run()
            refusals, running.refusals = running.refusals, []
            lines = list(read_lines(hold.folder / TRANSCRIPT_FILE))
        return SimpleNamespace(
            status=(journal.conversation.ending or ["interrupted"])[0],
            conversation=journal.conversation,
            record=hold.record,
            requests=running.requests,
            refusals=refusals,
            error=error,
            of=lambda kind: [line for line in lines if line["type"] == kind],
        )

    return play


def refused(done):
    return [seen for seen in done.requests if isinstance(seen.answer, Fault)]


@pytest.mark.parametrize("words", OVERFLOW_WORDINGS)
def test_an_unknown_window_is_learnt_from_the_first_overflow_however_it_is_worded(play, words):
    done = play(lambda seen: shell("2000"), turns=30, context_window=20_000, overflow_words=words)
    assert (done.status, done.record.turns) == ("turn_limit", 30)
    first, again = refused(done)
    assert first.body == again.body
    (limit,) = done.of("limit")
    accepted = max(seen.tokens for seen in done.requests if seen.time < first.time)
    assert accepted <= limit["value"] <= 20_000
    assert f"learnt a limit of {limit['value']:,} tokens a request" in done.record.deviations


def test_a_limit_on_images_is_learnt(play):
    done = play(lambda seen: LOOK, server=MistralServer, entry={"vision": True}, turns=30)
    assert (done.status, len(done.refusals)) == ("turn_limit", 2)
    assert [(limit["measure"], limit["value"]) for limit in done.of("limit")] == [("images", 8)]


def test_an_overflow_that_comes_with_an_early_image_is_not_taken_for_a_limit_on_images(play):
    done = play([LOOK, shell("15000"), LOOK, FINISH], context_window=20_500)
    assert [limit["measure"] for limit in done.of("limit")] == ["tokens"]


def test_a_new_route_that_takes_fewer_images_does_not_leave_the_model_blind(play):
    play([*[LOOK] * 5, Turn(stop="unknown")], BadReply, server=ChatServer)
    done = play(lambda seen: FINISH, faults=lambda seen: NO if len(seen.images) > 2 else None)
    assert (done.status, len(done.of("summary"))) == ("finished", 1)
    assert NO_VISION_DEVIATION not in done.record.deviations


def test_a_limit_on_bytes_is_learnt(play):
    done = play(lambda seen: shell("1000"), turns=40, max_bytes=60_000)
    assert done.status == "turn_limit"
    assert [limit["measure"] for limit in done.of("limit")] == ["bytes"]


def test_a_refusal_that_passes_by_itself_shrinks_nothing(play):
    done = play([shell("1"), NO, FINISH])
    assert (done.status, done.of("overflow"), done.of("limit")) == ("finished", [], [])


def test_one_early_refusal_does_not_hold_the_model_to_a_tiny_window(play):
    done = play([shell("50"), shell("50"), shell("50"), NO, NO, *[shell("50")] * 20, FINISH])
    assert (done.status, len(done.of("summary"))) == ("finished", 1)


@pytest.mark.parametrize("fault", [NO, Fault.overflow(), Fault.http(413), Fault.http(422)], ids=str)
def test_if_shrinking_does_not_help_the_conversation_stays_whole(play, fault):
    answers = iter([shell("1")] * 6)
    stuck = play(lambda seen: next(answers, fault), RequestRejected, summaries=[fault] * 9)
    assert "kept whole" in stuck.error
    assert (stuck.status, stuck.of("overflow"), stuck.of("limit")) == ("interrupted", [], [])
    done = play(lambda seen: FINISH)
    assert (done.status, len(done.requests[0].results)) == ("finished", 6)


def test_turns_that_never_fit_interrupt_the_attempt(play):
    done = play(lambda seen: shell("30000"), RequestRejected, context_window=20_000)
    assert (done.status, len(done.of("reply"))) == ("interrupted", 4)


def test_a_first_image_that_is_refused_in_unknown_words_is_taken_back(play):
    done = play(lambda seen: NO if seen.images else LOOK, turns=3)
    assert (done.status, done.of("overflow")) == ("turn_limit", [])
    assert NO_VISION_DEVIATION in done.record.deviations


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(
    "bad", [shell("1", text="Let me check the file first."), Turn("I have bui", stop="token_limit"), Turn(" ")], ids=str
)
def test_only_a_whole_summary_replaces_the_conversation(play, server, bad):
    done = play(
        [shell("1", usage=FULL), FINISH],
        server=server,
        entry=WINDOW,
        summaries=[bad, Turn("All is built. This is the work up to turn 1.")],
    )
    assert done.status == "finished"
    assert [len(seen.results) for seen in done.requests] == [0, 1, 1, 0]
    assert "All is built." in done.requests[-1].said[1]
    assert done.record.usage.output_tokens == sum(seen.usage.output_tokens for seen in done.requests)


def test_summaries_that_come_back_empty_never_end_the_attempt(play):
    for _ in range(4):
        play([shell("1", usage=FULL)], BadReply, entry=WINDOW, summaries=[Turn("")] * 3)
    assert play([shell("1"), FINISH], entry=WINDOW).status == "finished"


def test_a_model_that_will_never_write_a_summary_fails(play):
    for raises in (BadReply, BadReply, None):
        done = play([shell("1", usage=FULL)], raises, entry=WINDOW, summaries=[shell("1")] * 3)
    assert done.status == "failed"


@pytest.mark.parametrize("server", SERVERS)
@pytest.mark.parametrize(("bad", "error"), [(Turn(stop="blocked"), Blocked), (Turn("I", stop="unknown"), BadReply)])
def test_a_block_or_an_unknown_stop_uses_up_nothing(play, server, bad, error):
    stopped = play([shell("1"), bad], error, server=server)
    assert (stopped.status, stopped.record.turns) == ("interrupted", 1)
    assert stopped.record.usage == stopped.requests[0].usage + stopped.requests[1].usage
    assert play([shell("1"), FINISH], server=server).status == "finished"


def test_a_block_that_keeps_coming_back_is_the_result_and_the_providers(play):
    block = Fault.http(400, {"error": {"message": "Your prompt was flagged", "code": "invalid_prompt"}})
    for raises in (Blocked, Blocked, None):
        done = play(lambda seen: block, raises)
    assert done.status == "refused"
    assert BLOCKED_DEVIATION in done.record.deviations


def test_blocks_with_progress_between_them_do_not_add_up(play):
    for turns in range(4):
        play([*[shell("1")] * turns, Turn(stop="blocked")], Blocked)


def test_a_run_of_empty_replies_costs_one_turn_and_interrupts(play):
    done = play(lambda seen: Turn(), BadReply)
    assert (done.record.turns, len(done.requests)) == (1, 4)
    assert play(lambda seen: FINISH).status == "finished"


def test_a_server_that_trims_in_silence_is_noticed_and_kept_within_its_window(play):
    done = play(lambda seen: shell("1000"), turns=40, trims_to=12_000)
    (limit,) = done.of("limit")
    assert (done.status, limit["value"]) == ("turn_limit", 12_000)
    assert TRIMMED_DEVIATION in done.record.deviations
    assert max(seen.tokens for seen in done.requests[20:]) < 12_000


def test_a_server_that_trims_even_the_brief_interrupts(play):
    assert "no room" in play(lambda seen: shell("1000"), RequestRejected, trims_to=4).error


def test_reasoning_that_a_server_leaves_out_is_not_taken_for_trimming(play):
    usages = [Usage(1000, 9000, reasoning_tokens=8900), Usage(10_100, 50), Usage(1400, 50)]
    assert not play([*(shell("1", usage=usage) for usage in usages), FINISH]).record.deviations


def test_the_record_has_the_model_that_answered_its_reasoning_and_its_cut_replies(play):
    done = play([Turn("I", stop="token_limit"), FINISH], server=ChatServer, served_by="gpt-5.4-mini-2026-03-17")
    record = done.record
    assert (record.served_by, record.reasoning) == (["gpt-5.4-mini-2026-03-17"], ["effort=none (default)"])
    assert record.cut_replies == 1


def test_another_models_reply_is_paid_for_but_not_used(play):
    done = play([FINISH], RequestRejected, server=ChatServer, served_by="gpt-5.4-nano")
    assert (done.record.turns, done.record.begun, done.record.cost_usd > 0) == (0, False, True)


@pytest.mark.parametrize("server", SERVERS)
def test_a_huge_argument_is_neither_run_nor_stored_nor_sent_again(play, server, tmp_path):
    done = play([shell("1" * 3_000_000, thinking="Big.", usage=Usage(10, 10)), FINISH], server=server)
    assert done.requests[1].results[0].startswith("Not run: the arguments are over 2,000,000")
    assert len(json.dumps(done.requests[1].body)) < 10_000
    assert next(tmp_path.rglob("transcript.jsonl")).stat().st_size < 20_000


@pytest.mark.parametrize(
    ("before", "after"), [(ChatServer, SERVERS[1]), (SERVERS[1], ChatServer), (ChatServer, AnthropicServer)]
)
def test_a_conversation_goes_on_by_another_route(play, before, after):
    play(
        [shell("1", thinking="Hm."), Turn(calls=LOOK.calls, thinking="So."), Turn(stop="unknown")],
        BadReply,
        server=before,
    )
    done = play(lambda seen: FINISH, server=after)
    assert (done.status, done.refusals) == ("finished", [])
    assert (len(done.requests[0].results), len(done.requests[0].images)) == (2, 1)


def with_settings(name, **entry):
    return planned(begun=True, model_settings=dict(model_with(name, **entry).profile.settings))


@pytest.mark.parametrize(
    ("name", "entry", "named"),
    [
        ("anthropic/claude-haiku-4-5", {"max_images": 8}, "max_images"),
        ("anthropic/claude-haiku-4-5", {"context_window": 9000}, "context_window"),
        ("litellm/bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", {"options": {"top_k": 1}}, "bedrock"),
    ],
)
def test_a_resume_may_correct_limits_or_the_route_as_a_deviation(name, entry, named):
    stored, corrected = with_settings("anthropic/claude-haiku-4-5"), with_settings(name, **entry)
    refuse_changed_resume(stored, corrected)
    assert any("correction" in text and named in text for text in resume_deviations(stored, corrected))


@pytest.mark.parametrize(
    ("name", "entry"), [("anthropic/claude-opus-4-6", {}), ("anthropic/claude-haiku-4-5", {"options": {"top_k": 1}})]
)
def test_a_resume_may_not_change_the_model_or_its_options(name, entry):
    with pytest.raises(InputError, match="cannot resume"):
        refuse_changed_resume(with_settings("anthropic/claude-haiku-4-5"), with_settings(name, **entry))


def test_a_models_other_tasks_follow_a_correction_or_a_limit_that_has_become_known():
    name = "openai-chat/local"
    stuck, smaller = with_settings(name, context_window=9000), with_settings(name, context_window=8000)
    finished = stuck.changed(status=Status.FINISHED)
    assert model_differences([finished], smaller)
    assert not model_differences([finished, stuck], smaller)
    assert not model_differences([finished.changed(deviations=resume_deviations(stuck, smaller))], smaller)
    guessed = finished.changed(model_settings=finished.model_settings | {"context_window": 128_000})
    assert not model_differences([guessed], smaller)


def test_the_first_releases_events_are_written_as_they_were_read():
    transcripts = FORMAT_1.glob("files/runs/3d/*/*/transcript.jsonl")
    lines = [json.loads(line) for path in transcripts for line in path.read_text().splitlines()]
    assert len(lines) > 10
    for line in lines:
        event = events.SceneEvent.parse(line)
        times = {name: line[name] for name in ("time", "clock", "waiting")}
        assert {"type": event.type, **event.as_json(), **times} == line


@pytest.mark.parametrize(
    "line", [{"type": "replz"}, {"type": "user", "kind": "brief"}, {"type": "reply", "calls": [1]}]
)
def test_a_line_that_is_no_event_is_damage_and_is_never_skipped(tmp_path, line):
    lines = [{"type": "pause", "time": "now"}, line | {"time": "now"}]
    (tmp_path / TRANSCRIPT_FILE).write_text("".join(json.dumps(line) + "\n" for line in lines))
    logged = read_transcript(tmp_path, events.SceneEvent)
    assert next(logged).event == events.Pause()
    with pytest.raises(DamagedAttempt, match="The line at byte 33 of"):
        next(logged)
