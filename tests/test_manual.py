"""The manual's links lead somewhere, and its generated parts are up to date."""

import re
from pathlib import Path

import pytest

from tools import make_reference

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    broken, reached = [], {ROOT / "README.md"}
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", prose_of(page)):
            name, _, anchor = link.partition("#")
            reached.add(target := (page.parent / name).resolve() if name else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
    assert set(PAGES) <= reached


def test_the_code_names_only_pages_that_exist():
    folders = ("src", "native", "benchmarks", "tools", ".ci")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    texts = [
        path.read_text("utf-8") for path in files if path.suffix in (".py", ".h", ".cpp", ".sh")
    ]
    named = set(re.findall(r"docs/[\w/-]+\.md", "".join(texts)))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", ["ARCHITECTURE.md", "docs/development.md", "docs/internals.md"])
def test_the_manual_names_only_modules_that_exist(page):
    folders = ("src", "tests", "tools", "benchmarks", ".ci")
    paths = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", prose_of(ROOT / page))
    assert named
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []


@pytest.mark.parametrize("name", ["python", "commands", "kinds", "methods", "http"])
def test_a_generated_page_is_up_to_date(name):
    """If not, run tools/make_reference.py."""
    text = (make_reference.FOLDER / f"{name}.md").read_text("utf-8")
    assert make_reference.PART.search(text)
    assert make_reference.rewritten(text) == text
