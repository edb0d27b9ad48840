"""The code that wrote the files beside it. The input says which way an instance goes."""

from wkflow_runner import Fail, Retry, Step, current


def refund(value):
    if current.env("BANK") != "up":
        raise ConnectionError("the bank is down")


def shop(wf, input: str):
    if input == "restart":
        wf.set_progress({"round": 1})
        wf.wait_for_event("paid")
        wf.restart("parcel")
    if input == "parcel":
        return wf.wait_for_event("go")

    first, second = wf.gather(
        Step("charge", lambda: 5, undo=refund, retry=Retry(attempts=1)), Step("pack", lambda: "é")
    )
    parcel = wf.child("shop", "parcel", id=f"{wf.id}-parcel")
    try:
        if wf.wait_any(["rejected", parcel]).name:
            raise Fail("rejected")
    finally:
        wf.sleep("cool down", 1_000)
    return f"{first} {second} {parcel.result()}"
