"""Installs conda packages in a folder that will be mounted elsewhere: conda.py CHANNEL FOLDER MOUNT_POINT SPEC...

It is a program of its own, so that rattler's threads and event loop stay out of the runner.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

import rattler


async def install(channel: str, folder: Path, mount_point: str, specs: list[str]) -> None:
    """Solve `specs` and install them in `folder`, with paths written as if it were at `mount_point`."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            folder,
            cache_dir=Path(downloads, "packages"),
            alternative_target_prefix=mount_point,
            show_progress=False,
        )


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:]))
    except Exception as error:  # rattler's errors share no base class.
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Its threads can crash an interpreter that is shutting down.
