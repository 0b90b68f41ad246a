"""The manual's Python snippets print what they say, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(page):
    return "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", list(filter(snippets, PAGES)), ids=lambda page: page.name)
def test_the_snippets_print_what_they_say(run_script, page):
    promised = re.findall(r"^ *print\(.*\)  # (.*)$", snippets(page), re.M)
    assert promised
    assert run_script(snippets(page)).splitlines() == promised


def test_every_link_has_its_file_and_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        text = re.sub(r"`.*?`", "", prose(page))
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
