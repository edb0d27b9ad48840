"""What `_instance/seams.py` and `_store/contract.py` promise, held against each store."""

import pytest
from attrs import evolve

from wkflow._core.address import Address
from wkflow_runner._engine.records import ChildLink, Crash, Failure, Position, Standing
from wkflow_runner._history.catalog import Query
from wkflow_runner._history.history import History
from wkflow_runner._instance.records import OutboxMessage, Parent, Row
from wkflow_runner._store.file import FileStore
from wkflow_runner._store.memory import MemoryStore
from wkflow_runner._store.opening import open_file

A, B, C, OTHER = Address("w", "a"), Address("w", "b"), Address("w", "c"), Address("x", "a")
PARENT = Parent(Address("p", "an id, é"), "wkflow-child:r-0", "r")
OUTCOME = "wkflow-child:run-a-0"
DONE = Position("step", "s", "done", 1, 2, None, 1, 1, '"ok"')
FULL = Position(
    *("child", "é\0", "waiting", 1, 2, 2**63 - 1, 3, 4, b"\0\xff", "error"),
    error_type="OSError",
    undoable=True,
    undoes=0,
    source="event",
    child=ChildLink("w", "b", OUTCOME, True),
)


class Reopened:
    """A store on a file that is opened anew for each use outside a run, so no cache can answer."""

    def __init__(self, path):
        self.__dict__.update(_path=path, _store=FileStore(open_file(path)), _set={})

    def __getattr__(self, name):
        self._store.close()
        self.__dict__["_store"] = FileStore(open_file(self._path))
        vars(self._store).update(self._set)
        return getattr(self._store, name)

    def __setattr__(self, name, value):
        self._set[name] = value


@pytest.fixture(params=["memory", "file", "reopened file"])
def store(request, tmp_path):
    made = {
        "memory": lambda path: MemoryStore(),
        "file": lambda path: FileStore(open_file(path)),
        "reopened file": Reopened,
    }[request.param](tmp_path / "db")
    yield made
    made.close()


def new_row(address, now=10):
    run_id = f"run-{address.id}"
    return Row(address, 0, run_id, run_id, None, 0, Standing("running", now), now, now)


def create(store, address, standing=None, now=10):
    store.create(new_row(address, now), b"input")
    if standing is not None:
        journal_of(store, address).close(standing, now)


def journal_of(store, address):
    row = store.find(address)
    return store.open(row)


def send(store, *events, now=20):
    for name, payload in events:
        row = store.find(A)
        store.add_event(row, name, payload, None, now)


def due_ids(store, until, limit=10):
    return [id for _, _, id in store.due("w", until, limit)]


def test_a_new_instance_is_running_and_due_at_once(store):
    assert store.find(A) is None
    every_field = Row(
        A, 0, "run", "first", PARENT, 0, Standing("running", 10), 1, 2, 3, 4, "o", 5, 6
    )
    store.create(every_field, b"\0input")
    row = store.find(A)
    assert row == every_field._replace(key=row.key)
    journal = store.open(row)
    assert (journal.id, journal.run_id, journal.input) == ("a", "run", b"\0input")
    assert list(journal.positions) == []
    assert store.find(OTHER) is None


def test_every_field_of_a_standing_a_position_a_failure_and_a_crash_is_kept(store):
    failure = Failure(1, 3, None, "error", "OSError", "place", "traceback")
    crash = Crash(5, "error", "KeyError", "place", "traceback")
    standing = Standing("waiting", 30, 31, "a\nb", 2, "crash", b"", "error", 32, "", True, crash, 6)
    create(store, A)
    journal = journal_of(store, A)
    journal.put(0, DONE)
    assert journal.commit_attempt(1, FULL._replace(state="running", result=None, error_type=None))
    journal.set_progress(b"\xff")
    journal.put(1, FULL, failure)
    journal.add_crash(crash)
    assert list(journal.positions) == [DONE, FULL]
    journal.close(standing, 20)

    row = store.find(A)
    assert (row.standing, row.positions) == (standing, 2)
    history = store.listing.history(A)
    assert history.positions == (DONE, FULL._replace(failures=(failure,)))
    assert repr(history.positions[1].failures) == repr((failure,))
    assert history.positions[1].failures[0].traceback == "traceback"
    assert (history.crash_log, history.cause, history.progress) == ((crash,), crash, b"\xff")
    read_back = History.from_json(history.to_json())
    assert evolve(read_back, output=b"", positions=history.positions) == history
    assert (history.instance.created_at, history.instance.updated_at) == (10, 20)
    assert history.instance == store.listing.instance(A)
    assert list(journal_of(store, A).positions) == [DONE, FULL]


