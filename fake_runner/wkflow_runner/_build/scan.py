"""Reads one source file: what it imports, and which imported names it uses."""

from __future__ import annotations

import ast
import importlib.util
import re
from typing import NamedTuple

_IMPORTERS = ("importlib.import_module", "__import__")
_CATCH_IMPORT_ERROR = re.compile(r"\b(ImportError|ModuleNotFoundError|(Base)?Exception)\b")

# The tests of an `if` whose outcome in a component is known.
_IN_A_COMPONENT = {
    "TYPE_CHECKING": False,
    "typing.TYPE_CHECKING": False,
    "__name__ == '__main__'": False,
    "sys.platform != 'wasi'": False,
    "sys.platform == 'wasi'": True,
}


class Import(NamedTuple):
    module: str
    members: tuple[str, ...]
    """What follows ``from module import``. Each may be a module too."""
    line: int
    in_function: bool
    optional: bool
    """The code is ready for it to fail, or may never reach it on a component's Python."""


class Use(NamedTuple):
    name: str
    """In full, such as ``threading.Thread``."""
    line: int


class Scan(ast.NodeVisitor):
    def __init__(self, source: bytes, file: str, package: str) -> None:
        self.imports: list[Import] = []
        self.uses: list[Use] = []
        self.computed_imports: list[int] = []
        """The lines on which a function imports a module whose name is not written out."""
        self.strings: set[str] = set()
        self._package = package
        self._aliases = {"__import__": "__import__"}
        self._in_function = self._optional = False
        self._functions: list[tuple[ast.AST, bool]] = []

        self.visit(ast.parse(source, file))
        # Last, as a function may use a name that is imported below it.
        self._in_function = True
        for function, self._optional in self._functions:  # noqa: B020
            self.generic_visit(function)

    def visit_FunctionDef(self, node: ast.AST) -> None:
        self._functions.append((node, self._optional))

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_arg(self, node: ast.arg) -> None:
        """An annotation uses nothing."""

    def visit_If(self, node: ast.If) -> None:
        test = ast.unparse(node.test)
        if test in _IN_A_COMPONENT:
            self._visit_block(node.body if _IN_A_COMPONENT[test] else node.orelse, optional=False)
        else:
            self.visit(node.test)
            optional = not self._in_function or "sys." in test
            self._visit_block(node.body + node.orelse, optional)

    def visit_Try(self, node: ast.Try) -> None:
        ready = any(
            handler.type is None or _CATCH_IMPORT_ERROR.search(ast.unparse(handler.type))
            for handler in node.handlers
        )
        self._visit_block([*node.body, *node.handlers, *node.orelse], optional=ready)
        self._visit_block(node.finalbody, optional=False)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self._aliases[alias.asname or top] = alias.name if alias.asname else top
            self._add_import(alias.name, (), node.lineno)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self._absolute("." * node.level + (node.module or ""))
        for alias in node.names:
            self._aliases[alias.asname or alias.name] = f"{module}.{alias.name}"
        self._add_import(module, tuple(alias.name for alias in node.names), node.lineno)

    def visit_Call(self, node: ast.Call) -> None:
        if self._full_name(node.func) in _IMPORTERS and node.args:
            if isinstance(name := node.args[0], ast.Constant) and isinstance(name.value, str):
                self._add_import(self._absolute(name.value), (), node.lineno)
            elif self._in_function:
                self.computed_imports.append(node.lineno)
        self.generic_visit(node)

    def visit_Name(self, node: ast.Name | ast.Attribute) -> None:
        name = self._full_name(node)
        if name is None and isinstance(node, ast.Attribute):
            name = f".{node.attr}"  # A method of some object.
            self.visit(node.value)
        if name is not None:
            self.uses.append(Use(name, node.lineno))

    visit_Attribute = visit_Name

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.strings.add(node.value)

    def _visit_block(self, nodes: list[ast.stmt] | list[ast.AST], optional: bool) -> None:
        outside = self._optional
        self._optional |= optional
        for node in nodes:
            self.visit(node)
        self._optional = outside

    def _add_import(self, module: str, members: tuple[str, ...], line: int) -> None:
        if module:
            self.imports.append(Import(module, members, line, self._in_function, self._optional))

    def _absolute(self, name: str) -> str:
        try:
            return importlib.util.resolve_name(name, self._package)
        except ImportError:
            return ""  # It reaches above its package, which Python itself reports.

    def _full_name(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Attribute):
            owner = self._full_name(node.value)
            return owner and f"{owner}.{node.attr}"
        return self._aliases.get(node.id) if isinstance(node, ast.Name) else None
