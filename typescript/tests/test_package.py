"""The package as a user's project sees it: its own tests, its page, its example and its API."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.tests.client_page import client_page, serving

PACKAGE = Path(__file__).parents[1]
FILES, (_, TEST_COMMANDS) = client_page("typescript")


def run(*command, cwd):
    return subprocess.check_output(command, cwd=cwd, text=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    installed = project / "node_modules/wkflow"
    run("tsc", "--removeComments", "--outDir", installed / "dist", cwd=PACKAGE)
    shutil.copy(PACKAGE / "package.json", installed)
    for tools in ("@types", ".bin"):
        (installed.parent / tools).symlink_to(PACKAGE / "node_modules" / tools)
    (project / "package.json").write_text('{"type": "module"}')
    for name, text in FILES.items():
        (project / name).write_text(text, "utf-8")
    shutil.copy(PACKAGE / "tests/client.test.ts", project)
    shutil.copy(PACKAGE.parent / "examples/typescript/order.ts", project / "example.ts")
    options = ("--module", "nodenext", "--types", "node", "--skipLibCheck")
    run("tsc", *options, *project.glob("*.ts"), cwd=project)
    return project


def test_its_own_tests(project):
    report = run("node", "--test-reporter=tap", "client.test.js", cwd=project)
    assert re.search(r"# pass [1-9]\d*\n# fail 0\n", report)


@pytest.mark.parametrize(
    ("program", "ending"),
    [("example", "completed with shipped lamp\n"), ("order", "shipped lamp\n"), ("pay", "1200\n")],
)
def test_a_program(project, monkeypatch, program, ending):
    with serving(monkeypatch):
        assert run("node", f"{program}.js", cwd=project).endswith(ending)


def test_the_test_on_the_page(project):
    assert "pass 1" in run("sh", "-ec", TEST_COMMANDS, cwd=project)


def test_the_public_api_is_the_pinned_one(project):
    declarations = {path.name: path.read_text() for path in project.glob("*/wkflow/dist/*.d.ts")}
    exported = re.findall(r"\w+", "".join(re.findall(r"{(.*?)}", declarations["index.d.ts"])))
    text = "".join(declarations[name] for name in sorted(declarations))
    statements = re.finditer(r"(?m)^export (?:declare )?\w+ (\w+).*\n(?:[ }].*\n)*", text)
    found = "".join(statement[0] for statement in statements if statement[1] in exported)
    assert found == Path(__file__).with_name("public_api.txt").read_text()
