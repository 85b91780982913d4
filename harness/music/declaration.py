"""What a music model supports, and in which fields. A [models.NAME] table and the built-in catalog share this form."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveInt, model_validator

from harness.keys import may_hold_key, named_strings
from harness.models.entry import server_url
from paragone_base.settings import Section


def _matching(pattern: str, wanted: str) -> AfterValidator:
    """A validator for text that matches `pattern`. Its message never repeats the text, which may be a key."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"give {wanted}.")
        return text

    return AfterValidator(check)


FieldName = Annotated[str, _matching(r"[\w-]+(\.[\w-]+)*", "a field's name, such as seed or audio_setting.format")]
Variable = Annotated[str, _matching(r"[A-Z_][A-Z0-9_]*", "the name of the variable that holds the key, not the key")]
Version = Annotated[str, _matching(r"\w+", "the version alone, such as v1beta or Replicate's hash")]
Fields = dict[str, JsonValue]

_COUNT = re.compile(r"n|batch_size|sample_count|num(ber)?_(of_)?(songs|outputs|samples|tracks|variations)")
_KEY = re.compile(r"(^|_)(api_?key|token|secret|password)$")
_NO_LYRICS = re.compile(r"\s*(\[inst(rumental)?\])?\s*", re.IGNORECASE)


class Length(Section):
    """The track lengths that a model offers, in seconds.

    Either `fixed`, or a range or `choices` that are asked for in a `field` or `in_prompt`.
    """

    fixed: PositiveInt | None = None
    field: FieldName | None = None
    in_prompt: bool = False
    unit: Literal["s", "ms"] = "s"
    min: PositiveInt = 1
    max: PositiveInt | None = None
    choices: list[PositiveInt] = Field(default_factory=list)

    @model_validator(mode="after")
    def _say_one_thing(self) -> Self:
        if sum(map(bool, [self.fixed, self.field, self.in_prompt])) != 1:
            raise ValueError("give one of fixed, field and in_prompt.")
        if self.min > (self.max or self.min):
            raise ValueError("min is above max.")
        if max([self.min, self.fixed or 0, self.max or 0, *self.choices]) > 3600:
            raise ValueError('give lengths in seconds, up to 3600, also where the field has unit = "ms".')
        return self


class SampleRate(Section):
    """The sample rates that a model offers, in Hz. With no `field`, the one choice is the model's own rate."""

    field: FieldName | None = None
    choices: list[PositiveInt] = Field(min_length=1)

    @model_validator(mode="after")
    def _can_choose(self) -> Self:
        if not self.field and len(self.choices) > 1:
            raise ValueError("name the field that chooses the rate.")
        return self


class Instrumental(Section):
    """How vocals are suppressed. `always` is for a model or a route that makes none."""

    fields: Fields = Field(default_factory=dict)
    in_prompt: bool = False
    always: bool = False

    @model_validator(mode="after")
    def _have_a_control(self) -> Self:
        if not (self.fields or self.in_prompt or self.always):
            raise ValueError("say how vocals are suppressed, with fields, in_prompt = true or always = true.")
        return self


class Vocal(Section):
    """How the model is made to write and perform its own lyrics."""

    fields: Fields = Field(default_factory=dict)
    prompt_field: FieldName | None = None
    ignores_length: bool = False


class Declaration(Section):
    """A music model: its PROVIDER/ID, its price for a track, and the fields that ask for the method's settings."""

    model: str
    like: str | None = None
    note: str = ""
    price: float | None = Field(default=None, ge=0)
    base_url: Annotated[str, AfterValidator(server_url)] | None = None
    api_key_env: Variable | None = None
    provider: str | None = Field(default=None, min_length=1)
    version: Version | None = None
    prompt_field: FieldName = "prompt"
    seed_field: FieldName | None = None
    audio_field: FieldName | None = None
    length: Length | None = None
    mp3: Fields = Field(default_factory=dict)
    sample_rate: SampleRate | None = None
    instrumental: Instrumental | None = None
    vocal: Vocal | None = None
    options: Fields = Field(default_factory=dict)

    @property
    def service(self) -> str:
        """The provider's part of `model`, before the first slash."""
        return self.model.partition("/")[0]

    @property
    def id(self) -> str:
        """The rest of `model`, which the provider knows it by."""
        return self.model.partition("/")[2]

    @model_validator(mode="after")
    def _keep_to_the_method(self) -> Self:
        controls = [self.mp3, *(mode.fields for mode in (self.instrumental, self.vocal) if mode)]
        for path, value in (leaf for table in [self.options, *controls] for leaf in leaves(table)):
            name = path.rpartition(".")[2].lower()
            if _COUNT.fullmatch(name) and value != 1:
                raise ValueError(f"the method takes one track a prompt, so {path} must be 1.")
            if name in ("lyrics", "lyrics_prompt") and not _NO_LYRICS.fullmatch(str(value)):
                raise ValueError(f"the model must write its own lyrics. Remove {path}.")
            if any(_KEY.search(key.lower()) for key, _ in named_strings(value, name)):
                raise ValueError(f"{path} would be stored with every attempt. Name its variable in api_key_env.")
            if any(may_hold_key(text) for _, text in named_strings(value)):
                raise ValueError(f"{path} would be stored with every attempt. Give it without a login or a query.")
        named = [self.prompt_field, self.seed_field, self.vocal.prompt_field if self.vocal else None]
        named += [setting.field for setting in (self.length, self.sample_rate) if setting]
        taken = [*filter(None, named), *(path for table in controls for path, _ in leaves(table))]
        for path, _ in leaves(self.options):
            if any(f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.") for other in taken):
                raise ValueError(f"the method decides {path}. Remove it from options.")
        return self


def leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in nested tables, with its dotted path."""
    for name, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
