"""A transcript in ATIF, Harbor's format for agent trajectories."""

import json
import shutil
from pathlib import Path
from typing import Any

from harness.agent.events import Notice, Start, Summary, ToolEnd, TurnReply
from harness.store import StoredAttempt
from paragone_base.files import write_atomically
from task_specs import BENCHMARKS
from viewer.files import attempt_image
from viewer.steps import Call, Step, read_steps

TRAJECTORY_FILE = "trajectory.json"
_SCHEMA = "ATIF-v1.8"


def export_transcript(stored: StoredAttempt, folder: Path) -> Path | None:
    """Write trajectory.json and its images. Returns None for an attempt with no conversation, such as a track."""
    steps = list(read_steps(stored)) if BENCHMARKS[stored.record.benchmark].has_turns else []
    if not steps:
        return None
    folder.mkdir(parents=True, exist_ok=True)
    for name in {call.image for step in steps for call in step.calls if call.image}:
        image = attempt_image(stored, name)
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(image, folder / name)
    text = json.dumps(_trajectory(stored, steps), indent=1, ensure_ascii=False)
    write_atomically(folder / TRAJECTORY_FILE, text.encode(errors="replace"))
    return folder / TRAJECTORY_FILE


def _trajectory(stored: StoredAttempt, steps: list[Step]) -> dict[str, Any]:
    record = stored.record
    specs = first.tools if isinstance(first := steps[0].event, Start) else []
    tools = [{"type": "function", "function": tool} for tool in specs]
    agent = {"name": "paragone", "version": record.version, "model_name": record.model, "tool_definitions": tools}
    if external := record.model_settings.get("agent"):
        version = next(iter(external.get("pip") or external.get("npm") or ()), external["folder_hash"] or "unknown")
        agent = {"name": external["name"], "version": version, "model_name": record.model_alone, "extra": external}
    audit = {"benchmark", "task", "origin", "status", "eligible", "reasons", "deviations", "conditions", "suite"}
    return {
        "schema_version": _SCHEMA,
        "session_id": f"{record.benchmark}/{record.model}/{record.task}",
        "agent": agent,
        "steps": [{"step_id": n, "timestamp": step.time, **_step(step)} for n, step in enumerate(steps, 1)],
        "final_metrics": {
            "total_prompt_tokens": record.usage.input_tokens,
            "total_completion_tokens": record.usage.output_tokens,
            "total_cached_tokens": record.usage.cache_read_tokens,
            "total_cost_usd": record.cost_usd,
            "total_steps": len(steps),
        },
        "extra": record.model_dump(mode="json", include=audit),
    }


def _step(step: Step) -> dict[str, Any]:
    match event := step.event:
        case Start():
            return {"source": "system", "message": event.instructions}
        case Notice():
            return {"source": "user", "message": event.text, "extra": {"kind": event.kind}}
        case TurnReply() | Summary():
            return _agent_step(event, step.calls)
    facts = {"type": event.type, "clock": step.clock, "waiting": step.waiting, **event.as_json()}
    return {"source": "system", "message": facts.get("detail", ""), "extra": facts | {"seen_by_model": False}}


def _agent_step(event: TurnReply | Summary, calls: list[Call]) -> dict[str, Any]:
    usage, results = event.usage, [_result(call, call.result) for call in calls if call.result]
    return {
        "source": "agent",
        "message": event.text,
        "reasoning_content": event.thinking or None,
        "tool_calls": [_call(call) for call in calls] or None,
        "observation": {"results": results} if results else None,
        "metrics": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "cached_tokens": usage.cache_read_tokens,
            "cost_usd": event.cost_usd,
            "extra": {"cache_write_tokens": usage.cache_write_tokens, "reasoning_tokens": usage.reasoning_tokens},
        },
        "extra": {"type": event.type, "turn": event.turn, "stop": event.stop},
    }


def _call(call: Call) -> dict[str, Any]:
    arguments = call.parsed
    extra = {"unparsed_arguments": call.arguments} if arguments is None else None
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": arguments or {}, "extra": extra}


def _result(call: Call, event: ToolEnd) -> dict[str, Any]:
    image = {"type": "image", "source": {"media_type": "image/jpeg", "path": event.image}}
    content = [{"type": "text", "text": event.text}, image] if event.image else event.text
    return {"source_call_id": call.id, "content": content, "extra": {"is_error": event.is_error}}
