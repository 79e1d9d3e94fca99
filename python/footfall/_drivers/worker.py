"""Answers the requests of src/metadata/driver.cpp. Each request and each reply is one line of JSON."""

import json
import signal
import sys
import unicodedata
import warnings
from typing import Any

from .commands import group_commands
from .lines import logical_lines
from .state import State
from .statements import Interpreter

_MAX_FRAMES = 2000  # enough for the deepest nesting of brackets that Python accepts
_MAX_CPU_SECONDS = 60  # for one driver, in case Python's parser takes exponential time


def read_driver(name: str, source: str, credential_names: list[str]) -> dict[str, Any]:
    """Variables whose names are in `credential_names` stay placeholders."""
    lines = list(logical_lines(source))
    hidden = {unicodedata.normalize("NFKC", each) for each in credential_names}  # as ast spells identifiers
    # A method may use a name that is set further down, so a first pass collects the global names.
    state = State(hidden, {})
    Interpreter(state).run(lines)
    state = State(hidden, {key: value for key, value in state.globals.items() if not value.items})
    doubts = Interpreter(state).run(lines)
    return {"groups": group_commands(state.lists, name), "options": list(state.options.items()),
            "environment": list(state.environment.items()), "doubts": doubts, "unread_uses": sorted(state.unread_uses)}


def serve() -> None:
    warnings.simplefilter("ignore")  # the parser's warnings quote the driver, which may hold credentials
    sys.setrecursionlimit(_MAX_FRAMES)
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    for request in sys.stdin.buffer:
        signal.setitimer(signal.ITIMER_PROF, _MAX_CPU_SECONDS)
        print(json.dumps(read_driver(**json.loads(request))), flush=True)
