"""What ``wkflow-conformance mutants`` and ``fuzz`` make of clients that are known to be wrong."""

import json
import re
import shutil
from pathlib import Path

import pytest

import wkflow
from conformance.tests.command import unruly
from wkflow_conformance._cases.loading import load_cases

pytestmark = pytest.mark.release

MANIFEST = """
[drivers.copy]
sources = ["wkflow"]
build = [[
    "{python}", "-S", "-c", "compile(open('{root}/wkflow/_core/wire.py').read(), 'wire', 'exec')"
]]
run = ["{python}", "-B", "-m", "wkflow_conformance._python.driver"]
env = { PYTHONPATH = "{root}" }
"""
FOLDER = Path("conformance/drivers/copy")


@pytest.fixture
def copy(command):
    """A copy of the reference client, as a driver of the checkout. Call it to break the copy."""
    shutil.copytree(Path(wkflow.__file__).parent, "wkflow", ignore=lambda *_: ["__pycache__"])
    FOLDER.mkdir()
    (FOLDER / "driver.toml").write_text(MANIFEST)

    def change(file, find, replace):
        source = Path("wkflow", file).read_text()
        assert source.count(find) == 1
        Path("wkflow", file).write_text(source.replace(find, replace))

    return change


@pytest.fixture
def mutants(command, copy, monkeypatch):
    """Runs the command on these mutants, with few cases, since a survivor meets them all."""
    few = [case for case in load_cases() if case.name.startswith(("has-output", "status-request"))]
    monkeypatch.setattr("wkflow_conformance._cli.commands.load_cases", lambda: few)

    def run(**changes):
        tables = [
            f'[mutants.{name}]\ndriver = "copy"\nrule = "S1"\nfile = "wkflow/{file}"\n'
            f"find = {json.dumps(find)}\nreplace = {json.dumps(replace)}\n"
            for name, (file, find, replace) in changes.items()
        ]
        (FOLDER / "mutants.toml").write_text("".join(tables))
        return command("mutants", "--client", "copy")

    return run


def test_only_a_failing_case_is_a_kill(mutants):
    before = Path("wkflow/_core/wire.py").read_text()
    ran = mutants(
        wrong=("_core/wire.py", "has_output == 1", "has_output != 0"),
        harmless=("_core/wire.py", "has_output == 1", "1 == has_output"),
        absent=("_core/wire.py", "no such text", ""),
        ambiguous=("_core/wire.py", "has_output", "0"),
        elsewhere=("../report.json", "a", "b"),
        unbuildable=("_core/wire.py", "has_output == 1", "has_output =="),
        stillborn=("_core/wire.py", "import dataclass, field", "import nothing"),
    )

    assert ran.status == 1
    assert re.search(r"wrong +S1 +has-output-must-be-exactly-one", ran.out)
    assert re.search(r"harmless +S1 +SURVIVED", ran.out)
    for problem in ["occurs 0 times", "occurs 2 times", "not among", "SyntaxError", "ImportError"]:
        assert problem in ran.out
    assert "FAILED: 1 killed, 1 survived, 5 in error" in ran.out
    assert Path("wkflow/_core/wire.py").read_text() == before


def test_a_case_that_the_real_client_fails_kills_nothing(mutants, copy):
    copy("_core/wire.py", "has_output == 1", "has_output != 0")

    assert (
        "SURVIVED"
        in mutants(harmless=("_core/wire.py", "wake_at or None", "(wake_at or None)")).out
    )


