"""Reading traces: a .pb file beside libprotobuf and `wc -l`, and each text format beside `wc -l`."""

import shutil
from collections.abc import Callable
from pathlib import Path

from measuring import MEGABYTE, measure, medians
from workloads import Workload

EVENTS = 100_000_000
TEXT_ROWS = 1_000_000
TEXT_BYTES = 500_000_000

# From the cells of `convert --to csv`: timestamp, thread, address, operation, outcome, size, instruction.
TEXT_FORMS: dict[str, Callable[[list[str]], str]] = {
    "four columns": lambda c: f"{c[0]},{c[2]},{c[3][0]},{c[5]}\n",
    "trace's CSV": lambda c: ",".join(c[:5]) + "\r\n",
    "lackey": lambda c: f"I  {c[6][2:]:0>8},4\n {'L' if c[3] == 'READ' else 'S'} {c[2][2:]:0>8},{c[5]}\n",
    "pinatrace": lambda c: f"{c[6]}: {c[3][0]} {c[2]}\n",
    "din": lambda c: f"{int(c[3] == 'WRITE')} {c[2][2:]}\n",
    "Ramulator": lambda c: f"{c[2]} {c[3][0]}\n",
    "DRAMsim3": lambda c: f"{c[2]} {c[3]} {c[0][-9:]}\n",
}


def binary_speed(footfall: str, programs: Path, recording: str, folder: Path, repeat: int) -> None:
    trace, tenth = str(folder / "memtrace_1.pb"), str(folder / "memtrace_2.pb")
    measure([footfall, "convert", recording, "--to", "memtrace", "-o", trace])
    measure([footfall, "convert", recording, "--to", "memtrace", "-o", tenth, "--limit", str(EVENTS // 10)])
    usages = medians({
        "wc -l": ["wc", "-l", trace],
        "libprotobuf": [str(programs / "protobuf_loop"), trace],
        "summary": [footfall, "trace", trace],
        "CSV": [footfall, "trace", trace, "--format", "csv"],
        "CSV of a tenth": [footfall, "trace", tenth, "--format", "csv"],
        "--limit 1000": [footfall, "trace", trace, "--format", "csv", "--limit", "1000"],
    }, repeat)
    print(f"A .pb file of {EVENTS / 1e6:.0f} M events, {Path(trace).stat().st_size / 1e9:.1f} GB"
          " (targets: summary 30 M events/s, CSV 15 M, and 3x libprotobuf)")
    print("                seconds  M events/s  x wc's time  x libprotobuf's speed  peak MB")
    for name, usage in usages.items():
        rates = (f"{EVENTS / 1e6 / usage.seconds:>11.1f} {usage.seconds / usages['wc -l'].seconds:>12.1f}"
                 f" {usages['libprotobuf'].seconds / usage.seconds:>22.1f}")
        is_whole = name not in ("CSV of a tenth", "--limit 1000")
        print(f"{name:<15} {usage.seconds:>7.2f} {rates if is_whole else '':>47} {usage.peak_bytes / MEGABYTE:>8.0f}")
    print(flush=True)
    for path in (trace, tenth):
        Path(path).unlink()


def text_speed(footfall: str, recording: str, folder: Path, repeat: int) -> None:
    table, part, whole = folder / "table.csv", folder / "part.txt", folder / "whole.txt"
    measure([footfall, "convert", recording, "--to", "csv", "-o", str(table), "--limit", str(TEXT_ROWS)])
    print(f"The summary of {TEXT_BYTES / MEGABYTE:.0f} MB of text (target: 300 MB/s)")
    print("format          MB/s  x wc's time")
    for name, form in TEXT_FORMS.items():
        with table.open() as rows, part.open("w", newline="") as out:
            rows.readline()
            out.writelines(form(row.rstrip().split(",")) for row in rows)
        with whole.open("wb") as copies:
            while copies.tell() < TEXT_BYTES:
                with part.open("rb") as source:
                    shutil.copyfileobj(source, copies)
        usages = medians({"wc": ["wc", "-l", str(whole)], "footfall": [footfall, "trace", str(whole)]}, repeat)
        seconds = usages["footfall"].seconds
        print(f"{name:<13} {whole.stat().st_size / MEGABYTE / seconds:>6.0f} {seconds / usages['wc'].seconds:>12.1f}",
              flush=True)
    print()


def trace_speed(footfall: str, programs: Path, workload: Workload, folder: Path, repeat: int) -> None:
    recording = str(folder / "events.ffr")
    measure([footfall, "record", "--skip", "20M", "--limit", str(EVENTS), "--stop-at-limit", "-o", recording,
             "--", *workload.command])
    binary_speed(footfall, programs, recording, folder, repeat)
    text_speed(footfall, recording, folder, repeat)
