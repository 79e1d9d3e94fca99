"""Parses one logical line with ast, and answers questions about how its nodes are written."""

from __future__ import annotations

import ast
import re
from contextlib import suppress

# ast accepts a clause only within its compound statement, so these templates supply the rest.
_TEMPLATES = {
    "elif": "if 0: pass\n{clause}", "else": "if 0: pass\n{clause}", "try": "{clause}\nfinally: pass",
    "except": "try: pass\n{clause}", "finally": "try: pass\n{clause}", "@": "{text}\ndef _(): pass",
    "match": "{text}\n case _: pass", "case": "match 0:\n {clause}"}
_FIRST_WORD = re.compile(r"@|\w+")
_CLOSING = re.compile(rb"[\s)]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class ParsedLine:
    def __init__(self, text: str) -> None:
        """Raises SyntaxError."""
        clause = text + " pass" if text.endswith(":") else text
        word = _FIRST_WORD.match(text)
        if word and word[0] in _TEMPLATES:
            with suppress(SyntaxError):  # `match` and `case` may also be variables
                self._parse(_TEMPLATES[word[0]].format(text=text, clause=clause))
                return
        self._parse(clause)

    def _parse(self, source: str) -> None:
        self.tree = ast.parse(source)
        self._rows = source.encode().split(b"\n")  # ast counts columns in bytes

    def literal_text(self, node: ast.AST) -> str | None:
        """The value of a string without fields, or a number as it is written."""
        if isinstance(node, ast.JoinedStr) and all(isinstance(part, ast.Constant) for part in node.values):
            return "".join(self.literal_text(part) or "" for part in node.values)
        if not isinstance(node, ast.Constant):
            return None
        if isinstance(node.value, str):
            return _SURROGATE.sub("\ufffd", node.value)
        if isinstance(node.value, bytes):
            return node.value.decode("latin-1")
        is_number = type(node.value) in (int, float, complex)
        return self._rows[node.lineno - 1][node.col_offset:node.end_col_offset].decode() if is_number else None

    def unpacked(self, node: ast.expr) -> list[ast.expr]:
        """The items of a tuple without parentheses, as in `return command, name`; otherwise the node itself."""
        if not isinstance(node, ast.Tuple) or not node.elts:
            return [node]
        first = node.elts[0]
        opened = self._rows[node.lineno - 1].count(b"(", node.col_offset, first.col_offset)
        closing = _CLOSING.match(self._rows[(first.end_lineno or 1) - 1], first.end_col_offset or 0)
        return node.elts if closing and closing[0].count(b")") == opened else [node]


def unwrapped(node: ast.AST) -> ast.AST:
    """The operand of `*` or `await`. A list inside a list is spliced with or without the star."""
    return unwrapped(node.value) if isinstance(node, (ast.Starred, ast.Await)) else node


def dotted_name(node: ast.AST) -> str:
    """A name such as "os.path.join", or nothing if the node is any other expression."""
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def name_of(node: ast.AST) -> str:
    """The dotted name, or else the last attribute, as "env" for `task().env`."""
    return dotted_name(node) or (node.attr if isinstance(node, ast.Attribute) else "")


def arguments_of(call: ast.Call) -> list[tuple[str | None, ast.AST]]:
    """The arguments in source order, each with its keyword. A generator gives its element and then its loop."""
    if len(call.args) == 1 and not call.keywords and isinstance(call.args[0], ast.GeneratorExp):
        return [(None, part) for part in ast.iter_child_nodes(call.args[0])]
    arguments = [(None, value) for value in call.args] + [(each.arg, each.value) for each in call.keywords]
    return [*sorted(arguments, key=lambda argument: (argument[1].lineno, argument[1].col_offset))]
