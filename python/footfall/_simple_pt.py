"""simple-pt's commands, on top of `footfall record --branches` and `footfall branches`."""

from __future__ import annotations

import getopt
import os
import re
import sys
from typing import NoReturn

from footfall._analysis import _Job
from footfall._native import become

_SPTCMD_FLAGS = {"K": "no-kernel", "U": "no-user", "t": "msr-trace", "R": "disretc", "d": "reload", "N": "dont-dump",
                 "e": "enumerate", "f": "force", "k": "keep", "E": "enable", "D": "dump"}
_SPTCMD_VALUES = {"c": "comm", "o": "prefix", "s": "start-addr", "y": "stop-addr", "C": "cyc", "M": "mtc", "P": "psb",
                  "B": "psb", "F": "filter", "S": "stop-range"}
_SPTCMD_LONG_ONLY = ["disable", "print-regs", "disable-branch", "ptwrite", "fup-on-ptw", "power"]

_SPTDECODE_USAGE = """\
usage: sptdecode [-s SIDEBAND] [-e SYMBOLS[:CODE]]... [-k KERNEL] [-i [-d]] [-t] [-a] -p TRACE
  -p, --pt FILE        the trace of one CPU
  -s, --sideband FILE  which code its processes had
  -e, --elf FILE       a binary, at the addresses that it was linked for
  -k, --kernel FILE    the kernel's code (default: /proc/kcore, where it can be read)
  -i, --insn           list instructions instead of calls; -d, --dwarf: with their source lines
  -t, --tsc            times in ticks; -a, --abstime: not from the first
"""

# For each of ptfeature's words: the lines of the report that must not be 0 or empty, and what to say otherwise.
_FEATURES = {
    "pt": ((), ""),
    "filter": (("Number of address ranges", "Supports filter ranges"), "No filter ranges"),
    "stop": (("Number of address ranges", "Supports stop ranges"), "No stop ranges"),
    "cyc": (("Valid cycles thresholds",), "No CYC support"),
    "psb": (("Valid PSB frequencies",), "No PSB support"),
    "mtc": (("Valid MTC frequencies",), "No MTC support"),
    "topa": (("toPA output support",), "No toPA support"),
    "multi_topa": (("toPA output support", "multiple toPA entries"), "No multiple toPA support"),
    "single_range": (("single range",), "No single range support"),
    "lip": (("payloads are LIP",), "Payloads are not LIP"),
}
_PERIODS = {"mtc_freq": ("Valid MTC frequencies", "MTC Freq"), "cyc_thresh": ("Valid cycles thresholds", "CYC Thresh"),
            "psb_freq": ("Valid PSB frequencies", "PSB Freq")}

# Each register's name, and its fields' with their lowest bits and their widths.
_REGISTERS: dict[int, tuple[str, list[tuple[str, int, int]]]] = {
    0x560: ("RTIT_OUTPUT_BASE", []),
    0x561: ("RTIT_OUTPUT_MASK_PTRS", []),
    0x570: ("RTIT_CTL", [
        ("TraceEn", 0, 1), ("CYCEn", 1, 1), ("OS", 2, 1), ("User", 3, 1), ("PwrEvtEn", 4, 1), ("FUPonPTW", 5, 1),
        ("FabricEn", 6, 1), ("CR3Filter", 7, 1), ("ToPA", 8, 1), ("MTCEn", 9, 1), ("TSCEn", 10, 1), ("DisRETC", 11, 1),
        ("PTWEn", 12, 1), ("BranchEn", 13, 1), ("MTCFreq", 14, 4), ("CycThresh", 19, 4), ("PSBFreq", 24, 4),
        *((f"Addr{n}", 32 + 4 * n, 4) for n in range(4))]),
    0x571: ("RTIT_STATUS", [("FilterEn", 0, 1), ("ContextEn", 1, 1), ("TriggerEn", 2, 1), ("Error", 4, 1),
                            ("Stopped", 5, 1), ("PacketByteCnt", 32, 17)]),
    0x572: ("CR3_MATCH", []),
    **{0x580 + n: (f"ADDR{n // 2}_{'END' if n % 2 else 'START'}", []) for n in range(8)},
}


def _pt_report() -> str:
    try:
        return _Job([]).pt_features()
    except RuntimeError as error:
        raise SystemExit(error) from None


def _sptcmd_usage() -> str:
    lines = [f"  -{letter}, --{name}" for letter, name in _SPTCMD_FLAGS.items()]
    lines += [f"  -{letter}, --{name} VALUE" for letter, name in _SPTCMD_VALUES.items()]
    lines += [f"      --{name}" for name in _SPTCMD_LONG_ONLY]
    return "\n".join(["usage: sptcmd [options] [--] COMMAND...",
                      "Writes ptout.N, ptout.sideband and ptout.cpuid. `footfall record --help` explains the options:",
                      *lines, "      --engine pt|valgrind"])


