import importlib
import io
import json
import os
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from harness.audio import AudioError, audio_extension, decode, normalize, normalize_files
from harness.audio.flags import track_flags
from harness.audio.normalize import Level, static_gain
from harness.audio.settings import AudioSettings
from paragone_base import InputError
from tests.support.cli import paragone
from tests.support.music_audio import decoded, encoded, reference_level, tone, tone_bytes, wav

FORMS = {
    "wav": {"container": "wav", "codec": "pcm_s24le"},
    "aiff": {"container": "aiff", "codec": "pcm_s16be"},
    "flac": {"container": "flac", "codec": "flac"},
    "mp3": {},
    "aac": {"container": "adts", "codec": "aac"},
    "opus": {"container": "ogg", "codec": "libopus"},
    "webm": {"container": "webm", "codec": "libopus"},
    "m4a": {"container": "ipod", "codec": "aac"},
    "mp4": {"container": "mp4", "codec": "aac", "video": True},
}
STREAMED = {
    "bare mp3": {"options": {"write_xing": "0"}},
    "live webm": FORMS["webm"] | {"options": {"live": "1"}},
    "fragmented mp4": FORMS["mp4"] | {"options": {"movflags": "empty_moov", "frag_duration": "200000"}},
}


@pytest.fixture
def run(tmp_path):
    def normalized(data, name="input.bin", **options):
        (tmp_path / name).write_bytes(data)
        return normalize(tmp_path / name, tmp_path / "output.mp3", AudioSettings(**options))

    normalized.output = tmp_path / "output.mp3"
    return normalized


def codes(track, asked_seconds=None):
    return [flag.code for flag in track_flags(track, asked_seconds)]


def gains_by_second(before, after):
    seconds = before.shape[1] // 44_100
    powers = [(x[:, : seconds * 44_100].reshape(len(x), seconds, -1) ** 2).mean(axis=(0, 2)) for x in (before, after)]
    audible = powers[0] > 1e-7
    return 10 * np.log10(powers[1][audible] / powers[0][audible])


@given(st.floats(-69, 10), st.floats(-60, 20))
def test_the_gain_reaches_the_target_unless_a_boost_meets_the_ceiling(lufs, dbtp):
    gain, capped = static_gain(Level(lufs, dbtp))
    if capped:
        assert 0 <= gain < -16 - lufs
        assert dbtp + gain == pytest.approx(max(-1, dbtp))
    else:
        assert lufs + gain == pytest.approx(-16)
        assert gain <= 0 or dbtp + gain <= -1 + 1e-9


@pytest.mark.parametrize(
    ("dbfs", "burst_dbfs", "gain_db", "capped"),
    [(-30, -30, 14, False), (-3, -3, -13, False), (-30, -7, 6, True), (-30, -0.3, 0, True), (3, 3, -19, False)],
)
def test_one_gain_is_applied_and_recorded(run, dbfs, burst_dbfs, gain_db, capped):
    samples = tone(2, dbfs)
    samples[:, 44_067:44_156] *= 1 + (10 ** ((burst_dbfs - dbfs) / 20) - 1) * np.hanning(89)
    track = run(wav(samples))
    assert (track.gain_db, track.capped) == (pytest.approx(gain_db, abs=0.1), capped)
    output, rate = decoded(run.output)
    assert output.shape == samples.shape
    assert gains_by_second(samples, output) == pytest.approx(track.gain_db, abs=0.05)
    for recorded, audio in [(track.before, samples), (track.after, output)]:
        assert (recorded.loudness_lufs, recorded.true_peak_dbtp) == pytest.approx(reference_level(audio, rate), abs=0.1)


def test_on_music_the_gain_is_constant_from_second_to_second(run, reference_data):
    source = reference_data / "audio" / "music" / "strings-hungarian-dance.ogg"
    track = normalize(source, run.output)
    gains = gains_by_second(decoded(source)[0], decoded(run.output)[0])
    assert len(gains) > 40
    assert (np.ptp(gains) < 0.1, gains.mean()) == (True, pytest.approx(track.gain_db, abs=0.05))


def test_cover_art_is_dropped(run, reference_data):
    normalize(reference_data / "audio" / "made" / "cover-art.mp3", run.output)
    with av.open(run.output) as container:
        assert ([stream.type for stream in container.streams], container.metadata) == (["audio"], {})


