"""What a keeper and its workers agree on. Each question's values are its method's arguments."""

from wkflow._core import wire

VERSION = 1
"""Of these questions and of the rows in them. A worker does not start with another."""

ROUTES = f"{wire.ADMIN_PREFIX}worker/"
DUE = "/wkflow/v1/due/"
"""A keeper posts to this path of a worker, with its class and id after it."""
QUEUED_HEADER = "wkflow-queued"
"""Of a post: a worker has the run in its queue. Another with a queue would only claim in vain."""

CALLER = "wkflow-system:caller-"
"""These actors make workers' calls. No header crosses a gateway, and a keeper must not wait."""
CALLERS = 32

LEASE_LOST = "lost"
ATTEMPT_REFUSED = "cancelled"
COMMITTED = "committed"
