"""What the index of held and failed instances, in a component, and its readers agree on."""

from wkflow._core.wire import ADMIN_PREFIX

STATES = ("held", "failed")
IDS = tuple(f"wkflow-system:index-{number}" for number in range(8))
"""The actors that hold a class's index. An id belongs to one of them for good."""
PAGE_SIZE = 200

LIST = ("GET", f"{ADMIN_PREFIX}trouble")
COUNTS = ("GET", f"{ADMIN_PREFIX}trouble-counts")
