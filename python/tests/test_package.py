import subprocess
import sys
from importlib import resources

import wasmkeep.workflow
import wkflow


def test_both_names_offer_the_same_objects():
    assert wasmkeep.workflow.__all__ == wkflow.__all__
    for name in wkflow.__all__:
        assert getattr(wasmkeep.workflow, name) is getattr(wkflow, name)


def test_both_are_typed():
    for package in ("wkflow", "wasmkeep.workflow"):
        assert resources.files(package).joinpath("py.typed").is_file()


def test_importing_it_imports_nothing_slow():
    program = (
        "import sys; from wasmkeep import workflow;"
        "print({'httpx', 'asyncio', 'ssl', 'attrs'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
