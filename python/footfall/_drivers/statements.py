"""Follows a driver's statements once, from top to bottom and through every branch."""

from __future__ import annotations

import ast
import re
import sys

from .expressions import Evaluator
from .lines import TOO_DEEP, Line
from .names import names_command, names_environment
from .state import OverBudget, Scope, State
from .syntax import ParsedLine, dotted_name, name_of, unwrapped
from .values import UNKNOWN, Value, concatenate

_MAX_DOUBTS = 1001  # footfall lists a thousand, and turns the next into a note that there are more
_MAX_SCOPES = 100  # Python's own limit on indentation
_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_VARIABLE = re.compile(r"(?:self\.)?\w+")


class Interpreter:
    def __init__(self, state: State) -> None:
        self.state = state

    def run(self, lines: list[Line]) -> list[tuple[int, str]]:
        """Returns the number of each line that could not be read, and the reason."""
        doubts: list[tuple[int, str]] = []
        for line in lines:
            # Each line leaves half of the budget, so that one runaway expression does not end the reading.
            self.state.reserve = self.state.budget // 2
            try:
                fault = line.fault or self._read_line(line)
            except OverBudget:
                fault = "it needs more work than footfall allows"
            except (RecursionError, MemoryError):  # Python's parser raises either when its stack is full.
                fault = TOO_DEEP
            if fault:
                doubts.append((line.number, "the statement is not read: " + fault))
                if len(doubts) == _MAX_DOUBTS:
                    break
        return doubts

    def _read_line(self, line: Line) -> str:
        state = self.state
        while state.scopes and line.indent <= state.scopes[-1].indent:
            state.scopes.pop()
        # A definition opens its scope even if it cannot be parsed, so that the variables of its body stay local.
        if definition := _DEFINITION.match(line.text):
            if len(state.scopes) == _MAX_SCOPES:
                return TOO_DEEP
            is_class = definition[1] == "class"
            state.scopes.append(Scope(line.indent, is_class, not is_class and names_command(definition[2]), {}))
        try:
            parsed = ParsedLine(line.text)
        except (SyntaxError, ValueError):  # The parser's own message is left out, since it may quote a credential.
            values = (state.look_up(name[0]) for name in _VARIABLE.finditer(line.text))
            state.unread_uses.update(value.text for value in values if value.is_exact and value.text)
            return "it is not valid in Python %d.%d" % sys.version_info[:2]
        self._execute(parsed.tree, Evaluator(state, parsed))
        return ""

    def _execute(self, node: ast.AST, evaluator: Evaluator) -> None:
        self.state.option_read = ""
        if isinstance(node, ast.Assign):
            self._assign(node, node.targets, node.value, evaluator)
        elif isinstance(node, ast.AnnAssign) or (isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add)):
            if node.value:
                self._assign(node, [node.target], node.value, evaluator)
        elif isinstance(node, (ast.For, ast.AsyncFor)):
            with self.state.ignoring_lists():
                self._assign(node, evaluator.line.unpacked(node.target)[:1], node.iter, evaluator)
        elif isinstance(node, ast.Return) and node.value:
            for result in evaluator.line.unpacked(node.value):
                if items := evaluator.evaluate(result).items:
                    items.is_for_command = True
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            evaluator.search(*node.decorator_list)
        elif isinstance(node, ast.Expr):
            evaluator.evaluate(node.value)
        elif isinstance(node, (ast.If, ast.While)):
            evaluator.evaluate(node.test)
        elif isinstance(node, ast.withitem) and not node.optional_vars:
            evaluator.evaluate(node.context_expr)
        else:
            evaluator.search(*(child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)))
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, (ast.expr, ast.arguments, ast.keyword)):
                self._execute(child, evaluator)

    def _assign(self, statement: ast.AST, targets: list[ast.expr], source: ast.expr, evaluator: Evaluator) -> None:
        state, first_new = self.state, len(self.state.lists)
        value = evaluator.evaluate(source)
        adds = isinstance(statement, ast.AugAssign)
        for target in map(unwrapped, targets):
            name = dotted_name(target)
            if isinstance(target, ast.Subscript) and names_environment(name_of(target.value)):
                state.set_environment(evaluator.evaluate(target.slice), concatenate(UNKNOWN, value) if adds else value)
            elif isinstance(target, (ast.List, ast.Tuple)):
                for part in filter(None, map(dotted_name, map(unwrapped, target.elts))):
                    state.bind(part, UNKNOWN)
            elif name and adds:
                self._add_to(name, value)
            elif name and isinstance(statement, (ast.For, ast.AsyncFor)):
                # The variable of a loop over flags stands for each of them.
                state.bind(name, value if value.items and value.items.has_flags else UNKNOWN)
            elif name:
                if names_environment(name):
                    evaluator.read_environment(source)
                self._note_option(name, evaluator.line.literal_text(source))
                state.bind(name, value)
            if names_command(name_of(target)):
                state.spend(len(state.lists) - first_new)
                for items in state.lists[first_new:]:  # All count, for a table such as FLAGS = {"fast": ["-O2"]}.
                    items.is_for_command = True

    def _add_to(self, name: str, value: Value) -> None:
        state, old = self.state, self.state.look_up(name)
        if old.items:
            state.add(old.items, value)
        else:
            state.bind(name, Value(items=state.new_list(old, value)) if value.items else concatenate(old, value))

    def _note_option(self, name: str, fixed_text: str | None) -> None:
        state, option = self.state, name.rpartition(".")[2]
        state.spend(len(state.option_read))
        if state.option_read:
            state.options[option] = state.option_read
        elif name.startswith("self.") and fixed_text:
            state.options.setdefault(option, fixed_text)
