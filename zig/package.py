"""Makes the self-contained archive that `zig fetch` takes: the Zig modules and the C they wrap."""

from __future__ import annotations

import argparse
import gzip
import io
import re
import tarfile
from pathlib import Path

ZIG = Path(__file__).resolve().parent
ROOT = ZIG.parent

C_ROOT_IN_CHECKOUT = b'const c_root = "../c";'
C_ROOT_IN_PACKAGE = b'const c_root = "c";'


def version() -> str:
    manifest = (ZIG / "build.zig.zon").read_text(encoding="utf-8")
    (found,) = re.findall(r'\.version = "(.+)"', manifest)
    return str(found)


def contents() -> dict[str, bytes]:
    """The package's files, by their path in it."""
    build = (ZIG / "build.zig").read_bytes()
    if C_ROOT_IN_CHECKOUT not in build:
        raise SystemExit(f"zig/build.zig no longer has the line: {C_ROOT_IN_CHECKOUT.decode()}")
    files = {"build.zig": build.replace(C_ROOT_IN_CHECKOUT, C_ROOT_IN_PACKAGE)}
    for base, pattern in [
        (ZIG, "build.zig.zon"),
        (ZIG, "src/**/*.zig"),
        (ZIG, "testkit/*.zig"),
        (ROOT, "LICENSE"),
        (ROOT, "c/include/**/*.h"),
        (ROOT, "c/src/**/*.[ch]"),
        (ROOT, "c/testkit/**/*.[ch]"),
    ]:
        for path in base.glob(pattern):
            files[path.relative_to(base).as_posix()] = path.read_bytes()
    return files


def write_package(folder: Path) -> Path:
    """Write the archive. It has no times or owners, so the same sources give the same bytes."""
    name = f"wkflow-zig-{version()}"
    files = contents()
    archive = folder / f"{name}.tar.gz"
    folder.mkdir(parents=True, exist_ok=True)
    with (
        gzip.GzipFile(archive, "wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for path, data in sorted(files.items()):
            entry = tarfile.TarInfo(f"{name}/{path}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=ROOT / "dist", help="where to put it (dist/)"
    )
    print(write_package(parser.parse_args().folder))


if __name__ == "__main__":
    main()
