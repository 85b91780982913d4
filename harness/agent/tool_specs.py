"""The model's three tools. Each takes one string."""

import json

from harness.models.protocol import ToolCall, ToolSpec

_TOOLS = {
    "code_exec": ("Run a bash script in the sandbox, in /workspace.", "cmd", "The script, of any number of lines."),
    "view_image": ("Look at an image in the sandbox.", "path", "A PNG, JPEG, WebP or GIF file."),
    "finish": ("Hand in /workspace/output as the entry, and end the work.", "reason", "What you built, in brief."),
}

LONGEST_TEXT = 2_000_000  # Characters: more than the largest output cap can hold.
LEFT_OUT = "… [the rest is left out]"

TOOL_NAMES = tuple(_TOOLS)
TOOL_SPECS = tuple(
    ToolSpec(
        name,
        description,
        {
            "type": "object",
            "properties": {parameter: {"type": "string", "description": meaning}},
            "required": [parameter],
            "additionalProperties": False,
        },
    )
    for name, (description, parameter, meaning) in _TOOLS.items()
)


class BadCall(Exception):
    """A tool call has an unknown name or bad arguments. The message is sent to the model as the result."""


def argument_of(call: ToolCall) -> str:
    """Return a call's one argument, or raise BadCall."""
    if call.name not in _TOOLS:
        raise BadCall(f"Unknown tool {call.name[:80]!r}. The tools are {', '.join(_TOOLS)}.")
    if call.arguments.endswith(LEFT_OUT):
        raise BadCall(f"Not run: the arguments are over {LONGEST_TEXT:,} characters long. Write large files in parts.")
    parameter = _TOOLS[call.name][1]
    try:
        arguments = json.loads(call.arguments or "{}")
    except (ValueError, RecursionError) as error:
        raise BadCall(f"The arguments are not valid JSON: {error}.") from None
    value = arguments.get(parameter) if isinstance(arguments, dict) else None
    if not isinstance(value, str):
        raise BadCall(f'{call.name} needs a JSON object with the string "{parameter}".')
    if "\0" in value:
        raise BadCall(f'"{parameter}" cannot hold a NUL character.')
    return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
