"""Every exported name is a promise: changing one means changing public_api.txt."""

import re
from pathlib import Path

from go.tests.toolchain import go


def declarations(package: str) -> list[str]:
    """What ``go doc`` shows, without its prose and its alignment."""
    _, *sections = re.split(r"^[A-Z]+$", go("doc", "-all", package), flags=re.MULTILINE)
    code = (line for line in "".join(sections).splitlines() if not line.startswith("    "))
    lines = (re.sub(r" +", " ", line.partition("//")[0]).rstrip() for line in code)
    return [f"package {package}", *filter(None, lines)]


def test_the_public_api_is_the_pinned_one() -> None:
    public = [name for name in go("list", "./...").split() if "/internal/" not in name]
    found = [line for package in public for line in declarations(package)]
    assert found == Path(__file__).with_name("public_api.txt").read_text("utf-8").splitlines()
