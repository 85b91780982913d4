"""Every built-in model, and every provider's errors, against a strict loopback server."""

import json
from base64 import b64encode

import pytest

from harness.errors import AccountError, RequestRejected
from harness.ledger import Ledger
from harness.music.catalog import built_in
from harness.music.errors import InDoubt, JobFailed, JobLost
from paragone_base import MachineError
from paragone_base.trees import hash_tree
from tests.support.music_http import KEY, Answer

ELEVENLABS, GEMINI, VERTEX = "elevenlabs/music_v2", "gemini/lyria-3.5", "vertex/lyria-002"
STABILITY, STABILITY_JOB = "stability/stable-audio-2.5", "stability/stable-audio-3"
MINIMAX, MUREKA, ACE_STEP = "minimax/music-2.6", "mureka/mureka-9", "ace-step/1.5"
FAL, REPLICATE = "fal/fal-ai/ace-step/prompt-to-audio", "replicate/elevenlabs/music"
ONE_OF_EACH = [ELEVENLABS, GEMINI, VERTEX, STABILITY, MINIMAX, MUREKA, FAL, REPLICATE, ACE_STEP]
ENTRIES = [
    (model, mode)
    for model, table in built_in().items()
    for mode in ("instrumental", "vocal")
    if mode in table and not model.startswith("synth/")
]


def eleven(status, code, **more):
    return Answer(status, {"detail": {"status": code, "message": f"said {code}", **more}})


def minimax(code, status=200):
    return Answer(status, {"base_resp": {"status_code": code, "status_msg": "said so"}})


def error(status, message, code=None):
    return Answer(status, {"error": {"code": code or status, "message": message}})


@pytest.mark.parametrize(("model", "benchmark"), ENTRIES)
def test_a_model_makes_one_call_and_a_normalised_track(trial, model, benchmark):
    it = trial(model, benchmark)
    record = it.run()
    assert (record.status, record.eligible, record.cost_usd, it.calls) == (
        "finished",
        True,
        0.5,
        [("delivered", "yes")],
    )
    assert (it.stored.folder / record.details["original"]["file"]).read_bytes() == it.server.audio
    assert record.details["audio"]["after"]["loudness_lufs"] == pytest.approx(-16, abs=0.1)
    assert record.entry_hash == hash_tree(it.stored.output)
    (order,), sent = it.server.orders, record.details["sent"]
    received = it.server.form(order) if model.startswith("stability") else order.json
    assert (sent["url"], sent["query"], sent["body"]) == (it.server.url + order.path, order.query, received)
    assert json.dumps(it.prompt)[:-1] in json.dumps(received)
    assert "s3cr3t" not in record.model_dump_json()


@pytest.mark.parametrize("model", ONE_OF_EACH)
def test_a_bad_key_uses_up_nothing(trial, monkeypatch, model):
    it = trial(model)
    monkeypatch.setenv(it.server.key_variable, "another-key")
    with pytest.raises(AccountError, match=it.server.key_variable):
        it.run()
    assert (it.record.status, it.record.begun, it.record.cost_usd) == ("interrupted", False, 0)
    assert (len(it.server.calls), it.books.settled) == (1, [0])
    monkeypatch.setenv(it.server.key_variable, f" {KEY}\r\n")
    assert it.run().eligible


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (ELEVENLABS, eleven(400, "quota_exceeded")),
        (ELEVENLABS, eleven(402, "limited_access")),
        (ELEVENLABS, eleven(200, "quota_exceeded")),
        (GEMINI, error(429, "Quota exceeded for metric: requests, limit: 0")),
        (GEMINI, error(403, "Requests from this project are blocked.")),
        (STABILITY, Answer(402, {"name": "payment_required", "errors": ["You lack sufficient credits"]})),
        (STABILITY, Answer(403, b"<html>Access denied</html>")),
        (MINIMAX, minimax(1008)),
        (MINIMAX, minimax(2153, 410)),
        (MUREKA, error(429, "You exceeded your current quota, please check your billing details")),
        (MUREKA, error(403, "Region not supported")),
        (FAL, Answer(403, {"detail": "User is locked. Reason: Exhausted balance."})),
        (REPLICATE, Answer(402, {"title": "Insufficient credit", "detail": f"Token {KEY} has none", "status": 402})),
    ],
)
def test_no_credit_or_access_is_not_retried(trial, model, answer):
    it = trial(model)
    it.server.on_create.append(answer)
    with pytest.raises(AccountError) as caught:
        it.run()
    assert (len(it.server.orders), it.record.begun) == (1, False)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (ELEVENLABS, eleven(429, "too_many_concurrent_requests")),
        (ELEVENLABS, eleven(200, "system_busy")),
        (ELEVENLABS, Answer(503, b"<html>Down</html>")),
        (GEMINI, error(429, "You exceeded your current quota, please check your plan and billing details. limit: 10")),
        (VERTEX, error(500, "Internal error")),
        (VERTEX, error(200, "Unavailable", code=503)),
        (STABILITY, Answer(429, {"name": "rate_limit_exceeded", "errors": ["150 requests in 10 seconds"]})),
        *((MINIMAX, minimax(code)) for code in (1000, 1001, 1002, 1024, 1033, 1039)),
        (MUREKA, error(429, "Rate limit reached")),
        (FAL, Answer(409, {"detail": "Conflict"})),
        (REPLICATE, Answer(429, {"detail": "Throttled, as you have less than $5 in credit", "status": 429})),
        (ACE_STEP, Answer(429, {"detail": "Server busy: queue is full"})),
        (ACE_STEP, Answer(200, {"data": None, "code": 500, "error": "Model not loaded"})),
    ],
)
def test_a_rate_limit_or_outage_is_retried_at_no_cost(trial, model, answer):
    it = trial(model)
    it.server.on_create.append(answer)
    record = it.run()
    assert (record.eligible, record.cost_usd, it.books.settled) == (True, 0.5, [0, 0.5])
    assert it.calls == [("rejected", "no"), ("delivered", "yes")]


