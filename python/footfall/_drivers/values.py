"""What a driver's strings and lists are, as far as its text tells.

A part that is known only when the driver runs is written as a placeholder in braces: "{self.folder}/out".
"""

from __future__ import annotations

import re
from typing import NamedTuple

_PROGRAM = re.compile("[-_.+0-9]*[A-Za-z][-_.+0-9A-Za-z]*")
_FLAG_START = re.compile("--?[A-Za-z]")


class Value(NamedTuple):
    text: str = "{...}"
    is_exact: bool = False  # the text has no placeholder
    is_opaque: bool = True  # the text is only a placeholder
    program: str = ""  # the file name that the text ends in, or would end in by default
    items: WordList | None = None  # set if the value is a list; the text is then the placeholder for it


UNKNOWN = Value()


class WordList:
    """A list or tuple of the driver. Values share it, as the driver's own variables do."""

    def __init__(self, in_builder: bool, is_ignored: bool) -> None:
        self.words: list[Value] = []  # those of every branch, in source order
        self.has_flags = False
        self.in_builder = in_builder  # it was made in a function with a name like build_command()
        self.is_ignored = is_ignored  # it is a message or a test, or has become part of another list
        self.is_whole = False  # it is run, or has a name like "cmd"
        self.is_for_command = False  # it is whole, or is returned, or has a name like "flags"

    @property
    def program(self) -> str:
        """The program is empty if it is unknown. For a Python interpreter, it is the script."""
        first, second, *_ = [word.program for word in self.words[:2]] + ["", ""]
        return second if first.startswith("python") and second.endswith(".py") else first


def _program_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name if not path.startswith("-") and _PROGRAM.fullmatch(name) else ""


def literal(text: str) -> Value:
    return Value(text, True, False, _program_of(text))


def concatenate(left: Value, right: Value) -> Value:
    if not left.text:
        return right
    text = left.text + right.text
    program = right.program if left.text.endswith("/") else _program_of(text)
    return Value(text, left.is_exact and right.is_exact, False, program)


def flag_of(word: Value) -> str:
    """The flag is "--out" for "--out={name}", and empty if the word is no flag."""
    if word.text != "--" and not _FLAG_START.match(word.text):
        return ""
    name = re.split("=" if word.is_exact else "[={]", word.text, maxsplit=1)[0]
    if re.search("[ \t\n]", name):  # a sentence, such as "-v is ignored"
        return ""
    return word.text if word.is_exact and "\n" not in word.text else name
