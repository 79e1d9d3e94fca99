"""Picks the commands among a driver's lists, and groups them by program."""

from typing import Any

from .values import WordList, flag_of


def _is_command(items: WordList) -> bool:
    """["perf", "-a"] is a command by itself, but ["-a"] and ["perf"] need evidence from how they are used."""
    if items.is_ignored:
        return False
    return (items.is_whole or items.has_flags) if items.program else (items.is_for_command and items.has_flags)


def _stem(file: str) -> str:
    return file.removesuffix("_profilers.py") if file.endswith("_profilers.py") else file.rsplit(".py", 1)[0]


def group_commands(lists: list[WordList], driver_file: str) -> list[dict[str, Any]]:
    """The main program's group has the name of the driver, and any other group that of its program."""
    commands, stem = list(filter(_is_command, lists)), _stem(driver_file)
    if not commands:
        return []
    # The main program is named like the driver, or else is the first that a function like build_command() uses.
    main = max(commands, key=lambda items: (items.program == stem, bool(items.program) and items.in_builder,
                                            stem in items.program, bool(items.program), items.has_flags)).program
    groups: dict[str, dict[str, Any]] = {}
    seen_lines = set()
    for command in commands:
        program = command.program or main  # Flags that are put together apart from any program are the main one's.
        name = stem if program == main else _stem(program)
        group = groups.setdefault(name, {"name": name, "flags": [], "lines": []})
        group["program"] = program
        group["flags"] += filter(None, map(flag_of, command.words))
        if (line := tuple(word.text for word in command.words)) not in seen_lines:
            seen_lines.add(line)
            group["lines"].append(line)
    return [{**group, "flags": list(dict.fromkeys(group["flags"]))} for group in groups.values()]
