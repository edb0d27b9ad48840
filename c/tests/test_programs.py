"""The test programs in programs/, and the fuzz target, under the sanitizers."""

import functools

import pytest

from c.tests.toolchain import C_DIR, SOURCES, WARNINGS, run

MEMORY = "address,undefined"
EITHER = [MEMORY, pytest.param("thread", marks=pytest.mark.release)]
TOKEN = "secret"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    def flags(sanitizers):
        return ["-std=c11", "-g", *WARNINGS, f"-fsanitize={sanitizers}", "-fno-sanitize-recover"]

    @functools.cache
    def library(sanitizers):
        folder = tmp_path_factory.mktemp("objects")
        run("gcc", *flags(sanitizers), "-c", *SOURCES, cwd=folder)
        run("ar", "rcs", "libwkflow.a", *folder.glob("*.o"), cwd=folder)
        return folder / "libwkflow.a"

    @functools.cache
    def program(name, sanitizers):
        # From an archive, the linker leaves out the clock where a program brings its own.
        archive = library(sanitizers)
        source = C_DIR / "tests" / "programs" / f"{name}.c"
        output = archive.with_name(name)
        run("gcc", *flags(sanitizers), source, archive, "-lcurl", "-pthread", "-o", output)
        return output

    return program


@pytest.mark.parametrize("name", ["operations", "waiting"])
def test_on_a_scripted_transport(build, name):
    run(build(name, MEMORY))


def test_each_failed_allocation_is_a_call_error_and_leaks_nothing(build, runner):
    run(build("no_memory", MEMORY), WKFLOW_URL=runner.serve(token=TOKEN).url, WKFLOW_TOKEN=TOKEN)
    assert runner.client("orders").status("oom").state == "completed"


@pytest.mark.parametrize("sanitizers", EITHER)
def test_many_threads_share_the_default_client(build, runner, sanitizers):
    run(build("threads", sanitizers), WKFLOW_URL=runner.serve().url)
    assert runner.counts()["orders"]["completed"] == 48


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_signals(build, runner, tls, secure):
    server = runner.serve(token=TOKEN, tls=tls.context if secure else None)
    variables = {"WKFLOW_URL": server.url, "WKFLOW_TOKEN": TOKEN, "SSL_CERT_FILE": tls.ca_file}
    run(build("signals", MEMORY), **variables)
    assert server.requests()[-1].reply.status == 401


@pytest.mark.parametrize("sanitizers", EITHER)
def test_another_thread_interrupts_a_request_and_a_backoff(build, sanitizers):
    run(build("interrupting", sanitizers))


def test_a_child_process_inherits_no_socket(build, runner):
    listing = run(build("child_process", MEMORY), WKFLOW_URL=runner.serve().url)
    assert "pipe:" in listing and "socket:" not in listing


@pytest.mark.release
def test_a_short_seeded_run_of_the_fuzzer(tmp_path):
    run(C_DIR / "fuzz" / "run", "200", "-seed=1", "-runs=30000", FUZZ_DIR=tmp_path)
    assert len(list((tmp_path / "corpus").iterdir())) > 100
