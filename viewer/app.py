"""The viewer's routes. None of them writes."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from harness.audio.serving import track_response
from harness.store import RunStore, StoredAttempt, pooling_mismatches
from harness.store.damage import Damage
from harness.store.lease import is_held
from harness.store.record import RECORD_FILE
from harness.store.stored import OUTPUT, TRACK
from harness.store.transcript import TRANSCRIPT_FILE
from paragone_base import ParagoneError
from paragone_base.theme import theme_css
from sandboxes.inside.scene_server import FRAME_ALLOW, FRAME_SANDBOX, Scene, framing_policy
from task_specs import BENCHMARKS
from task_specs.benchmarks import DEFAULT_BENCHMARK
from viewer.files import thumbnail
from viewer.grid import Grid
from viewer.index import Index, Listing
from viewer.judged import JudgedPage
from viewer.pages import render
from viewer.source import read_excerpt, source_file
from viewer.stages import HOSTS, Stages
from viewer.steps import readable_steps
from viewer.table import attempts_csv
from voting.evidence import attempt_file

_KEY = re.compile(r"([^/]+)/[^/.\0][^/\0]{0,99}/[^/.\0][^/\0]{0,99}")
_ATTEMPT = "/attempts/{benchmark}/{model}/{task}"

Offset = Annotated[int, Query(ge=0, le=2**40)]
Page = Annotated[int, Query(ge=1)]


@dataclass(frozen=True)
class _Overview:
    """What a page knows of the whole runs folder."""

    index: Index
    listings: dict[str, Listing]

    def page(self, template: str, benchmark: str = "", status: int = 200, **values: Any) -> Response:
        return render(template, status, index=self.index, benchmarks=list(self.listings), benchmark=benchmark, **values)

    def listing(self, benchmark: str) -> tuple[str, Listing]:
        """A benchmark's name and attempts. With no name, those of the first that has any."""
        if benchmark not in ("", *BENCHMARKS):
            raise HTTPException(404, f"There is no such benchmark. There are {', '.join(BENCHMARKS)}.")
        benchmark = benchmark or next(iter(self.listings), DEFAULT_BENCHMARK)
        return benchmark, self.listings.get(benchmark, Listing())


def _overview(request: Request) -> _Overview:
    return _Overview(request.app.state.index, request.app.state.index.listings())


def _find(store: RunStore, key: str) -> StoredAttempt:
    if (match := _KEY.fullmatch(key)) and match[1] in BENCHMARKS and (folder := store.root / key).is_dir():
        if (folder / RECORD_FILE).is_file():
            return StoredAttempt.read(folder)
        if isinstance(found := store.inspect(folder), Damage):
            raise HTTPException(409, found.problem)
    raise HTTPException(404, "There is no such attempt. It may have been discarded.")


def _attempt(request: Request, benchmark: str, model: str, task: str) -> StoredAttempt:
    return _find(request.app.state.index.store, f"{benchmark}/{model}/{task}")


def _reviewed(index: Index, stored: StoredAttempt) -> StoredAttempt:
    return rejections.applied(stored) if (rejections := index.rejections()) else stored


Found = Annotated[StoredAttempt, Depends(_attempt)]
Overview = Annotated[_Overview, Depends(_overview)]


def create_app(index: Index, stages: Stages) -> FastAPI:
    """The viewer for the runs folder that `index` lists."""
    app = FastAPI(openapi_url=None)
    app.state.index = index
    _add_guards(app, stages)
    _add_overviews(app, index)
    _add_attempts(app, index)
    _add_files(app, index.store, stages)
    app.get("/theme.css")(lambda: Response(theme_css(), media_type="text/css"))
    app.get("/favicon.ico")(lambda: Response(status_code=204))
    app.mount("/static", StaticFiles(packages=[("viewer", "static")]))
    return app


def _add_guards(app: FastAPI, stages: Stages) -> None:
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

    def refuse(request: Request, status: int, problem: str) -> Response:
        return _overview(request).page("problem.html", status=status, problem=problem)

    @app.exception_handler(HTTPException)
    def explain(request: Request, error: HTTPException) -> Response:
        return refuse(request, error.status_code, error.detail)

    @app.exception_handler(ParagoneError)
    def explain_ours(request: Request, error: ParagoneError) -> Response:
        return refuse(request, 409, str(error))

    @app.exception_handler(OSError)
    def explain_storage(request: Request, error: OSError) -> Response:
        return refuse(request, 503, f"Cannot read {error.filename or 'the runs folder'}. Check its permissions.")

    @app.exception_handler(RequestValidationError)
    def explain_address(request: Request, error: RequestValidationError) -> Response:
        return refuse(request, 400, f"This address has no valid {error.errors()[0]['loc'][-1]}.")


