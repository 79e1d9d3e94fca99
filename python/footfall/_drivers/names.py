"""What a variable is for, as far as the words of its name tell."""

import re

_WORD = re.compile("[A-Z]+[a-z]*|[a-z]+")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


def names_command(name: str) -> bool:
    """Whether the name is that of a command or a part of one, as "cmd" and "extra_flags" are."""
    return not {"cmd", "cmds", "cmdline", "command", "commands", "argv", "args", "arguments", "flags", "opts",
                "options"}.isdisjoint(_words(name))


def names_whole_command(name: str) -> bool:
    return _words(name)[-1] in ("cmd", "cmdline", "command", "argv")


def names_environment(name: str) -> bool:
    words = _words(name)
    return words[-1] in ("env", "environ", "environment") or (words[-1] == "vars" and "env" in words)


def names_configuration(name: str) -> bool:
    return not {"config", "configuration", "conf", "cfg", "kwargs", "options", "opts", "settings", "params",
                "environ"}.isdisjoint(_words(name))
