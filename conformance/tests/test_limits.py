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
READERS = {
    "cases": ("big.toml", ["list", "--cases", "big.toml"]),
    "known failures": ("big.toml", ["run", "--known-failing", "python=big.toml"]),
    "manifest": ("big.toml", ["run", "--manifest", "big.toml"]),
    "mutants": ("mutants.toml", ["mutants", "--manifest", "driver.toml"]),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("excess", PAST_A_LIMIT)
def test_a_file_past_a_limit(command, monkeypatch, reader, excess):
    if reader != "cases":
        monkeypatch.setattr("wkflow_conformance._cli.commands.load_cases", lambda *_: [])
    (name, arguments), (text, limit) = READERS[reader], PAST_A_LIMIT[excess]
    Path("driver.toml").write_text('[drivers.mine]\nrun = ["true"]')
    Path(name).write_text(text or "")
    if text is None:
        os.truncate(name, 3 * 10**9)  # Sparse, so it takes no room.
    ran = command(*arguments)

    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert name in ran.err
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