def test_an_abandoned_run_keeps_what_it_committed_and_stays_due(store):
    create(store, A)
    journal = journal_of(store, A)
    journal.commit_attempt(0, DONE._replace(state="running"))
    journal.put(0, DONE)
    journal.add_message(OutboxMessage("cancel", B, 10))
    journal.commit_ending()
    assert (store.find(A).positions, due_ids(store, 10)) == (1, ["a"])
    assert list(journal_of(store, A).positions) == [DONE]
    assert len(store.outbox.first_for(B, 10)) == 1


def test_an_event_makes_its_instance_due_but_never_later(store):
    create(store, A, Standing("waiting", 100, 100, "e"))
    send(store, ("e", b""), now=20)
    send(store, ("e", b""), now=30)
    assert store.find(A).standing == Standing("waiting", 20, 100, "e")


def test_a_restart_keeps_only_the_untaken_events_that_are_no_outcome(store):
    create(store, A)
    send(store, ("e", b"taken"), (OUTCOME, b"completed\n"), ("e", b"kept"))
    for run_id in ("second", "third"):
        journal = journal_of(store, A)
        if run_id == "second":
            journal.take_event(*journal.oldest_events(["e"])[0], 0)
        journal.put(0, DONE, Failure(1, 1, 1, "error"))
        journal.add_crash(Crash(1, "error"))
        journal.add_message(OutboxMessage("cancel", B, 30))
        journal.restart(run_id, b"again", 30)

    row, history = store.find(A), store.listing.history(A)
    assert row == (
        A,
        row.key,
        "third",
        "run-a",
        None,
        0,
        Standing("running", 30),
        10,
        30,
        2,
        30,
        None,
        None,
        0,
    )
    assert (history.input, history.positions, history.crash_log) == (b"again", (), ())
    assert [event.payload for event in history.events] == [b"kept"]
    assert (history.instance.restarts, store.has_event(row, OUTCOME)) == (2, False)
    assert len(store.outbox.first_for(B, 10)) == 2


def test_nothing_of_a_deleted_instance_reaches_the_next_of_its_id(store):
    create(store, A)
    send(store, ("e", b""))
    journal = journal_of(store, A)
    journal.put(0, DONE, Failure(1, 1, 1, "error"))
    journal.add_crash(Crash(1, "error"))
    journal.close(Standing("completed", 50), 20)
    row = store.find(A)
    store.delete(row, 50)
    assert (store.find(A), store.listing.history(A), store.listing.counts()) == (None, None, {})
    assert due_ids(store, 100) == []

    create(store, A)
    journal = journal_of(store, A)
    journal.put(0, DONE)
    journal.close(Standing("waiting", 60), 50)
    history = store.listing.history(A)
    assert (history.positions, history.events, history.crash_log) == ((DONE,), (), ())


def test_instances_fall_due_by_time_and_then_by_age(store):
    create(store, C, Standing("waiting", 30))
    create(store, B, Standing("completed", 20))
    create(store, A, Standing("cancelled", 30, undoing=""))
    create(store, OTHER)
    assert [due_ids(store, until) for until in (19, 20, 30)] == [[], ["b"], ["b", "c", "a"]]
    assert due_ids(store, 30, limit=2) == ["b", "c"]
    row = store.find(C)
    store.reschedule(row, 40, 10)
    asked = [(0, True), (0, False), (20, True), (30, False), (40, True)]
    nexts = [store.next_due_at("w", after, deletions=deletions) for after, deletions in asked]
    assert nexts == [20, 30, 30, 40, None]


def test_a_wait_is_found_by_each_of_its_whole_names_oldest_instance_first(store):
    create(store, C, Standing("waiting", 30, waiting_for="ab\nc"))
    create(store, B, Standing("waiting", 30))
    create(store, A, Standing("waiting", 30, waiting_for="c"))
    create(store, OTHER, Standing("waiting", 30, waiting_for="c"))
    found = [store.waiting_for("w", name) for name in ("ab", "c", "a", "None", "")]
    assert found == [["c"], ["c", "a"], [], [], []]


