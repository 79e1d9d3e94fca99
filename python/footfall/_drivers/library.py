"""What the standard library's functions and methods do with a driver's strings and lists."""

import re

from .names import names_command, names_environment
from .state import STEP, State
from .values import UNKNOWN, Value, literal

_SHELL_PIECE = re.compile(r"""([ \t\n]+)|"([^"]*)"?|'([^']*)'?|([^ \t\n"']+)""")
_CONVERSION = re.compile("%[^%sdrfgxi]*.?")


def runs_program(owner: str, function: str) -> bool:
    return (function in ("Popen", "check_call", "check_output")
            or (owner == "subprocess" and function in ("run", "call", "getoutput", "getstatusoutput"))
            or (owner == "os" and function in ("system", "popen")))


def takes_no_command(function: str) -> bool:
    """The arguments of these functions are messages, tests, or the driver's own options."""
    return function.endswith("Error") or function in (
        "print", "write", "writelines", "debug", "info", "warn", "warning", "error", "exception", "critical", "log",
        "exit", "add_argument", "add_option", "parse_args", "parse_known_args", "startswith", "endswith")


def percent_format(state: State, template: str) -> Value:
    """Gives "-j{...}" for "-j%d" % count."""
    state.spend(STEP * template.count("%"))
    return Value(_CONVERSION.sub(lambda match: "%" if match[0][-1] == "%" else UNKNOWN.text, template), is_opaque=False)


def split_command(state: State, command: Value) -> Value:
    """Splits a command that is written as one string. Quotes keep a word together, as they do for a shell."""
    if command.items or command.is_opaque:
        return command
    items, word = state.new_list(), ""
    for piece in _SHELL_PIECE.finditer(command.text + " "):
        state.spend(STEP)
        if not piece[1]:
            word += piece[2] or piece[3] or piece[4] or ""
        elif word:
            state.add(items, literal(word)._replace(is_exact=command.is_exact or "{" not in word))
            word = ""
    return Value(items=items)


def call_function(state: State, name: str, arguments: list[Value]) -> Value:
    if not arguments:
        return UNKNOWN
    if name in ("join", "Path", "PurePath"):
        return state.join(arguments, literal("/"))
    if name == "split":
        return split_command(state, arguments[0])
    if name in ("str", "list", "tuple", "quote", "fspath", "normpath", "copy", "deepcopy"):
        return arguments[0]
    if name in ("which", "abspath", "realpath", "expanduser", "expandvars"):
        return Value(program=arguments[0].program)
    if name == "putenv" and len(arguments) == 2:
        state.set_environment(*arguments)
    return call_method(state, "os.environ", "get", UNKNOWN, arguments) if name == "getenv" else UNKNOWN


def call_method(state: State, owner: str, method: str, receiver: Value, arguments: list[Value]) -> Value:
    """`owner` is the name of the receiver, if it has one."""
    if method == "split" and not arguments:
        return split_command(state, receiver)
    if method == "format" and receiver.is_exact:
        return Value(receiver.text, is_opaque=False)
    if method in ("copy", "resolve", "absolute", "strip"):
        return receiver
    if not arguments:
        return UNKNOWN
    last = arguments[-1]
    if method in ("append", "extend", "insert"):
        if not receiver.items and names_command(owner):  # The list was made somewhere else.
            receiver = Value(items=state.new_list(receiver))
            state.bind(owner, receiver)
        if receiver.items:
            state.add(receiver.items, last)
    elif method == "join" and receiver.is_exact and last.items:
        return state.join(last.items.words, receiver)
    elif method == "setdefault" and names_environment(owner) and len(arguments) == 2:
        state.set_environment(*arguments)
    elif method in ("get", "pop"):
        state.note_option(owner, arguments[0])
        return Value(program=last.program if len(arguments) == 2 else "")
    return UNKNOWN