@pytest.mark.parametrize(
    ("model", "stage", "answers"),
    [
        (ELEVENLABS, "on_create", [eleven(400, "bad_prompt", data={"prompt_suggestion": "A tamer waltz"})]),
        (GEMINI, "on_create", [Answer(200, {"status": "failed", "errors": [{"code": "SAFETY", "message": "No"}]})]),
        (GEMINI, "on_create", [Answer(200, {"status": "failed", "steps": [{"error": {"message": "RECITATION"}}]})]),
        (GEMINI, "on_create", [Answer(200, {"promptFeedback": {"blockReason": "OTHER"}})]),
        (GEMINI, "on_create", [error(400, "Input blocked", code="content_blocked")]),
        (VERTEX, "on_create", [error(400, "All responses were blocked by recitation checks")]),
        (STABILITY, "on_create", [Answer(403, {"name": "content_moderation", "errors": ["Flagged"]})]),
        (STABILITY_JOB, "on_poll", [Answer(403, {"name": "content_moderation", "errors": ["Flagged"]})]),
        (MINIMAX, "on_create", [minimax(1026)]),
        (MINIMAX, "on_create", [minimax(1027)]),
        (MUREKA, "on_poll", [Answer(200, {"status": "failed", "failed_reason": "Prompt has sensitive content"})]),
        (FAL, "on_poll", [None, None, Answer(422, {"detail": [{"type": "content_policy_violation", "msg": "No"}]})]),
        (
            FAL,
            "on_poll",
            [Answer(200, {"status": "COMPLETED", "error": "No", "error_type": "content_policy_violation"})],
        ),
        (REPLICATE, "on_poll", [Answer(200, {"status": "failed", "error": "The input was flagged as sensitive"})]),
    ],
)
def test_moderation_is_final(trial, model, stage, answers):
    it = trial(model)
    getattr(it.server, stage).extend(answers)
    assert (it.run().status, it.record.eligible, it.record.begun) == ("refused", False, True)
    assert it.run().status == "refused"
    assert len(it.server.orders) == 1


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (ELEVENLABS, Answer(422, {"detail": [{"loc": ["body"], "msg": "Too long"}]})),
        (GEMINI, error(400, "Unknown name safety_settings")),
        (MINIMAX, minimax(2013)),
        (MUREKA, error(400, "The model name is case-sensitive")),
        (REPLICATE, Answer(404, {"detail": "No such model"})),
    ],
)
def test_a_request_that_is_not_understood_is_no_refusal(trial, model, answer):
    it = trial(model)
    it.server.on_create.append(answer)
    with pytest.raises(RequestRejected):
        it.run()
    assert (it.record.status, it.record.begun, len(it.server.orders)) == ("interrupted", False, 1)


@pytest.mark.parametrize("model", ONE_OF_EACH)
@pytest.mark.parametrize("body", [b"<html>Sign in to this network</html>" * 200, {"data": [7]}, b""], ids=type)
def test_a_200_that_is_not_the_answer_is_never_a_track(trial, model, body):
    it = trial(model)
    it.server.on_create.append(Answer(200, body))
    if model == GEMINI and isinstance(body, dict):
        assert it.run().eligible
        assert it.calls == [("no_audio", "maybe"), ("delivered", "yes")]
        return
    with pytest.raises(InDoubt):
        it.run()
    assert (it.record.status, it.calls, it.stored.track.exists()) == ("interrupted", [("unknown", "maybe")], False)


