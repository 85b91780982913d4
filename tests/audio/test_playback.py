"""What a listener hears, by an independent meter."""

from dataclasses import asdict

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from harness.audio.normalize import normalize
from harness.audio.serving import track_response
from harness.audio.settings import AudioSettings
from harness.store import StoredAttempt
from tests.support.music_audio import decoded, reference_level, tone, wav
from tests.support.panel import add_entry


def served(tmp_path, samples, dual_mono=False):
    (tmp_path / "source.wav").write_bytes(wav(samples))
    track = normalize(tmp_path / "source.wav", tmp_path / "track.mp3", AudioSettings(dual_mono=dual_mono))
    files = {"track.mp3": (tmp_path / "track.mp3").read_bytes()}
    stored = StoredAttempt.read(add_entry(tmp_path, "vocal", "m", "t", files, details={"audio": asdict(track)}))
    return stored, TestClient(Starlette(routes=[Route("/", lambda request: track_response(stored, request))]))


def loudness_on_two_speakers(data, tmp_path):
    (tmp_path / "heard.mp3").write_bytes(data)
    samples, rate = decoded(tmp_path / "heard.mp3")
    return reference_level(np.repeat(samples, 2 // len(samples), axis=0), rate)[0]


@pytest.mark.parametrize(("channels", "dual_mono"), [(2, False), (1, False), (1, True)])
def test_mono_and_stereo_play_equally_loud_and_the_stored_file_stays(tmp_path, channels, dual_mono):
    stored, client = served(tmp_path, tone(3, channels=channels), dual_mono)
    assert loudness_on_two_speakers(client.get("/").content, tmp_path) == pytest.approx(-16, abs=0.1)
    assert stored.track.read_bytes() == (tmp_path / "track.mp3").read_bytes()


@pytest.mark.parametrize("dbfs", [-14, -15, -16])
def test_a_mono_track_that_lacked_headroom_is_not_made_quiet_twice(tmp_path, dbfs):
    samples = tone(3, dbfs, channels=1)
    samples[0, 1000] = 0.99
    _, client = served(tmp_path, samples)
    assert loudness_on_two_speakers(client.get("/").content, tmp_path) == pytest.approx(-16, abs=0.8)


def test_a_mono_track_can_be_sought(tmp_path):
    _, client = served(tmp_path, tone(1, channels=1))
    whole = client.get("/").content
    for asked, part in [("10-19", whole[10:20]), ("5000-", whole[5000:]), ("-7", whole[-7:])]:
        reply = client.get("/", headers={"Range": f"bytes={asked}"})
        assert (reply.status_code, reply.content) == (206, part)
    assert client.get("/", headers={"Range": f"bytes={len(whole)}-"}).status_code == 416
