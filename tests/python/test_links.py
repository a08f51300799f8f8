"""Links in the Markdown files, and pages of the manual that the source names, lead somewhere."""

import os
import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE_SUFFIXES = {".c", ".h", ".cc", ".cu", ".cuh", ".py", ".js", ".html", ".sh", ".yaml"}

FENCED_CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE_CODE = re.compile(r"(`+)[^\n]+?\1")
HEADING = re.compile(r"^#{1,6} +(.+?) *$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)")
URL = re.compile(r"[a-z][a-z0-9+.-]*:")
NAMED_PAGE = re.compile(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?")


def project_files(suffixes):
    for folder, folders, names in os.walk(ROOT):
        folders[:] = sorted(f for f in folders if not f.startswith((".", "build")))
        yield from (Path(folder, name) for name in sorted(names) if Path(name).suffix in suffixes)


def prose_of(page):
    """Blocks of code are emptied, and lines keep their numbers."""
    return FENCED_CODE.sub(lambda code: "\n" * code[0].count("\n"), page.read_text("utf-8"))


@cache
def anchors_of(page):
    """As GitHub makes them: a heading that comes again gets -1, -2 and so on."""
    counts = Counter(
        re.sub(r"[^\w -]", "", LINK.sub("", heading)).lower().replace(" ", "-")
        for heading in HEADING.findall(prose_of(page))
    )
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def resolves(target, folder, page=None):
    path, _, anchor = unquote(target).partition("#")
    found = folder / path if path else page
    return found.exists() and (not anchor or found.suffix != ".md" or anchor in anchors_of(found))


def place_of(match, file):
    line = match.string.count("\n", 0, match.start()) + 1
    return f"{file.relative_to(ROOT)}:{line}"


@pytest.mark.parametrize(
    "page", list(project_files({".md"})), ids=lambda page: str(page.relative_to(ROOT))
)
def test_relative_links_resolve(page):
    dead = [
        f"{place_of(link, page)}: {link[1]}"
        for link in LINK.finditer(INLINE_CODE.sub("", prose_of(page)))
        if not URL.match(link[1]) and not resolves(link[1], page.parent, page)
    ]
    assert not dead, "\n".join(dead)


def test_pages_that_the_source_names_exist():
    named = [
        (file, name)
        for file in project_files(SOURCE_SUFFIXES)
        for name in NAMED_PAGE.finditer(file.read_text("utf-8", errors="replace"))
    ]
    assert named
    dead = [f"{place_of(name, f)}: {name[0]}" for f, name in named if not resolves(name[0], ROOT)]
    assert not dead, "\n".join(dead)
