"""From stored entries to a leaderboard, in a real browser and with the real commands."""

import json
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, opened_page
from tests.support.cli import paragone
from tests.support.panel import MODELS, SECRET, FastClock, add_entries, hurry, open_panel, serving


def review_by_keyboard(page, site, entries):
    page.goto(f"{site.origin}/staff/review#{SECRET}")
    for left in range(entries, 0, -1):
        expect(page.get_by_text(f"To review ({left})")).to_be_attached()
        expect(page.locator("#stage :is(iframe, audio[src])")).to_be_attached()
        if is_track := page.locator("audio").count():
            page.keyboard.press("1")
        expect(page.locator("#approve")).to_be_enabled()
        page.keyboard.press("a")
        if not is_track:
            page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()


def quality_of_scene(page, side):
    page.get_by_role("button", name=f"Scene {side}").click()
    expect(page.locator(f"#left-{side.lower()}")).to_have_text("Done")
    return len(page.frame_locator("#stage iframe").locator("#stars").inner_text())


def quality_of_track(page, side):
    page.get_by_role("button", name=f"Play track {side}").click()
    expect(page.locator(f"#left-{side.lower()}")).to_have_text("Done")
    return page.locator("audio").nth("AB".index(side)).evaluate("audio => audio.duration")


@pytest.mark.parametrize(("benchmark", "tasks"), [("3d", 2), ("vocal", 4)])
def test_review_vote_close_export_and_rate(browser, runs, benchmark, tasks):
    is_music = benchmark != "3d"
    add_entries(runs, benchmark, models=3, tasks=tasks, playable=True)

    def command(*arguments):
        return paragone(*arguments, cwd=runs.parent).stdout

    with open_panel(runs, FastClock(), session_length=8) as panel, serving(panel) as site:
        with opened_page(browser) as page:
            review_by_keyboard(page, site, 3 * tasks)
            best, worst = (panel.catalog.find(benchmark, model, "task-0") for model in (MODELS[0], MODELS[2]))
            page.goto(f"{site.origin}/staff/checks?task=task-0&a={best.id}&b={worst.id}")
            # A click just after a scroll can be routed to where the scene's frame was.
            page.get_by_role("button", name="The answer is A").press("Enter" if is_music else "Control+Enter")
            expect(page.get_by_role("button", name="Retire")).to_be_visible()
            assert page.errors == []

        # A music voter hears a track once, so it takes two of them to compare all three models.
        port = urlsplit(site.origin).port
        invitations = json.loads(
            command("panel", "invite", benchmark, "--count", 1 + is_music, "--port", port, "--json")
        )
        votes = 0
        for invitation in invitations:
            with opened_page(browser, PHONE if is_music else DESKTOP) as page:
                hurry(page)
                page.goto(invitation["url"])
                page.get_by_role("button", name="Start").click()
                for place in range(length := tasks if is_music else 3 * tasks):
                    expect(page.locator("#place")).to_have_text(f"Comparison {place + 1} of {length}")
                    expect(page.get_by_role("button", name="A is better")).to_be_disabled()
                    quality = {side: (quality_of_track if is_music else quality_of_scene)(page, side) for side in "AB"}
                    assert "vendor/" not in page.content()
                    winner = max(quality, key=quality.get)
                    page.get_by_role("button", name=f"{winner} is better").dblclick()
                    votes += 1
                    if is_music:
                        expect(page.locator("#model-a")).to_have_text(MODELS[33 - round(quality["A"])])
                        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
                        page.get_by_role("button", name="Continue").click()
                expect(page.get_by_role("heading", name="Nothing left to compare")).to_be_visible()
                assert page.errors == []
                if invitation is invitations[-1]:
                    command("panel", "close")
                    page.reload()
                    expect(page.get_by_role("heading", name="Voting has closed")).to_be_visible()

    assert json.loads(command("panel", "export", "--out", "votes.csv", "--json"))["votes"] == votes
    rated = json.loads(command("rate", "votes.csv", "--min-votes", 1, "--json"))
    assert [rating["model"] for rating in rated["boards"][0]["ratings"]] == MODELS[:3]
    assert {reason: count for reason, count in rated["excluded"].items() if count} == {"check": len(invitations)}
