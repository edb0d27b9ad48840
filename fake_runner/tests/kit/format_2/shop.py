"""The code that wrote the files beside it. The input says which way an instance goes."""

from wkflow_runner import Fail, Retry, current


def down_at_first(value):
    if current.attempt() == 1:
        raise ConnectionError("the bank is down")
    return value


def shop(wf, input):
    if input == b"restart":
        wf.restart(b"again")
    if input in (b"again", b"parcel"):
        return wf.wait_for_event("go")
    if input == b"crash":
        wf.sleep("nap", 1)
        return "healed" if wf.is_replaying else {}["bug"]
    if input == b"adopt":
        return wf.child("shop", b"parcel", id="stranger", detach=True).result()

    marks = [wf.now().year, wf.random().random() < 1, wf.uuid().version, wf.patched("marks")]
    reserve = down_at_first if input == b"retry" else str
    lines = wf.map("reserve", reserve, "aé", retry=Retry(base=5_000), undo=down_at_first)
    parcels = [wf.child("shop", b"parcel", id=f"{wf.id}-{number}") for number in (1, 2)]
    decision = wf.wait_any(["approved", "rejected"])
    if decision.name == "rejected":
        raise Fail("rejected")
    parcels[0].cancel()
    ended = [parcel.id for parcel in wf.as_completed(parcels)]
    return f"{marks} {lines} {ended} {parcels[1].result()}"
