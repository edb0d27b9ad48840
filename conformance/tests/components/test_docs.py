"""docs/components.md shows only clients that the other tests here build and run."""

import re
import textwrap

import pytest

from conformance.drivers.wasm.cache import ROOT

PAGE = (ROOT / "docs/components.md").read_text().partition("## Clients inside actors")[2]
BUILT = [ROOT / "examples/actors", ROOT / "conformance/tests/components/renamed"]


@pytest.mark.parametrize(("suffix", "count"), {"py": 2, "c": 1, "zig": 1}.items())
def test_each_snippet_is_part_of_a_component(suffix, count):
    language = {"py": "python"}.get(suffix, suffix)
    snippets = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    sources = [path.read_text() for folder in BUILT for path in folder.rglob(f"*.{suffix}")]
    assert len(snippets) == count
    for snippet in snippets:
        forms = snippet, textwrap.indent(snippet, "    ")
        assert any(form in source for form in forms for source in sources), snippet
