import pytest

from conformance.tests.command import Command


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """``wkflow-conformance``, run in an empty checkout of its own."""
    (tmp_path / "conformance" / "drivers").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return Command(capsys)
