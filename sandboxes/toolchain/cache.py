"""Built things in the user's cache. One runner builds while the others wait, and nobody sees half a build."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from paragone_base.files import cache_folder, hash_json
from paragone_base.trees import flush_tree, remove_tree

Progress = Callable[[str], None]


def cache_place(kind: str, recipe: object) -> Path:
    """The cache folder for a build, named by a hash of `recipe` so that another recipe never overwrites it."""
    return cache_folder() / "toolchains" / f"{kind}-{hash_json(recipe)[:16]}"


@contextmanager
def build_lock(place: Path, progress: Progress) -> Iterator[None]:
    """Hold the lock, shared by all processes, on building `place`. `progress` is told if there is a wait."""
    import fcntl  # Windows has none, and can still import this package to rate or to serve a panel.

    place.parent.mkdir(parents=True, exist_ok=True)
    with place.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("Waiting for another runner to finish building the toolchain")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_once(place: Path, build: Callable[[Path], None], progress: Progress, *, afresh: bool = False) -> None:
    """Have `build` fill an empty folder that then becomes `place`, unless that is there and not wanted afresh."""
    if place.is_dir() and not afresh:
        return
    with build_lock(place, progress):
        if place.is_dir() and not afresh:
            return
        # The installer of a runner that was killed may still be writing, so no build takes over another's folder.
        for abandoned in place.parent.glob(f"{place.name}.*.partial"):
            with suppress(OSError):
                remove_tree(abandoned)
        partial, old = (place.with_suffix(f".{secrets.token_hex(4)}.partial") for _ in range(2))
        partial.mkdir()
        partial.chmod(0o755)
        try:
            build(partial)
            flush_tree(partial)
            if place.is_dir():
                place.rename(old)
            partial.rename(place)
        finally:
            remove_tree(partial)
            remove_tree(old)
