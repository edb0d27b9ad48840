"""What all three commands share: how they end when the machine runs out of something."""

import resource
import subprocess
import sys

import pytest

from wkflow._core.command import Parser


def run(body, limit, size, **streams):
    program = (
        "import sys, threading\nfrom wkflow._core.command import run_command\n"
        f"def command():\n    {body}\n    return 0\nsys.exit(run_command(command))"
    )
    return subprocess.run(
        [sys.executable, "-B", "-c", program],
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        text=True,
        **{"stderr": subprocess.PIPE, **streams},
    )


@pytest.mark.parametrize(
    "body",
    ["print('x' * 200)", "print('x' * 100_000)", "print('x' * 200); sys.exit()"],
    ids=["buffered", "at-once", "as-for-help"],
)
def test_output_past_the_limit_on_a_file(tmp_path, body):
    with (tmp_path / "out").open("w") as file:
        done = run(body, resource.RLIMIT_FSIZE, 100, stdout=file)
        assert (done.returncode, done.stderr) == (2, "cannot write the output: File too large\n")
        assert run(body, resource.RLIMIT_FSIZE, 100, stdout=file, stderr=file).returncode == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("held = [{} for _ in range(10**8)]", "out of memory\n"),
        ("import mmap; mmap.mmap(-1, 2**30)", "out of memory\n"),
        ("threading.stack_size(2**30); threading.Thread().start()", "out of memory or threads\n"),
    ],
    ids=["objects", "mapping", "thread"],
)
def test_a_want_of_memory(body, message):
    done = run(body, resource.RLIMIT_AS, 2**27)
    assert (done.returncode, done.stderr) == (2, message)


@pytest.mark.parametrize("argv", [["list", "\x1b[2J\n"], ["list", "--a=\x1b[2J\n"]])
def test_a_usage_error_escapes_what_it_repeats(capsys, argv):
    parser = Parser("tool")
    command = parser.add_subparsers().add_parser("list")
    command.add_argument("--after")
    command.add_argument("--all")
    with pytest.raises(SystemExit, match="2"):
        parser.parse_args(argv)
    assert "\\x1b[2J\\n" in capsys.readouterr().err.splitlines()[-1]
