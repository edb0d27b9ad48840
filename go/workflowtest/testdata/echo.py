from wkflow_runner import Run


def echo(wf: Run, input: bytes) -> str:
    print("a workflow may print", flush=True)
    return repr([wf.step(name, lambda: None) for name in input.decode().split()])
