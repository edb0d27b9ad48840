"""`wkflow-runner backup`, on databases that are being served."""

import threading
from pathlib import Path

import pytest

from examples.actors.build import example
from fake_runner.tests.flows import waits
from wkflow_runner import Component, Runner
from wkflow_runner._cli import main
from wkflow_runner._wasm.pausing import paused


@pytest.mark.builds_a_component
def test_a_copy_of_python_and_component_instances_goes_on_where_they_were(monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.residence._MOST_AWAKE", 1)
    monkeypatch.setattr("wkflow_runner._runner.backup._FILE_TIME_SLACK_S", 0)
    classes = {"w": waits, "orders": Component(example("orders"))}
    addresses = [("w", "a"), ("orders", "asleep"), ("orders", "awake")]
    with Runner(classes, db="live.db", clock="manual") as runner:
        for class_name, id in addresses:
            runner.client(class_name).start(id, "item=lamp")
            runner.run_until_blocked(class_name, id)
        before = [runner.history(*address) for address in addresses]
        assert main(["backup", "--db", "live.db", "copy.db"]) == 0
        runner.client("orders").cancel("awake")

    with Runner(classes, db="copy.db", clock="manual") as restored:
        assert [restored.history(*address) for address in addresses] == before
        assert restored.counts() == {"w": {"waiting": 1}, "orders": {"waiting": 2}}
        for class_name, id in addresses:
            client = restored.client(class_name)
            client.send_event(id, client.status(id).waiting_for[0], "yes")
            assert restored.run_until_blocked(class_name, id).state == "completed"


@pytest.mark.builds_a_component
def test_no_event_begins_while_the_last_files_are_copied():
    with Runner({"orders": Component(example("orders"))}, db="live.db") as runner:
        caller = threading.Thread(target=runner.client("orders").start, args=["a"])
        with paused(Path("live.db-actors")):
            caller.start()
            caller.join(0.2)
            assert caller.is_alive() and not list(Path().glob("live.db-actors/orders.*"))
        caller.join()
        assert runner.counts()["orders"]


def test_a_copy_is_as_private_as_its_original_and_replaces_nothing(folder, capsys):
    Runner({}, db="live.db").close()
    Path("live.db").chmod(0o600)
    assert main(["backup", "--db", "live.db", "copy.db"]) == 0
    assert Path("copy.db").stat().st_mode & 0o777 == 0o600

    for db, dest, complaint in [
        ("live.db", "copy.db", "copy.db already exists"),
        ("live.db", "nowhere/copy.db", "No such file or directory"),
        ("missing.db", "other.db", "there is no such file"),
    ]:
        assert main(["backup", "--db", db, dest]) == 2
        assert complaint in capsys.readouterr().err
    assert [path.name for path in folder.iterdir() if "live" not in path.name] == ["copy.db"]
