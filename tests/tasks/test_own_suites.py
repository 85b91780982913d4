import pytest

from paragone_base.errors import InputError
from task_specs import Task, load_suite

BRIEF = "# Café\nDomain: Space\n\nShow a café in orbit.\n\nDrag to look.\n"
TABLE = 'id,genre,text\nw-1,Pop,"A waltz, in a café"\nb-2,Jazz & Blues,Slow blues\n'


@pytest.mark.parametrize(
    "saved",
    [
        BRIEF,
        "\ufeff" + BRIEF.replace("\n", "  \r\n"),
        BRIEF.replace("é", "e\u0301").replace("in orbit", "in\xa0orbit"),
        BRIEF.replace("Domain: Space", "\nCATEGORY : space"),
        BRIEF.replace("# Café\nDomain: Space", '---\ntitle: "Café"\ndomain: Space\n---'),
        "---\nauthor: Ana\nrubric: |\n  Secret.\n\n  Domain: no\n---\n" + BRIEF,
        "---\ntitle: Café\ntags: [a, b]\nDomain: Space  # ours\n...\n" + BRIEF.replace("Domain: Space\n", ""),
        BRIEF.replace("# Café\nDomain: Space", "---\r\ncategory:\r\n  - Space\r\ntitle: >\r\n  Café\r\n--- "),
    ],
)
def test_a_brief_reads_the_same_however_it_was_saved(folder_of, saved):
    suite = load_suite("3d", folder_of({"Cafe.MD": saved, "README.md": "Notes", "._cafe.md": b"\0\5"}))
    assert suite.tasks == (Task("3d", "cafe", "Space", "Show a café in orbit.\n\nDrag to look.", "Café"),)
    assert (suite.name, suite.version) == ("mine", "unversioned")


def test_a_heading_inside_a_brief_reaches_the_model(folder_of):
    suite = load_suite("3d", folder_of({"a.md": "# Title\nDomain: Space\n\n# Scene\nA moon."}))
    assert suite.task("a").text == "# Scene\nA moon."


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        "\ufeffOur prompts;;\r\n;;\r\nID;Genre;Prompt\r\nW-1;pop;A waltz, in a café\r\n;;\r\n"
        "b-2;jazz and blues;Slow blues",
        "prompt\tnotes\tcategory\ttask id\nA waltz,  in a café\tx\tPOP\tw-1\nSlow blues\t\tJazz & Blues\tb-2\n",
        TABLE.replace("b-2", "id,genre,text\nb-2"),
    ],
)
def test_prompts_read_the_same_however_they_were_saved(folder_of, saved):
    assert load_suite("vocal", folder_of({"prompts.csv": saved})).tasks == (
        Task("vocal", "w-1", "Pop", "A waltz, in a café"),
        Task("vocal", "b-2", "Jazz & Blues", "Slow blues"),
    )


@pytest.mark.parametrize(
    ("benchmark", "files", "cause"),
    [
        ("3d", {}, "holds no 3d tasks"),
        ("3d", {"a.md": "A moon."}, "names no domain"),
        ("3d", {"a.md": "---\nnote: a: b\n---\n" + BRIEF}, "not valid YAML front matter"),
        ("3d", {"a.md": "---\ndomain: [Space, Life]\nx: y\n---\nA moon."}, "must be one name"),
        ("3d", {"a.md": "Domain: Space"}, "has no text"),
        ("3d", {"a.md": BRIEF, "a.txt": BRIEF}, "is also at"),
        ("3d", {"my scene.md": BRIEF}, "must start with a letter"),
        ("3d", {"aux.md": BRIEF}, "Windows"),
        ("3d", {"mar-1.md": BRIEF}, "spreadsheet"),
        ("3d", {"a.md": BRIEF.encode("utf-16")}, "not UTF-8"),
        ("3d", {"a.md": BRIEF, "suite.toml": "format = 2\nnew = 1"}, "Upgrade Paragone"),
        ("3d", {"a.md": BRIEF, "suite.toml": "verison = '1'"}, "Did you mean 'version'"),
        ("3d", {"a.md": BRIEF, "suite.toml": "version = 1.10"}, "in quotes"),
        ("vocal", {"prompts.csv": TABLE, "suite.toml": "benchmark = 'instrumental'"}, "for instrumental, not vocal"),
        ("vocal", {}, "Cannot read"),
        ("vocal", {"prompts.csv": "id,text\na,b"}, "id, genre and text"),
        ("vocal", {"prompts.csv": TABLE + "../up,Pop,Song"}, "line 4: the id '../up'"),
        ("vocal", {"prompts.csv": TABLE + "W-1,Pop,Song"}, "line 4.*is also at.*line 2"),
        ("vocal", {"prompts.csv": TABLE + "c,,Song"}, "line 4 has no genre"),
        ("vocal", {"prompts.csv": TABLE + "c,Pop,Song, with a comma"}, "line 4: there are more cells"),
        ("vocal", {"prompts.csv": TABLE + 'c,Pop,"Song\nd,Pop,Next'}, "line 4 is not valid CSV"),
        ("vocal", {"prompts.csv": "id,genre,text,prompt\na,Pop,b,c"}, "two columns"),
    ],
)
def test_a_broken_suite_is_refused_with_the_cause(folder_of, benchmark, files, cause):
    with pytest.raises(InputError, match=cause):
        load_suite(benchmark, folder_of(files))


def test_adding_a_brief_changes_the_suite_hash_and_no_other_brief(folder_of):
    before = load_suite("3d", folder_of({"a.md": BRIEF}))
    after = load_suite("3d", folder_of({"b.md": BRIEF + "More."}))
    assert after.hash != before.hash
    assert after.task("a").hash == before.task("a").hash != after.task("b").hash


@pytest.mark.parametrize(
    ("old", "new", "same_brief", "same_suite"),
    [("# Café", "# Diner", True, True), ("Space", "Machines", True, False), ("Drag", "Click", False, False)],
)
def test_what_the_hashes_cover(folder_of, old, new, same_brief, same_suite):
    before = load_suite("3d", folder_of({"a.md": BRIEF}))
    after = load_suite("3d", folder_of({"a.md": BRIEF.replace(old, new)}))
    assert (after.task("a").hash == before.task("a").hash, after.hash == before.hash) == (same_brief, same_suite)


def test_the_settings_choose_a_suite_relative_to_their_file(folder_of, monkeypatch):
    folder = folder_of(
        {"paragone.toml": '[suites]\n3d = "."', "3d/a.md": BRIEF, "3d/suite.toml": 'name = "x"\nversion = "2"'}
    )
    monkeypatch.setenv("PARAGONE_SETTINGS", str(folder / "paragone.toml"))
    assert (load_suite("3d").name, load_suite("3d").version) == ("x", "2")
    assert load_suite("vocal").name == "paragone-vocal"


def test_a_mistyped_task_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'colosseum'"):
        load_suite("3d").task("coliseum")