def test_messages_fall_due_in_order_and_are_replaced_together(store):
    tell = OutboxMessage("tell", A, 20, OUTCOME, b"\0")
    watch = OutboxMessage("watch", A, 30, OUTCOME, b"", OTHER, "run", 3)
    store.outbox.replace([], [watch, OutboxMessage("cancel", B, 20), tell])
    assert [target for _, _, target in store.outbox.due(30, 10)] == ["w/b", "w/a", "w/a"]
    assert [len(store.outbox.due(*asked)) for asked in [(19, 10), (20, 10), (30, 1)]] == [0, 2, 1]
    assert [store.outbox.next_due_at(after) for after in (19, 20, 30)] == [20, 30, None]
    own = store.outbox.first_for(A, 10)
    assert list(own.values()) == [tell, watch]
    assert list(store.outbox.first_for(A, 1)) == list(own)[:1]

    outbox, told, later = store.outbox, [], watch._replace(due_at=40)
    outbox.on_added = lambda *wake: told.append(wake)
    outbox.replace(list(own), [later])
    assert (list(store.outbox.first_for(A, 10).values()), told) == ([later], [(A, 40)])


def test_only_children_that_may_be_running_for_it_are_cancelled(store):
    create(store, A)
    send(store, ("ended", b"completed\n"))
    journal = journal_of(store, A)
    states = {"ended": "done", "detached": "done", "refused": "fatal", "on": "done", "?": "running"}
    for index, (name, state) in enumerate(states.items()):
        link = ChildLink("w", "b", name, name == "detached")
        journal.commit_attempt(index, Position("child", "w", state, 1, child=link))
    journal.cancel_children(20)
    journal.close(Standing("completed", 50), 20)
    cancels = [OutboxMessage("cancel", B, 20, name) for name in ("on", "?")]
    assert list(store.outbox.first_for(B, 10).values()) == cancels


def test_the_latest_keys_and_the_progress_outlast_a_restart(store, monkeypatch):
    for module in ("_records.store", "_store.memory_instance"):
        monkeypatch.setattr(f"wkflow_runner.{module}.KEYS_REMEMBERED", 2)
    create(store, A)
    create(store, B)
    for key in (b"1", b"2", b"\0"):
        row = store.find(A)
        store.add_event(row, "e", b"", key, 20)
    journal = journal_of(store, A)
    journal.set_progress(b"")
    journal.restart("second", b"", 30)
    row, other = store.find(A), store.find(B)
    assert [store.has_key(row, key) for key in (b"1", b"2", b"\0")] == [False, True, True]
    assert (store.has_key(other, b"2"), store.progress(other)) == (False, None)
    assert (store.progress(row), store.listing.instance(A).progress) == (b"", "")


def test_a_fork_is_created_with_its_record_and_found_from_its_original(store):
    create(store, A)
    send(store, ("e", b"taken"), ("e", b"untaken"))
    journal = journal_of(store, A)
    journal.take_event(*journal.oldest_events(["e"])[0], 0)
    journal.put(0, FULL, Failure(1, 1, 1, "error"))
    journal.close(Standing("running", 10), 10)
    original = store.listing.history(A)
    assert store.forks(original.instance) == []
    for address in (C, B):
        row = new_row(address)._replace(positions=1, forked_from="a", forked_at=1)
        store.create_from(row, original, [OutboxMessage("cancel", OTHER, 10)])

    fork = store.listing.history(B)
    assert (evolve(fork, instance=original.instance), fork.instance.forked_at) == (original, 1)
    journal = journal_of(store, B)
    assert journal.take_event(*journal.oldest_events(["e"])[0], 1) == b"untaken"
    assert len(store.outbox.first_for(OTHER, 10)) == 2
    assert store.forks(original.instance) == ["c", "b"]
    assert store.forks(evolve(original.instance, created_at=11)) == []


def test_instances_are_listed_by_class_and_id(store):
    ids = ["b", "A%", "é", "a_", "\U0001f600", "\uffff"]
    for id in ids:
        create(store, Address("w", id), Standing("failed", 50) if id == "b" else None)
    create(store, OTHER, Standing("waiting", 50, error="held: " + "é" * 600))

    def listed(class_name=None, state=None, after=None, limit=10, search=""):
        after = after or Address(class_name or "", "")
        query = Query(class_name=class_name, state=state, after=after, limit=limit, search=search)
        return [instance.id for instance in store.listing.instances(query)]

    assert listed() == [*sorted(ids), "a"]
    assert (listed("w", after=B, limit=2), listed("x")) == (["é", "\uffff"], ["a"])
    assert (listed(state="failed"), listed("x", "failed")) == (["b"], [])
    assert [listed("w", search=text) for text in ("%", "_", "a")] == [["A%"], ["a_"], ["a_"]]
    assert store.listing.counts() == {
        "w": {"failed": 1, "running": 5},
        "x": {"waiting": 1, "held": 1},
    }
    assert (listed(state="held"), store.listing.instance(OTHER).held) == (["a"], "é" * 497)