@pytest.mark.parametrize("folder", ["wkflow", "linked-as-by-npm"])
def test_a_driver_outside_a_checkout_has_mutants(command, copy, folder):
    shutil.rmtree("conformance")
    if folder != "wkflow":
        Path("wkflow").rename(folder)
        Path("wkflow").symlink_to(folder)
    Path("driver.toml").write_text(MANIFEST.replace('sources = ["wkflow"]', ""))
    Path("mutants.toml").write_text(
        f'[mutants.wrong]\nrule = "S4"\nfile = "{folder}/_core/wire.py"\n'
        'find = "has_output == 1"\nreplace = "has_output != 0"'
    )
    ran = command("mutants", "--manifest", "driver.toml")

    assert ran.status == 0
    assert re.search(r"copy +wrong +S4 +has-output-must-be-exactly-one", ran.out)
    assert not list(Path("build").glob("**/root/build"))
    assert command("run", "--manifest", "driver.toml", "--case", "id-dot").status == 0


@pytest.mark.parametrize("name", ["run", "mutants"])
def test_a_file_in_the_way_of_the_build_folder_is_named(command, name):
    Path("build").touch()
    Path("driver.toml").write_text('[drivers.a]\nrun = ["true"]\nbuild = [["./build"]]')
    Path("mutants.toml").write_text(
        '[mutants.b]\nrule = "S4"\nfile = "c"\nfind = "d"\nreplace = "e"'
    )
    ran = command(name, "--manifest", "driver.toml")

    assert ran.status == 2
    assert re.search(r"cannot build in .*build/conformance/a.*: Not a directory\n$", ran.err)


def test_no_mutant_is_no_pass(mutants):
    ran = mutants()

    assert ran.status == 1
    assert "no mutant ran" in ran.out


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--client", "python,copy"], "copy has no mutants"),
        (["--driver", "x=true"], "describe it with --manifest FILE"),
        (["-k", "bare-strip", "-k", "misspelt"], "-k 'misspelt' matches no mutant"),
    ],
)
def test_mutants_that_are_asked_for_must_exist(command, copy, arguments, problem):
    ran = command("mutants", *arguments)

    assert ran.status == 2
    assert problem in ran.err


@pytest.mark.parametrize(
    ("kind", "change", "smallest"),
    [
        ("frames", ("_core/wire.py", "has_output == 1", "has_output != 0"), "has_output = 2"),
        (
            "addresses",
            ("_core/wire.py", '{name.hex()}" if', '{name.hex().upper()}" if'),
            "event?name=2f",
        ),
        ("sequences", ("_core/wire.py", '/start"', '/begin"'), 'do = "start", id = "o-1"'),
    ],
)
def test_a_disagreement_is_shrunk_to_a_case_ready_to_commit(command, copy, kind, change, smallest):
    copy(*change)
    ran = command(
        "fuzz", "--client", "python,copy", "--seed", 1, "--kind", kind, "--examples", 2000
    )

    assert ran.status == 1
    assert smallest in ran.out
    Path("found.toml").write_text(ran.out)
    _, report = command.report("run", "--client", "python,copy", "--cases", "found.toml")
    assert [(one["passed"], one["failed"]) for one in report["clients"].values()] == [
        (1, 0),
        (0, 1),
    ]


def test_the_fuzzer_needs_two_clients_that_start(command):
    assert "two clients or more" in command("fuzz", "--client", "python").err
    ran = command("fuzz", "--client", "python", "--driver", "x=no-such-program")

    assert ran.status == 1
    assert "x: cannot run no-such-program" in ran.err


def test_the_fuzzer_fails_if_a_client_took_no_part(command):
    clients = ["--client", "python,python-async", *unruly()]
    ran = command("fuzz", *clients, "--kind", "retries", "--seed", 1, "--examples", 1)

    assert ran.status == 1
    assert ran.out.endswith("# FAILED: nothing was compared for unruly\n")


def test_the_fuzzer_fails_if_a_kind_that_was_asked_for_could_not_run(command):
    kinds = ["--kind", "sequences", "--kind", "retries"]
    ran = command("fuzz", *unruly(), *unruly(name="twin"), *kinds, "--seed", 1, "--examples", 2)

    assert ran.status == 1
    assert ran.out.endswith("# FAILED: nothing was compared for retries\n")
