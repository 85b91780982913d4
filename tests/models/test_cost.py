from datetime import UTC, datetime

import pytest
from genai_prices import Usage as ListedUsage
from genai_prices import calc_price
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.models import catalog
from harness.models.price import Price
from harness.usage import Usage
from tests.models.talk import ALL, ANTHROPIC, CHAT, RESPONSES, Route, model_with
from tests.support.model_servers import Turn

PRICE = {
    "input": 3,
    "output": 15,
    "cache_read": 0.3,
    "cache_write": 3.75,
    "tiers": [{"above": 200_000, "input": 6, "output": 22.5, "cache_read": 0.6, "cache_write": 7.5}],
}
CACHED = Usage(100_000, 2000, cache_read_tokens=80_000, cache_write_tokens=15_000, reasoning_tokens=500)


@st.composite
def usages(draw):
    fresh, read, written, output = (draw(st.integers(0, 250_000)) for _ in range(4))
    return Usage(fresh + read + written, output, read, written)


def cost_of(talk_to, route, usage, **entry):
    return talk_to(route, [Turn("Done.", usage=usage)], entry).ask().cost_usd


@pytest.mark.parametrize("route", ALL)
@pytest.mark.parametrize(
    ("sent", "cost", "rate"),
    [
        (200_000, (10_000 * 3 + 190_000 * 0.3 + 1000 * 15) / 1e6, 3),
        (200_001, (10_001 * 6 + 190_000 * 0.6 + 1000 * 22.5) / 1e6, 6),
    ],
)
def test_cached_tokens_count_towards_a_tier_which_prices_the_whole_call(talk_to, route, sent, cost, rate):
    usage = Usage(sent, 1000, cache_read_tokens=190_000, reasoning_tokens=400)
    reply = talk_to(route, [Turn("Done.", usage=usage)], {"price": PRICE}).ask()
    assert reply.cost_usd == pytest.approx(cost)
    assert reply.rates["input"] == rate


@pytest.mark.parametrize("route", [route for route in ALL if "gemini" not in route.model])
def test_each_token_is_priced_once_at_its_own_rate(talk_to, route):
    write = 6 if "claude" in route.model else 3.75  # Claude's cache is asked to last an hour.
    cost = (5000 * 3 + 80_000 * 0.3 + 15_000 * write + 2000 * 15) / 1e6
    assert cost_of(talk_to, route, CACHED, price=PRICE) == pytest.approx(cost)


@pytest.mark.parametrize("route", ALL)
def test_a_listed_model_needs_no_price_in_the_settings(talk_to, route):
    assert cost_of(talk_to, route, CACHED) > 0


@pytest.mark.parametrize("route", [route for route in ALL if route.server is ANTHROPIC.server])
@pytest.mark.parametrize("own", [{}, {"price": PRICE}])
def test_an_hour_in_the_cache_is_asked_for_and_costs_more(talk_to, route, own):
    mark = {"type": "ephemeral", "ttl": "1h"}
    talk = talk_to(route, [Turn("Done.", usage=CACHED)], {"options": {"cache_control": mark}, **own})
    assert talk.ask().rates["cache_write"] == 6
    assert talk.server.requests[0].body["system"][0]["cache_control"] == mark


@pytest.mark.parametrize("route", [RESPONSES, CHAT])
def test_the_tier_that_was_served_is_the_one_that_is_priced(talk_to, route):
    def cost(asked, served):
        entry = {"options": {"service_tier": asked}}
        return talk_to(route, [Turn("Done.", usage=CACHED)], entry, service_tier=served).ask().cost_usd

    usual = cost("auto", "default")
    assert cost("priority", "default") == usual
    assert cost("priority", "priority") == cost("auto", "priority") == pytest.approx(2 * usual)


def test_a_price_that_changes_with_the_hour_is_followed(monkeypatch):
    model = model_with("openai-chat/deepseek-chat", "https://api.deepseek.com")

    def most_at(hour):
        moment = datetime.now(UTC).replace(hour=hour)
        monkeypatch.setattr(catalog, "datetime", type("Clock", (), {"now": staticmethod(lambda zone: moment)}))
        return model.most_usd(1000)

    assert len({most_at(hour) for hour in range(24)}) > 1


@pytest.mark.parametrize(
    ("owner", "model"),
    [
        ("anthropic", "claude-sonnet-4-5"),
        ("anthropic", "claude-haiku-5-5"),
        ("openai", "gpt-5"),
        ("openai", "gpt-6-sol"),
        ("gemini", "gemini-3.1-pro-preview"),
    ],
)
@settings(max_examples=20)
@given(usage=usages())
def test_costs_agree_with_the_price_list_s_own_calculator(owner, model, usage):
    counts = {name: getattr(usage, name) for name in ("input_tokens", "output_tokens", "cache_read_tokens")}
    expected = calc_price(ListedUsage(**counts, cache_write_tokens=usage.cache_write_tokens), model, provider_id=owner)
    assert catalog.list_price(owner, model, None, {}).cost(usage) == pytest.approx(float(expected.total_price))


@given(usage=usages(), spare=st.integers(0, 300_000))
def test_no_call_costs_more_than_was_reserved(usage, spare):
    price = Price(**PRICE)
    assert price.cost(usage) <= price.most(usage.input_tokens + spare, usage.output_tokens) + 1e-9


def test_the_reserve_follows_the_output_limit():
    def most(**entry):
        return model_with("openai/new-model", price={"input": 1, "output": 10}, **entry).most_usd(1000)

    assert most() == pytest.approx(0.001 + 1.28)
    assert most(max_output_tokens=2000) == most(options={"max_output_tokens": 2000}) == pytest.approx(0.021)


def test_an_unlisted_model_has_usage_and_no_cost(talk_to):
    reply = talk_to(Route(CHAT.server, "openai-chat/home-grown"), [Turn("Done.", usage=CACHED)]).ask()
    assert (reply.usage, reply.cost_usd, reply.rates) == (CACHED, None, None)


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("anthropic/claude-opus-4-99", {}),
        ("anthropic/claude-sonnet-4-6", {"options": {"inference_geo": "us"}}),
        ("openai/gpt-6-sol", {"options": {"service_tier": "scale"}}),
        ("openai/gpt-6-sol", {"options": {"prompt_cache_options": {"ttl": "12h"}}}),
        ("openai/gpt-6-sol", {"base_url": "https://eu.api.openai.com/v1"}),
        ("openai-chat/gpt-oss-120b", {"base_url": "http://localhost:8000/v1"}),
    ],
)
def test_a_price_that_the_list_does_not_cover_is_unknown(name, entry):
    model = model_with(name, **entry)
    assert (model.profile.price, model.most_usd(1000)) == (None, None)
