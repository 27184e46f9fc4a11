"""Which fields of its parameters a function uses, such as self.rewards or batch["dones"], read from its source."""

import ast
import inspect
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

Path = tuple[str, ...]


class Fields:
    """Each path starts with a parameter's name, and goes on through attributes and keys alike."""

    def __init__(self, function: Callable) -> None:
        self.used: dict[Path, None] = {}
        self.written: set[Path] = set()
        """What is assigned to, whole or by index."""
        self.keyed: set[Path] = set()
        """What is read as a dictionary."""
        self.owner = _owner(function)
        self._seen: set[Callable] = set()
        self._read(function)

    def _read(self, function: Callable) -> None:
        self._seen.add(function)
        nodes = _nodes(function)
        aliases = _scanned(nodes)
        for target, value in _assignments(nodes):
            if isinstance(target, ast.Name) and len(path := self._path(value, aliases)) > 1:
                aliases.setdefault(target.id, path)
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            path = self._path(node, aliases)
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                self.written.add(path or self._path(node.value, aliases))
            method = getattr(self.owner, path[1], None) if len(path) == 2 and path[0] == "self" else None
            if inspect.isfunction(method) and method not in self._seen:
                self._read(method)
            elif len(path) > 1 and node not in called:
                self.used[path] = None

    def _path(self, node: ast.AST, aliases: dict[str, Path]) -> Path:
        match node:
            case ast.Name(name):
                return aliases.get(name, (name,))
            case ast.Attribute(holder, name) if start := self._path(holder, aliases):
                return (*start, name)
            case ast.Subscript(holder, ast.Constant(str(name))) if start := self._path(holder, aliases):
                self.keyed.add(start)
                return (*start, name)
        return ()


def _nodes(function: Callable) -> list[ast.AST]:
    try:
        source = inspect.getsource(function)
        return list(ast.walk(ast.parse("if True:\n" * source[0].isspace() + source)))
    except OSError, TypeError, SyntaxError:  # Typed at a prompt, compiled, or a lambda within a longer expression.
        return []


def _assignments(nodes: list[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(targets, values, strict=False)
            case ast.Assign([target], value):
                yield target, value


def _scanned(nodes: list[ast.AST]) -> dict[str, Path]:
    """In `lax.scan(step, carry, batch)`, the second parameter of `step` has the fields of `batch`."""
    steps = {node.name: node.args.args for node in nodes if isinstance(node, ast.FunctionDef)}
    aliases: dict[str, Path] = {}
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(attr="scan") | ast.Name("scan"), [ast.Name(step), _, ast.Name(batch), *_]):
                aliases |= {row.arg: (batch,) for row in steps.get(step, [])[1:2]}
    return aliases


def _owner(function: Callable) -> Any:
    """Return the class that a method was defined in, or None."""
    classes = getattr(function, "__qualname__", "").split(".")[:-1]
    outermost = getattr(function, "__globals__", {}).get(classes[0]) if classes else None
    return reduce(lambda holder, name: getattr(holder, name, None), classes[1:], outermost)
