"""Takes one order through the runner at WKFLOW_URL, and shows each state."""

import sys
import uuid

import wkflow


def show(action: str, status: wkflow.Status) -> None:
    waiting_for = "".join(f" for {name}" for name in status.waiting_for)
    print(f"{action:8}{status.state}{waiting_for}, {status.positions} positions recorded")


def main() -> None:
    id = f"python-{uuid.uuid4().hex[:12]}"
    with wkflow.Client("orders") as orders:
        show("start", orders.start(id, "item=book;cooloff_ms=200"))
        show("wait", orders.wait(id, event="approved"))
        orders.send_event(id, "approved")
        print("send    approved")
        show("wait", orders.wait(id))
        print(f"result  {orders.result(id).decode()}")


if __name__ == "__main__":
    try:
        main()
    except (wkflow.WorkflowError, wkflow.WorkflowFailed, wkflow.WaitTimeout) as error:
        sys.exit(f"order: {error}")
