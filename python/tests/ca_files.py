"""One PEM file, as people save and paste it."""


def as_saved(pem):
    return [
        pem,
        b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"),
        pem.replace(b"\n", b"\r"),
        pem.replace(b"\n", b" "),
        pem.replace(b"\n", b"\n\n"),
        b"ca: |\n  " + pem.replace(b"\n", b"\n  "),
        "# caf\xe9\n".encode() + pem.strip() + pem,
        pem.decode().encode("utf-16"),
    ]
