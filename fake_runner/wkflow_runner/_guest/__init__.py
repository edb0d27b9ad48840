"""What goes inside a component.

`wit_world` and `componentize_py_types` exist only there: componentize-py generates them from
`_build/wit`. Modules are imported once, while the component is built. Every instance then starts
from a snapshot of that memory, and has no files to import more from.
"""
