"""The rows of the benchmark, by the names that the command takes."""

from benchmarks.rows import built, calls, components, growth, idle, peers, replay, scale, workers

ROWS = {
    "in-process": peers.IN_PROCESS,
    "http": peers.HTTP,
    "production": peers.IN_PRODUCTION,
    "latency": peers.LATENCY,
    "steps": peers.STEPS,
    "children": peers.CHILDREN,
    "workers": workers.SCALING,
    "worker-step": workers.STEP_COST,
    "replay": replay.REPLAY,
    "status": calls.STATUS,
    "tasks": calls.TASKS,
    "idle": idle.IDLE,
    "growth": growth.GROWTH,
    "loops": growth.LOOPS,
    "scale": scale.SCALE,
    "backlog": scale.BACKLOG,
    "component": peers.COMPONENT_ORDERS,
    "compiled": components.START,
    "actors": components.ACTORS,
    "fuel": components.FUEL,
    "built-orders": built.ORDERS,
    "built-cpu": built.CPU,
    "built-size": built.FOOTPRINT,
}
