"""WasmKeep refuses a ``wasmkeep.toml`` with a key that is not in the table of docs/deploying.md."""

import re
import sys
from pathlib import Path

import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/deploying.md").read_text()
[ON_THE_PAGE] = re.findall(r"^```toml\n(.*?)^```", PAGE, re.M | re.S)
OF_THE_SHOP = (ROOT / "examples/shop/wasmkeep.toml").read_text()


def keys_of(table):
    rows = re.findall(r"^\| (`\[.*?) \| (.*) \|$", PAGE, re.M)
    return {key for names, keys in rows if table in names for key in re.findall(r"`(\w+)`", keys)}


@pytest.mark.parametrize("text", [ON_THE_PAGE, OF_THE_SHOP], ids=["page", "shop"])
def test_it_has_only_known_keys_and_builds_what_it_deploys(text):
    project = tomllib.loads(text)
    assert project.keys() == {"app", "front", "classes"}
    assert project["app"].keys() == keys_of("[app]")
    classes = [("[classes.NAME]", part) for part in project["classes"].values()]
    for table, part in [("[front]", project["front"]), *classes]:
        assert part.keys() <= keys_of(table)
        assert part["build"].endswith(f" -o {part['component']}")
