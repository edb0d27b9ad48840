"""The protocol's rules, which cases and mutants cite. Their one source is the manual."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

GROUPS = {
    "A": "addresses and limits",
    "Q": "requests",
    "S": "the status frame",
    "E": "errors",
    "H": "the call over HTTP",
    "W": "waiting",
    "X": "keys, progress and holds",
    "R": "the runner",
    "K": "known differences",
}

WITHOUT_CASES = {
    "K4": "it is a limit of the host on a workflow's own code, which no client can see",
}
"""Why a rule has no case. Every other rule must have one."""

_PAGES = ("protocol.md", "fake-vs-real.md")
_ID = rf"[{''.join(GROUPS)}]\d+"
_LIST_ITEM = re.compile(rf"^- ({_ID})(?: \*(\(ours\))\*)?: (.*\n(?:\n?  .*\n)*)", re.MULTILINE)
_TABLE = re.compile(r"^\|.*\n\|[-|]+\n(?:\|.*\n)+", re.MULTILINE)
_LINE_WIDTH = 100


def _read_rules() -> dict[str, str]:
    package = Path(__file__).resolve().parent
    # The wheel has a copy of the pages inside the package.
    docs = package / "docs" if (package / "docs").is_dir() else package.parents[1] / "docs"
    manual = "\n".join((docs / page).read_text("utf-8") for page in _PAGES)
    texts: dict[str, list[str]] = {}
    for id, text in [*_listed(manual), *_tabled(manual)]:
        texts.setdefault(id, []).append(text)
    in_order = sorted(texts, key=lambda id: (list(GROUPS).index(id[0]), int(id[1:])))
    return {id: "\n".join(texts[id]) for id in in_order}


def _listed(manual: str) -> Iterator[tuple[str, str]]:
    for id, ours, text in _LIST_ITEM.findall(manual):
        yield id, _plain(f"{ours} {text}".strip().replace("\n  ", "\n"))


def _tabled(manual: str) -> Iterator[tuple[str, str]]:
    """A row is told as each of its cells after the heading of that column."""
    for table in _TABLE.findall(manual):
        headings, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
        for id, *cells in rows:
            if re.fullmatch(_ID, id):
                named = zip(headings[1:], cells, strict=False)
                text = " ".join(f"{heading}: {cell.rstrip('.')}." for heading, cell in named)
                text = _plain(text).removeprefix("Rule: ")
                yield id, textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)


def _plain(markdown: str) -> str:
    """Without emphasis and the targets of links."""
    text = re.sub(r"\[([^\[\]]+)\]\([^)]+\)", r"\1", markdown)
    return text.replace("**", "").replace("*(ours)*", "(ours)")


RULES = _read_rules()
"""The text of each rule, by its id."""