@pytest.mark.parametrize("channels", [1, 2])
def test_the_output_is_nothing_but_320_kbit_frames(run, channels):
    run(encoded(tone(rate=22_050, channels=channels), rate=22_050, tags={"artist": "Acme Music"}))
    data, place = run.output.read_bytes(), 0
    while place < len(data):
        # MPEG-1 layer III, 320 kbit/s, 44.1 kHz, and then the channel mode.
        assert (data[place : place + 2], data[place + 2] & 0xFC) == (b"\xff\xfb", 0xE0)
        assert (data[place + 3] >> 6 == 3) == (channels == 1)
        place += 1044 + (data[place + 2] >> 1 & 1)
    assert (place, b"Acme" in data) == (len(data), False)


@pytest.mark.parametrize("form", FORMS)
def test_a_format_is_read_by_content(run, form):
    data = encoded(tone(rate=48_000), rate=48_000, **FORMS[form])
    track = run(data, "input.wav" if form == "mp3" else "input.mp3")
    assert audio_extension(data) == {"opus": "ogg", "mp4": "m4a"}.get(form, form)
    assert (track.source.seconds, track.after.loudness_lufs, codes(track)) == (
        pytest.approx(1, abs=0.05),
        pytest.approx(-16, abs=0.1),
        [],
    )


