"""The test kit's own behaviour. The examples of docs/test-kits.md use it once it is installed."""

import pytest

from c.tests.toolchain import C_DIR, SOURCES, WARNINGS, attempt, run
from wkflow_runner import Runner


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("testkit") / "testkit"
    sources = [*SOURCES, *(C_DIR / "testkit/src").glob("*.c"), C_DIR / "tests/programs/testkit.c"]
    flags = ["-std=c11", *WARNINGS, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    includes = [f"-I{C_DIR / folder}" for folder in ("include", "testkit/include")]
    libraries = run("pkg-config", "--cflags", "--libs", "libcurl", "jansson").split()
    run("gcc", *flags, *includes, *sources, *libraries, "-pthread", "-o", path)
    return path


def parent(wf, input):
    wf.child("parcels", id="p-1")
    wf.wait_any(["yes", "no"])


def test_the_kit_works_and_leaks_nothing(program):
    with Runner({"parents": parent}, clock="manual") as runner:
        url = runner.serve(token="secret").url
        run(program, WKFLOW_URL=f"{url}/", WKFLOW_TOKEN="secret\n")


def test_by_default_a_failure_ends_the_program_with_its_reason(program):
    with Runner({}) as runner:
        url = runner.serve(token="secret").url
        done = attempt(program, WKFLOW_URL=url, WKFLOW_TOKEN="")
    assert done.returncode == 1
    assert done.stderr.startswith("wk_test: POST /stubs: HTTP 401: ")


@pytest.mark.release
def test_the_client_alone_has_no_trace_of_the_kit(installed, tmp_path):
    assert not list(installed.rglob("*test*"))
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(shop C)
        find_package(wkflow REQUIRED COMPONENTS test)
    """)
    done = attempt("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={installed}", cwd=tmp_path)
    assert done.returncode != 0
    assert "-DWKFLOW_TEST_KIT=ON" in done.stderr
