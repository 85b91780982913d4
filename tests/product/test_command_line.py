import re
import subprocess
import sys

from tests.product.surface import commands
from tests.support.cli import paragone


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "paragone", "--help"], capture_output=True, text=True
    )
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "typer" in imported
    assert not imported & {"pydantic", "numpy", "httpx", "jinja2", "harness", "sandboxes", "voting", "rating"}


def test_a_mistyped_command_gets_the_right_one(tmp_path):
    assert "Did you mean 'status'" in paragone("stauts", cwd=tmp_path, expect=2).stderr


def test_the_manual_names_every_command_with_its_flags(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/commands.md").read_text()
    for command, parameters in commands().items():
        rows = re.findall(rf"^\| `{command}[ `].*" if command else r"^paragone \[.*", manual, re.MULTILINE)
        assert rows, command
        flags = {name for name in parameters if name.startswith("--")}
        assert flags == {flag for row in rows for flag in re.findall(r"--[a-z-]+", row.split(" | ")[0])}, command


def test_the_readme_links_every_page(pytestconfig):
    root = pytestconfig.rootpath
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (root / "README.md").read_text()))
    assert linked == {page.name for page in root.glob("docs/*.md")}


def test_every_link_in_the_docs_leads_somewhere(pytestconfig):
    root = pytestconfig.rootpath
    for page in [*root.glob("*.md"), root / "runs/README.md", *root.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, path, anchor)
