from base64 import b64encode
from datetime import datetime
from io import BytesIO

import PIL.Image
import pytest

from harness.errors import AccountError, GaveUp, RequestRejected
from harness.store import RunStore
from harness.usage import Usage
from tests.support.agents import FINISH, events_of, shell, writing
from tests.support.model_servers import SERVERS, AnthropicServer, Fault, Turn, call
from tests.support.scenes import cube


def drawing(colour, name="picture.png"):
    PIL.Image.new("RGB", (64, 64), colour).save(picture := BytesIO(), "PNG")
    return f"echo {b64encode(picture.getvalue()).decode()} | base64 -d > {name}"


def looking_at(colour):
    return Turn(calls=[call("code_exec", cmd=drawing(colour)), call("view_image", path="picture.png")])


@pytest.mark.sandbox
def test_a_finished_scene_is_stored_checked_and_accounted_for(attempt):
    price = {"input": 2, "output": 10}
    outside = [call("code_exec", cmd=drawing("red", "/tmp/red.png")), call("view_image", path="/tmp/red.png")]
    turns = [Turn(calls=outside), writing(cube()), FINISH]
    turns = [Turn(calls=turn.calls, usage=Usage(1000, 100)) for turn in turns]
    done = attempt(turns, model={"price": price}, max_turns=250)

    record = done.record
    assert (record.status, record.eligible, record.turns) == ("finished", True, 3)
    assert record.usage == Usage(3000, 300)
    assert record.cost_usd == pytest.approx(3 * (1000 * 2 + 100 * 10) / 1e6)
    assert record.tool_calls == {"code_exec": 2, "view_image": 1, "finish": 1}
    assert record.first_look_turn == 1
    assert (done.stored.output / "index.html").read_text().strip() == cube().strip()
    assert done.stored.screenshot
    assert not (done.stored.folder / "workspace").exists()
    assert done.requests[0].brief == record.brief.text
    assert "must not say who made it" in done.requests[0].system
    assert not attempt(turns, model={"price": price}, max_turns=250).requests


def test_at_the_turn_limit_the_output_folder_is_the_entry(attempt):
    done = attempt([shell("echo notes > output/notes.txt")])
    assert (done.record.status, done.record.eligible) == ("turn_limit", False)
    assert [reason.code for reason in done.record.reasons] == ["no_entry"]
    assert (done.stored.output / "notes.txt").read_text() == "notes\n"
    assert "turn limit 1, not 250" in done.record.deviations


@pytest.mark.parametrize(
    ("choice", "script", "status"),
    [
        ("entry_at_limit", [shell("echo hi > output/index.html")], "turn_limit"),
        ("refuse_bad_finish", [FINISH], "finished"),
    ],
)
def test_our_choices_can_be_turned_off(attempt, choice, script, status):
    record = attempt(script, **{choice: False}).record
    assert (record.status, [reason.code for reason in record.reasons]) == (status, ["no_entry"])
    assert f"{choice} = false" in record.deviations


def test_waiting_can_be_put_on_the_clock(attempt):
    script = [Fault.rate_limit(retry_after=1), Turn("Hello.")]
    record = attempt(script, max_turns=1, clock_counts_waiting=True).record
    assert record.clock_seconds >= record.waiting_seconds >= 1


def test_a_reply_without_a_call_is_nudged_and_the_last_twenty_turns_count_down(attempt):
    requests = attempt([Turn("Thinking aloud.")] * 23).requests
    assert all("called no tool" in seen.news[0] for seen in requests[1:])
    countdown = [seen.news[1:] for seen in requests[1:]]
    assert countdown[:2] == [[], []]
    assert [news[0].split()[0] for news in countdown[2:-1]] == [str(left) for left in range(20, 1, -1)]
    assert "last turn" in countdown[-1][0]


@pytest.mark.parametrize("server", SERVERS)
def test_bad_calls_get_error_results_and_the_attempt_goes_on(attempt, server):
    bad = [
        call("paint", colour="red"),
        call("code_exec", command="ls"),
        call("view_image", path="output"),
        call("view_image", path="cut.png"),
        call("finish", reason="Nothing is there."),
    ]
    cut_png = drawing("red", "cut.png") + "; truncate -s 60 cut.png"
    script = [
        shell(cut_png),
        Turn(calls=bad),
        Turn(calls=[call("code_exec", '{"cmd": "touch broken')]),
        shell("touch incomplete", stop="token_limit"),
        shell("ls"),
    ]
    done = attempt(script, server=server)
    texts = [result["text"] for result in done.results[1:] if result["is_error"]]
    expected = ["Unknown tool", '"cmd"', "Cannot view", "not a whole", "index.html", "not valid JSON", "Not run"]
    assert len(texts) == len(expected)
    assert all(part in text for part, text in zip(expected, texts, strict=True)), texts
    assert done.results[-1]["text"] == "Exit code 0\n<stdout>\ncut.png\noutput\n</stdout>"
    assert done.record.tool_calls["unknown"] == 1


def test_finish_runs_last_and_is_refused_twice_in_a_reply_or_for_an_entry_too_large(attempt):
    huge = call("code_exec", cmd="echo hi > output/index.html; truncate -s 201M output/big.bin")
    done = attempt([Turn(calls=[*FINISH.calls, huge]), Turn(calls=FINISH.calls * 2)])
    assert [result["call"] for result in done.results] == [1, 0, 0, 1]
    assert "200 MiB" in done.results[1]["text"]
    assert all("more than once" in result["text"] for result in done.results[2:])
    assert [reason.code for reason in done.record.reasons] == ["too_large"]
    assert not done.stored.output.exists()


