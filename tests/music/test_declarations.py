import re
import tomllib
from dataclasses import astuple
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import AccountError
from harness.music.catalog import built_in, declaration
from harness.music.declaration import Declaration
from harness.music.nearest import method_settings, nearest_settings, request_fields
from harness.scheduler.context import RunContext, RunSpec
from paragone_base import InputError
from paragone_base.settings import Settings

MANUAL = (Path(__file__).parents[2] / "docs" / "music.md").read_text()


def open_entrant(benchmark, model, settings):
    return RunContext(RunSpec(benchmark, Path("runs"), settings), print).entrant(model)


def settings(text=""):
    return Settings(tomllib.loads(text))


@pytest.mark.parametrize(
    ("model", "benchmark", "nearest", "fields"),
    [
        (
            "elevenlabs/music_v2",
            "instrumental",
            (180, "mp3", 44100, None, False),
            {"prompt": "P", "music_length_ms": 180000, "output_format": "mp3_44100_128", "force_instrumental": True},
        ),
        (
            "replicate/elevenlabs/music",
            "vocal",
            (180, "mp3", None, None, True),
            {
                "prompt": "P",
                "music_length_ms": 180000,
                "output_format": "mp3_high_quality",
                "force_instrumental": False,
            },
        ),
        (
            "gemini/lyria-3.5",
            "instrumental",
            (180, None, 44100, None, False),
            {"input": "P\nAbout 3 minutes long.\nInstrumental only, no vocals."},
        ),
        ("gemini/lyria-3-clip-preview", "vocal", (30, None, 44100, None, True), {"input": "P"}),
        (
            "vertex/lyria-002",
            "instrumental",
            (30, None, 48000, 42, False),
            {"prompt": "P", "seed": 42, "negative_prompt": "vocals, singing, speech"},
        ),
        (
            "stability/stable-audio-3",
            "instrumental",
            (180, "mp3", 44100, 42, False),
            {"prompt": "P", "duration": 180, "output_format": "mp3", "seed": 42},
        ),
        (
            "fal/sonauto/v2/text-to-music",
            "vocal",
            (None, "mp3", None, 42, True),
            {"prompt": "P", "output_format": "mp3", "seed": 42, "num_songs": 1},
        ),
        (
            "ace-step/1.5",
            "vocal",
            (None, "mp3", 48000, 42, True),
            {"sample_query": "P", "audio_format": "mp3", "seed": 42},
        ),
    ],
)
def test_the_methods_settings_become_the_models_nearest(model, benchmark, nearest, fields):
    declared = declaration(model, settings())
    chosen = nearest_settings(method_settings(benchmark == "vocal"), declared)
    assert (astuple(chosen), request_fields(chosen, declared, "P")) == (nearest, fields)


@given(st.lists(st.integers(1, 600), min_size=1, max_size=4), st.booleans())
def test_no_supported_length_is_nearer(lengths, is_range):
    length = {"min": min(lengths), "max": max(lengths)} if is_range else {"choices": lengths}
    supported = range(min(lengths), max(lengths) + 1) if is_range else lengths
    model = Declaration(model="fal/a/b", length={"field": "seconds", **length}, vocal={})
    seconds = nearest_settings(method_settings(True), model).seconds
    assert seconds in supported
    assert abs(seconds - 180) == min(abs(other - 180) for other in supported)


@pytest.mark.parametrize(
    ("benchmark", "model", "table", "message"),
    [
        (
            "vocal",
            "stability/stable-audio-3",
            None,
            "cannot enter Vocal, as it has no way to write and perform its own",
        ),
        ("vocal", "fal/fal-ai/minimax-music/v2", None, "cannot enter Vocal"),
        ("instrumental", "mureka/mureka-o2", None, "cannot enter Instrumental, as it has no way to suppress vocals"),
        ("vocal", "elevenlab/music_v2", None, "Did you mean 'elevenlabs/music_v2'"),
        ("vocal", "music_v2", None, "Did you mean 'elevenlabs/music_v2'"),
        ("vocal", "fal/acme/song", None, 'declare instrumental or vocal under [models."fal/acme/song"]'),
        ("vocal", "anthropic/claude", None, "There is no music model"),
        ("vocal", "suno/v5", None, "paragone import"),
        ("vocal", "m", "price = 1", 'needs model = "PROVIDER/ID"'),
        ("vocal", "fal/a/b", "vocals = {}", "Did you mean 'vocal'"),
        ("vocal", "fal/a/b", 'like = "fal/fal-ai/lyria"', "Did you mean 'fal/fal-ai/lyria2'"),
        ("vocal", "fal/a/b", "instrumental = {}", "say how vocals are suppressed"),
        ("vocal", "fal/a/b", "vocal = {}\noptions = { num_songs = 2 }", "one track"),
        ("vocal", "fal/a/b", 'vocal = { fields = { lyrics = "La la" } }', "its own lyrics"),
        ("vocal", "fal/a/b", 'vocal = {}\noptions = { api_key = "abc" }', "api_key_env"),
        ("vocal", "fal/a/b", 'vocal = {}\nlength = { field = "ms", unit = "ms", max = 600000 }', "in seconds"),
        ("vocal", "fal/a/b", "vocal = {}\nlength = { max = 60 }", "one of fixed, field and in_prompt"),
        ("vocal", "elevenlabs/music_v2", "options = { music_length_ms = 1 }", "the method decides music_length_ms"),
        ("vocal", "elevenlabs/music_v2", "price = -1", "price"),
        ("vocal", "elevenlabs/music_v2", 'api_key_env = "sk_123"', "not the key"),
        ("vocal", "elevenlabs/music_v2", 'seed_field = "seed."', "give a field's name"),
        ("vocal", "elevenlabs/music_v22", "price = 1", "Did you mean 'elevenlabs/music_v2'"),
    ],
)
def test_a_model_that_cannot_enter_is_refused_with_the_reason(benchmark, model, table, message):
    text = "" if table is None else f'[models."{model}"]\n{table}'
    with pytest.raises(InputError, match=re.escape(message)):
        open_entrant(benchmark, model, settings(text))


@pytest.mark.parametrize(
    ("model", "variables", "message"),
    [
        ("fal/fal-ai/lyria2", {}, "Set FAL_KEY"),
        ("gemini/lyria-4", {}, "Set GEMINI_API_KEY"),
        ("fal/fal-ai/lyria2", {"FAL_KEY": "“quoted”"}, "Copy the key again"),
        ("vertex/lyria-002", {"GOOGLE_CLOUD_PROJECT": ""}, "Set GOOGLE_CLOUD_PROJECT"),
    ],
)
def test_a_missing_key_is_named(monkeypatch, model, variables, message):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(AccountError, match=message):
        open_entrant("instrumental", model, settings()).require_key()


def test_a_server_of_ones_own_needs_no_key():
    open_entrant("vocal", "ace-step/1.5", settings()).require_key()


def test_the_manuals_new_model_needs_only_its_table(trial):
    tables = [tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)]
    models = {name: table for found in tables for name, table in found.get("models", {}).items()}
    for name in models:
        declaration(name, Settings({"models": models}))
    it = trial("acme-song", "vocal", **models["acme-song"])
    it.server.endpoints["acme/song/v1"] = {"duration": [120], "seed": [42], "format": ["mp3"], "instrumental": [False]}
    assert it.run().eligible
    assert len(it.server.orders[0].json) == 5


def test_the_manual_lists_every_built_in_model():
    assert [name for name in built_in() if f"`{name.partition('/')[2]}`" not in MANUAL] == []
