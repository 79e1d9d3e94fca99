"""What following objects costs a program that allocates much, and what each example's mend gains."""

from pathlib import Path

from measuring import MEGABYTE, measure, medians

# Rounds that take a native run some tenths of a second.
EXAMPLES = {"large-stride": 30, "pointer-chasing": 50, "low-line-use": 300, "conflict-misses": 100,
            "false-sharing": 40, "capacity": 50}


def allocation_speed(footfall: str, programs: Path, folder: Path, repeat: int) -> None:
    program = str(programs / "allocations")
    run = [footfall, "run", "-o", str(folder / "report.json"), "--", program]
    usages = medians({"run": run, "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=yes",
                                                 "--cachegrind-out-file=/dev/null", program]}, repeat)
    ours, theirs = usages["run"], usages["cachegrind"]
    print(f"Ten million small allocations: {ours.seconds:.2f} s, {ours.seconds / theirs.seconds:.2f}x cachegrind"
          f" (target 2.0); peak memory {ours.peak_bytes / MEGABYTE:.0f} MB,"
          f" and {measure([*run, '1000000']).peak_bytes / MEGABYTE:.0f} MB for a tenth as many\n", flush=True)


def mends(examples: Path, repeat: int) -> None:
    print("The examples, natively, in seconds\nfinding            slow  mended  times as fast")
    for kind, rounds in EXAMPLES.items():
        usages = medians({form: [str(examples / f"{kind}-{form}"), str(rounds)] for form in ("slow", "mended")}, repeat)
        slow, mended = usages["slow"].seconds, usages["mended"].seconds
        print(f"{kind:<16} {slow:>6.2f} {mended:>7.2f} {slow / mended:>14.1f}", flush=True)
    print()
