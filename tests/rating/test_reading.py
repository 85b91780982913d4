import json
import re
from datetime import datetime
from zipfile import ZipFile

import duckdb
import openpyxl
import pytest

from paragone_base import InputError
from paragone_base.text import spreadsheet_cell
from rating import rate
from rating.reading import json_files, scanning, workbooks
from tests.rating.votes import by_model, codes, match, panel_export, vote, write_csv

EXPORT = panel_export(sessions=5)
NAMES = ["010", "1.10", "NA", "null", "TRUE", "1e3", 'a "b", c', "模型", "2026-01-02"]


@pytest.fixture(params=["small", "large"])
def either_reader(request, monkeypatch):
    """Large files go to DuckDB, which must agree with the reader of small ones."""
    if request.param == "large":
        monkeypatch.setattr(scanning, "LARGE_FILE_BYTES", 0)


def outcome(votes, **options):
    return rate(votes, **options).as_json()


def write(path, rows):
    if path.suffix in (".csv", ".tsv"):
        write_csv(path, rows, delimiter="," if path.suffix == ".csv" else "\t")
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows, indent=1))
    elif path.suffix == ".jsonl":
        filled = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
        path.write_text("".join(json.dumps(row) + "\n" for row in filled))
    elif path.suffix == ".parquet":
        import polars

        polars.DataFrame(rows, infer_schema_length=None).write_parquet(path)
    else:
        book = openpyxl.Workbook()
        for cells in [rows[0], *(row.values() for row in rows)]:
            book.active.append(list(cells))
        book.save(path)
    return path


