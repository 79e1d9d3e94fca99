"""Cuts a driver into logical lines, which continue inside brackets and strings and after a backslash.

Each line is parsed by itself, so a syntax error costs one statement, and no syntax tree holds a whole file. The
tokenize module cannot do this job: it stops at the first error, and before Python 3.12 it misreads an f-string that
reuses its own quotes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

TOO_DEEP = "it needs deeper nesting than footfall allows"

# The sizes count the characters outside strings and comments. Each delimiter adds to a file's size besides.
_MAX_LINE_SIZE = 200_000
_MAX_FILE_SIZE = 2_000_000
_DELIMITER_SIZE = 8
_MAX_DEPTH = 200  # Python's own limit on brackets

_IN_CODE = re.compile(r"""#.*|\\\n|[\n:()\[\]{}]|(?:\b(?i:[rbuft]{1,2}))?(?:'{3}|"{3}|['"])|\Z""")
_IN_STRING = re.compile(r"""\\N\{[\w -]*\}|\\[^{]|\{\{|[{'"\n]|\Z""")
_IN_FORMAT_SPEC = re.compile(r"""[{}'"]|\Z""")
_PLAIN_FIELD = re.compile(r"""\s*[^\s()\[\]{}'":!=+*/%,#\\-]{1,200}\s*""")
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Line(NamedTuple):
    number: int
    indent: int
    text: str  # without comments, and with line breaks only inside strings
    fault: str  # why the line cannot be parsed, if that is already known


class _UnclosedString(Exception):
    pass


class _FileTooLong(Exception):
    pass


def logical_lines(source: str) -> Iterator[Line]:
    scanner = _Scanner(source.replace("\r", "\n"))
    number = 1
    try:
        while (start := scanner.position) < len(source):
            indented, fault = scanner.line()
            if (text := indented.strip(" \t\f")) or fault:
                margin = indented[:indented.index(text)].rpartition("\f")[2]
                yield Line(number, len(margin.expandtabs()), text, fault)
            number += scanner.source.count("\n", start, scanner.position)
    except _FileTooLong:
        yield Line(number, 0, "", "the file is too long, and reading stops here")


def _opens_string(delimiter: str) -> bool:
    return delimiter.endswith(("'", '"')) and not delimiter.startswith("#")


class _Scanner:
    def __init__(self, source: str) -> None:
        self.source, self.position, self.size = source, 0, 0

    def line(self) -> tuple[str, str]:
        """The text of the next line, and its fault."""
        parts, depth, size, fault = [], 0, 0, ""
        while True:
            code, delimiter = self._next(_IN_CODE)
            parts.append(code)
            size += len(code.strip()) + 1
            if not delimiter or (delimiter == "\n" and depth <= 0):
                break
            depth += _BRACKETS.get(delimiter, 0)
            if depth > _MAX_DEPTH:
                fault = TOO_DEEP
            if not _opens_string(delimiter):
                parts.append(delimiter if delimiter in _BRACKETS or delimiter == ":" else " ")
                continue
            try:
                parts.append(self._string(delimiter))
            except (_UnclosedString, RecursionError):
                fault = "a string is never closed"
        fault = fault or ("it is too long" if size > _MAX_LINE_SIZE else "a bracket is never closed" * (depth > 0))
        self.size += 0 if fault else size
        return "".join(parts), fault

    def _next(self, delimiters: re.Pattern[str]) -> tuple[str, str]:
        """The text before the next delimiter, and that delimiter, which is empty at the end of the file."""
        self.size += _DELIMITER_SIZE
        if self.size > _MAX_FILE_SIZE:
            raise _FileTooLong
        match = delimiters.search(self.source, self.position)
        assert match
        start, self.position = self.position, match.end()
        return self.source[start:match.start()], match[0]

    def _string(self, opening: str) -> str:
        """The string that `opening` began. A field that is not followed becomes {...}, which every Python parses."""
        opening = opening.lower().replace("t", "f")
        parts, quote = [opening], opening.lstrip("rbuf")
        while True:
            text, delimiter = self._next(_IN_STRING)
            start = self.position - len(delimiter)
            if self.source.startswith(quote, start):
                self.position = start + len(quote)
                return "".join([*parts, text, quote])
            if not delimiter or (delimiter == "\n" and len(quote) == 1):
                self.position = start
                raise _UnclosedString
            if delimiter == "{" and "f" in opening:
                self._skip_field(quote)
                field = self.source[start + 1:self.position - 1]
                delimiter = "{%s}" % (field.strip() if _PLAIN_FIELD.fullmatch(field) else "...")
            parts += text, delimiter

    def _skip_field(self, quote: str) -> None:
        """A field holds code, with strings of its own, and then perhaps a format spec, with fields of its own."""
        depth = 0
        while (delimiter := self._next(_IN_CODE)[1]) not in ("}", ":") or depth > 0:
            if not delimiter:
                raise _UnclosedString
            if _opens_string(delimiter):
                self._string(delimiter)
            depth += _BRACKETS.get(delimiter, 0)
        while delimiter != "}":
            delimiter = self._next(_IN_FORMAT_SPEC)[1]
            if not delimiter or self.source.startswith(quote, self.position - 1):
                raise _UnclosedString
            if delimiter == "{":
                self._skip_field(quote)
