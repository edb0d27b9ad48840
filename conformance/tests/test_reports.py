"""One run with every verdict, in every format."""

import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.tests.command import cases_for_ids, unruly, verdicts


@pytest.fixture
def ran(command):
    cases = cases_for_ids("fine", "is-wrong", "exits", "prints-text")
    with Path("cases.toml").open("a") as file:
        file.write('[over-http]\nrules = ["H1"]\nneeds = ["http"]\nexpect = "unknown"\n')
    Path("known.toml").write_text('prints-text = "<b>|[x]"')
    reports = [f"--{kind}=out/{kind}" for kind in ("json", "junit", "markdown", "html")]
    clients = [*unruly(), "--known-failing", "unruly=known.toml"]
    return command("run", *clients, *cases, *reports)


def test_the_terminal_gives_each_verdict_its_own_mark(ran):
    assert re.search(r"E errors +✓1 ✗1 !1 ~1 *\n +H the call over HTTP +○1", ran.out)
    assert "✓ passed  ✗ failed  ! crashed  ~ known to fail  ○ unsupported  ? not run" in ran.out
    assert ran.out.endswith("FAILED: unruly: 1 crashed, 1 failed\n")
    assert "[bold]" in ran.out
    assert "\x1b" not in ran.out
    assert ran.err == "unruly ...\n"


def test_the_command_in_a_failure_reruns_it(ran, command):
    (rerun,) = re.findall(r"rerun: wkflow-conformance (.* --case is-wrong)\n", ran.out)
    _, report = command.report(*shlex.split(rerun))

    assert verdicts(report, "unruly") == {"is-wrong": "failed"}


def test_json_counts_crashes_as_failed(ran):
    report = json.loads(Path("out/json").read_text())
    column = report["clients"]["unruly"]

    assert (report["cases"], report["ok"]) == (5, False)
    keys = ["passed", "failed", "crashed", "unsupported", "known_to_fail", "not_run"]
    assert [column[key] for key in keys] == [1, 2, 1, 1, 1, 0]


def test_junit(ran):
    (suite,) = ElementTree.parse("out/junit").getroot()

    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("5112")
    notes = {test.get("name"): [note.tag for note in test] for test in suite}
    assert notes == {
        "fine": [],
        "is-wrong": ["failure"],
        "exits": ["error"],
        "prints-text": ["skipped"],
        "over-http": ["skipped"],
    }
    assert "<script>" in suite.find("testcase/error").text


@pytest.mark.parametrize("text", ["no-such-case", "token-given"])
def test_junit_fails_when_nothing_ran(command, text):
    command("run", *unruly(), "-k", text, "--junit", "junit.xml")
    suites = ElementTree.parse("junit.xml").getroot()

    assert suites.get("errors") == "1"
    assert suites.find("*/testcase/error").get("message") == "nothing ran"


def test_a_wrong_argument_leaves_no_earlier_pass_standing(command):
    assert command.report("run", *unruly(), *cases_for_ids("fine"))[1]["ok"]
    assert command("run", "--client", "misspelt", "--json", "report.json").status == 2
    assert Path("report.json").read_text() == ""


def test_a_full_disk_costs_only_the_report_that_is_on_it(command):
    ran, report = command.report("run", *unruly(), *cases_for_ids("fine"), "--html", "/dev/full")

    assert (ran.status, report["cases"]) == (2, 1)
    assert "cannot write /dev/full: No space left" in ran.err
    assert "✓1" in ran.out


def test_markdown(ran):
    text = Path("out/markdown").read_text()

    assert "| Rules | unruly |\n|---|---|\n| E errors | ✓1 ✗1 !1 \\~1 |\n" in text
    assert r"- known to fail (unruly 1): \<b\>\|\[x\]" in text
    assert "&lt;script&gt;" in text
    assert "<script>" not in text


def test_the_page_fetches_nothing_and_shows_a_drivers_output_as_text(ran):
    tags, links, texts = set(), [], []

    class Reader(HTMLParser):
        handle_data = staticmethod(texts.append)

        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name in ("href", "src"))

    Reader().feed(Path("out/html").read_text())

    assert tags.isdisjoint({"script", "b"})
    assert links == ["data:,"]
    assert any("<script>alert(1)</script>" in text for text in texts)


def test_fail_fast_leaves_the_rest_not_run(command):
    clients = [*unruly(), *unruly(name="second")]
    ran, report = command.report("run", *clients, *cases_for_ids("is-wrong"), "--fail-fast")

    assert verdicts(report, "second") == {"is-wrong": "not run"}
    assert re.search(r"All +✗1 +\?1", ran.out)


def test_a_narrow_terminal_gets_more_tables_not_shorter_names(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    names = [f"a-long-name-{n}" for n in range(4)]
    clients = [word for name in names for word in unruly(name=name)]
    ran = command("run", *clients, *cases_for_ids("fine"))

    assert re.findall(r"a-long-name-\d", ran.out) == names
    assert ran.out.count("Rules") == 2


@pytest.fixture
def with_core(command):
    """Two cases fail, and the later of them is core; so is the one that passes."""
    Path("cases.toml").write_text(
        '[defaults]\nrules = ["E7"]\nrequests = 0\nexpect = "unknown"\n'
        '[minor]\nid = "is-wrong"\n'
        '[grave]\ncore = "duplicate"\nexpect = "ok"\n'
        '[fine]\ncore = "hang"\n'
    )
    return [*unruly(), "--cases", "cases.toml"]


def test_every_report_counts_core_cases_apart(command, with_core):
    ran, report = command.report("run", *with_core, "--junit=x", "--markdown=m", "--html=h")

    assert re.search(r"Core +✓1 ✗1 *\n +All +✓1 ✗2", ran.out)
    assert ran.out.endswith("FAILED: unruly: 2 failed (1 core)\n")
    assert ran.out.index("guards against a duplicated event") < ran.out.index("unruly: minor")
    column = report["clients"]["unruly"]
    assert (report["core_cases"], column["core"]["passed"], column["core"]["failed"]) == (2, 1, 1)
    assert [result["core"] for result in column["results"].values()] == [False, True, True]
    assert ElementTree.parse("x").find(".//property[@name='core.failed']").get("value") == "1"
    assert "| Core | ✓1 ✗1 |" in Path("m").read_text()
    assert re.search(r">Core</th>.*?✓1.*?✗1.*?>All<", Path("h").read_text())


def test_core_runs_only_core_cases(command, with_core):
    _, report = command.report("run", "--core", *with_core)

    assert list(verdicts(report, "unruly")) == ["grave", "fine"]
    assert "not a core case" in command("run", "--core", "--case", "minor", *with_core).err


def test_a_failure_quotes_its_rule(command, with_core):
    ran, report = command.report("run", *with_core)

    assert (ran.out.count("rule: E7: (ours) `<A>` is"), ran.out.count("E7: see above")) == (1, 1)
    assert "cut to 321 bytes" in report["clients"]["unruly"]["results"]["minor"]["rule"]
