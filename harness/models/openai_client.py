"""What OpenAI's two APIs share."""

from functools import cached_property
from typing import Any

from harness.models import wire
from harness.models.client import Client


class OpenAIClient(Client):
    owner = "openai"
    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"

    def post(self, path: str, content: bytes) -> wire.Events:
        import openai

        headers = {**self.entry.sent_headers(), "Authorization": f"Bearer {self.key}" if self.key else openai.omit}
        return wire.post(openai, self._sdk, path, content, headers)

    @cached_property
    def _sdk(self) -> Any:
        import openai

        options = wire.connection_options(openai, self.entry.idle_timeout)
        return openai.OpenAI(api_key="set on each call", base_url=self.base_url or self.default_url, **options)