def text_file(folder, text, name="votes.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder / name


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
def test_every_format_gives_the_same_result(tmp_path, either_reader, suffix):
    assert outcome(write(tmp_path / f"it's [1]*.{suffix}", EXPORT)) == outcome(EXPORT)
    names = [row for name in NAMES for row in match(name, "x", 2, 1)]
    assert set(by_model(rate(write(tmp_path / f"names.{suffix}", names)).board())) == {*NAMES, "x"}


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_a_large_clean_file_is_scanned_in_pieces(tmp_path, monkeypatch, suffix):
    expected = outcome(EXPORT)
    monkeypatch.setattr(scanning, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(scanning, "_ROWS_FETCHED_AT_ONCE", 0)
    monkeypatch.delattr("rating.reading.tables._Encoder")
    assert outcome(write(tmp_path / f"votes.{suffix}", EXPORT)) == expected


def test_data_frames():
    import pandas
    import polars

    frame = pandas.DataFrame(EXPORT)
    for votes in (
        frame,
        frame.convert_dtypes(),
        frame.astype("category"),
        polars.DataFrame(EXPORT),
        [frame[:9], frame[9:]],
    ):
        assert outcome(votes) == outcome(EXPORT)
    assert outcome(frame.to_dict("list")) == outcome(EXPORT)


def test_overlapping_files_of_several_formats_count_each_vote_once(tmp_path):
    dated = [row | {"time": datetime.fromisoformat(row["time"][:-1])} for row in EXPORT]
    files = [
        write(tmp_path / "a.csv", EXPORT[:40]),
        write(tmp_path / "b.parquet", dated[30:60]),
        write(tmp_path / "c.xlsx", dated[55:]),
    ]
    result = rate(files)
    assert result.boards == rate(EXPORT).boards
    assert result.excluded["duplicate"] == 15
    assert [(source.name, source.rows) for source in result.inputs] == [
        ("a.csv", 40),
        ("b.parquet", 30),
        ("c.xlsx", 25),
    ]
    files.append(write(tmp_path / "d.json", [EXPORT[45] | {"time": "2020-01-01"}]))
    with pytest.raises(InputError, match=r"d\.json, row 1, column time: .*b\.parquet, row 16"):
        rate(files)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
def test_two_files_with_the_same_rows_and_no_ids_count_once(tmp_path, either_reader, suffix):
    rows = [row | {"vote_id": None} for row in EXPORT]
    path, copy = write(tmp_path / "votes.csv", rows), write(tmp_path / f"copy.{suffix}", rows[::-1])
    result = rate([path, copy, path])
    assert (result.boards, result.excluded["duplicate"]) == (rate(path).boards, 2 * len(rows))


@pytest.mark.parametrize("change", [{"winner": "tie"}, {"rater": "r2"}, {"time": "2026-05-06T07:08:10Z"}])
def test_files_that_differ_in_one_cell_both_count(tmp_path, change):
    rows = match("a", "b", 2, 1, rater="r1", time="2026-05-06T07:08:09Z")
    files = [write(tmp_path / "a.csv", rows), write(tmp_path / "b.csv", [rows[0] | change, *rows[1:]])]
    assert rate(files).rated_votes == 6


def lines_changed(change):
    return lambda text: "\r\n".join(change(text.splitlines()))


SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "decimal commas": lambda text: text.replace(".", ","),
    "headings": lines_changed(lambda lines: [lines[0].title().replace("_", " "), *lines[1:]]),
    "units": lambda text: text.replace("seconds_a", "Seconds A (s)"),
    "title": lambda text: 'sep=;\nMarch votes; by "us"\n;;;\n\n' + text,
    "title with one quote": lambda text: '"March votes\n\n' + text,
    "empty rows": lines_changed(lambda lines: [*lines[:5], "", ";" * 13, *lines[5:], ";" * 13, "", ""]),
    "short empty rows": lines_changed(lambda lines: [*lines[:5], " ", ";;", *lines[5:]]),
    "empty columns": lines_changed(lambda lines: [f";{line};;" for line in lines]),
    "spaces": lambda text: text.replace(";", " ; "),
    "capitals": lambda text: text.replace(";model_a;t", ";Model A;t").replace("public", "PUBLIC"),
    "repeated header": lines_changed(lambda lines: [*lines[:9], lines[0], *lines[9:]]),
    "dropped empty cells": lambda text: text.replace(";\n", "\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("change", SAVED)
def test_files_as_staff_save_them(tmp_path, either_reader, change):
    text = write_csv(tmp_path / "clean.csv", EXPORT, delimiter=";").read_text()
    assert SAVED[change](text) != text
    assert outcome(text_file(tmp_path, SAVED[change](text))) == outcome(EXPORT)


def test_a_workbook_with_a_cover_a_title_and_numeric_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("March")
    for cells in (
        ["Votes"],
        [],
        [None, "Model A", "Model B", "Winner"],
        [None, 7, "7b", "tie"],
        [],
        [None, "7", 1.5, "tie"],
    ):
        sheet.append(cells)
    book.save(path := tmp_path / "votes.xlsx")
    assert by_model(rate(path).board(), "votes") == {"7": 2, "7b": 1, "1.5": 1}
    sheet["D6"] = "draw"
    book.save(path)
    with pytest.raises(InputError, match="row 6, column Winner"):
        rate(path)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="'March' and 'March Copy'"):
        rate(path)


def test_a_formula_counts_as_its_saved_result_and_is_refused_without_one(tmp_path):
    rows = [vote(withdrawn=cell, note="=9") for cell in (None, "=1", None, "=2")]
    path = write(tmp_path / "votes.xlsx", rows)
    with pytest.raises(InputError, match="row 3, column withdrawn: the formula has no saved result"):
        rate(path)
    with ZipFile(path) as unsaved, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for member in unsaved.namelist():
            xml = re.sub(rb"><f>1</f><v ?(/>|></v>)", b' t="str"><f>1</f><v></v>', unsaved.read(member))
            saved.writestr(member, re.sub(rb"><f>2</f><v ?(/>|></v>)", b' t="str"><f>2</f><v>broken</v>', xml))
    assert rate(tmp_path / "saved.xlsx").rated_votes == 3


def test_unquoted_numbers_in_json_name_models_as_they_are_written(tmp_path, either_reader):
    path = text_file(tmp_path, '{"model_a": 1.10, "model_b": 1.1, "winner": "tie"}\n' * 2, "votes.jsonl")
    assert set(by_model(rate(path).board())) == {"1.10", "1.1"}


@pytest.mark.timeout(120)
@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_json_past_the_size_limit_is_refused_unread(tmp_path, suffix):
    with (path := tmp_path / f"votes.{suffix}").open("wb") as sparse:
        sparse.truncate(2**40)  # Reading it would outlast the test's time limit.
    with pytest.raises(InputError, match="over 2,048 MiB, the limit"):
        rate(path)


def test_large_json_is_never_parsed_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(json_files, "MAX_PARSED_MIB", 0)
    path = write(tmp_path / "votes.json", EXPORT)
    assert rate(path).rows == len(EXPORT)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="Check that it is whole"):
        rate(path)


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        rate(write(tmp_path / "votes.xlsx", EXPORT))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_names_that_were_kept_from_running_as_formulas_come_back(tmp_path, either_reader, suffix):
    names = ["=1+1", "'=x", "-v", "'plain"]
    path = write(tmp_path / f"votes.{suffix}", [vote(spreadsheet_cell(name), "x", "tie") for name in names])
    assert set(by_model(rate(path).board())) == {*names, "x"}


@pytest.mark.parametrize(
    "document",
    [
        {"exported": "today", "votes": match("a", "b", 2, 1)},
        {"model_a": ["a"] * 3, "model_b": ["b"] * 3, "winner": ["model_a", "model_a", "model_b"]},
        {name: {str(index): row[name] for index, row in enumerate(match("a", "b", 2, 1))} for name in vote()},
    ],
)
def test_other_shapes_of_json(tmp_path, either_reader, document):
    assert outcome(text_file(tmp_path, json.dumps(document), "votes.json")) == outcome(match("a", "b", 2, 1))


def test_whole_numbers_stored_as_floats_name_the_same_rater(tmp_path):
    path = write(tmp_path / "votes.parquet", [vote(rater=58.0)] * 30 + [vote(rater=float("nan"))])
    assert rate(path, rater="58").rated_votes == 30


@pytest.mark.parametrize(
    "name", ["GPT-5 Mini", "gpt - 5 mini ", "gpt–5mini", "gpt\u20115\u00a0mini", "gpt\u22125 mini"]
)
def test_spellings_of_one_name_are_one_model(tmp_path, either_reader, name):
    usual = match("gpt-5 mini", "b", 3, 1, domain="Space")
    result = rate(write(tmp_path / "votes.csv", [*match("b", name, 2, 1, domain="SPACE"), *usual]))
    assert result.boards == rate([*match("b", "gpt-5 mini", 2, 1, domain="Space"), *usual]).boards
    assert dict(result.respelled) == {name.strip(): "gpt-5 mini", "SPACE": "Space"}


def test_spellings_of_one_task_are_one_cluster():
    def votes(spellings):
        results = [(45, 5)] * 6 + [(5, 45)] * 4
        return [
            row
            for n, won in enumerate(results)
            for task in spellings
            for row in match("a", "b", *won, task=f"{task}{n}")
        ]

    board = rate(votes(["task-", "Task–"])).board()
    assert board == rate(votes(["task-", "task-"])).board()
    assert (board.tasks, round(board.ratings[0].high - board.ratings[0].elo), codes(board)) == (10, 105, [])


def test_a_board_is_found_as_its_title_spells_it():
    result = rate(match("a", "b", 2, 1, domain="Living things"), benchmark="3D")
    assert (result.board("3D").slice, result.board("3d", "living Things").slice) == ("all", "Living things")
    with pytest.raises(InputError, match="min_votes must be 0 or more, not '3'"):
        rate(match("a", "b", 2, 1), min_votes="3")


def test_spellings_that_meet_in_a_vote_are_different_models():
    board = rate([*match("m", "M", 2, 1), *match("m", "m-1", 2, 1), *match("m 1", "M", 2, 1)]).board()
    assert (set(by_model(board)), codes(board)) == ({"m", "M", "m-1", "m 1"}, ["similar_names"])


def test_a_mistyped_heading_warns():
    [warning] = rate(match("a", "b", 2, 1, check_anwser="", notes="")).warnings
    assert "'check_anwser'" in warning.detail and "check_answer" in warning.detail


@pytest.mark.parametrize(("column", "advice"), [("Count", "each row counts as one vote"), ("genre", "--benchmark")])
def test_a_column_that_hints_at_other_votes_warns(column, advice):
    [warning] = rate(match("a", "b", 2, 1, **{column: "12"})).board().warnings
    assert advice in warning.detail


def test_lmarena_counts_both_bad_as_a_tie(tmp_path, either_reader):
    extras = {"conversation_a": [{"role": "user", "content": "hi\n" * 50_000}], "anony": True, "tstamp": 1.5}
    rows = [
        vote("a", "b", winner, judge=f"user_{number}", question_id=number % 2, **extras)
        for number, winner in enumerate(["model_a", "model_a", "model_b", "tie", "tie (bothbad)", "both_bad"])
    ]
    for suffix in "json", "parquet", "csv":
        result = rate(write(tmp_path / f"battles.{suffix}", [*rows, rows[0] | {"anony": False}]))
        assert by_model(result.board()) == by_model(rate(match("a", "b", 2, 1, tied=3)).board())
        assert (result.excluded, result.audits[0].raters, result.audits[0].tasks) == ({"withdrawn": 1}, 6, 2)


def test_lmarena_with_a_column_for_each_winner(tmp_path, either_reader):
    text = "id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n"
    text += "1,a,b,1,0,0\n1,a,b,1,0,0\n2,a,b,0,1,0\n3,a,b,0,0,1\n"
    assert outcome(text_file(tmp_path, text)) == outcome(match("a", "b", 2, 1, tied=1))
    with pytest.raises(InputError, match="row 6, column winner_model_a: exactly one"):
        rate(text_file(tmp_path, text + "4,a,b,1,1,0\n"))


def test_evalica(tmp_path):
    path = text_file(tmp_path, "left,right,winner\na,b,left\nb,a,right\na,b,right\na,b,tie\n")
    assert outcome(path)["boards"] == outcome(match("a", "b", 2, 1, tied=1))["boards"]


def test_music_arena_drops_both_bad_and_comes_as_one_file_a_vote(tmp_path):
    files = []
    for number, preference in enumerate(["A", "A", "B", "TIE", "BOTH_BAD", "B", "B"]):
        battle = {
            "battle_uuid": f"u{number}",
            "prompt": "a waltz",
            "is_instrumental": number != 5,
            "user_pseudonym": "9f",
            "system_a": "a",
            "system_b": "b",
            "preference": preference,
            "total_listening_time_a": 6.5 if number == 6 else 12.5,
            "total_listening_time_b": 14.0,
            "duration_a": 30.0,
        }
        files.append(text_file(tmp_path, json.dumps(battle, indent=2), f"{number}.json"))
    result = rate(files, min_votes=0)
    assert (result.excluded, result.warnings) == ({"too_short": 1, "no_preference": 1}, ())
    assert by_model(result.board("instrumental")) == pytest.approx(by_model(rate(match("a", "b", 2, 1, 1)).board()))
    assert result.board("vocal").votes == 1


HEAD = 'Title\nmodel_a,model_b,Winner,seconds_a,source,check_answer\n"a\na",b,tie,31.5,,\n\n,,,,,\n'


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,b,draw,,,\n", ", column Winner: 'draw' is not a known winner"),
        ("a,b,tie?,,,\n", ", column Winner: 'tie?' is not a known winner"),
        ("a,b,,,,\n", ", column Winner: the winner is empty"),
        ("a,,tie,,,\n", ", column model_b: the model's name is empty"),
        (",,,31,,\n", ", column model_a: the model's name is empty"),
        (f"a,{'b' * 301},tie,,,\n", "is too long for a model's name"),
        ("a,b,tie,long,,\n", ", column seconds_a: 'long' is not a number"),
        ("a,b,tie,-4,,\n", ", column seconds_a: '-4' is not a number"),
        ("a,b,tie,inf,,\n", ", column seconds_a: 'inf' is not a number"),
        ('a,b,tie,"1,234",,\n', "may mark thousands or decimals"),
        ("a,b,tie,,crowd,\n", ", column source: 'crowd' is not a known source"),
        ("a,b,tie,,,yes\n", ", column check_answer: 'yes' is not a known answer"),
        ("a,b,tie,31,5,panel,model_a\n", ", column 7: there are more cells than headings"),
        ('a,"b,tie,,,\na,b,tie,,,\n', " is not valid CSV"),
        ("a,b,tie,3", ": the file ends in the middle of this row"),
    ],
)
def test_a_bad_row_is_named(tmp_path, either_reader, row, message):
    with pytest.raises(InputError, match=r"votes\.csv, row 6\b") as refusal:
        rate(text_file(tmp_path, HEAD + row))
    assert message in str(refusal.value)


