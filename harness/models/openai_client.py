"""What OpenAI's two APIs share."""

from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from harness.models import wire
from harness.models.client import Client
from harness.models.discovery import published_limits


class OpenAIClient(Client):
    """A client that sends its requests through OpenAI's SDK."""

    owner = "openai"
    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"

    @property
    def at_openai(self) -> bool:
        """Whether requests go to OpenAI's own API, and not to a compatible server."""
        return not self.base_url or (urlsplit(self.base_url).hostname or "").endswith("api.openai.com")

    @property
    def caps_by_default(self) -> bool:
        """False at OpenAI, which has no small default and counts a cap against the account's tokens a minute."""
        return not self.at_openai

    def discover(self) -> dict[str, Any]:
        """Ask a compatible server's /models for the limits, which may be lower there than the lists say."""
        if self.at_openai or (self.entry.context_window and self.entry.max_output_tokens):
            return {}
        login = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return published_limits(f"{self.base_url}/models", self.model_id, self.entry.sent_headers() | login)

    def post(self, path: str, content: bytes) -> wire.Events:
        """Post an encoded JSON body and stream the events. With no key, no Authorization header is sent."""
        import openai

        headers = {**self.entry.sent_headers(), "Authorization": f"Bearer {self.key}" if self.key else openai.omit}
        return wire.post(openai, self._sdk, path, content, headers)

    @cached_property
    def _sdk(self) -> Any:
        import openai

        options = wire.connection_options(openai, self.entry.idle_timeout)
        return openai.OpenAI(api_key="set on each call", base_url=self.base_url or self.default_url, **options)
