"""The snippets of the pages on serving, run as a reader would."""

import os
import re
import shlex
import subprocess
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def snippets(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text())


def run_in_shell(scripts, url):
    environment = {**os.environ, "WKFLOW_URL": url, "no_proxy": "*"}
    command = ["bash", "-eux", "-o", "pipefail", "-c", "\n".join(scripts)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_page_on_serving(serve, folder):
    [module] = snippets("runner.md", "python")
    (folder / "shop.py").write_text(module)
    command, *scripts = snippets("runner.md", "sh")
    served = serve(*shlex.split(command.removeprefix("wkflow-runner serve")))

    output = run_in_shell(scripts, served.url)

    for expected in ("refunded", "1 safe, 0 unsafe", "as refunds/r-1-again"):
        assert expected in output


def test_the_page_on_the_control_api(serve):
    output = run_in_shell(snippets("control-api.md", "sh"), serve("--clock", "manual").url)
    assert '"forked_from": "o-1"' in output
    [example] = snippets("control-api.md", "python")
    exec(example, {})
