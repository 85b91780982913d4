"""The viewer's routes. None of them writes."""

import re
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from harness.store import RunStore, StoredAttempt, pooling_mismatches
from harness.store.record import RECORD_FILE
from harness.store.transcript import TRANSCRIPT_FILE
from paragone_base import ParagoneError
from paragone_base.theme import theme_css
from sandboxes.inside.scene_server import FRAME_ALLOW, FRAME_SANDBOX, Scene, framing_policy
from task_specs import BENCHMARKS
from viewer.files import thumbnail
from viewer.grid import Grid
from viewer.habits import habits_by_model
from viewer.pages import render
from viewer.stages import HOSTS, Stages
from viewer.steps import read_steps
from viewer.table import attempts_csv
from voting.evidence import attempt_file

_KEY = re.compile(rf"({'|'.join(BENCHMARKS)})/[a-z0-9][a-z0-9.+_-]{{0,99}}/[a-z0-9][a-z0-9_-]{{0,79}}")
_ATTEMPT = "/attempts/{benchmark}/{model}/{task}"

Offset = Annotated[int, Query(ge=0, le=2**40)]
Page = Annotated[int, Query(ge=1)]


def _find(store: RunStore, key: str) -> StoredAttempt:
    if not _KEY.fullmatch(key) or not (store.root / key / RECORD_FILE).is_file():
        raise HTTPException(404, "There is no such attempt. It may have been discarded.")
    return StoredAttempt.read(store.root / key)


def _attempt(request: Request, benchmark: str, model: str, task: str) -> StoredAttempt:
    return _find(request.app.state.store, f"{benchmark}/{model}/{task}")


Found = Annotated[StoredAttempt, Depends(_attempt)]


def create_app(store: RunStore, stages: Stages) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.store = store
    _add_guards(app, store, stages)
    _add_overviews(app, store)
    _add_attempts(app, store, stages)
    app.get("/theme.css")(lambda: Response(theme_css(), media_type="text/css"))
    app.get("/favicon.ico")(lambda: Response(status_code=204))
    app.mount("/static", StaticFiles(packages=[("viewer", "static")]))
    return app


def _page(store: RunStore, template: str, benchmark: str = "", status: int = 200, **values: Any) -> Response:
    return render(template, status, store=store, benchmarks=_benchmarks(store), benchmark=benchmark, **values)


def _benchmarks(store: RunStore) -> list[str]:
    return [name for name in BENCHMARKS if any((store.root / name).glob(f"*/*/{RECORD_FILE}"))]


def _add_guards(app: FastAPI, store: RunStore, stages: Stages) -> None:
    @app.middleware("http")
    async def add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        frames = framing_policy(*stages.origins(request.url.hostname))
        response.headers["Content-Security-Policy"] = f"default-src 'self'; frame-ancestors 'none'; {frames}"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers.setdefault("Cache-Control", "no-cache")
        return response

    # No other web site may reach the viewer by pointing its own name at this machine.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=HOSTS)

    @app.exception_handler(HTTPException)
    def explain(request: Request, error: HTTPException) -> Response:
        return _page(store, "problem.html", status=error.status_code, problem=error.detail)

    @app.exception_handler(ParagoneError)
    def explain_ours(request: Request, error: ParagoneError) -> Response:
        return _page(store, "problem.html", status=409, problem=str(error))


def _add_overviews(app: FastAPI, store: RunStore) -> None:
    def chosen(benchmark: str) -> str:
        if benchmark not in ("", *BENCHMARKS):
            raise HTTPException(404, f"There is no such benchmark. There are {', '.join(BENCHMARKS)}.")
        return benchmark or [*_benchmarks(store), "3d"][0]

    @app.get("/")
    def grid(benchmark: str = "", show: str = "all", category: str = "", model: str = "", page: Page = 1) -> Response:
        attempts = store.attempts(benchmark := chosen(benchmark))
        return _page(
            store,
            "grid.html",
            benchmark,
            grid=Grid.of(attempts, show, category, model, page),
            models=sorted({stored.record.model for stored in attempts}),
            total=len(attempts),
            asked={"show": show, "category": category, "model": model},
            mismatches=pooling_mismatches(stored.record for stored in attempts),
        )

    @app.get("/models")
    def models(benchmark: str = "") -> Response:
        benchmark = chosen(benchmark)
        records = [stored.record for stored in store.attempts(benchmark)]
        return _page(store, "models.html", benchmark, habits=habits_by_model(records))

    @app.get("/attempts.csv")
    def table() -> Response:
        return Response(attempts_csv(store.attempts()), media_type="text/csv")

    @app.get("/compare")
    def compare(entry: Annotated[list[str] | None, Query()] = None) -> Response:
        if not entry or len(entry) != 2:
            raise HTTPException(400, "Tick two entries in the grid to compare them.")
        pair = [_find(store, key.removeprefix("/attempts/")) for key in entry]
        mismatches = pooling_mismatches(stored.record for stored in pair)
        return _page(store, "compare.html", pair[0].record.benchmark, pair=pair, mismatches=mismatches)


def _add_attempts(app: FastAPI, store: RunStore, stages: Stages) -> None:
    def version(stored: StoredAttempt) -> str:
        transcript = stored.folder / TRANSCRIPT_FILE
        size = transcript.stat().st_size if transcript.exists() else 0
        return f"{size} {stored.record.status} {stored.record.updated_at}"

    @app.get(_ATTEMPT)
    def attempt(stored: Found) -> Response:
        record = stored.record
        files = sorted((store.root / record.benchmark).glob(f"*/{record.task}/{RECORD_FILE}"))
        rivals = [StoredAttempt.read(file.parent) for file in files if file.parent != stored.folder]
        values = {"stored": stored, "rivals": rivals, "version": version(stored), "steps": read_steps(stored)}
        return _page(store, "attempt.html", record.benchmark, 200, **values)

    @app.get(_ATTEMPT + "/news")
    def news(stored: Found, offset: Offset = 0, seen: str = "") -> Response:
        if seen == (now := version(stored)):
            return Response(status_code=204)
        return render("news.html", stored=stored, version=now, steps=read_steps(stored, offset))

    @app.get(_ATTEMPT + "/step")
    def whole_step(stored: Found, offset: Offset) -> Response:
        return render("whole_step.html", stored=stored, steps=islice(read_steps(stored, offset), 1))

    @app.get(_ATTEMPT + "/scene")
    def scene(request: Request, stored: Found, stage: Annotated[int, Query(ge=0, le=1)] = 0) -> dict[str, str]:
        if not stored.record.vendor or not stored.record.entry_hash:
            raise HTTPException(404, "This attempt has no scene.")
        url = stages.open(Scene(stored.output, store.vendor(stored.record.vendor)), request.url.hostname, stage)
        return {"src": url, "sandbox": FRAME_SANDBOX, "allow": FRAME_ALLOW}

    @app.get(_ATTEMPT + "/thumbnail.jpg")
    def small_screenshot(stored: Found) -> Response:
        if not (screenshot := attempt_file(stored, "check/screenshot.png")):
            raise HTTPException(404, "This attempt has no screenshot.")
        return Response(thumbnail(screenshot), media_type="image/jpeg", headers={"Cache-Control": "max-age=86400"})

    @app.get(_ATTEMPT + "/files/{name:path}")
    def file(stored: Found, name: str) -> Response:
        if not (path := attempt_file(stored, name)):
            raise HTTPException(404, "This attempt has no such file.")
        return FileResponse(path, media_type="text/plain" if path.suffix == ".log" else None)
