"""The crate's own tests, its page and its example in a user's crate, and its API."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.tests.client_page import client_page, serving

CRATE = Path(__file__).parents[1]
FILES, (INSTALL, TEST_COMMANDS) = client_page("rust")


def run(commands, cwd):
    return subprocess.check_output(["sh", "-ec", commands], cwd=cwd, text=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("shop")
    with pytest.MonkeyPatch.context() as patch:
        # The dependencies are those that the checkout has fetched and compiled.
        patch.setenv("CARGO_NET_OFFLINE", "true")
        patch.setenv("CARGO_BUILD_BUILD_DIR", str(CRATE.parent / "build/cargo"))
        shutil.copytree(CRATE.parent / ".cargo", project / ".cargo")
        run("cargo init --vcs none --name shop", project)
        run(INSTALL.replace("/path/to/checkout/rust", str(CRATE)), project)
        example = (CRATE.parent / "examples/rust/src/main.rs").read_text()
        for name, text in {**FILES, "src/bin/example.rs": example}.items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(text, "utf-8")
        yield project


def test_its_own_tests():
    assert re.search(r"test result: ok\. [1-9]", run("cargo test", CRATE))


@pytest.mark.parametrize(
    ("program", "ending"),
    [("example", 'with "shipped lamp"\n'), ("shop", "shipped lamp\n"), ("pay", "1200\n")],
)
def test_a_program(project, monkeypatch, program, ending):
    with serving(monkeypatch):
        assert run(f"cargo run --bin {program}", project).endswith(ending)


def test_the_test_on_the_page(project):
    assert "ok. 1 passed" in run(TEST_COMMANDS, project)


def test_the_public_api_is_the_pinned_one():
    """The lint `unreachable_pub` sees to it that whatever is marked `pub` is public."""
    source = "".join(path.read_text() for path in sorted(CRATE.glob("src/*.rs")))
    source = re.sub(r"(?ms)^ *(///.*?|#\[error\(.*?\)\])\n", "", source)
    whole = r"^(?:#\[.*\n)*pub (?:enum|trait) .*\n(?: .*\n)*"
    heads = r"^(?:#\[.*\n)* *pub (?:fn [^{]*|.*)|^impl .*"
    found = [
        " ".join(item.split()).rstrip(" {") for item in re.findall(f"(?m){whole}|{heads}", source)
    ]
    assert found == Path(__file__).with_name("public_api.txt").read_text().splitlines()