def test_thousands_in_seconds(tmp_path, either_reader):
    head = "model_a;model_b;winner;seconds_a\na;b;tie;29,5\n"
    assert rate(text_file(tmp_path, head + "a;b;tie;1.002,5\na;b;tie;29,999\n")).excluded == {"too_short": 2}
    with pytest.raises(InputError, match=r"row 3, column seconds_a: '1\.002' may mark thousands"):
        rate(text_file(tmp_path, head + "a;b;tie;1.002\n"))


LINE = json.dumps(vote()) + "\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.csv", "", "is empty"),
        ("v.csv", "model_a,model_b,result\na,b,tie\n", "no column winner. It has model_a, model_b, result"),
        ("v.csv", "model_a,model_b,winner,Winner\n", "two columns for winner"),
        ("v.csv", "model_a,model_b,winner\ncafé,b,tie\n".encode("cp1252"), "not UTF-8"),
        ("v.csv", "model_a,model_b,winner\n".encode("utf-16-le"), "not UTF-8"),
        ("v.json", "", "is empty"),
        ("v.json", f"[{LINE},3]", "row 2: a vote must be an object"),
        ("v.json", f"[{LINE},{LINE}", "line 3, column 1 is not valid JSON"),
        ("v.json", "[" * 5000, "nested too deeply"),
        ("v.json", json.dumps([vote(), vote(["a"])]), "row 2, column model_a: "),
        ("v.json", json.dumps([vote(), vote("\ud800")]), "row 2, column model_a: "),
        (
            "v.jsonl",
            f"{LINE}\n{LINE.replace(': ' + chr(34) + 'model_a', ': ' + chr(34) + 'x')}",
            "row 3, column winner",
        ),
        ("v.jsonl", f"{LINE}{LINE}{LINE[:20]}", "line 3"),
        ("v.parquet", "PAR1 cut short", "not a readable Parquet"),
        ("v.xlsx", "model_a,model_b,winner", "not a readable xlsx"),
        ("v.xls", "", "xls is not read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(tmp_path, either_reader, name, content, message):
    with pytest.raises(InputError, match=name) as refusal:
        rate(text_file(tmp_path, content, name))
    assert message in str(refusal.value)


def test_what_is_not_a_vote_file_is_refused(tmp_path):
    for votes, message in [
        (tmp_path, "is a folder"),
        (tmp_path / "absent.csv", "Cannot read"),
        (7, "not int"),
        (vote(), "expected a list of cells"),
        ({"model_a": ["a"], "model_b": [], "winner": ["tie"]}, "0 cells for 1 votes"),
        ([vote(f"m{number}") for number in range(1000)], "1,001 models, and the limit is 1,000"),
    ]:
        with pytest.raises(InputError, match=message):
            rate(votes)


def test_a_header_alone_holds_no_votes(tmp_path, either_reader):
    path = text_file(tmp_path, ",".join(EXPORT[0]) + "\n")
    duckdb.read_csv(str(path), header=True).write_parquet(str(tmp_path / "votes.parquet"))
    files = [path, tmp_path / "votes.parquet", text_file(tmp_path, "[]", "v.json"), text_file(tmp_path, "", "v.jsonl")]
    assert [rate(file).boards for file in files] == [()] * 4
    assert rate([*files, write(tmp_path / "full.csv", EXPORT)]).boards == rate(EXPORT).boards


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("model_a,model_b,winner,withdrawn,rater\na,b,model_a,,r2", "row 3, column rater: a second header"),
        ("a,b,model_a,r2,#REF!", "row 3, column withdrawn: '#REF!' is a spreadsheet's error"),
        ("#NAME?,b,model_a,r2,", "row 3, column model_a: '#NAME.' is a spreadsheet's error"),
        ("a,#N/A,model_a,r2,", "row 3, column model_b: the model's name is empty"),
    ],
)
def test_a_pasted_table_or_a_failed_formula_is_not_misread(tmp_path, either_reader, rows, message):
    with pytest.raises(InputError, match=message):
        rate(text_file(tmp_path, f"model_a,model_b,winner,rater,withdrawn\na,b,model_a,r1,#N/A\n{rows}\n"))


def test_withdrawals_under_another_heading_warn():
    assert codes(rate(match("a", "b", 2, 1, **{"Withdrawal reason": "bot"})).board()) == ["unread_column"]


@pytest.mark.parametrize("between", [0, 3])
@pytest.mark.parametrize("end", ["", "\n"])
def test_stray_quotes_swallow_no_votes(tmp_path, either_reader, between, end):
    head = 'model_a,model_b,winner,notes\na,b,tie,"close, to my ear,\nso, well, a tie"\n'
    assert rate(text_file(tmp_path, head)).rated_votes == 1
    text = head + 'a,b,model_a,"\n' + "a,b,model_a,\n" * between + 'a,b,model_b,"' + end
    with pytest.raises(InputError, match=f"row 3, column 4: a double quote here joins {between + 2} votes"):
        rate(text_file(tmp_path, text))
