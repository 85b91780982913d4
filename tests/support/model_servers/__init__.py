"""Loopback stand-ins for the model APIs. Each plays a script, and refuses what the real API refuses.

script = [Turn(calls=[call("code_exec", cmd="ls")]), Fault.cut(), Turn(calls=[call("finish", reason="Done.")])]
with AnthropicServer(script) as server:
    paragone("run", "3d", *server.arguments, env=server.env, cwd=tmp_path)
"""

from tests.support.model_servers.anthropic_server import AnthropicServer
from tests.support.model_servers.bedrock_server import BedrockServer
from tests.support.model_servers.chat_server import ChatServer
from tests.support.model_servers.gemini_server import GeminiServer
from tests.support.model_servers.responses_server import ResponsesServer
from tests.support.model_servers.script import Fault, Seen, Turn, call, random_faults

SERVERS = (AnthropicServer, ResponsesServer, ChatServer)

__all__ = [
    "SERVERS",
    "AnthropicServer",
    "BedrockServer",
    "ChatServer",
    "Fault",
    "GeminiServer",
    "ResponsesServer",
    "Seen",
    "Turn",
    "call",
    "random_faults",
]
