"""What a type checker makes of a workflow."""

import subprocess
import sys


def test_mypy_infers_results_narrows_on_ok_and_finds_a_misspelt_setting(tmp_path):
    (tmp_path / "flow.py").write_text("""
from dataclasses import dataclass
from typing_extensions import assert_type
from wkflow_runner import Child, Retry, Run, Step, StepResult, Workflow, current

@dataclass
class Payment:
    id: str

async def fetch(n: int = 0) -> Payment:
    return Payment(current.key())

def refund(payment: Payment) -> None: ...

def flow(wf: Run, input: Payment) -> Payment:
    assert_type(wf.step("a", lambda: 1), int)
    assert_type(wf.step("b", fetch, returns=Payment, undo=refund, timeout=5), Payment)
    assert_type(wf.step("c", lambda: fetch(), retry=Retry(never=[KeyError])), Payment)
    assert_type(wf.step("d", lambda: [input], returns=list[Payment]), list[Payment])
    assert_type(wf.step_keyed("e", lambda key: key), str)
    assert_type(wf.map("f", fetch, [1, 2], returns=Payment), list[Payment])
    assert_type(wf.map("g", lambda n: str(n), range(3)), list[str])
    assert_type(wf.wait_for_event("h"), bytes | None)
    assert_type(wf.wait_for_event("i", returns=Payment), Payment | None)
    assert_type(wf.child("j").result(returns=Payment), Payment)
    assert_type(next(wf.as_completed([])), Child)
    if arrival := wf.wait_any(["k", wf.child("l")]):
        assert_type(arrival.payload, bytes)
    both = wf.gather(Step("n", lambda: 1), Step("o", fetch, returns=Payment, undo=refund))
    assert_type(both, tuple[int, Payment])
    assert_type(wf.gather(*[Step("p", fetch)]), tuple[Payment, ...])
    assert_type([one.value for one in wf.try_map("q", fetch, [1]) if one.ok], list[Payment])
    tried = wf.try_step("m", fetch)
    kept: StepResult[Payment] = tried
    if tried.ok:
        return tried.value
    assert_type(tried.error, str)
    wf.restart(input)

Workflow(flow, max_attempts=3)
Workflow(flow, max_atempts=3)
""")
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "flow.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    [error] = [line for line in printed.splitlines() if "error:" in line]
    assert 'Unexpected keyword argument "max_atempts"' in error
