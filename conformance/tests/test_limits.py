"""Files past the suite's limits: each is refused in one line, before it costs time or memory."""

import os
from pathlib import Path

import pytest

PAST_A_LIMIT = {
    "arrays": ("a = " + "[" * 5000 + "]" * 5000, "32 levels"),
    "a few arrays": ("a = " + "[" * 40 + "]" * 40, "32 levels"),
    "tables": ("a = " + "{a=" * 5000 + "1" + "}" * 5000, "32 levels"),
    "dotted key": ("a." * 1_000_000 + "a = 1", "32 levels"),
    "dotted heading": ("[" + "'a' . " * 500_000 + "a]", "32 levels"),
    "decimal": ("a = " + "9" * 5000, "20 digits"),
    "hex": ("a = 0x" + "f" * 5000, "20 digits"),
    "size": (None, "4 MiB"),
}


@pytest.mark.parametrize(("text", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_a_file_past_a_limit(command, text, limit):
    Path("big.toml").write_text(text or "")
    if text is None:
        os.truncate("big.toml", 3 * 10**9)  # Sparse, so it takes no room.
    ran = command("list", "--cases", "big.toml")

    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "big.toml" in ran.err
    assert f"the limit of {limit}" in ran.err


@pytest.mark.parametrize(
    "case",
    [
        'do = "start"\ninput = "<99999999*<99999999*ab>>"',
        'do = "start"\ninput = "<0*<99999999*abcdefgh>>"',
        'reply = { body = "<99999999*abc>" }',
        "stored = { ledger = [" + '"<16000000*a>",' * 17 + "] }",
    ],
)
def test_repetitions_past_the_limit(command, case):
    Path("mine.toml").write_text(f'[big]\nrules = ["A5"]\nexpect = "ok"\n{case}')
    ran = command("list", "--cases", "mine.toml")

    assert (ran.status, ran.err) == (
        2,
        "wkflow-conformance: mine.toml: big: the file's strings expand past the limit of 256 MiB\n",
    )