@pytest.mark.parametrize("form", ["wav", "aiff", "flac", "mp3", "opus", "webm"])
def test_a_file_that_is_cut_short_is_flagged(run, form):
    data = encoded(tone(4, rate=48_000), rate=48_000, **FORMS[form])
    assert "cut_short" in codes(run(data[: len(data) * 2 // 3]))


def read_whole(path, data):
    path.write_bytes(data)
    decoder = decode.Decoder(path)
    for _ in decoder:
        pass
    return decoder.source


@pytest.mark.parametrize("form", [*FORMS, *STREAMED])
def test_a_cut_near_the_end_is_never_silent(tmp_path, form):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 48_000)).astype(np.float32)
    data = encoded(noise, rate=48_000, **(FORMS | STREAMED)[form])
    whole = read_whole(tmp_path / "track", data)
    assert (whole.is_cut_short, whole.damaged_packets) == (False, 0)
    for lost in np.geomspace(20, len(data) // 3, 25).astype(int):
        with suppress(AudioError):
            cut = read_whole(tmp_path / "track", data[:-lost])
            assert cut.is_cut_short or cut.damaged_packets or cut.seconds == whole.seconds, lost


@pytest.mark.parametrize("form", ["mp3", "flac", "webm"])
def test_a_cut_between_two_packets_shows_in_the_headers_count(tmp_path, form):
    data = encoded(tone(2, rate=48_000), rate=48_000, **FORMS[form])
    with av.open(io.BytesIO(data)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    assert read_whole(tmp_path / "track", data[: starts[-2]]).is_cut_short


@pytest.mark.parametrize("length", [0, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_streamed_wav_is_read_whole(run, length):
    data, unknown = bytearray(wav(tone(), subtype="PCM_16")), length.to_bytes(4, "little")
    data[4:8] = data[40:44] = unknown
    track = run(bytes(data))
    assert (track.source.seconds, codes(track)) == (pytest.approx(1), [])


def test_joined_files_of_different_rates_and_channels_are_read_whole(run):
    track = run(encoded(tone(rate=32_000, channels=1), rate=32_000) + encoded(tone(rate=48_000), rate=48_000))
    samples, _ = decoded(run.output)
    assert (len(samples), samples.shape[1] / 44_100, codes(track)) == (2, pytest.approx(2.05, abs=0.06), [])


@pytest.mark.parametrize("first", [*FORMS, "live webm", "fragmented mp4"])
def test_joined_files_are_never_shortened_in_silence(tmp_path, first):
    one = encoded(tone(rate=48_000), rate=48_000, **(FORMS | STREAMED)[first])
    for second in dict.fromkeys([first, "wav", "flac", "mp3", "aac"]):
        (tmp_path / "joined").write_bytes(one + encoded(tone(rate=48_000), rate=48_000, **(FORMS | STREAMED)[second]))
        decoder = decode.Decoder(tmp_path / "joined")
        try:
            seconds = sum(block.shape[1] for block in decoder) / 44_100
        except AudioError as error:
            assert "joined" in str(error)
        else:
            assert seconds > 1.95 or (first in ("mp3", "aac") and second != first and decoder.source.damaged_packets)


@pytest.mark.parametrize("stale", [(4, 40), (40,)])
def test_a_wav_whose_header_was_written_too_early_is_refused(run, stale):
    data, early = bytearray(wav(tone(3), subtype="PCM_16")), wav(tone(1), subtype="PCM_16")
    for place in stale:
        data[place : place + 4] = early[place : place + 4]
    with pytest.raises(AudioError, match="352,800 bytes past the length that its header gives"):
        run(bytes(data))


@pytest.mark.parametrize("form", ["wav", "aiff", "flac", "mp3", "opus", "webm", "mp4"])
@pytest.mark.parametrize("ending", [bytes(70_000), b"APETAGEX" + b"cover" * 4000], ids=["padding", "tag"])
def test_a_tag_or_padding_after_the_end_is_no_cut(run, form, ending):
    track = run(encoded(tone(rate=48_000), rate=48_000, **FORMS[form]) + ending)
    assert (track.source.seconds, codes(track)) == (pytest.approx(1, abs=0.03), [])


def test_a_wav_with_later_chunks_or_a_wrong_outer_size_is_whole(run):
    data = bytearray(wav(tone(), subtype="PCM_16") + b"iXML" + (5001).to_bytes(4, "little") + b"x" * 5002)
    for outer in (len(data), len(data) - 8, 36):
        data[4:8] = outer.to_bytes(4, "little")
        assert codes(run(bytes(data))) == []


def test_joined_mp3s_are_cut_only_if_one_of_them_is(run):
    def variable_rate(samples):
        soundfile.write(file := io.BytesIO(), samples.T, 44_100, format="MP3", bitrate_mode="VARIABLE")
        return file.getvalue()

    data = variable_rate(tone(dbfs=-60)) + variable_rate(np.random.default_rng(0).uniform(-0.3, 0.3, (2, 88_200)))
    assert codes(run(data)) == []
    assert "cut_short" in codes(run(data[:-10_000]))


def test_the_reference_faults(run, reference_data):
    faults = reference_data / "faults" / "audio"
    assert codes(normalize(faults / "quiet-then-busy.mp3", run.output)) == []
    for name in ("wav-joined.wav", "wav-stale-size.wav"):
        with pytest.raises(AudioError, match="past the length that its header gives"):
            normalize(faults / name, run.output)


def test_mono_is_flagged_unless_it_is_metered_as_it_plays(run):
    data = wav(tone(channels=1))
    plain, dual = run(data), run(data, dual_mono=True)
    assert (codes(plain), codes(dual), plain.gain_db - dual.gain_db) == (["mono"], [], pytest.approx(3.01, abs=0.01))
    assert reference_level(np.repeat(decoded(run.output)[0], 2, axis=0), 44_100)[0] == pytest.approx(-16, abs=0.1)


def test_surround_is_mixed_to_stereo_without_clipping(run):
    track = run(wav(tone(dbfs=-1, channels=6)))
    assert (codes(track), len(decoded(run.output)[0])) == (["downmixed"], 2)
    assert track.after.true_peak_dbtp == pytest.approx(-16, abs=0.1)


def test_the_command_follows_the_settings_for_hot_and_surround_tracks(tmp_path):
    quiet, loud = tone(dbfs=-30), tone(dbfs=-15)
    for samples in (quiet, loud):
        samples[:, 9000:9021] = 1.2 * np.hanning(21)
    for name, samples in {"quiet": quiet, "loud": loud, "surround": tone(channels=6)}.items():
        (tmp_path / name).write_bytes(wav(samples))
    (tmp_path / "paragone.toml").write_text("[music]\nhold_hot_tracks = false\ndownmix = false\n")
    done = paragone("normalize", "quiet", "loud", "surround", "--out", "out", "--json", cwd=tmp_path, expect=1)
    quiet, loud, surround = json.loads(done.stdout)
    assert (quiet["gain_db"], quiet["capped"]) == (pytest.approx(-2.58, abs=0.05), True)
    assert (loud["loudness_lufs"] + loud["gain_db"], loud["capped"]) == (pytest.approx(-16), False)
    assert "6 channels, and downmix is off" in surround["error"]


def test_a_length_far_from_the_one_asked_is_flagged(run):
    track = run(wav(tone(2)))
    assert [codes(track, asked) for asked in (1, 2.4, 3)] == [["length"], [], ["length"]]


def test_a_track_too_long_to_keep_in_memory_comes_out_the_same(run, monkeypatch):
    data = wav(tone(4, rate=48_000), 48_000)
    run(data)
    expected = run.output.read_bytes()
    monkeypatch.setattr(importlib.import_module("harness.audio.normalize"), "_KEPT_SAMPLES", 70_000)
    run(data)
    assert run.output.read_bytes() == expected


def with_sample(value):
    samples = tone()
    samples[1, 30_000] = value
    return wav(samples)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wav(tone() * 0), "silent"),
        (lambda: wav(tone(dbfs=-80)), "silent"),
        (lambda: wav(tone(0.399)), "400 ms"),
        (lambda: wav(tone(0)), "400 ms"),
        (lambda: with_sample(np.nan), "not numbers"),
        (lambda: with_sample(np.inf), "not numbers"),
        (lambda: with_sample(1e30), "above full scale"),
        (lambda: encoded(tone(), "mp4", None, video=True), "no audio stream"),
        (lambda: wav(tone(61, rate=8000, channels=1), 8000), "limit of 1 minutes"),
        (lambda: encoded(tone(62, rate=8000, channels=1), "adts", "aac", rate=8000), "limit of 1 minutes"),
        (lambda: b"", "not audio"),
        (lambda: b"<html>Not found</html>" * 500, "not audio"),
        (lambda: np.random.default_rng(0).bytes(100_000), "not audio"),
        (lambda: b"ffconcat version 1.0\nfile other.mp3\n", "not audio"),
    ],
)
def test_a_file_that_cannot_be_normalised_gets_its_cause_and_leaves_nothing(run, tmp_path, monkeypatch, make, message):
    monkeypatch.setattr(decode, "LONGEST_MINUTES", 1)
    (tmp_path / "other.mp3").write_bytes(tone_bytes())
    with pytest.raises(AudioError, match=message):
        run(make(), "input.mp3")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["input.mp3", "other.mp3"]


def test_exactly_400_ms_is_enough(run):
    assert run(wav(tone(0.4))).after.loudness_lufs == pytest.approx(-16, abs=0.1)


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_gives_a_track_or_a_clear_error(run, form):
    data, rng = encoded(tone(0.6, rate=48_000), rate=48_000, **FORMS[form]), np.random.default_rng(0)
    for reach in (60, 60, 300, 300, len(data), len(data)):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(reach, size=6)] = rng.integers(256, size=6)
        try:
            assert np.isfinite(run(damaged.tobytes()).gain_db)
        except AudioError as error:
            assert str(error).startswith("It")


@pytest.mark.parametrize("names", [("a/song.wav", "b/song.flac"), ("Song.wav", "song.ogg"), ("é.wav", "e\u0301.wav")])
def test_inputs_with_one_stem_are_refused_before_any_work(tmp_path, names):
    with pytest.raises(InputError, match="would both become"):
        normalize_files([tmp_path / name for name in ("first.wav", *names)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_overwritten(tmp_path, link):
    (path := tmp_path / "song.mp3").write_bytes(tone_bytes())
    (folder := tmp_path / "out").mkdir()
    if link:
        link(path, folder / "song.mp3")
    with pytest.raises(InputError, match="would overwrite the input"):
        normalize_files([path], folder if link else folder / "..")
    assert path.read_bytes() == tone_bytes()


def test_the_command_reports_each_file_in_order_and_goes_on_past_errors(tmp_path):
    files = {"quiet.wav": wav(tone() * 0), "a.b: ü.ogg": tone_bytes(), "copy.mp3": tone_bytes(), "c.wav": wav(tone())}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    done = paragone("normalize", *files, "gone.wav", "--out", "out", "--json", cwd=tmp_path, expect=1)
    silent, first, copy, other, gone = json.loads(done.stdout)
    assert (list(silent), "no such file" in gone["error"]) == (["input", "error"], True)
    assert [[flag["code"] for flag in row["flags"]] for row in (first, copy, other)] == [["duplicate"]] * 2 + [[]]
    assert [other[name] for name in ("loudness_lufs", "true_peak_dbtp", "gain_db")] == pytest.approx(
        [-23, -23, 7], 0.01
    )
    assert sorted(os.listdir(tmp_path / "out")) == ["a.b: ü.mp3", "c.mp3", "copy.mp3"]
    assert first["output"] == os.path.join("out", "a.b: ü.mp3")
