"""assets search | show | copy"""

import argparse
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from .copying import FOLDER, copy_files, loading_code
from .index import KINDS, Asset, AssetError, find, read_index
from .listing import DEFAULT_LIMIT, as_json, detail_lines, overview, search_lines
from .search import search

LIBRARY = Path("/assets")
OUTPUT = Path("/workspace/output")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="assets", description="Find CC0 assets, and copy them into the entry.")
    commands = parser.add_subparsers(dest="command", required=True)
    finding = commands.add_parser("search", help="list what matches, the best first")
    finding.add_argument("words", nargs="*", metavar="WORD", help="of a name, a tag, a pack, a kind or a clip")
    finding.add_argument("--kind", type=str.lower, choices=KINDS)
    finding.add_argument("--limit", type=_count, default=DEFAULT_LIMIT, metavar="N", help="default: %(default)s")
    showing = commands.add_parser("show", help="all that is known of an asset: its clips, parts, files and source")
    copying = commands.add_parser("copy", help=f"copy assets to {OUTPUT / FOLDER}, and print how to load them")
    for command in (showing, copying):
        command.add_argument("ids", nargs="+", metavar="ID")
    for command in (finding, showing):
        command.add_argument("--json", action="store_true")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1")
    return int(text)


def main(arguments: Sequence[str], library: Path = LIBRARY, output: Path = OUTPUT) -> int:
    """Run the `assets` command. Returns the exit status: 0, or 2 after printing an error."""
    options = _parser().parse_args(arguments)
    try:
        assets = read_index(library)
        if options.command == "search":
            _search(assets, options, library)
            return 0
        chosen = list({asset.id: asset for asset in (find(assets, typed) for typed in options.ids)}.values())
        if options.command == "copy":
            _copy(chosen, library, output)
        elif options.json:
            print(json.dumps([as_json(asset, library) for asset in chosen]))
        else:
            print("\n".join(line for asset in chosen for line in detail_lines(asset, library)))
    except (AssetError, OSError) as error:
        print(f"assets: {error}", file=sys.stderr)
        return 2
    return 0


def _search(assets: list[Asset], options: argparse.Namespace, library: Path) -> None:
    matches = search(assets, " ".join(options.words), options.kind)
    if options.json:
        print(json.dumps([as_json(asset, library) for asset in matches.assets[: options.limit]]))
    elif matches.assets:
        print("\n".join(search_lines(matches, options.limit, library)))
    else:
        print(f"Nothing matches. Try other words. The library holds {overview(assets)}.")


def _copy(assets: list[Asset], library: Path, output: Path) -> None:
    for asset in assets:
        for name in copy_files(asset, library, output):
            print(f"assets: kept your changed {name}. Delete it and copy again for the original.", file=sys.stderr)
    print(f"// Copied to {output / FOLDER}. Use this in a module script that has THREE and a `scene`.")
    print(loading_code(assets))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Models pipe a search into `head`.
    sys.exit(main(sys.argv[1:]))
