"""The file that tells an external agent what to do."""

from sandboxes.attached import FILES

TASK_NAME = "task.md"
TASK_FILE = f"{FILES}/{TASK_NAME}"


def task_text(instructions: str, brief: str, *, can_see: bool = True, left: str | None = None) -> str:
    """Join the instructions and the brief into the text of task.md.

    `left` is what remains of the limits, for an agent that is started again.
    """
    sections = [instructions]
    if not can_see:
        sections.append("You cannot see images. Rely on the text that `preview` prints.")
    if left:
        sections.append(
            "# Your work so far\nYou were interrupted, through no fault of yours. /workspace is as you left it: "
            f"look there first, and carry on. You have {left} left."
        )
    return "\n\n".join([*sections, f"# The brief\n{brief}"]) + "\n"
