import pytest

from task_specs import Suite, Task, lint
from task_specs.linting import lint_task


def codes(benchmark, text):
    return [finding.code for finding in lint_task(Task(benchmark, "a", "Pop", text))]


def findings(texts, categories=None, benchmark="vocal", built_in=False):
    categories = categories or ["Pop"] * len(texts)
    tasks = tuple(Task(benchmark, f"t{n}", *pair) for n, pair in enumerate(zip(categories, texts, strict=True)))
    return {finding.code: finding for finding in lint(Suite("mine", "1", benchmark, tasks, built_in=built_in))}


@pytest.mark.parametrize(("words", "is_wrong"), [(119, True), (120, False), (300, False), (301, True)])
def test_the_length_of_a_built_in_brief(words, is_wrong):
    assert ("length" in findings(["drag " * words], benchmark="3d", built_in=True)) == is_wrong


@pytest.mark.parametrize(("characters", "is_wrong"), [(24, True), (25, False), (200, False), (201, True)])
def test_the_length_of_a_built_in_prompt_is_in_characters(characters, is_wrong):
    assert ("length" in findings(["歌" * characters], built_in=True)) == is_wrong


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("Watch.", ["no_interaction"]),
        ("Drag it, and write a shader.", ["implementation"]),
        ("Click to download a map.", ["unavailable"]),
        ("Click \x1b[32mit.", ["text"]),
        ("Drag it. ![The lamp](lamp.png)", ["picture"]),
        ("Drag it. ![The lamp][1]", ["picture"]),
        ("Drag it. ![[lamp.png]]", ["picture"]),
        ('Drag it. <IMG src="lamp.png">', ["picture"]),
        ("Drag it! [Really] Use no `<img>` tag.", []),
        ("Keys:\n\tW goes forward.", []),
    ],
)
def test_the_wording_of_a_brief(ending, expected):
    assert codes("3d", "moon " * 120 + ending) == expected


@pytest.mark.parametrize(
    ("benchmark", "ending", "expected"),
    [
        ("instrumental", "with a choir", ["voice"]),
        ("instrumental", "with no vocals or chanting", []),
        ("instrumental", "with no vocals but some humming", ["voice"]),
        ("instrumental", "with singing bowls, under a voice-over", []),
        ("vocal", "with a choir", []),
        ("vocal", "without vocals", ["no_voice"]),
        ("vocal", "[Chorus] la la", ["lyrics"]),
        ("vocal", 'that goes "we are never going home again"', ["lyrics"]),
        ("vocal", "in the style of Somebody", ["artist"]),
        ("vocal", "in the style of a hymn", []),
        ("vocal", "in a caf\ufffd", ["text"]),
    ],
)
def test_the_wording_of_a_prompt(benchmark, ending, expected):
    assert codes(benchmark, f"A slow piece for the evening {ending}") == expected


def test_duplicates_ignore_case_and_punctuation_but_not_vowel_marks():
    assert findings(["Slow blues, in E", "slow  blues in e!"])["duplicate"].task == "t1"
    assert "duplicate" not in findings(["दिल", "दाल"])


def test_a_phrase_may_be_in_eight_prompts_and_not_nine():
    texts = [f"{number} A song about the sea {number}" for number in range(9)]
    assert "template" not in findings(texts[:8])
    assert findings(texts)["template"].level == "warning"
    assert "'a song about the sea' is in 9 tasks" in findings(texts)["template"].detail


@pytest.mark.parametrize("benchmark", ["3d", "vocal"])
def test_only_a_built_in_suite_is_held_to_the_methods_lengths_size_and_categories(benchmark):
    assert findings(["Drag a lamp"], ["Furniture"], benchmark) == {}
    assert set(findings(["Drag a lamp"], ["Furniture"], benchmark, True)) == {"length", "size", "coverage", "category"}


def test_a_category_that_looks_misspelt_gets_a_warning():
    found = findings(["One", "Two", "Three", "Four"], ["Jingle", "Jingle", "Jingles", "Hymn"])
    assert (found["category"].task, "Did you mean 'Jingle'" in found["category"].detail) == ("t2", True)
