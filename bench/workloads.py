"""The benchmark's programs, and the inputs that they get, made from a fixed seed."""

import itertools
import random
import shutil
import string
import subprocess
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


def write_source(path: Path, functions: int) -> None:
    """C with loops, switches and calls, so that many of a compiler's passes have work."""
    rng = random.Random(1)

    def expression(depth: int) -> str:
        if depth == 0:
            return rng.choice(["x", "y", "n", "data[x & 63]", "node->key", str(rng.randint(1, 999))])
        return f"({expression(depth - 1)} {rng.choice('+-*^&|')} {expression(depth - 1)})"

    def statement(callees: int) -> str:
        cases = " ".join(f"case {label}: y = {expression(1)}; break;" for label in range(5))
        return rng.choice([
            f"for (unsigned i = 0; i < n; i++) data[i] += i * {expression(2)};",
            f"for (struct Node* at = node; at; at = at->next) x += at->key ^ {expression(1)};",
            f"if (x > {expression(1)}) y += {expression(2)}; else node->key = {expression(2)};",
            f"switch (x % 7) {{ {cases} }}",
            f"x += f{rng.randrange(callees)}(node->next, data + 1, {expression(1)});",
        ])

    with path.open("w", encoding="ascii") as out:
        print("struct Node { struct Node* next; unsigned key; };", file=out)
        print("unsigned f0(struct Node* node, unsigned* data, unsigned n);", file=out)
        for number in range(1, functions + 1):
            print(f"unsigned f{number}(struct Node* node, unsigned* data, unsigned n) {{", "unsigned x = n, y = *data;",
                  *(statement(number) for _ in range(8)), "return x + y; }", sep="\n", file=out)


def prepare(programs: Path, folder: Path) -> list[Workload]:
    """`programs` holds the built bench/programs; inputs go into `folder`."""
    prose, lines, source = folder / "prose.txt", folder / "lines.txt", folder / "source.c"
    write_text(prose, 47000, 10)
    write_text(lines, 120000, 4)
    write_source(source, 8)
    # The compiler itself, since cachegrind would not follow gcc into its child.
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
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
        Workload("compiler", [compiler, "-quiet", "-nostdinc", "-O2", str(source), "-o", str(folder / "source.s")]),
        Workload("threads", [str(programs / "shared_table")]),
    ]
