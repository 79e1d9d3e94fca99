"""What following objects costs a program that allocates much."""

from pathlib import Path

from measuring import MEGABYTE, measure, medians


def allocation_speed(footfall: str, programs: Path, folder: Path, repeat: int) -> None:
    program = str(programs / "allocations")
    run = [footfall, "run", "-o", str(folder / "report.json"), "--", program]
    usages = medians({"run": run, "cachegrind": ["valgrind", "--tool=cachegrind", "--cache-sim=yes",
                                                 "--cachegrind-out-file=/dev/null", program]}, repeat)
    ours, theirs = usages["run"], usages["cachegrind"]
    print(f"Ten million small allocations: {ours.seconds:.2f} s, {ours.seconds / theirs.seconds:.2f}x cachegrind"
          f" (target 2.0); peak memory {ours.peak_bytes / MEGABYTE:.0f} MB,"
          f" and {measure([*run, '1000000']).peak_bytes / MEGABYTE:.0f} MB for a tenth as many\n", flush=True)
