"""The pages under docs/, held to the source and to one another."""

import re

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

pytestmark = [pytest.mark.no_perf_events, pytest.mark.no_sanitizer, pytest.mark.quick]


def headings(page):
    return re.findall(r"^#+ (.*)", page.read_text(), re.M)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings(page)}


def test_troubleshooting_is_headed_by_real_messages():
    files = [file for folder in ("src", "ui") for file in (ROOT / folder).rglob("*.c")]
    source = re.sub(r'"\s+"', "", "".join(file.read_text() for file in files))
    messages = [heading.strip("`") for heading in headings(ROOT / "docs/troubleshooting.md")
                if heading.startswith("`")]
    assert messages
    assert [message for message in messages
            if not all(part.strip() in source for part in message.split("…"))] == []


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
