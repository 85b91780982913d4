import csv
import hashlib
import json

import pytest
from playwright.sync_api import expect

from paragone_base import VERSION
from rating import ModelStats, RatingSettings, rate, write_report
from rating.attempts import AttemptOutcome, Attempts
from tests.rating.votes import FOUR, as_rows, match, panel_export, simulated, write_csv
from tests.support.browser import PHONE, opened_page

MARKUP = '</td></script><img src=x onerror="document.title=1">'
STATS = [
    ModelStats("3d", "alpha", 55, 44, 12.5, 2_400_000, 81.5),
    ModelStats("3d", "beta", 55, 55, 0.04, 90_000, 12),
    ModelStats("3d", "gamma", 55, 50, 30, 800_000, 40),
    ModelStats("3d", "delta", 55, 11),
    ModelStats("3d", "never-eligible", 55, 0, 1, 1000, 2),
]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    music = as_rows(simulated(FOUR | {"long" * 40: 1000}, 700, benchmark="vocal", genre="Pop"))
    votes = write_csv(folder / "votes.csv", [*panel_export(), *music])
    settings = RatingSettings(operator="Example Lab", statement="We take no payment.", pass_share=0.8)
    result = rate(votes, settings=settings, include_public=True)
    return write_report(result, folder / "out", STATS), result, votes


def test_the_data_files_hold_the_boards_and_their_sources(report):
    index, result, votes = report
    data = json.loads(index.with_name("leaderboards.json").read_text())
    assert data["boards"] == result.as_json()["boards"]
    assert (data["version"], data["settings"]["pass_share"], len(data["models"])) == (VERSION, 0.8, 5)
    assert data["inputs"][0]["sha256"] == hashlib.sha256(votes.read_bytes()).hexdigest()
    rows = read_csv(index.with_name("leaderboards.csv"))
    ratings = [rating for board in result.boards for rating in board.ratings]
    assert [float(row["low"]) for row in rows] == pytest.approx([rating.low for rating in ratings], abs=1e-4)
    assert [row["cost_usd"] for row in rows if row["model"] == "alpha"] == ["12.5", "", "", "", ""]
    assert len(read_csv(index.with_name("pairs.csv"))) == sum(len(board.pairs) for board in result.boards)


def test_the_page_states_its_method_and_sources(report, page):
    index, result, _ = report
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(index.as_uri())
    text = page.inner_text("main")
    for part in "Example Lab", "We take no payment.", "Public votes are counted", VERSION, result.inputs[0].sha256:
        assert part in text
    assert all(name in text for name in RatingSettings.model_fields if name not in ("operator", "statement"))
    expect(page.locator("#method tr", has_text="pass_share")).to_contain_text("not 0.75")
    expect(page.locator("#audit tbody", has_text="3D: rated")).to_contain_text("failed_session 16")
    expect(page.locator(".attempts tr", has_text="alpha")).to_contain_text("80% 44/55 $12.50 2,400,000 81.5")
    expect(page.locator(".attempts tr", has_text="never-eligible")).to_contain_text("0/55")
    expect(page.locator("#audit tr", has_text="withdrawn")).to_contain_text("the scene was broken (1)")
    expect(page.locator(".board:visible .ratings tr", has_text="delta")).to_contain_text("20% 11/55")
    assert "would lie over other briefs like these, and other raters." in text
    assert "picked the same one" in text and "Ties are 0.0%" in text and "degrees of freedom" in text
    expect(page.locator(".cost b")).to_have_count(3)
    assert page.locator(".cost .efficient span").all_inner_texts() == ["beta", "alpha"]
    assert (requests, page.errors) == ([index.as_uri()], [])


def test_the_filters_show_one_board_and_survive_a_reload(report, page):
    page.goto(report[0].as_uri())
    heading = page.locator(".board:visible h2")
    expect(heading).to_contain_text("3D")
    page.get_by_role("combobox", name="Domain").select_option(label="Space")
    expect(heading).to_contain_text("3D, Space")
    page.get_by_role("combobox", name="Benchmark").select_option(label="Vocal")
    page.get_by_role("combobox", name="Genre").select_option(label="Pop")
    page.reload()
    expect(heading).to_contain_text("Vocal, Pop")
    expect(page.locator("#audit [data-benchmark]:visible h3")).to_contain_text("Vocal")


