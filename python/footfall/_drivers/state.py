"""All that one pass over a driver has learnt: its variables, lists, options and environment."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .names import names_command, names_configuration, names_whole_command
from .values import UNKNOWN, Value, WordList, concatenate, flag_of, literal

STEP = 32  # A unit of the budget is about one character copied or kept. A step costs this many besides.


class OverBudget(Exception):
    """A few lines can double a string or a list without end, so all work is paid for from a budget."""


class Scope(NamedTuple):
    indent: int
    is_class: bool
    is_builder: bool  # a function with a name like build_command()
    variables: dict[str, Value]


class State:
    def __init__(self, credential_names: set[str], earlier_globals: dict[str, Value]) -> None:
        self._credential_names = credential_names
        self._earlier_globals = earlier_globals
        self.globals: dict[str, Value] = {}  # the module's variables, and all attributes
        self.scopes: list[Scope] = []
        self.lists: list[WordList] = []
        self.options: dict[str, str] = {}
        self.environment: dict[str, str] = {}
        self.unread_uses: set[str] = set()  # the strings that statements with syntax errors use
        self.option_read = ""  # the key that the current statement reads from a configuration
        self.ignores_lists = False  # new lists are no commands, as in a message or a test
        self.budget = 64 << 20
        self.reserve = 0  # the part of the budget that the current line must leave

    def spend(self, units: int) -> None:
        if units > self.budget - self.reserve:
            raise OverBudget
        self.budget -= units

    @contextmanager
    def ignoring_lists(self, ignores: bool = True) -> Iterator[None]:
        before, self.ignores_lists = self.ignores_lists, ignores
        try:
            yield
        finally:
            self.ignores_lists = before

    def bind(self, name: str, value: Value) -> None:
        self.spend(4 * STEP + len(name) + len(value.text))
        if name.rpartition(".")[2] in self._credential_names:
            value = UNKNOWN
        if value.items:
            value.items.is_whole |= names_whole_command(name)
            value.items.is_for_command |= names_command(name)
        if self.scopes and self.scopes[-1].is_class:
            name = "self." + name
        variables = self.scopes[-1].variables if self.scopes and "." not in name else self.globals
        # Which of two assignments ran is not known, unless the second builds on the first.
        old = variables.get(name)
        if old and not value.items and (value.is_opaque or not old.text or not value.text.startswith(old.text + " ")):
            value = self.either(old, value)
        variables[name] = value

    def look_up(self, name: str) -> Value:
        value = self.globals.get(name, UNKNOWN)
        if not value.items:  # The earlier pass has seen every assignment, so it knows if another changes the value.
            value = self._earlier_globals.get(name, value)
        for scope in self.scopes:
            value = scope.variables.get(name, value)
        self.spend(STEP + len(self.scopes) + len(name) + len(value.text))
        if value.is_opaque:
            value = value._replace(text="{%s}" % name)
        return value._replace(program="python") if name == "sys.executable" else value

    def new_list(self, *values: Value) -> WordList:
        self.spend(4 * STEP)
        self.lists.append(items := WordList(bool(self.scopes) and self.scopes[-1].is_builder, self.ignores_lists))
        for value in values:
            self.add(items, value)
        return items

    def add(self, items: WordList, value: Value) -> None:
        """Adds a word, or the words of a list."""
        other = value.items
        words = other.words if other else [value]
        self.spend(4 * STEP * len(words))
        self.spend(sum(len(word.text) + len(word.program) for word in words))
        if other and other is not items:
            # In ["time", "-v"] + command, each program keeps its own flags. A list that is written in place has no
            # name, and is only more words.
            if items.words and other.is_whole and value.text != UNKNOWN.text and other.program and other.has_flags:
                items.words.append(Value(value.text))
                return
            other.is_ignored = True
            items.is_whole |= other.is_whole
            items.is_for_command |= other.is_for_command
        items.has_flags |= other.has_flags if other else bool(flag_of(value))
        items.words += words

    def either(self, first: Value, second: Value) -> Value:
        """What is known of a value that is one of two. Alternative flags and lists are all kept."""
        if kept := [value for value in (first, second) if value.items or flag_of(value)]:
            both = self.new_list() if self.ignores_lists else self.new_list(*kept)
            return Value(items=both) if both.words or self.ignores_lists else UNKNOWN
        is_same = first.text == second.text and not first.is_opaque
        return first if is_same else Value(program=first.program or second.program)

    def join(self, parts: list[Value], separator: Value) -> Value:
        joined = literal("")
        for index, part in enumerate(parts):
            self.spend(STEP + len(joined.text) + len(separator.text) + len(part.text))
            joined = concatenate(concatenate(joined, separator) if index else joined, part)
        return joined

    def set_environment(self, name: Value, value: Value) -> None:
        self.spend(len(value.text))
        if name.is_exact and name.text:
            self.environment[name.text] = value.text

    def note_option(self, owner: str, key: Value) -> None:
        if not self.option_read and key.is_exact and names_configuration(owner):
            self.option_read = key.text