def sptcmd(arguments: list[str]) -> NoReturn:
    letters = "h" + "".join(_SPTCMD_FLAGS) + "".join(letter + ":" for letter in _SPTCMD_VALUES)
    with_values = {*_SPTCMD_VALUES.values(), "engine"}
    names = [*_SPTCMD_FLAGS.values(), *_SPTCMD_LONG_ONLY, "enum-all", "help", *(name + "=" for name in with_values)]
    try:
        options, command = getopt.getopt(arguments, letters, names)
    except getopt.GetoptError as error:
        raise SystemExit(f"sptcmd: {error}\n{_sptcmd_usage()}") from None
    spellings = {**_SPTCMD_FLAGS, **_SPTCMD_VALUES, "enum-all": "enumerate", "h": "help"}
    given = [(spellings.get(option.lstrip("-"), option.lstrip("-")), value) for option, value in options]
    named = dict(given)
    if "help" in named:
        print(_sptcmd_usage())
        sys.exit(0)

    # The original's defaults.
    asks_holder = "dump" in named or "disable" in named
    values = {"prefix": "ptout"}
    words = ["--enable"] if not command and not asks_holder else []
    if _pt_report().startswith("Supports") and named.get("engine") != "valgrind" and not asks_holder:
        values |= {"ring": "2M", "mtc": "0"}
        # The kernel filters by a program's addresses only for one process.
        follows_all = not {"comm", "filter", "stop-range", "enable"} & named.keys() and bool(command)
        if follows_all and os.geteuid() != 0:
            print("sptcmd: only root may trace every CPU, so only the command is traced", file=sys.stderr)
        elif follows_all:
            words.append("--all-cpus")
    # As in the original, the last value counts, and only ranges add up.
    for name, value in given:
        if name in ("filter", "stop-range"):
            words += ["--" + name, value]
        elif name in with_values:
            values[name] = value
        else:
            words.append("--" + name)
    words += [word for name, value in values.items() for word in ("--" + name, value)]
    become("record", "--branches", *words, "--", *command)


def sptdecode(arguments: list[str]) -> NoReturn:
    names = ["pt=", "sideband=", "elf=", "kernel=", "insn", "dwarf", "tsc", "abstime", "loop", "help"]
    try:
        options, rest = getopt.gnu_getopt(arguments, "p:s:e:k:idtalh", names)
    except getopt.GetoptError as error:
        raise SystemExit(f"sptdecode: {error}\n{_SPTDECODE_USAGE}") from None
    given = [(option.lstrip("-")[0], value) for option, value in options]
    letters = [letter for letter, _ in given]
    if "h" in letters:
        print(_SPTDECODE_USAGE, end="")
        sys.exit(0)
    if letters.count("p") != 1 or rest:
        raise SystemExit(f"sptdecode: name one trace, with --pt\n{_SPTDECODE_USAGE}")
    if "l" in letters:
        print("sptdecode: --loop folds nothing; `footfall report` lists the hot loops", file=sys.stderr)
    if "k" not in letters and os.access("/proc/kcore", os.R_OK):
        given.append(("k", "/proc/kcore"))

    words = []
    for letter, value in given:
        if letter == "e" and ":" in value and not os.path.exists(value):
            symbols, value = value.split(":", 1)
            words += ["--search-path", os.path.dirname(symbols) or "."]
        words += {"s": ["--sideband", value], "e": ["--elf", value], "k": ["--elf", value], "t": ["--ticks"],
                  "i": ["--view", "instructions"], "a": ["--absolute-time"]}.get(letter, [])
    become("branches", *words, "--", dict(given)["p"])


def ptfeature(arguments: list[str]) -> int:
    report = _pt_report()
    if not arguments or not report.startswith("Supports"):
        print(report, end="")
        return 0 if report.startswith("Supports") else 1
    values = {label: value.split() for label, _, value in (line.partition(":") for line in report.splitlines())}
    words = iter(arguments)
    for word in words:
        if word in _FEATURES:
            labels, complaint = _FEATURES[word]
            if any(values[label] in ([], ["0"]) for label in labels):
                print(complaint)
                return 1
        elif word in _PERIODS and (number := next(words, "")).isdecimal():
            label, name = _PERIODS[word]
            if str(int(number)) not in values[label]:
                print(f"{name} {int(number)} not supported")
                return 1
        else:
            print(f"ptfeature: expected {', '.join(_FEATURES)}; or {', '.join(_PERIODS)} and a number; "
                  f"and found {word!r}", file=sys.stderr)
            return 1
    return 0


def _with_register_names(line: str) -> str:
    """For a line of the kernel's own tracepoints, or of simple-pt's."""
    found = re.search(r"(?:_msr: |msr=)([0-9a-f]+)(?:, value| ..) ([0-9a-f]+)", line)
    if not found or int(found[1], 16) not in _REGISTERS:
        return line
    name, fields = _REGISTERS[int(found[1], 16)]
    rest = int(found[2], 16)
    words = [line[:found.start(1)] + name + line[found.end(1):]]
    for field, lowest, width in fields:
        value = rest >> lowest & (1 << width) - 1
        rest ^= value << lowest
        if value:
            words.append(field if width == 1 else f"{field}={value}")
    return " ".join(words + ([f"not decoded: {rest:x}"] if fields and rest else []))


def spttrace(arguments: list[str]) -> int:
    if arguments:
        print("usage: spttrace < ptout.trace", file=sys.stderr)
        return 1
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(os.fsencode(_with_register_names(os.fsdecode(line).rstrip("\r\n"))) + b"\n")
    return 0
