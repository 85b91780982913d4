import subprocess
import sys

import pytest

from harness.models import open_model
from paragone_base import InputError
from paragone_base.settings import Settings
from tests.models.talk import ALL, NATIVE, Talk, model_with
from tests.support.model_servers import Turn


def test_a_listed_model_has_its_published_limits():
    profile = model_with("anthropic/claude-haiku-4-5").profile
    assert (profile.context_window, profile.vision, profile.settings["max_output_tokens"]) == (200_000, True, 64_000)
    assert not model_with("openai/o3-mini").profile.vision


@pytest.mark.parametrize("prefix", ["anthropic", "openai", "openai-chat", "litellm/mistral"])
def test_an_unknown_model_has_no_window_and_says_so(prefix):
    assert model_with(f"{prefix}/new").profile.context_window is None
    assert "window is unknown" in model_with(f"{prefix}/new").profile.notes[0]
    assert model_with(f"{prefix}/new", context_window=8192).profile.context_window == 8192


@pytest.mark.parametrize("name", [route.model for route in ALL])
def test_a_resume_does_not_compare_the_address_key_or_price(name, monkeypatch):
    usual = model_with(name).profile.settings
    moved = {"base_url": "https://api.deepseek.com", "api_key_env": "OTHER_KEY", "provider": "other"}
    moved |= {"price": {"input": 1, "output": 2}, "idle_timeout": 5, "prompt_caching": False}
    assert model_with(name, **moved).profile.settings == usual
    assert model_with(name, "http://localhost:9/v1").profile.settings == usual
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://localhost:9")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:9/v1")
    assert model_with(name).profile.settings == usual


@pytest.mark.parametrize(
    "change",
    [
        {"model": "openai/gpt-5-mini"},
        {"options": {"reasoning": {"effort": "low"}}},
        {"headers": {"X-Beta": "on"}},
        {"context_window": 9000},
        {"max_output_tokens": 100},
        {"vision": False},
        {"max_images": 5},
    ],
    ids=str,
)
def test_a_resume_compares_all_that_shapes_the_answers(change):
    assert (
        model_with("openai/gpt-5.4-mini", **change).profile.settings
        != model_with("openai/gpt-5.4-mini").profile.settings
    )


@pytest.mark.parametrize(
    ("name", "entry", "provider"),
    [
        ("openai-chat/gpt-5.4-mini", {}, "openai"),
        ("litellm/gemini/gemini-3.1-pro-preview", {}, "gemini"),
        ("openai-chat/qwen", {"base_url": "http://gpu-1:8000/v1"}, "gpu-1:8000"),
        ("openai-chat/qwen", {"base_url": "http://gpu-1:8000/v1", "provider": "lab"}, "lab"),
    ],
)
def test_models_that_share_an_account_share_a_provider(name, entry, provider):
    assert model_with(name, **entry).profile.provider == provider


@pytest.mark.parametrize("route", NATIVE)
def test_an_address_works_as_people_paste_it(talk_to, route, monkeypatch):
    server = talk_to(route, [Turn("Hello.")]).server
    for pasted in (f"{server.url}/", f" {server.url} ", server.url.removesuffix("/v1") + server.path):
        assert Talk(server, model_with(route.model, pasted)).ask().text == "Hello."
    monkeypatch.setenv(server.key_variable.replace("API_KEY", "BASE_URL"), server.url)
    assert model_with(route.model).base_url == server.url


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("antropic/claude-haiku-4-5", "Did you mean 'anthropic/claude-haiku-4-5'"),
        ("claude-haiku-4-5", "Did you mean 'anthropic/claude-haiku-4-5'"),
        ("openai/", "names no model"),
        ("sonet", "Did you mean 'sonnet'"),
        ("bare", 'needs model = "PROVIDER/ID"'),
        ("line", "as a table"),
    ],
)
def test_a_wrong_name_gets_the_right_one(name, said):
    tables = {
        "sonnet": {"model": "anthropic/claude-sonnet-4-6"},
        "bare": {"vision": False},
        "line": "openai/gpt-5.4-mini",
    }
    with pytest.raises(InputError, match=said):
        open_model(name, Settings({"models": tables}))


def test_a_wrong_litellm_provider_gets_the_right_one():
    with pytest.raises(InputError, match="Did you mean 'gemini'"):
        model_with("litellm/gemni/pro").require_key()


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"context_windw": 9000}, "Did you mean 'context_window'"),
        ({"price": {"input": 1}}, "price.output"),
        ({"price": {"input": -1, "output": 1}}, "price.input"),
        ({"base_url": "localhost:8000"}, "address in full"),
        ({"base_url": "https://me:sk-hidden@example.com/v1"}, "without a login"),
        ({"api_key_env": "sk-hidden"}, "not the key"),
        ({"headers": {"Authorization": "Bearer sk-hidden"}}, "api_key_env"),
        ({"headers": {"X-Team": "a\r\nb: c"}}, "not a valid HTTP header"),
        ({"options": {"extra": {"api_key": "sk-hidden"}}}, "api_key_env"),
        ({"options": {"messages": []}}, "sets 'messages' itself"),
        ({"options": {"api_base": "http://localhost:8000"}}, "as base_url"),
    ],
)
def test_a_bad_table_is_refused_without_showing_a_key(entry, said):
    with pytest.raises(InputError, match=said) as caught:
        model_with("openai/gpt-5.4-mini", **entry)
    assert "sk-hidden" not in str(caught.value)


def test_opening_a_model_imports_no_sdk():
    script = f"""
import sys
from harness.models import open_model
from paragone_base.settings import Settings
for name in {[route.model for route in ALL]}:
    open_model(name, Settings()).most_usd(1)
assert not {{"anthropic", "openai", "litellm"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
