"""Turns the method's settings into a model's nearest ones. Everything here is pure."""

from dataclasses import dataclass
from typing import Any

from harness.music.declaration import Declaration, Length, leaves
from paragone_base import InputError
from task_specs.method import SAMPLE_RATE, SEED, TRACK_FORMAT, TRACK_SECONDS

NO_VOCALS_PHRASE = "Instrumental only, no vocals."


@dataclass(frozen=True)
class TrackSettings:
    """A track's length, format, sample rate, seed and vocals. None is the provider's default."""

    seconds: int | None
    format: str | None
    sample_rate: int | None
    seed: int | None
    vocals: bool


def method_settings(vocals: bool) -> TrackSettings:
    """What the method asks of every track."""
    return TrackSettings(TRACK_SECONDS, TRACK_FORMAT, SAMPLE_RATE, SEED, vocals)


def nearest_settings(asked: TrackSettings, model: Declaration) -> TrackSettings:
    """The settings closest to `asked` that the model supports.

    Vocals have no nearest value, so this raises InputError for a model that cannot turn them on or off as asked.
    """
    if asked.vocals and not model.vocal:
        raise InputError(_refusal(model, "Vocal", "write and perform its own lyrics"))
    if not asked.vocals and not model.instrumental:
        raise InputError(_refusal(model, "Instrumental", "suppress vocals"))
    length = None if asked.vocals and model.vocal and model.vocal.ignores_length else model.length
    rates = model.sample_rate
    return TrackSettings(
        seconds=_nearest_length(asked.seconds, length) if asked.seconds and length else None,
        format=asked.format if model.mp3 else None,
        sample_rate=_closest(asked.sample_rate, rates.choices) if asked.sample_rate and rates else None,
        seed=asked.seed if model.seed_field else None,
        vocals=asked.vocals,
    )


def request_fields(settings: TrackSettings, model: Declaration, prompt: str) -> dict[str, Any]:
    """The model's own fields for `settings`. The prompt is never changed; a fixed phrase may follow it."""
    prompt_field, sentences, fields = model.prompt_field, [prompt], {}
    if settings.seconds and model.length:
        if model.length.field:
            fields[model.length.field] = settings.seconds * (1000 if model.length.unit == "ms" else 1)
        elif model.length.in_prompt:
            length = f"{settings.seconds} seconds" if settings.seconds % 60 else f"{settings.seconds // 60} minutes"
            sentences.append(f"About {length} long.")
    if settings.format:
        fields |= dict(leaves(model.mp3))
    if settings.sample_rate and model.sample_rate and model.sample_rate.field:
        fields[model.sample_rate.field] = settings.sample_rate
    if settings.seed is not None and model.seed_field:
        fields[model.seed_field] = settings.seed
    if settings.vocals and model.vocal:
        prompt_field = model.vocal.prompt_field or prompt_field
        fields |= dict(leaves(model.vocal.fields))
    elif model.instrumental:
        sentences += [NO_VOCALS_PHRASE] * model.instrumental.in_prompt
        fields |= dict(leaves(model.instrumental.fields))
    return _nested({prompt_field: "\n".join(sentences), **fields, **dict(leaves(model.options))}, model)


def _refusal(model: Declaration, benchmark: str, ability: str) -> str:
    return (
        f"{model.model} cannot enter {benchmark}, as it has no way to {ability}. "
        f"Leave it out or, if it has one, declare it under {benchmark.lower()} in its [models] table."
    )


def _nearest_length(seconds: int, length: Length) -> int:
    if length.fixed:
        return length.fixed
    return _closest(seconds, length.choices) if length.choices else max(length.min, min(seconds, length.max or seconds))


def _closest(wanted: int, choices: list[int]) -> int:
    """The choice nearest to `wanted`. A tie goes to the larger."""
    return min(choices, key=lambda choice: (abs(choice - wanted), -choice))


def _nested(fields: dict[str, Any], model: Declaration) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for path, value in fields.items():
        if any(other.startswith(f"{path}.") for other in fields):
            raise InputError(f"{model.model} declares {path} both as a value and as a table. Keep one.")
        *parents, name = path.split(".")
        table = root
        for parent in parents:
            table = table.setdefault(parent, {})
        table[name] = value
    return root
