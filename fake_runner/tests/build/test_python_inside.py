"""Ordinary Python works inside a component."""

import json
import logging


def result(hosting, input, env=None):
    _, shop = hosting(env)
    shop.start("a", input)
    return json.loads(shop.result("a"))


def test_imports_inside_a_step_work_and_so_do_strptime_zones_and_codecs(hosting):
    assert result(hosting, "late_imports") == [
        ["lamp", "12"],
        "b",
        2,
        "2030-07-01T12:00:00+02:00",
        ["€", "xn--bcher-kva", "93fa"],
        "Runner",
    ]


def test_every_build_has_this_order_of_a_set(hosting):
    """A running instance may have recorded its steps in it, so it must never change."""
    assert result(hosting, "set_order") == ["gnu", "fox", "dog", "cat", "ant", "eel", "bee", "hen"]


def test_instances_do_not_share_the_snapshots_random_numbers(hosting):
    one, other = result(hosting, "chance"), result(hosting, "chance")
    assert len({*one, *other}) == 6


def test_os_environ_is_the_environment_of_the_class(hosting):
    assert result(hosting, "environment", {"MODE": "live"}) == [
        "live",
        "default",
        "live",
        "live",
        "a component cannot list its environment; ask by name",
    ]


def test_the_files_that_were_built_in_can_be_read_in_a_step(hosting):
    hour, prices, absent, written, unnamed = result(hosting, "files")
    assert (hour, prices) == (21, True)
    assert "only the files that were built into it" in absent
    assert "cannot write a file" in written
    assert "prices.old was left out of the component, because no module names it" in unnamed


def test_a_failure_has_its_place_and_its_line(hosting):
    runner, shop = hosting()
    shop.start("a", "flaky 2")
    (failure,) = runner.history("shop", "a").positions[0].failures
    assert failure.place.startswith("built_shop.py:") and failure.place.endswith(" in charge")
    assert 'raise ConnectionError("the bank is down")' in failure.traceback


def test_the_workflows_log_reaches_the_host_once(hosting, caplog):
    caplog.set_level(logging.INFO, "wkflow_runner")
    _, shop = hosting()
    shop.start("a", "saga")
    shop.send_event("a", "approved")
    shop.result("a")
    assert caplog.text.count("INFO reserving") == 1
