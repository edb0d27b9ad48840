"""H1 to H3 as data, for any gateway."""

from wkflow import Answer, CallError

STATUS = "/wasmkeep-workflow/v1/status"

# A request target, and the address that it calls.
ADDRESSES = [
    (f"/call/orders/{sent}{STATUS}", f"orders/{id}")
    for sent, id in [
        ("a", "a"),
        ("a%20b", "a b"),
        ("a+b", "a+b"),
        ("a%252Fb", "a%2Fb"),
        ("a%23b%3Fc", "a#b?c"),
        ("...", "..."),
        ("cl%c3%A9", "clé"),
        ("%EF%BF%BD", "\ufffd"),
        ("%C3%A9" * 128, "é" * 128),
    ]
]

# A request target that makes no call, and the detail of its `invalid-address`.
INVALID_ADDRESSES = [
    (f"/call/orders/{sent}{STATUS}", f"invalid actor address: {problem}")
    for sent, problem in [
        ("", "name must be 1 to 256 bytes"),
        ("a" * 257, "name must be 1 to 256 bytes"),
        ("%FF" * 257, "name must be 1 to 256 bytes"),
        ("%FF" * 256, "name must be UTF-8"),
        ("%FF", "name must be UTF-8"),
        ("%ED%A0%80", "name must be UTF-8"),
        ("..", "name must not be . or .."),
        ("%2e%2E", "name must not be . or .."),
        ("a%2Fb", "name must not contain / or control characters"),
        ("a%00", "name must not contain / or control characters"),
        ("a%C2%85", "name must not contain / or control characters"),
    ]
]

# A request target that is no call at all, and its status. The reply has neither wkflow header.
NOT_CALLS = [
    ("/call", 404),
    ("/call/orders", 404),
    ("/call/orders/a", 404),
    (f"/call/orders/a?x={STATUS}", 404),
    (f"//call/orders/a{STATUS}", 404),
    (f"/call/orders/a%{STATUS}", 400),
    (f"/call/orders/%zz{STATUS}", 400),
]

_RELAYED = {"wkflow-relayed": "1"}

# What a call gave; then the reply's status, its headers apart from its type and length, its body.
OUTCOMES = [
    (Answer(200, b"\x00\xff"), 200, _RELAYED, b"\x00\xff"),
    (Answer(404, b"gone\n"), 404, _RELAYED, b"gone\n"),
    (Answer(503, b""), 503, _RELAYED, b""),
    (Answer(429, b"busy", 0), 429, {**_RELAYED, "retry-after": "0"}, b"busy"),
    (CallError("invalid-address", "no"), 400, {"wkflow-call-error": "invalid-address"}, b"no"),
    (CallError("reentrant"), 508, {"wkflow-call-error": "reentrant"}, b""),
    (CallError("too-large"), 413, {"wkflow-call-error": "too-large"}, b""),
    (CallError("timeout"), 504, {"wkflow-call-error": "timeout"}, b""),
    (CallError("failed", " é\n"), 502, {"wkflow-call-error": "failed"}, " é\n".encode()),
]
