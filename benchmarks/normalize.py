"""`paragone normalize` against ffmpeg-normalize and a bare transcode. It needs ffmpeg on the path.

Run it with `python -m benchmarks.normalize`. The tracks are synthesised, unless --music names a recording to loop.
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import PARAGONE, Command, Measurement, Targets, measure, median_run, peer_environment

TRACKS = 8
TRACK_SECONDS = 180
LONG_SECONDS = 30 * 60
RATE = 48_000

PEER = "ffmpeg-normalize==1.43.0"
# The first two options make its gain static.
PEER_OPTIONS = (
    *("--keep-loudness-range-target", "--auto-lower-loudness-target", "-t", "-16", "-tp", "-1"),
    *("-c:a", "libmp3lame", "-b:a", "320k", "-ar", "44100", "-ext", "mp3", "-vn", "-mn", "-f"),
)
# The same decoder, resampler and encoder as Paragone's, with no meter and no gain.
BARE_TRANSCODE = """
import sys, av, numpy, soxr
options = {"max_size": "262144", "max_probe_packets": "1"}
for path in sys.argv[1:]:
    with av.open(path, container_options=options) as source, av.open(path + ".mp3", "w") as target:
        stream = target.add_stream("libmp3lame", 44100, bit_rate=320000, layout="stereo", format="fltp")
        floats = av.AudioResampler("flt", "stereo", frame_size=65536)
        resampler = soxr.ResampleStream(48000, 44100, 2)
        def write(samples, last=False):
            samples = resampler.resample_chunk(samples.reshape(-1, 2), last=last)
            frame = av.AudioFrame.from_ndarray(numpy.ascontiguousarray(samples.T), format="fltp", layout="stereo")
            frame.sample_rate = 44100
            target.mux(stream.encode(frame))
        for frame in source.decode(audio=0):
            for block in floats.resample(frame):
                write(block.to_ndarray())
        for block in floats.resample(None):
            write(block.to_ndarray(), last=True)
        target.mux(stream.encode(None))
"""


def write_tracks(tracks: dict[Path, int], music: Path | None) -> None:
    """16-bit stereo WAV of the given lengths in seconds, each at a level of its own."""
    import numpy as np
    import soundfile
    import soxr

    from harness.music.catalog import declaration
    from harness.music.providers.synth import Synth
    from paragone_base.settings import Settings

    synth = Synth(declaration("synth/session", Settings()), vocals=True, timeout=0)
    for number, (path, seconds) in enumerate(tracks.items()):
        fields = {"prompt": path.name, "seconds": 30, "seed": 42, "voice": True, "skill": 0.6}
        samples, rate = soundfile.read(music or io.BytesIO(synth.submit(synth.request(fields)).audio), always_2d=True)
        loop = soxr.resample(samples[:, [0, -1]], rate, RATE) * 0.9 ** (number + 1)
        soundfile.write(path, np.resize((loop * 32767).astype(np.int16), (seconds * RATE, 2)), RATE)


def compare(commands: dict[str, Command], repeats: int) -> dict[str, Measurement]:
    """Each command's median run. They take turns, so that a change in the machine's load affects them all."""
    runs: dict[str, list[Measurement]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            runs[name].append(measure(command))
            print(f"{name}: {runs[name][-1]}", flush=True)
    return {name: median_run(measurements) for name, measurements in runs.items()}


def main() -> int:
    """Compare the programs on the same tracks, for speed, accuracy and memory. Returns 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--music", type=Path, metavar="FILE")
    options = parser.parse_args()
    if not shutil.which("ffmpeg"):
        sys.exit("ffmpeg is not on the path, and ffmpeg-normalize needs it. Install it.")
    print(subprocess.check_output(["ffmpeg", "-version"], text=True).partition(" Copyright")[0])

    with tempfile.TemporaryDirectory() as scratch, peer_environment(PEER) as python:
        folder = Path(scratch)
        tracks, long_track = [folder / f"track-{number}.wav" for number in range(TRACKS)], folder / "long.wav"
        lengths = dict.fromkeys(tracks, TRACK_SECONDS) | {long_track: LONG_SECONDS}
        with get_context("spawn").Pool(1) as maker:  # Or this process's memory would count in every peak.
            maker.apply(write_tracks, (lengths, options.music))
        normalize: Command = [*PARAGONE, "normalize", "--json", "--out", folder / "ours"]
        commands: dict[str, Command] = {
            "paragone": [*normalize, *tracks],
            "ffmpeg-normalize": [python, "-m", "ffmpeg_normalize", *tracks, *PEER_OPTIONS, "-of", folder / "peer"],
            "bare transcode": [sys.executable, "-c", BARE_TRANSCODE, *tracks],
        }
        ours, peer, bare = compare(commands, options.repeats).values()
        one_worker = measure([*normalize, "--jobs", "1", *tracks[:2], long_track])
        written = [len(list(folder.glob(pattern))) for pattern in ("ours/track-*.mp3", "peer/*.mp3", "*.mp3")]

    targets = Targets()
    targets.holds(f"each program wrote {TRACKS} tracks", written == [TRACKS] * 3)
    misses = [row["after"]["loudness_lufs"] - row["loudness_lufs"] - row["gain_db"] for row in json.loads(ours.output)]
    targets.at_most("Distance from the planned loudness", max(map(abs, misses)), 0.1, " LU")
    targets.at_least("Speed by the clock, against ffmpeg-normalize", peer.wall_seconds / ours.wall_seconds, 3, "x")
    targets.at_most("CPU time, against a bare transcode", ours.cpu_seconds / bare.cpu_seconds, 1.4, "x")
    targets.at_most("Peak memory of one worker, with a 30-minute track", one_worker.peak_bytes / 1e6, 500, " MB")
    return targets.exit_status


if __name__ == "__main__":
    sys.exit(main())
