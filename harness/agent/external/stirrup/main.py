# mypy: ignore-errors
"""Runs Stirrup on the task. It is a library with no command of its own. This runs in the sandbox, on its runtime."""

import asyncio
import os
import sys
from pathlib import Path

from stirrup import Agent, ToolMessage
from stirrup.clients import ChatCompletionsClient, OpenResponsesClient
from stirrup.tools import LocalCodeExecToolProvider, ViewImageToolProvider

UNKNOWN_WINDOW = 128_000
PATIENCE = 86_400  # The bridge holds a reply through all its retries.


class Workspace(LocalCodeExecToolProvider):
    """Stirrup's local back end, in /workspace and without its guards on paths: the whole sandbox is the model's."""

    async def __aenter__(self):
        self._temp_dir = Path("/workspace")
        return self.get_code_exec_tool(description=self._description)

    async def __aexit__(self, *_):
        """The original deletes its folder."""

    def _check_absolute_paths(self, argv, cmd):
        return None

    def _resolve_and_validate_path(self, path):
        return self._temp_dir / path


class Responses(OpenResponsesClient):
    """Stirrup moves an image out of a result, and leaves a list of strings that its own client then refuses."""

    async def generate(self, messages, tools):
        for message in messages:
            if isinstance(message, ToolMessage) and isinstance(message.content, list):
                message.content = "\n".join(message.content)
        return await super().generate(messages, tools)


def client():
    model = os.environ["PARAGONE_MODEL"]
    window = int(os.environ.get("PARAGONE_CONTEXT_WINDOW", UNKNOWN_WINDOW))
    sizes = {"context_window_tokens": window, "max_tokens": window // 4}  # The bridge sets the real cap.
    if os.environ["PARAGONE_API"] == "messages":
        from stirrup.clients.litellm_client import LiteLLMClient

        return LiteLLMClient(f"anthropic/{model}", **sizes, kwargs={"timeout": PATIENCE})
    server = {"base_url": os.environ["OPENAI_BASE_URL"], "api_key": os.environ["OPENAI_API_KEY"], "timeout": PATIENCE}
    if os.environ["PARAGONE_API"] == "responses":
        return Responses(model, **sizes, **server, encrypted_reasoning=True)
    return ChatCompletionsClient(model, **sizes, **server)


async def main():
    shell = Workspace(
        description="Execute a shell command in /workspace. Returns exit code, stdout, and stderr as XML.",
        shell_timeout=int(os.environ["PARAGONE_COMMAND_SECONDS"]),
    )
    tools = [shell, ViewImageToolProvider()] if os.environ["PARAGONE_VISION"] == "1" else [shell]
    agent = Agent(client(), "stirrup", max_turns=int(os.environ["PARAGONE_TURNS_LEFT"]), tools=tools)
    async with agent.session(cache_on_interrupt=False) as session:
        finish, _, _ = await session.run(Path(os.environ["PARAGONE_TASK_FILE"]).read_text())
    return 0 if finish else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