def test_a_link_names_its_board_and_survives_a_new_edition(tmp_path, page):
    first = match("a", "b", 200, 100, benchmark="vocal", genre="Hip-Hop / Rap")
    others = [row for genre in ("C", "C#", "Música") for row in match("a", "b", 2, 1, benchmark="vocal", genre=genre)]
    heading = page.locator(".board:visible h2")
    for edition, votes in enumerate([first, [*panel_export(), *others, *first]]):
        address = write_report(rate(votes), tmp_path / str(edition)).as_uri()
        page.goto(f"{address}#vocal-hip-hop-rap")
        expect(heading).to_contain_text("Vocal, Hip-Hop / Rap")
    for genre in "C", "C#", "Música":
        page.get_by_role("combobox", name="Genre").select_option(label=f"{genre} (too few votes)")
        page.reload()
        expect(page.locator(".board:visible")).to_contain_text(f"{genre} No board yet: it has 3 rated votes, and 300")
    expect(page.locator("#no-such-board")).to_be_hidden()
    page.goto(f"{address}#vocal-polka")
    expect(page.locator("#no-such-board")).to_be_visible()
    assert page.errors == []


def test_bars_are_drawn_to_scale(report, page):
    page.goto(report[0].as_uri())
    ratings = report[1].boards[0].ratings
    boxes = [bar.bounding_box() for bar in page.locator("[id='3d'] tbody .main").all()]
    pixels = boxes[0]["width"] / (ratings[0].high - ratings[0].low)
    starts = [(rating.low - ratings[0].low) * pixels for rating in ratings]
    assert [box["x"] - boxes[0]["x"] for box in boxes] == pytest.approx(starts, abs=1)
    assert pixels > 0.2


def test_on_a_phone_without_scripts_every_board_shows_and_fits(report, browser):
    with opened_page(browser, PHONE, java_script_enabled=False) as phone:
        phone.goto(report[0].as_uri())
        expect(phone.locator(".board:visible")).to_have_count(len(report[1].boards))
        assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_widest_table_fits_its_card_at_every_width(tmp_path, page):
    votes = [row for task in "tu" for row in match("alpha", "beta", 1 + (task == "t"), 0, task=task)]
    outcomes = [AttemptOutcome("3d", "alpha", "t", "eligible", shown=12_000, reports=1_200)]
    result = rate(votes, attempts=Attempts((*outcomes, AttemptOutcome("3d", "beta", "t", "failed"))))
    page.goto(write_report(result, tmp_path).as_uri())
    for width in range(360, 1300, 20):
        page.set_viewport_size({"width": width, "height": 800})
        table, card = (page.locator(part).bounding_box() for part in (".ratings.full", ".card:has(.ratings.full)"))
        assert table["x"] + table["width"] < card["x"] + card["width"] - 10, width


def test_names_stay_text(tmp_path, page):
    cells = {"domain": MARKUP, "rater": MARKUP, "mixed_conditions": MARKUP}
    votes = [*match(MARKUP, "=cmd()", 20, 9, **cells), *match("é 010", "=cmd()", 0, 3, **cells)]
    result = rate(votes, anchor=MARKUP, rater=MARKUP, settings=RatingSettings(operator=MARKUP, statement=MARKUP))
    page.goto(write_report(result, tmp_path, [ModelStats("3d", MARKUP, 1, 1, 0.0)]).as_uri())
    expect(page.locator("[id='3d'] tbody .model bdi")).to_have_text([MARKUP, "=cmd()", "é 010"])
    assert (page.locator("img").count(), page.locator("script").count(), page.errors) == (0, 1, [])
    assert [row["model"] for row in read_csv(tmp_path / "leaderboards.csv")[:3]] == [MARKUP, "'=cmd()", "é 010"]
    assert read_csv(tmp_path / "pairs.csv")[0]["lower"] == "'=cmd()"


@pytest.mark.parametrize(
    ("votes", "text"),
    [
        ([], "The input holds no votes"),
        (match("a", "b", 1, 0, source="public"), "nothing to rate"),
        (match("a", "b", 0, 0, 3), "No vote picked a side"),
        (match("a", "b", 2, 1, benchmark="vocal", genre="Pop"), "only 3 votes"),
        (match("a", "b", 2, 1, simulated="yes"), "<title>Simulated"),
    ],
)
def test_thin_votes_still_make_a_page(tmp_path, votes, text):
    assert text in write_report(rate(votes), tmp_path, STATS).read_text()


def test_models_that_cost_nothing_have_no_negative_prices_on_their_axis(tmp_path):
    free = [ModelStats("3d", model, attempts=1, eligible=1, cost_usd=0) for model in "ab"]
    text = write_report(rate(match("a", "b", 2, 1)), tmp_path, free).read_text()
    assert "<span>$0</span>" in text and "<span>$-" not in text