@pytest.mark.sandbox
def test_links_and_special_files_stay_out_of_the_entry(attempt, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    done = attempt([shell(f"cd output; ln -s {tmp_path}/private.txt index.html; ln -s {tmp_path} all; mkfifo pipe")])
    assert list(done.stored.output.iterdir()) == []


@pytest.mark.sandbox
def test_a_background_process_lives_between_turns(attempt):
    done = attempt([shell("sleep 600 & echo $! > pid"), shell("kill -0 $(cat pid)")])
    assert done.results[1]["exit_code"] == 0


@pytest.mark.parametrize("server", SERVERS)
def test_a_summary_replaces_the_conversation_at_seventy_percent(attempt, server):
    script = [shell("echo one", usage=Usage(69_000, 999)), shell("echo two", usage=Usage(69_000, 1000)), shell("true")]
    serving = {"summaries": [Turn("", usage=Usage(1, 0))]}
    done = attempt(script, server=server, serving=serving, model={"context_window": 100_000})
    assert [seen.is_summary for seen in done.requests] == [False, False, True, True, False]
    after = done.requests[-1]
    assert after.results == []
    assert after.brief == done.record.brief.text
    assert "This is the work up to turn 2." in after.said[1]
    assert done.record.turns == 3
    assert done.record.usage.input_tokens == 138_000 + sum(seen.usage.input_tokens for seen in done.requests[2:])


def test_an_overflow_drops_the_newest_turn_and_summarises(attempt):
    def script(seen):
        has_overflowed = any("outgrew" in text for text in seen.said)
        return shell("yes word | head -c 19000" if seen.turn == 2 and not has_overflowed else "echo short")

    done = attempt(script, serving={"context_window": 4000}, max_turns=4)
    assert (done.record.status, done.record.turns) == ("turn_limit", 4)
    assert len(events_of(done.stored, "overflow")) == 1
    assert events_of(done.stored, "summary")


def test_a_window_too_small_for_the_brief_uses_up_nothing(attempt):
    done = attempt([FINISH], serving={"context_window": 100}, raises=RequestRejected)
    assert (done.record.status, done.record.begun) == ("interrupted", False)


def test_images_are_summarised_away_before_the_providers_limit(attempt):
    script = [looking_at(colour) for colour in ("red", "green", "blue", "red", "gold")] + [shell("true")]
    done = attempt(script, server=AnthropicServer, serving={"max_images": 3}, model={"max_images": 3})
    assert max(len(seen.images) for seen in done.requests) == 3
    assert not any(result["is_error"] for result in done.results)
    assert len(list((done.stored.folder / "images").iterdir())) == 4


def test_a_model_without_vision_is_told_so(attempt):
    done = attempt([looking_at("red"), shell("true")], model={"vision": False})
    assert "cannot see images" in done.requests[0].said[1]
    assert not done.requests[1].images
    assert "the model cannot see images" in done.record.deviations


def test_a_server_that_turns_images_down_gets_no_more(attempt):
    refusal = Fault.http(400, {"error": {"message": "This model does not support image input."}})
    done = attempt(lambda seen: refusal if seen.images else looking_at("red"), max_turns=3)
    assert done.record.status == "turn_limit"
    assert [len(seen.images) for seen in done.requests] == [0, 1, 0, 0]
    assert "the model cannot see images" in done.record.deviations


def test_a_refusal_is_final(attempt):
    assert attempt([Turn("No.", stop="refusal"), FINISH]).record.status == "refused"


@pytest.mark.sandbox
def test_the_clock_warns_and_cuts_a_command_short(attempt):
    first = attempt(lambda seen: Turn("Hello.") if seen.turn == 1 else Fault.no_credit(), raises=AccountError)
    assert "time remains" not in " ".join(first.requests[1].said)
    with RunStore(first.stored.folder.parents[2]).hold("3d", "tested", "pinball") as hold:
        hold.log("pause", clock=3 * 60 * 60 - 4, waiting=0)

    done = attempt(lambda seen: shell("echo partial; sleep 250"))
    assert "About 4 s of your time remains" in done.requests[0].news[-1]
    assert (done.record.status, done.record.turns) == ("time_limit", 2)
    assert done.results[0]["outcome"] == "timed_out"
    assert done.results[0]["seconds"] < 4 + 10  # Stopping it takes a moment.
    assert "partial" in done.results[0]["text"]


def test_the_clock_cuts_a_model_call_short(attempt):
    done = attempt([Fault.hang(), FINISH], time_limit=1)
    assert (done.record.status, done.record.turns) == ("time_limit", 0)


def test_waiting_for_a_provider_is_off_the_clock(attempt):
    done = attempt([Fault.rate_limit(retry_after=2), Turn("Hello.")], max_turns=1)
    asked, answered = (datetime.fromisoformat(events_of(done.stored, kind)[0]["time"]) for kind in ("user", "reply"))
    assert done.record.waiting_seconds >= 2
    assert done.record.clock_seconds <= (answered - asked).total_seconds() - 1.99


def test_an_outage_interrupts_the_attempt_and_it_resumes(attempt):
    broken = attempt(
        lambda seen: shell("echo kept > a") if seen.turn == 1 else Fault.http(503), max_turns=2, raises=GaveUp
    )
    assert (broken.record.status, broken.record.turns) == ("interrupted", 1)
    assert len(broken.requests) >= 1 + 8

    done = attempt([FINISH, shell("cat a")])
    assert [seen.turn for seen in done.requests] == [2]
    assert "kept" in done.results[-1]["text"]
    assert done.record.stopped_seconds > 0


def test_no_credit_uses_up_nothing_so_the_limits_may_still_change(attempt):
    stopped = attempt(lambda seen: Fault.no_credit(), raises=AccountError)
    assert (stopped.record.begun, len(stopped.requests)) == (False, 1)
    assert attempt([Turn("Hello.")]).record.conditions["limits"]["max_turns"] == 1
