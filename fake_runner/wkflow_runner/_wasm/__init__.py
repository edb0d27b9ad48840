"""A host for WasmKeep's actors: WebAssembly components, run by wasmtime in this process.

`component`, `outbound` and `limits` import without wasmtime, which is an extra.
"""
