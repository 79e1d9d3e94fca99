"""Checks each source file by itself with another compiler, and writes no objects.

usage: compile_by_file.py COMPILE_COMMANDS COMPILER [FLAG...]

./dev builds each folder as one translation unit, which hides a missing #include. So does an older
standard library, whose headers include more of each other than those of a newer one.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def faults_of(entry: dict[str, str], compiler: list[str]) -> str:
    words = shlex.split(entry["command"])
    language = "c" if entry["file"].endswith(".c") else "c++"
    done = subprocess.run([*compiler, "-x", language, *words[1:words.index("-o")], "-fsyntax-only", entry["file"]],
                          cwd=entry["directory"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return "" if done.returncode == 0 else f"{entry['file']} does not compile by itself:\n{done.stdout}"


def main(database: str, *compiler: str) -> int:
    with open(database, encoding="utf-8") as file:
        entries = {entry["file"]: entry for entry in json.load(file) if entry["file"].endswith((".c", ".cpp"))}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [text for text in pool.map(lambda entry: faults_of(entry, list(compiler)), entries.values()) if text]
    print(*faults, f"{len(entries) - len(faults)} of {len(entries)} files compile by themselves", sep="\n")
    return 1 if faults or not entries else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