@pytest.mark.parametrize(
    ("model", "answers", "billed"),
    [
        ("gemini/lyria-4", [Answer(200, {"status": "failed", "error": {"code": 500, "message": "Oops"}})], "maybe"),
        (STABILITY_JOB, [Answer(400, {"name": "generation_failed", "errors": ["Oops"]})], "no"),
        *((MUREKA, [Answer(200, {"status": end})], "maybe") for end in ("failed", "cancelled", "timeouted")),
        (FAL, [Answer(200, {"status": "COMPLETED", "error": "Oops", "error_type": "runner_error"})], "maybe"),
        (FAL, [None, None, Answer(422, {"detail": [{"loc": ["body", "duration"], "msg": "Too long"}]})], "no"),
        *((REPLICATE, [Answer(200, {"status": end, "error": "Oops"})], "maybe") for end in ("failed", "canceled")),
        (ACE_STEP, [Answer(200, {"data": [{"status": 2, "result": "[]"}], "code": 200})], "no"),
    ],
)
def test_a_failed_job_does_not_use_up_the_attempt(trial, model, answers, billed):
    it = trial(model)
    it.server.on_poll.extend(answers)
    with pytest.raises(JobFailed, match="new paid call"):
        it.run()
    assert (it.record.status, it.calls) == ("interrupted", [("failed", billed)])
    assert it.run().eligible
    assert len(it.server.orders) == 2
    assert Ledger.read(it.stored.folder).most_usd == it.record.cost_usd == {"no": 0.5, "maybe": 1}[billed]


def test_lyria_without_audio_twice_has_failed(trial):
    it = trial(GEMINI)
    words = {"status": "completed", "steps": [{"type": "model_output", "content": [{"type": "text", "text": "Hm"}]}]}
    it.server.on_create.extend([Answer(200, words)] * 3)
    assert (it.run().status, it.record.eligible, len(it.server.orders)) == ("failed", False, 2)
    assert "Hm" in it.record.detail


def test_googles_key_wins_and_the_version_can_be_chosen(trial, monkeypatch):
    it = trial(GEMINI, "vocal", version="v1")
    monkeypatch.setenv("GEMINI_API_KEY", "the-other-key")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    returned = it.run().details["returned"]
    assert it.server.orders[0].path == "/v1/interactions"
    assert returned["steps"][1]["content"][0]["text"] == "[Verse] La la"
    assert len(json.dumps(returned)) < 400


def test_replicate_can_give_the_audio_inline(trial):
    it = trial(REPLICATE)
    output = f"data:audio/mpeg;base64,{b64encode(it.server.audio).decode()}"
    it.server.on_poll.append(Answer(200, {"status": "succeeded", "output": [output]}))
    assert it.run().eligible
    assert (it.stored.folder / "original.mp3").read_bytes() == it.server.audio


def test_ace_step_quirks_are_flagged_and_the_prompt_is_left_alone(trial):
    it = trial(ACE_STEP, "vocal")
    it.prompt, it.server.seed = "A sung ballad that ends on a guitar solo", "1234"
    assert it.run().details["nearest"]["seconds"] is None
    assert {"may_lack_vocals", "seed_ignored"} <= it.flags
    assert it.server.orders[0].json["sample_query"] == it.prompt


def test_a_job_that_ace_step_forgot_is_given_up(trial):
    it = trial(ACE_STEP, music={"job_timeout": 0.01})
    it.server.on_poll.append(lambda call: it.server.jobs.clear())
    with pytest.raises(JobLost, match="forgotten"):
        it.run()
    assert it.describe()["calls"] == 1


def test_the_key_does_not_follow_fal_to_another_host(trial):
    it = trial(FAL)
    elsewhere = f"{it.server.downloads.url}/fal-ai/ace-step/requests/job-1"
    links = {"status_url": f"{elsewhere}/status", "response_url": elsewhere}
    it.server.on_create.append(Answer(200, {"request_id": "job-1", **links}))
    assert it.run().eligible
    assert [call.path for call in it.server.downloads.calls] == ["/files/track.bin"]


def test_a_redirected_result_is_fetched_without_the_key(trial):
    it = trial(STABILITY_JOB)
    it.server.on_poll.append(Answer(302, headers={"location": it.server.downloads.link}))
    it.server.downloads.script.append(Answer(307, headers={"location": "/moved"}))
    assert it.run().eligible
    assert [call.headers["authorization"] for call in it.server.downloads.calls] == [None, None]


def test_a_paid_call_is_never_redirected(trial):
    it = trial(ELEVENLABS)
    it.server.on_create.append(Answer(307, headers={"location": it.server.downloads.link}))
    with pytest.raises(RequestRejected):
        it.run()
    assert not it.server.downloads.calls


def test_a_track_is_not_read_from_a_local_file(trial, tmp_path):
    it = trial(REPLICATE)
    (private := tmp_path / "private.mp3").write_bytes(it.server.audio)
    it.server.on_poll.append(Answer(200, {"status": "succeeded", "output": private.as_uri()}))
    with pytest.raises(MachineError, match="not an HTTPS one"):
        it.run()
