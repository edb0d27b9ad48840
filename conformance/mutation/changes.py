"""Every small change that can be made to a module, mechanically.

Much of the protocol is in regular expressions, in sets of constants and in checks that can be
left out. Mutation tools change none of those in a plausible way, so this makes its own changes.
"""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator
from typing import NamedTuple

_OTHER_OPERATOR: dict[type, type] = {
    ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In,
    ast.Is: ast.IsNot, ast.IsNot: ast.Is,
    ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult,
}  # fmt: skip
_TIDYING_METHODS = ("lower", "strip", "lstrip", "rstrip")
_CHARACTER = r"(?:\\x..|\\u....|\\.|[^\]\\])"
_CHARACTER_CLASS = re.compile(rf"(?<!\\)\[\^?({_CHARACTER}{{2,}})\]")
_CLASS_MEMBER = re.compile(rf"{_CHARACTER}(?:-{_CHARACTER})?")
_BOUND = re.compile(r"(?<=[{,])\d+(?=[,}])")


class Change(NamedTuple):
    scope: str
    """The function or the constant that it is in, such as ``Response.add``."""
    line: int
    text: str
    """The expression before and after."""
    module: str
    """The whole of the changed source."""


def changes(source: str) -> Iterator[Change]:
    tree = ast.parse(source)
    for scope, parent, node in list(_expressions(tree, "")):
        for other in _alternatives(parent, node):
            # A copy takes whatever its memo holds for an object in place of that object.
            changed = copy.deepcopy(tree, {id(node): other})
            shown = parent if isinstance(parent, ast.expr) and _is_atom(node) else node
            after = copy.deepcopy(shown, {id(node): other})
            text = f"{ast.unparse(shown)} -> {ast.unparse(after)}"
            yield Change(scope, node.lineno, text, ast.unparse(changed))


def _expressions(parent: ast.AST, scope: str) -> Iterator[tuple[str, ast.AST, ast.expr]]:
    if isinstance(parent, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        scope = f"{scope}.{parent.name}".lstrip(".")
    elif isinstance(parent, ast.Assign) and not scope:
        scope = ast.unparse(parent.targets[0])
    for field, value in ast.iter_fields(parent):
        if field in ("annotation", "returns", "decorator_list") or isinstance(parent, ast.Assert):
            continue
        for node in value if isinstance(value, list) else [value]:
            if isinstance(node, ast.expr):
                yield scope, parent, node
            if isinstance(node, ast.AST):
                yield from _expressions(node, scope)


def _is_atom(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not isinstance(node.value, str)


def _alternatives(parent: ast.AST, node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(parent, ast.If) and node is parent.test:
        yield ast.Constant(False)
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.Constant(value - 1), ast.Constant(value + 1))
        case ast.Constant(float(value)):
            yield from (ast.Constant(value / 10), ast.Constant(value * 10))
        case ast.Constant(str(pattern)) if ast.unparse(getattr(parent, "func", node))[:3] == "re.":
            yield from map(ast.Constant, _other_patterns(pattern))
        case ast.Compare(left, operators, operands):
            for index, operator in enumerate(operators):
                others = [*operators]
                others[index] = _OTHER_OPERATOR[type(operator)]()
                yield ast.Compare(left, others, operands)
        case ast.BinOp(left, operator, right) if type(operator) in _OTHER_OPERATOR:
            yield ast.BinOp(left, _OTHER_OPERATOR[type(operator)](), right)
        case ast.BoolOp(operator, values):
            yield from (ast.BoolOp(operator, rest) for rest in _each_left_out(values))
        case ast.UnaryOp(ast.Not(), operand):
            yield operand
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse)
        case ast.Call(ast.Name("min" | "max"), arguments):
            yield from arguments
        case ast.Call(ast.Attribute(value, method)) if method in _TIDYING_METHODS:
            yield value
        case ast.Set(members) | ast.Tuple(members) if isinstance(parent, ast.Compare | ast.Call):
            yield from (ast.Tuple(rest, ast.Load()) for rest in _each_left_out(members))


def _each_left_out(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    return (items[:index] + items[index + 1 :] for index in range(len(items)))


def _other_patterns(pattern: str) -> Iterator[str]:
    """With a bound of a repetition one off, or a member of a character class left out."""
    for bound in _BOUND.finditer(pattern):
        for number in (int(bound[0]) - 1, int(bound[0]) + 1):
            if number >= 0:
                yield f"{pattern[: bound.start()]}{number}{pattern[bound.end() :]}"
    for members in _CHARACTER_CLASS.finditer(pattern):
        found = list(_CLASS_MEMBER.finditer(pattern, *members.span(1)))
        for member in found if len(found) > 1 else []:
            yield pattern[: member.start()] + pattern[member.end() :]
