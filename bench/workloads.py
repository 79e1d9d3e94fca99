"""The benchmark's programs, and the inputs that they get, made from a fixed seed."""

import itertools
import random
import shutil
import string
from dataclasses import dataclass
from pathlib import Path

SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)
INSERT INTO t SELECT i, i * 7919 % 100003, printf('name-%08x', i * 2654435761 % 4294967296) FROM n;
CREATE INDEX by_name ON t(name, k);
SELECT count(*), sum(k) FROM t WHERE name > 'name-8';
"""


@dataclass(frozen=True)
class Workload:
    name: str
    command: list[str]


def write_text(path: Path, lines: int, words_per_line: int) -> None:
    """Made-up words with the skewed frequencies of a real language."""
    rng = random.Random(1)
    letters = list(itertools.accumulate(1 / rank for rank in range(2, 28)))
    words = [
        "".join(rng.choices(string.ascii_lowercase, cum_weights=letters, k=rng.randint(2, 9)))
        for _ in range(20000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    with path.open("w", encoding="ascii") as out:
        for _ in range(lines):
            print(*rng.choices(words, cum_weights=weights, k=words_per_line), file=out)


def prepare(programs: Path, folder: Path) -> list[Workload]:
    """`programs` holds the built bench/programs; inputs go into `folder`."""
    prose, lines = folder / "prose.txt", folder / "lines.txt"
    write_text(prose, 47000, 10)
    write_text(lines, 120000, 4)
    # The system's interpreter, not a version manager's wrapper around one.
    python = shutil.which("python3", path="/usr/bin") or "python3"
    script = Path(__file__).parent / "programs" / "count_words.py"
    return [
        Workload("gzip", ["gzip", "-6", "-c", str(prose)]),
        Workload("sort", ["sort", "--parallel=1", str(lines)]),
        Workload("sqlite3", ["sqlite3", ":memory:", SQL]),
        Workload("matrix", [str(programs / "matrix")]),
        Workload("python", [python, "-S", str(script), str(prose)]),
        Workload("random", [str(programs / "random_walk")]),
    ]
