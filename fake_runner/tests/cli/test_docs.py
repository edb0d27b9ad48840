"""The snippets of the pages on serving, run as a reader would."""

import os
import re
import shlex
import subprocess

import trustme

from docs.tests.pages import snippets
from wkflow import Client


def run_in_shell(scripts, url):
    environment = {**os.environ, "WKFLOW_URL": url, "no_proxy": "*"}
    command = ["bash", "-eux", "-o", "pipefail", "-c", "\n".join(scripts)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_page_on_serving(serve, folder):
    (folder / "shop.py").write_text("\n".join(snippets("runner.md", "python")))
    command, *scripts = snippets("runner.md", "sh")
    served = serve(*shlex.split(command.removeprefix("wkflow-runner serve")))

    output = run_in_shell(scripts, served.url)

    for expected in ("refunded", "1 safe, 0 unsafe", "as refunds/r-1-again"):
        assert expected in output
    served.process.terminate()
    served.process.wait()
    assert '"name": "step pay"' in served.log.read_text()


def test_the_page_on_production(serve, folder, monkeypatch):
    def here(text):
        return re.sub(r"/(etc|var/lib|var/backups)/shop", r"\1", text)

    def start():
        [unit] = snippets("production.md", "ini")
        command = re.search(r"(?s)wkflow-runner serve (.*?)\nRestart", here(unit))[1]
        return serve(*shlex.split(command.replace("\\\n", "")), "--host=127.0.0.1", "--port=0")

    for name in ("etc", "var/lib", "var/backups"):
        (folder / name).mkdir(parents=True)
    (folder / "shop.py").write_text(snippets("runner.md", "python")[0])
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path("etc/cert.pem")
    certificate.private_key_pem.write_to_path("etc/key.pem")
    monkeypatch.setenv("WKFLOW_TOKEN", "caller")
    served = start()
    with Client("refunds", url=served.url, ca_file="ca.pem") as refunds:
        refunds.start("r-1")
        refunds.wait("r-1", event="confirmed")

    scripts = [here(script) for script in snippets("production.md", "sh")]
    output = run_in_shell(["systemctl() { :; }; chown() { :; }", *scripts], served.url)
    assert "1 safe" in output
    with Client("refunds", url=start().url, ca_file="ca.pem") as refunds:
        refunds.send_event("r-1", "confirmed")
        assert refunds.result("r-1") == b"refunded"


def test_the_page_on_the_control_api(serve):
    output = run_in_shell(snippets("control-api.md", "sh"), serve("--clock", "manual").url)
    assert '"forked_from": "o-1"' in output
    [example] = snippets("control-api.md", "python")
    exec(example, {})
