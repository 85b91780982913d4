"""An export that the panel has overtaken is not published."""

import csv

import pytest

from paragone import InputError
from tests.support.panel import MODELS, add_entries, mark_checks, new_voter, open_panel, sit


@pytest.fixture
def voted(project):
    """A closed panel whose votes, quality checks among them, have been exported."""
    add_entries(project.runs, tasks=8)
    with open_panel(project.runs) as panel:
        panel.review.approve_all()
        mark_checks(panel, "3d", 2)
        sit(panel, voter := new_voter(panel))
        sit(panel, new_voter(panel))
        panel.sessions.set_closed("3d", True)
        panel.export(export := project.root / "export.csv")
        yield panel, voter, export


def rewrite(export, change):
    rows = list(csv.DictReader(export.read_text(encoding="utf-8-sig").splitlines()))
    with export.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(change(rows))


def test_votes_cast_since_the_export_are_missed(project, voted):
    panel, _, export = voted
    before = project.publish(export).leaderboards.rows
    panel.sessions.set_closed("3d", False)
    later = len(sit(panel, new_voter(panel)))
    panel.sessions.set_closed("3d", True)
    with pytest.raises(InputError, match=f"The panel holds {later} votes that the vote file lacks"):
        project.publish(export)
    panel.export(export)
    assert project.publish(export).leaderboards.rows == before + later


def test_so_are_a_withdrawal_its_undoing_and_a_corrected_check(project, voted):
    panel, voter, export = voted
    check = next(check for check in panel.checks.marked("3d") if check.asked)
    for change in (
        lambda: panel.withdrawals.of_rater(voter.id, "A friend of the lab"),
        lambda: panel.withdrawals.of_rater(voter.id, None),
        lambda: panel.checks.correct(check.id, check.loser),
    ):
        change()
        with pytest.raises(InputError, match="Staff have since withdrawn, restored or corrected"):
            project.publish(export)
        panel.export(export)
        project.publish(export)


def test_a_typed_withdrawal_and_a_model_that_is_kept_private_are_the_operators_own(project, voted):
    export = voted[2]
    rewrite(export, lambda rows: [row for row in rows if MODELS[1] not in (row["model_a"], row["model_b"])])
    rewrite(export, lambda rows: [rows[0] | {"withdrawn": "Cast by mistake"}, *rows[1:]])
    assert project.publish(export).leaderboards.excluded["withdrawn"] == 1
