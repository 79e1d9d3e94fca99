"""Works out the strings and lists that expressions stand for."""

from __future__ import annotations

import ast
from functools import reduce

from . import library
from .names import names_environment
from .state import STEP, State
from .syntax import ParsedLine, arguments_of, dotted_name, name_of, unwrapped
from .values import UNKNOWN, Value, concatenate, literal

_MODULES = ("", "os", "os.path", "path", "shlex", "shutil", "pathlib", "copy")


class Evaluator:
    def __init__(self, state: State, line: ParsedLine) -> None:
        self.state, self.line = state, line

    def evaluate(self, node: ast.AST) -> Value:
        value = self._evaluate(unwrapped(node))
        self.state.spend(STEP + len(value.text))
        return value

    def search(self, *nodes: ast.AST) -> Value:
        """Evaluates nodes whose lists are no commands, only for the sake of any program that they run."""
        with self.state.ignoring_lists():
            for node in nodes:
                self.evaluate(node)
        return UNKNOWN

    def _evaluate(self, node: ast.AST) -> Value:
        state = self.state
        if name := dotted_name(node):
            return state.look_up(name)
        if (text := self.line.literal_text(node)) is not None:
            return literal(text)
        if isinstance(node, ast.Constant):
            return UNKNOWN if node.value is ... else state.look_up(str(node.value))
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Div, ast.Mod)):
            return self._operate(node)
        if isinstance(node, (ast.List, ast.Tuple)):
            return self._sequence(node.elts) if isinstance(node.ctx, ast.Load) else UNKNOWN
        if isinstance(node, ast.JoinedStr):
            parts = [self.evaluate(part) for part in node.values if self.line.literal_text(part) != ""]
            return state.join(parts, literal(""))
        if isinstance(node, ast.FormattedValue):
            return state.look_up(ast.unparse(node.value).replace(" ", ""))._replace(items=None)
        if isinstance(node, ast.IfExp):
            self.search(node.test)
            return state.either(self.evaluate(node.body), self.evaluate(node.orelse))
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
            return reduce(state.either, map(self.evaluate, node.values))

        if isinstance(node, ast.Subscript):
            self.evaluate(node.value)
            keys = self.line.unpacked(node.slice)
            state.note_option(name_of(node.value), self.evaluate(keys[0]) if len(keys) == 1 else self.search(*keys))
        elif isinstance(node, ast.Dict):
            for part in [part for pair in zip(node.keys, node.values) for part in pair if part]:
                self.evaluate(part)
        elif isinstance(node, ast.Attribute):
            while isinstance(node, ast.Attribute):
                node = node.value
            self.evaluate(node)
        elif isinstance(node, (ast.Set, ast.Slice)):
            for child in ast.iter_child_nodes(node):
                self.evaluate(child)
        elif isinstance(node, ast.Lambda):
            option_read = state.option_read  # The body runs later, so the statement reads no option through it.
            self.evaluate(node.body)
            state.option_read = option_read
        elif isinstance(node, ast.Yield) and node.value:
            self.search(*self.line.unpacked(node.value))
        elif node._fields:
            self.search(*ast.iter_child_nodes(node))
        return UNKNOWN

    def _sequence(self, parts: list[ast.expr]) -> Value:
        items = self.state.new_list()
        for part in parts:
            value = self.evaluate(part)
            # In [["perf", "-a"], ["ncu", "-f"]], each inner list is a command of its own.
            if not (isinstance(unwrapped(part), (ast.List, ast.Tuple)) and value.items and value.items.program):
                self.state.add(items, value)
        return Value(items=items)

    def _operate(self, node: ast.BinOp) -> Value:
        state, left = self.state, self.evaluate(node.left)
        if isinstance(node.op, ast.Mod):
            self.search(node.right)
            return library.percent_format(state, left.text) if left.is_exact else UNKNOWN
        right = self.evaluate(node.right)
        if isinstance(node.op, ast.Div):  # pathlib's operator
            return UNKNOWN if right.is_opaque else state.join([left, right], literal("/"))
        if not left.items and not right.items:
            return UNKNOWN if left.is_opaque and right.is_opaque else concatenate(left, right)
        # A sum that is only shown, as in print(command + extra), must not use up its parts.
        return Value(items=state.new_list() if state.ignores_lists else state.new_list(left, right))

    def _call(self, node: ast.Call) -> Value:
        state = self.state
        owner, _, function = name_of(node.func).rpartition(".")
        if library.takes_no_command(function):
            return self.search(*(argument for _, argument in arguments_of(node)))
        runs = library.runs_program(owner, function)
        with state.ignoring_lists(state.ignores_lists and not runs):
            receiver = self.evaluate(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
            if function == "update" and names_environment(owner):
                self.read_environment(node)
            arguments = []
            for keyword, argument in arguments_of(node):
                if keyword == "env":
                    self.read_environment(argument)
                value = self.evaluate(argument)
                if not keyword or (runs and keyword == "args"):
                    arguments.append(value)
            if runs and arguments:
                if command := library.split_command(state, arguments[0]).items:
                    command.is_whole = command.is_for_command = True
                return UNKNOWN
            if dotted_name(node.func) and owner in _MODULES:
                return library.call_function(state, function, arguments)
            return library.call_method(state, owner, function, receiver, arguments)

    def read_environment(self, node: ast.AST) -> None:
        """Notes the variables of {"A": a}, dict(os.environ, A=a), os.environ | {"A": a} and the like."""
        self.state.spend(STEP)
        settings: list[tuple[ast.AST | None, ast.AST]] = [(None, child) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.Call) and name_of(node.func).rpartition(".")[2] not in ("dict", "update"):
            return
        if isinstance(node, ast.Dict):
            settings = list(zip(node.keys, node.values))
        elif isinstance(node, ast.DictComp):
            settings[:2] = [(node.key, node.value)]
        elif isinstance(node, ast.keyword) and node.arg:
            settings = [(ast.Constant(node.arg), node.value)]
        with self.state.ignoring_lists():
            for name, value in settings:
                if name:
                    self.state.set_environment(self.evaluate(name), self.evaluate(value))
                else:
                    self.read_environment(value)
