"""An actor's database, `on-init` and `delete-self`."""

import pytest

from fake_runner.tests.wasm.guests import Probe, probe
from wkflow import CallError
from wkflow_runner import Component, Runner

TABLE = {"ON_INIT": "exec('CREATE TABLE IF NOT EXISTS t (n UNIQUE)')"}
COUNT_INITS = {
    "ON_INIT": "exec('CREATE TABLE IF NOT EXISTS t (n)'); exec('INSERT INTO t VALUES (1)')"
}
ROWS = "query('SELECT n FROM t ORDER BY n').flat()"


@pytest.fixture(params=["memory", "file"])
def js(request, make_probe, tmp_path):
    return make_probe(TABLE, db=tmp_path / "runner.db" if request.param == "file" else None)


def test_values_keep_their_types_and_an_empty_blob_is_not_null(js):
    values = "null, -5, 1.5, 'é\\0', new Uint8Array([0, 255]), new Uint8Array()"
    assert js(f"query('SELECT ?, ?, ?, ?, ?, typeof(?)', {values})") == [
        [None, -5, 1.5, "é\0", {"bytes": [0, 255]}, "blob"]
    ]
    assert js("storage.query('SELECT n, 1 AS one FROM t', []).columns") == ["n", "one"]


@pytest.mark.filterwarnings("ignore:binding")
def test_named_parameters_are_bound_in_order(js):
    assert js("query('SELECT :b, $a, :b', 1, 2)") == [[1, 2, 1]]


def test_exec_gives_the_rows_that_its_own_statement_changed(js):
    assert js.sql("INSERT INTO t VALUES (1), (2), (3)", "exec") == 3
    assert js.sql("CREATE TABLE u (n)", "exec") == 0
    js.sql("CREATE TRIGGER copy AFTER DELETE ON t BEGIN INSERT INTO u VALUES (old.n); END")
    assert js.sql("DELETE FROM t WHERE n = 1", "execDurable") == 1


def test_each_actor_has_its_own_database(js):
    js("exec('INSERT INTO t VALUES (1)')", "a")
    assert (js(ROWS, "a"), js(ROWS, "A")) == ([1], [])


def test_each_kind_of_error(js):
    js.sql("CREATE TABLE child (n REFERENCES t (n))")
    assert js.sql("SELEC 1") == js.sql("SELECT * FROM absent") == js.sql("SELECT '\0'") == "syntax"
    assert js.sql("INSERT INTO t VALUES (1), (1)") == "constraint"
    assert js.sql("INSERT INTO child VALUES (7)") == "constraint"
    assert js.sql("SELECT ?") == "bind"
    assert js.sql("INSERT INTO t VALUES (1); SELECT 2") == "multiple-statements"
    assert js.sql("SELECT zeroblob(17e6)") == "quota-exceeded"
    assert js.sql("SELECT zeroblob(9e6) UNION ALL SELECT zeroblob(9e6)") == "quota-exceeded"
    assert js(ROWS) == []


def test_what_is_forbidden(js, tmp_path):
    statements = [
        f"ATTACH '{tmp_path}/other.db' AS other",
        "VACUUM",
        f"VACUUM INTO '{tmp_path}/other.db'",
        "SELECT load_extension('absent')",
        "CREATE TEMP TABLE u (n)",
        "CREATE TABLE temp.u (n)",
        "CREATE TABLE _WasmKeep_mine (n)",
        "SELECT * FROM _wasmkeep_actor",
        "SELECT count(*) FROM _wasmkeep_actor",
        "DELETE FROM _wasmkeep_actor",
        "DROP TABLE _wasmkeep_actor",
        "CREATE TRIGGER spy AFTER UPDATE ON _wasmkeep_actor BEGIN SELECT 1; END",
        "ALTER TABLE t RENAME TO _wasmkeep_t",
        "CREATE VIRTUAL TABLE u USING fts3tokenize",
        "PRAGMA journal_mode = OFF",
        "PRAGMA max_page_count = 999999999",
        "PRAGMA writable_schema = ON",
    ]
    assert {sql: js.sql(sql) for sql in statements} == dict.fromkeys(statements, "not-allowed")
    assert not (tmp_path / "other.db").exists()


def test_what_is_allowed(js):
    for module in ("fts4 (words)", "fts5 (words)", "rtree (id, low, high)"):
        assert js.sql(f"CREATE VIRTUAL TABLE {module[:5]} USING {module}") == []
    js.sql("INSERT INTO fts5 VALUES ('green tea')")
    assert js.sql("SELECT words FROM fts5 WHERE fts5 MATCH 'tea'") == [["green tea"]]
    assert js.sql("PRAGMA user_version = 3") == js.sql("ALTER TABLE t RENAME TO u") == []
    assert (js.sql("PRAGMA user_version"), js.sql("PRAGMA foreign_keys")) == ([[3]], [[1]])
    assert js.sql("SELECT name FROM pragma_table_info('u')") == [["n"]]
    assert js.sql("SELECT value FROM json_each('[4]')") == [[4]]