def _add_overviews(app: FastAPI, index: Index) -> None:
    @app.get("/")
    def grid(
        overview: Overview,
        benchmark: str = "",
        show: str = "all",
        category: str = "",
        model: str = "",
        page: Page = 1,
        group: Page = 1,
    ) -> Response:
        benchmark, listing = overview.listing(benchmark)
        shown = Grid.of(listing, show, category, model, page, group)
        asked = {"show": show, "category": category, "model": model}
        return overview.page("grid.html", benchmark, listing=listing, grid=shown, asked=asked)

    @app.get("/models")
    def models(overview: Overview, benchmark: str = "") -> Response:
        benchmark, listing = overview.listing(benchmark)
        return overview.page("models.html", benchmark, listing=listing)

    @app.get("/judged")
    def judged(overview: Overview, benchmark: str = "", judge: str = "", task: str = "", page: Page = 1) -> Response:
        benchmark, _ = overview.listing(benchmark)
        shown = JudgedPage.read(index.store, benchmark, judge, task, page)
        return overview.page("judged.html", benchmark, judged=shown, task=task, reviewed=partial(_reviewed, index))

    @app.get("/attempts.csv")
    def table() -> Response:
        cells = [cell for listing in index.scan().values() for cell in listing.cells]
        if index.problem:
            raise HTTPException(409, index.problem)
        return Response(attempts_csv(cell.found for cell in cells), media_type="text/csv")

    @app.get("/compare")
    def compare(overview: Overview, entry: Annotated[list[str] | None, Query()] = None) -> Response:
        if not entry or len(entry) != 2:
            raise HTTPException(400, "Tick two entries in the grid to compare them.")
        pair = [_reviewed(index, _find(index.store, key.removeprefix("/attempts/"))) for key in entry]
        mismatches = pooling_mismatches(stored.record for stored in pair)
        return overview.page("compare.html", pair[0].record.benchmark, pair=pair, mismatches=mismatches)


def _add_attempts(app: FastAPI, index: Index) -> None:
    def version(stored: StoredAttempt, is_busy: bool) -> str:
        transcript = stored.folder / TRANSCRIPT_FILE
        size = transcript.stat().st_size if transcript.exists() else 0
        return f"{size} {stored.record.status} {stored.record.updated_at} {is_busy}"

    def state(folder: Path, offset: int) -> dict[str, Any]:
        """What the page and its updates show. The record is read after the lease, so that no last write is missed."""
        is_busy = is_held(folder)
        stored = StoredAttempt.read(folder)
        now = version(stored, is_busy)
        steps, problem = readable_steps(stored, offset)
        found = index.store.inspect(stored.folder)
        damage = found.problem if isinstance(found, Damage) else problem
        return {
            "stored": _reviewed(index, stored),
            "is_busy": is_busy,
            "version": now,
            "steps": steps,
            "damage": damage,
        }

    @app.get(_ATTEMPT)
    def attempt(overview: Overview, stored: Found) -> Response:
        benchmark, listing = overview.listing(stored.record.benchmark)
        cells = listing.by_task.get(stored.record.task, ())
        rivals = [cell for cell in cells if cell.stored and cell.folder != stored.folder]
        return overview.page("attempt.html", benchmark, 200, rivals=rivals, **state(stored.folder, 0))

    @app.get(_ATTEMPT + "/news")
    def news(stored: Found, offset: Offset = 0, seen: str = "") -> Response:
        if seen == version(stored, is_held(stored.folder)):
            return Response(status_code=204)
        return render("news.html", **state(stored.folder, offset))

    @app.get(_ATTEMPT + "/step")
    def whole_step(stored: Found, offset: Offset) -> Response:
        return render("whole_step.html", stored=stored, steps=readable_steps(stored, offset, 1)[0])

    @app.get(_ATTEMPT + "/source/{name:path}")
    def source(overview: Overview, stored: Found, name: str, line: Offset = 0, column: Offset = 0) -> Response:
        if not (path := source_file(stored, name)):
            raise HTTPException(404, "This entry has no such file.")
        values = {"stored": stored, "name": name, "line": line, "excerpt": read_excerpt(path, line, column)}
        return overview.page("source.html", stored.record.benchmark, 200, **values)


def _add_files(app: FastAPI, store: RunStore, stages: Stages) -> None:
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

    @app.get(_ATTEMPT + "/track.mp3")
    def track(request: Request, stored: Found) -> Response:
        if not attempt_file(stored, f"{OUTPUT}/{TRACK}"):
            raise HTTPException(404, "This attempt has no track.")
        return track_response(stored, request)

    @app.get(_ATTEMPT + "/files/{name:path}")
    def file(stored: Found, name: str) -> Response:
        if not (path := attempt_file(stored, name)):
            raise HTTPException(404, "This attempt has no such file.")
        return FileResponse(path, media_type="text/plain" if path.suffix == ".log" else None)
