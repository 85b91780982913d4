"""Follows each guide: its settings go into paragone.toml, and its commands run in order."""

import csv
import json
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import httpx
import openpyxl
from playwright.sync_api import expect

from harness.store import RunStore
from tests.product.frozen import thawed
from tests.support.agents import FINISH, run_scenes, started, until, write_script, writing
from tests.support.browser import chromium, opened_page
from tests.support.cli import paragone
from tests.support.model_servers import AnthropicServer
from tests.support.scenes import LOOP, cube
from viewer.server import serving

DOCS = Path(__file__).parents[2] / "docs"
SERVING = (["view"], ["review"], ["panel", "serve"])


def follow(guide, folder, env=None, failing=()):
    """`failing` holds words of the commands that end with status 1. Returns what each command printed."""
    printed = {}
    for language, block in re.findall(r"```(sh|toml)\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL):
        if language == "toml":
            with (folder / "paragone.toml").open("a") as settings:
                settings.write(block)
            continue
        for line in block.splitlines():
            program, *arguments = shlex.split(line)
            assert program == "paragone"
            if arguments in SERVING:
                printed[line] = first_page(arguments, folder)
            else:
                status = int(any(word in arguments for word in failing))
                printed[line] = paragone(*arguments, cwd=folder, env=env, expect=status, timeout=850).stdout
    return printed


def first_page(arguments, folder):
    with started(arguments, folder) as server:
        address = until(lambda: re.search(r"http://\S+", (folder / "out.txt").read_text()))[0]
        page = httpx.get(address, follow_redirects=True, trust_env=False, timeout=60).raise_for_status().text
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
    return page


def test_the_eval_engineers_guide(tmp_path):
    briefs = []

    def script(seen):
        if seen.turn > 1:
            return FINISH
        briefs.append(seen.brief)
        return writing(cube(f"fetch('./absent.glb'); {LOOP}") if len(briefs) == 2 else cube())

    with AnthropicServer(script) as server:
        env = server.env | {"ANTHROPIC_BASE_URL": server.url}
        printed = follow("guide-eval.md", tmp_path, env, failing=["--budget"])
    assert len(briefs) == 1 + 3
    assert "absent.glb" in printed["paragone status"]
    assert "missing_file" in printed["paragone view"]
    assert len((tmp_path / "attempts.csv").read_text().splitlines()) == 1 + 3
    assert RunStore(tmp_path / "short-trial").attempts() == []


def test_the_sandbox_maintainers_guide(tmp_path):
    if build_settings := os.environ.get("PARAGONE_DOCKER_BUILD_SETTINGS"):
        shutil.copy(build_settings, tmp_path / "paragone.toml")
    needs_186 = "if (THREE.REVISION !== '186') throw Error('Wrong three.js'); document.body.append('Opened');"
    write_script(tmp_path / "scripts/pinball.json", [writing(cube(needs_186 + LOOP)), FINISH])
    write_script(tmp_path / "scripts/colosseum.json", [writing(cube()), FINISH])
    run_scenes(tmp_path, "--model", "replay/scripts", "--sandbox", "auto", tasks=["pinball", "colosseum"], expect=0)

    printed = follow("guide-sandbox.md", tmp_path, failing=["replay"])
    assert "0.185.0" in printed["paragone sandbox verify --out proofs"]
    assert "1 of 2 verdicts changed" in printed["paragone replay"]
    assert "Wrong three.js" in (tmp_path / "replay/index.html").read_text()
    store = RunStore(tmp_path / "runs")
    with serving(store, 0) as address, chromium() as browser, opened_page(browser) as page:
        page.goto(address)
        page.locator("a.cell").last.click()
        page.get_by_role("button", name="Play the scene").click()
        expect(page.frame_locator("iframe").locator("body")).to_contain_text("Opened")


def test_the_rating_staffs_guide(tmp_path):
    shutil.copytree(thawed(tmp_path / "frozen") / "runs", tmp_path / "runs")
    printed = follow("guide-rating.md", tmp_path)
    assert printed["paragone panel invite vocal --count 20"].count("/vote/") == 20
    assert "Example Lab" in (tmp_path / "report/index.html").read_text()

    workbook = openpyxl.Workbook()
    workbook.active.append(["Votes of the winter round"])
    with (tmp_path / "votes.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.reader(file):
            workbook.active.append([float(cell) if re.fullmatch(r"[\d.]+", cell) else cell for cell in row])
    workbook.save(tmp_path / "votes.xlsx")

    def boards(*arguments):
        return json.loads(paragone("rate", *arguments, "--json", cwd=tmp_path).stdout)["boards"]

    assert boards("votes.xlsx") == json.loads((tmp_path / "report/leaderboards.json").read_text())["boards"]
    listed = boards("votes.xlsx", "--min-votes", "1")  # This panel is too small to list anyone by default.
    assert len(listed[0]["ratings"]) == 3
    assert listed == boards("votes.csv", "--min-votes", "1")