def test_commits_outlive_a_trap_and_an_open_transaction_does_not(js):
    writes = "exec('INSERT INTO t VALUES (1)'); exec('BEGIN'); exec('INSERT INTO t VALUES (2)')"
    with pytest.raises(CallError, match="trapped"):
        js(f"{writes}; trap()")
    js("exec('BEGIN'); exec('INSERT INTO t VALUES (3)'); alarms.setAlarm(1n << 60n)")
    assert (js(ROWS), js("alarms.getAlarm()")) == ([1], None)


def test_after_sqlite_aborts_a_transaction_only_rollback_works(js):
    statements = ["BEGIN", "INSERT OR ROLLBACK INTO t VALUES (1), (1)", "INSERT INTO t VALUES (2)"]
    kinds = js(f"{[*statements, 'COMMIT', 'ROLLBACK']}.map((s) => caught(() => exec(s)).kind)")
    assert kinds == [None, "constraint", "not-allowed", "not-allowed", None]
    assert js(ROWS) == []


def test_exec_durable_ends_a_transaction_and_does_nothing_else_to_one(js):
    assert js.sql("/* now */ begin", "execDurable") == "not-allowed"
    assert js.sql("COMMIT", "execDurable") == "not-allowed"
    inside = "execDurable('INSERT INTO t VALUES (1)')"
    assert js(f"exec('BEGIN'); caught(() => {inside}).kind") == "not-allowed"
    assert js("exec('BEGIN'); caught(storage.flush).kind") == "not-allowed"
    js("exec('BEGIN'); exec('INSERT INTO t VALUES (2)'); execDurable('END'); storage.flush()")
    assert js(ROWS) == [2]


def test_an_event_may_add_only_so_much(js, monkeypatch):
    monkeypatch.setattr("wkflow_runner._wasm.limits.WRITTEN_BYTES", 1_000_000)
    insert = "caught(() => exec('INSERT INTO big VALUES (zeroblob(6e5))'))"
    js.sql("CREATE TABLE big (b)")
    assert js(f"[{insert}, {insert}.kind]") == [1, "quota-exceeded"]
    assert js(insert) == 1


@pytest.mark.parametrize("ending", ["", "trap()"])
def test_delete_self_takes_effect_when_the_event_ends(js, ending):
    js("exec('INSERT INTO t VALUES (1)'); alarms.setAlarm(1n << 60n)")
    try:
        assert js(f"storage.deleteSelf(); {ending}; {ROWS}") == [1]
    except CallError:
        assert ending
    assert js.runner.advance_to_next() is None
    assert js(f"[{ROWS}, alarms.getAlarm()]") == [[], None]


def test_the_durable_form_acts_at_once_but_not_in_a_transaction(js):
    js("exec('INSERT INTO t VALUES (1)')")
    assert js("exec('BEGIN'); caught(storage.deleteSelfDurable).kind") == "not-allowed"
    assert js(ROWS) == [1]
    later = f"alarms.setAlarm(5n); [caught(() => {ROWS}).kind, caught(() => exec('END')).kind]"
    assert js(f"storage.deleteSelfDurable(); {later}") == ["not-allowed"] * 2
    assert js(ROWS) == []


def test_on_init_runs_once_for_an_actor_and_a_version(tmp_path):
    newer = tmp_path / "newer.wasm"
    newer.write_bytes(probe().path.read_bytes() + b"\0\2\1x")  # An empty custom section.
    for path, inits in ((probe().path, 1), (probe().path, 1), (newer, 2), (newer, 2)):
        classes = {"probe": Component(path, env=COUNT_INITS)}
        with Runner(classes, db=tmp_path / "runner.db", clock="manual") as runner:
            assert len(Probe(runner)(ROWS)) == inits
            runner.advance(60_000)
            assert len(Probe(runner)(ROWS)) == inits


def test_a_failed_on_init_fails_the_event_and_the_next_tries_again(make_probe):
    js = make_probe(
        {"ON_INIT": f"{COUNT_INITS['ON_INIT']}; if ({ROWS}.length < 2) throw 'not yet'"}
    )
    with pytest.raises(CallError, match="on-init failed: not yet"):
        js("exec('INSERT INTO t VALUES (9)')")
    assert js(ROWS) == js(ROWS) == [1, 1]


def test_an_idle_instance_is_dropped_and_its_database_is_not(js):
    js("globalThis.kept = 1; exec('INSERT INTO t VALUES (1)')")
    js.runner.advance(29_999)
    assert js("globalThis.kept") == 1
    js.runner.advance(30_000)
    assert js(f"[globalThis.kept, {ROWS}]") == [None, [1]]


@pytest.mark.parametrize("limit", ["_MOST_AWAKE", "_MOST_INSTANCE_BYTES"])
def test_only_a_few_actors_keep_their_memory(js, monkeypatch, limit):
    each = 1 if limit == "_MOST_AWAKE" else js.actors.program.size
    monkeypatch.setattr(f"wkflow_runner._wasm.residence.{limit}", 3 * each)
    for n in range(10):
        js(f"globalThis.kept = 1; exec('INSERT INTO t VALUES ({n})')", str(n))
    found = [js(f"[globalThis.kept, {ROWS}]", str(n)) for n in reversed(range(10))]
    assert found == [[1 if n > 6 else None, [n]] for n in reversed(range(10))]
