"""The library as a user gets it: installed, found from outside the checkout, and linked."""

import re
import shutil

import pytest

from c.tests.toolchain import (
    C_DIR,
    ROOT,
    SOURCES,
    WARNINGS,
    attempt,
    install,
    library_dir,
    package_flags,
    run,
)

HEADER = (C_DIR / "include" / "wkflow" / "wasmkeep_workflow.h").read_text()
PUBLIC = set(re.findall(r"^WK_WORKFLOW_API .*?(\w+)\(", HEADER, re.MULTILINE))
SHIPPED = "completed: shipped tea (6 positions)\n"

pytestmark = pytest.mark.release


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(ROOT / "examples" / "c", tmp_path / "example")


@pytest.fixture(scope="module")
def bare_and_prefixed(tmp_path_factory):
    options = ("-DWKFLOW_CURL=OFF", "-DWKFLOW_PREFIX=my_", "-DCMAKE_DISABLE_FIND_PACKAGE_CURL=ON")
    return install(tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("build"), *options)


def defined(*arguments):
    lines = run("nm", "--extern-only", "--defined-only", *arguments).splitlines()
    return {fields[2] for fields in map(str.split, lines) if len(fields) == 3}


def test_the_example_linked_statically(installed, example, runner):
    flags = [
        "-l:libwkflow.a" if flag == "-lwkflow" else flag
        for flag in package_flags(installed, "--static")
    ]
    run("gcc", "order.c", *flags, cwd=example)
    assert run(example / "a.out", WKFLOW_URL=runner.serve().url).endswith(SHIPPED)

    refused = attempt(example / "a.out", "o-1", WKFLOW_URL="ftp://127.0.0.1:1")
    assert refused.returncode == 1
    assert refused.stderr == (
        "order: call to orders/o-1 failed: invalid WKFLOW_URL: its scheme must be http or https\n"
    )


def test_find_package_has_the_static_library(installed, example, runner):
    lists = example / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("wkflow::wkflow", "wkflow::wkflow_static"))
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={installed}", cwd=example)
    run("cmake", "--build", "build", cwd=example)
    assert run(example / "build" / "order", WKFLOW_URL=runner.serve().url).endswith(SHIPPED)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_header_is_usable_from_cpp(installed, tmp_path, compiler):
    (tmp_path / "main.cpp").write_text("""
        #include <wkflow/wasmkeep.h>
        int main() {
            wk_workflow client = wk_workflow_client("Orders");
            wk_workflow_error error{};
            wk_workflow_cancel(&client, wk_str("a"), nullptr, &error);
            return error.kind == WK_WORKFLOW_CALL && error.undelivered ? 0 : 1;
        }
    """)
    flags = ["-std=c++11", "-Wold-style-cast", *WARNINGS]
    run(compiler, *flags, "main.cpp", *package_flags(installed), cwd=tmp_path)
    run(tmp_path / "a.out", LD_LIBRARY_PATH=library_dir(installed))


def test_only_the_header_is_exported(installed):
    assert defined("--dynamic", library_dir(installed) / "libwkflow.so") == PUBLIC
    assert all(name.startswith("wk_") for name in defined(library_dir(installed) / "libwkflow.a"))


def test_the_prefix_is_on_every_symbol(tmp_path):
    run("clang", "-std=c11", *WARNINGS, "-DWK_WORKFLOW_PREFIX=my_", "-c", *SOURCES, cwd=tmp_path)
    names = defined(*tmp_path.glob("*.o"))
    assert {f"my_{name}" for name in PUBLIC} <= names
    assert [name for name in names if not name.startswith("my_wk_")] == []


def test_with_a_prefix_it_links_beside_an_sdk_and_without_libcurl_it_takes_a_transport(
    bare_and_prefixed, tmp_path
):
    (tmp_path / "sdk.c").write_text(
        "".join(f"int {name}(void) {{ return 7; }}\n" for name in PUBLIC)
        + "int ask_sdk(void) { return wk_workflow_cancel(); }\n"
    )
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include <wasmkeep.h>
        int ask_sdk(void);
        static void gone(void *user, const wk_workflow_request *in, wk_workflow_answer *out) {
            out->status = 404;
        }
        int main(void) {
            wk_workflow client = {.class_name = "orders", .transport = {gone}};
            wk_workflow_error error;
            wk_workflow_cancel(&client, wk_str("a"), NULL, &error);
            printf("%d, %s\\n", ask_sdk(), error.message);
            client = wk_workflow_client("orders");
            wk_workflow_cancel(&client, wk_str("a"), NULL, &error);
            puts(error.message);
            return wk_workflow_http_open(NULL, &client.transport, &error);
        }
    """)
    flags = package_flags(bare_and_prefixed, "--static")
    assert "-lcurl" not in flags
    run("gcc", "-static", "main.c", "sdk.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out").splitlines() == [
        "7, no such workflow instance",
        "call to orders/a failed: this build of wkflow has no libcurl; give the client a transport",
    ]
