"""What the product offers to programs. `python -m tests.product.surface` prints lines for format_1/surface.json."""

import inspect
import json
from enum import Enum
from importlib import import_module

from typer.main import get_command

from paragone.cli import app

PACKAGES = ["paragone", "rating"]


def commands(command=None, path=()):
    """Each command's arguments in order, and its flags. A required one is marked True."""
    command = command or get_command(app)
    own = {name: one.required for one in command.params for name in [*one.opts, *one.secondary_opts]}
    is_group = hasattr(command, "list_commands")
    found = {" ".join(path): own} if own or not is_group else {}
    for name in command.list_commands(None) if is_group else ():
        found |= commands(command.get_command(None, name), (*path, name))
    return found


def names():
    """Each public name and method, with its parameters in order. A required one is marked True."""
    found = {}
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value = getattr(package, name)
            found[f"{package.__name__}.{name}"] = _parameters(value)
            for member in vars(value) if inspect.isclass(value) else ():
                if not member.startswith(("_", "model_")):
                    found[f"{package.__name__}.{name}.{member}"] = _parameters(getattr(value, member, None))
    return found


def _parameters(value):
    is_plain_class = inspect.isclass(value) and not issubclass(value, Exception | Enum)
    if not (is_plain_class or inspect.isfunction(value) or inspect.ismethod(value)):
        return {}
    parameters = inspect.signature(value).parameters.values()
    return {
        "*" * (one.kind is one.KEYWORD_ONLY) + one.name: one.default is one.empty
        for one in parameters
        if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in (commands() | names()).items())
    print("{\n" + ",\n".join(lines) + "\n}")
