"""The ids of the protocol's rules, which cases and mutants cite."""

GROUPS = {
    "A": "addresses and limits",
    "Q": "requests",
    "S": "the status frame",
    "E": "errors",
    "H": "the call over HTTP",
    "W": "waiting",
    "R": "the runner",
    "K": "known differences",
}

_COUNTS = {"A": 6, "Q": 5, "S": 10, "E": 9, "H": 10, "W": 3, "R": 19, "K": 6}
RULES = tuple(f"{group}{n}" for group, count in _COUNTS.items() for n in range(1, count + 1))

WITHOUT_CASES = {
    "K4": "it is a limit of the real host, which the fake does not enforce",
}
"""Why a rule has no case. Every other rule must have one."""
