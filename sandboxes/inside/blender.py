"""The `blender` command: the usual headless options, over Blender's Python module."""

import os
import sys

USAGE = """\
Usage: blender [--background] [FILE.blend] [--python SCRIPT] [--python-expr CODE] [-- ARGUMENTS]
       blender [FILE.blend] [--engine NAME] [--render-output PATH] [--render-format FORMAT] --render-frame N
       blender --version

This is Blender as a Python module, so `import bpy` also works in python3. There is no GPU: render with Cycles.
An exception in a script ends the command with status 1."""

_SHORT = {
    "-P": "--python",
    "-E": "--engine",
    "-o": "--render-output",
    "-F": "--render-format",
    "-f": "--render-frame",
    "-t": "--threads",
    "-v": "--version",
}
_WITH_VALUE = {*_SHORT.values(), "--python-expr", "--python-exit-code"} - {"--version"}
_ALREADY_SO = {"-b", "--background", "--factory-startup", "-noaudio", "-y", "--enable-autoexec", "-q", "--quiet"}


def parse(arguments: list[str]) -> list[tuple[str, str]]:
    """Turn the command line into (option, value) steps, in order. Exits on an option that is not supported."""
    steps = []
    words = iter(arguments[: arguments.index("--")] if "--" in arguments else arguments)
    for word in words:
        option = _SHORT.get(word, word)
        if option in _WITH_VALUE:
            if (value := next(words, None)) is None:
                sys.exit(f"blender: {word} needs a value.\n{USAGE}")
            steps.append((option, value))
        elif option == "--version" or not option.startswith("-"):
            steps.append((option if option == "--version" else "open", word))
        elif option not in _ALREADY_SO:
            sys.exit(f"blender: {word} is not available here.\n{USAGE}")
    return steps


def main() -> None:
    """Carry out the command line's steps in order with bpy, or print the usage."""
    if sys.argv[1:2] in ([], ["-h"], ["--help"]):
        print(USAGE)
        return
    steps = parse(sys.argv[1:])
    import bpy

    for option, value in steps:
        scene = bpy.context.scene
        if option == "--version":
            print(f"Blender {bpy.app.version_string}")
        elif option == "open":
            bpy.ops.wm.open_mainfile(filepath=os.path.abspath(value))
        elif option == "--python":
            with open(value, "rb") as script:
                exec(
                    compile(script.read(), value, "exec"), {"__name__": "__main__", "__file__": os.path.abspath(value)}
                )
        elif option == "--python-expr":
            exec(value, {"__name__": "__main__"})
        elif option == "--engine":
            scene.render.engine = value
        elif option == "--render-output":
            scene.render.filepath = value if value.startswith("//") else os.path.join(os.getcwd(), value)
        elif option == "--render-format":
            scene.render.image_settings.file_format = value
        elif option == "--render-frame":
            scene.frame_start = scene.frame_end = int(value)
            bpy.ops.render.render(animation=True)


if __name__ == "__main__":
    main()
