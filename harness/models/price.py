"""What a call costs."""

from typing import Self

from pydantic import Field

from harness.usage import Usage
from paragone_base.settings import Section


class Rates(Section):
    """US dollars per million tokens. A cache rate that is not given is the input rate."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)

    def with_hour_cache(self) -> Self:
        """A copy with cache writes at no less than twice the input rate, as Claude's one-hour cache is billed."""
        return self.model_copy(update={"cache_write": max(self.cache_write or 0, 2 * self.input)})


class Tier(Rates):
    """The rates for the whole of a call that has more than `above` input tokens."""

    above: int = Field(ge=0)


class Price(Rates):
    """A model's rates, and any higher ones for long inputs."""

    tiers: list[Tier] = Field(default_factory=list)

    def with_hour_cache(self) -> Self:
        """A copy with the one-hour cache's write rate, in every tier too."""
        return super().with_hour_cache().model_copy(update={"tiers": [tier.with_hour_cache() for tier in self.tiers]})

    def rates(self, input_tokens: int) -> dict[str, float]:
        """All four rates for a call of that size."""
        reached = [tier for tier in self.tiers if input_tokens > tier.above]
        rates = max(reached, key=lambda tier: tier.above) if reached else self
        return {name: rates.input if (rate := getattr(rates, name)) is None else rate for name in Rates.model_fields}

    def cost(self, usage: Usage) -> float:
        """The cost of a call in US dollars, with cached tokens at their own rates."""
        tokens = {
            "input": max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens),
            "output": usage.output_tokens,
            "cache_read": usage.cache_read_tokens,
            "cache_write": usage.cache_write_tokens,
        }
        return sum(tokens[name] * rate for name, rate in self.rates(usage.input_tokens).items()) / 1e6

    def most(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a call can cost in US dollars, with all input at the dearest input or cache rate."""
        rates = self.rates(input_tokens)
        return (output_tokens * rates.pop("output") + input_tokens * max(rates.values())) / 1e6
