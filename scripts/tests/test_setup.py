"""scripts/setup on machines that differ from the usual."""

import os
import sys
from pathlib import Path


def test_a_pyenv_that_cannot_be_read_is_passed_over(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    from provision import tools

    (tmp_path / "python3.99").symlink_to(sys.executable)
    monkeypatch.setenv("PATH", str(tmp_path))
    # Unlike a folder's permissions, a name that is too long stops root too.
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / ("x" * 300)))
    assert tools._python("3.99") == os.path.realpath(sys.executable)
