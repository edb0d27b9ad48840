import subprocess

from conformance.tests.command import ROOT


def test_actionlint_accepts_the_github_workflow():
    workflow = ROOT / ".github" / "workflows" / "conformance.yml"
    checked = subprocess.run(["actionlint", workflow], capture_output=True, text=True)

    assert checked.returncode == 0, checked.stdout + checked.stderr
