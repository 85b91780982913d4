"""Opens audio files by their content, and reads what their headers promise."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from harness.audio.errors import AudioError

FORMATS = "WAV, FLAC, MP3, Ogg, Opus, WebM, M4A or MP4"

# FFmpeg also reads playlists, which name other files and addresses. Only these demuxers may run.
_EXTENSIONS = {
    "aac": "aac",
    "aiff": "aiff",
    "flac": "flac",
    "matroska": "webm",
    "mov": "m4a",
    "mp3": "mp3",
    "ogg": "ogg",
    "wav": "wav",
}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise.
_BAD_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
_OPTIONS = {
    "format_whitelist": ",".join(_EXTENSIONS),
    "max_size": str(2**18),  # A WAV in few packets, as each costs a turn in Python.
    "max_probe_packets": "1",  # Searching a WAV for a hidden codec takes longer than decoding it.
}

# Only WAV takes max_size, and PyAV 19 warns of it for every other format.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


@contextmanager
def open_audio(source: Path | bytes) -> Iterator[InputContainer]:
    """Open a file that has an audio stream, or raise AudioError."""
    with _nameless(source) as file:
        try:
            container = av.open(file, "r", container_options=_OPTIONS, **_BAD_TAGS)
        except (av.FFmpegError, OSError):
            raise AudioError(f"It is not audio, or its header is damaged. Give a {FORMATS} file.") from None
        with container:
            if not container.streams.audio:
                raise AudioError("It has no audio stream. Export it again with sound.")
            yield container


def _nameless(source: Path | bytes) -> BinaryIO:
    """Open a file without its name, since FFmpeg would take the extension as a hint."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if not source.is_file():
        raise AudioError(f"{'It is not a file' if source.exists() else 'There is no such file'}. Check the path.")
    try:
        return os.fdopen(os.open(source, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except OSError as error:
        raise AudioError(f"It cannot be read: {error.strerror}. Check its permissions.") from None


def extension(container: InputContainer) -> str:
    """The usual extension for an open file."""
    return _EXTENSIONS[container.format.name.split(",")[0]]


def audio_extension(source: Path | bytes) -> str | None:
    """The usual extension for what `source` holds, or None if that is not audio."""
    try:
        with open_audio(source) as container:
            return extension(container)
    except AudioError:
        return None


def promised_seconds(container: InputContainer) -> float | None:
    """The length that the header states. None where FFmpeg may only be guessing it from the bit rate."""
    stream = container.streams.audio[0]
    if extension(container) in ("aac", "mp3", "wav"):
        return None
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration and not container.streams.video else None
