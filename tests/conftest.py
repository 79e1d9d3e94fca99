"""What every end-to-end test needs: the built footfall, and tiny programs compiled on demand."""

import functools
import json
import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FOOTFALL_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "tests" / "programs"
# Tests never hand on this machine's variables, since a recording may keep them.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}
TIMEOUT_SECONDS = 120

# nohup and a script's `&` leave these ignored. footfall would inherit that, and tests that send them would hang.
for ignorable in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(ignorable) == signal.SIG_IGN:
        signal.signal(ignorable, signal.SIG_DFL)


def check_sums(memory):
    """Every breakdown adds up to its total."""
    for kind in ("reads", "writes"):
        for table in ("functions", "lines", "processes", "per_thread"):
            assert sum(row[kind] for row in memory[table]) == memory[kind], table
        assert sum(memory[kind[:-1] + "_sizes"].values()) == memory[kind]
    for table in ("functions", "lines"):
        for cache in memory["caches"]:
            assert sum(row["misses"][cache["name"]] for row in memory[table]) == cache["misses"]
        assert sum(row["tlb_misses"] for row in memory[table]) == memory["tlb"]["misses"]
        assert sum(row["page_faults"] for row in memory[table]) == memory["page_faults"]
    for cache in [cache for cache in memory["caches"] if cache["name"] != "L1I"] if "objects" in memory else ():
        assert sum(cache["causes"].values()) == cache["misses"]
        assert sum(row["misses"][cache["name"]] for row in memory["objects"]) == cache["misses"]
    for kind in ("reads", "writes") if "objects" in memory else ():
        assert sum(row[kind] for row in memory["objects"]) == memory[kind]
        assert all(sum(user[kind] for user in row["lines"]) == row[kind] for row in memory["objects"])
    if "time" in memory:
        for kind in ("reads", "writes"):
            assert sum(row[kind] for row in memory["user_lines"]) == memory[kind]
        assert all(sum(field["stall_ns"] for field in row["fields"]) <= row["stall_ns"] for row in memory["types"])
        for table in ("functions", "lines", "user_lines", "objects"):
            assert sum(row["stall_ns"] for row in memory[table]) == memory["time"]["stall_ns"], table
            assert [row["stall_ns"] for row in memory[table]] == sorted(
                (row["stall_ns"] for row in memory[table]), reverse=True), table
        assert sum(row["stall_ns"] for row in memory["findings"]) <= memory["time"]["stall_ns"]
        assert all(1 <= row["gain"]["low"] <= row["gain"]["high"] for row in memory["findings"])
    if "bursts" not in memory:
        reuse = memory["reuse"]
        assert reuse["cold"] + sum(row["count"] for row in reuse["histogram"]) == memory["touches"]


class Report(dict):
    def __init__(self, text):
        super().__init__(json.loads(text))
        self.memory = self["memory"]
        self.loss_kinds = [loss["kind"] for loss in self["losses"]]
        check_sums(self.memory)

    def counts(self, name):
        """The reads and writes of a function, with the compiler's clones of it."""
        rows = [row for row in self.memory["functions"]
                if row["name"].split(".")[0].split("(")[0] == name]
        return sum(row["reads"] for row in rows), sum(row["writes"] for row in rows)

    @property
    def swept(self):
        return self.counts("sweep")[1]


class Footfall:
    """Runs footfall in a folder of the test's own."""

    root, build = ROOT, BUILD
    engine = None  # for every `run` and `record`
    costs = ()  # options for every `run` and `report`

    def __init__(self, folder):
        self.folder = folder

    def start(self, *arguments, env=None, wrapper=(), **options):
        if self.engine and arguments[0] in ("run", "record"):
            arguments = arguments[0], "--engine", self.engine, *arguments[1:]
        if self.costs and arguments[0] in ("run", "report"):
            arguments = arguments[0], *self.costs, *arguments[1:]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*wrapper, BUILD / "bin" / "footfall", *map(str, arguments)], cwd=self.folder,
            env={**ENVIRONMENT, **(env or {})}, text=True, errors="replace", **{**streams, **options})

    def __call__(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def read(self, name):
        return Report((self.folder / name).read_text())

    def report(self, *arguments, **options):
        return Report(self("report", "--format", "json", *arguments, **options).stdout)

    def run(self, *arguments, **options):
        """The live report, after checking that the recording gives exactly the same."""
        done = self("run", "-q", "-o", "live.json", "-o", "live.ffr", *arguments, **options)
        live = self.read("live.json")
        shape = [word for option in ("--cache", "--icache", "--tlb", "--machine") if option in arguments
                 for word in arguments[arguments.index(option):][:2]]
        assert self.report("live.ffr", *shape) == live
        live.stdout, live.stderr = done.stdout, done.stderr
        return live


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture
def footfall(tmp_path):
    return Footfall(tmp_path)


@pytest.fixture(scope="session")
def default_costs(tmp_path_factory):
    footfall = Footfall(tmp_path_factory.mktemp("costs"))
    (footfall.folder / "t.csv").write_text("addr,op,size\n0x40,R,8\n")
    costs = footfall.report("t.csv").memory["time"]["costs"]
    return {**costs, "caches": costs["caches"][:3]}


@pytest.fixture(scope="session")
def slow_memory(tmp_path_factory, default_costs):
    """The options for a machine with dear misses and free page faults, where even a tiny program has findings."""
    def slowed(level):
        return {key: value * (20 if key.endswith("_ns") else 1) for key, value in level.items()}

    first, *others = default_costs["caches"]
    path = tmp_path_factory.mktemp("costs") / "slow.json"
    path.write_text(json.dumps({"costs": {
        **default_costs, "caches": [first, *map(slowed, others)], "memory": slowed(default_costs["memory"]),
        "page_fault_ns": 0, "huge_page_fault_ns": 0, "contended_write_ns": 150, "contended_atomic_ns": 150}}))
    return "--machine", path


@pytest.fixture
def valgrind():
    """The options that choose the Valgrind engine."""
    if not (BUILD / "libexec" / "footfall" / "footfall-recorder").exists():
        pytest.skip("footfall was built without Valgrind")
    return "--engine", "valgrind"


@pytest.fixture(params=["native", "valgrind"])
def engine(request, footfall):
    """Runs a test once with each engine."""
    if request.param == "valgrind":
        request.getfixturevalue("valgrind")
    footfall.engine = request.param
    return request.param


@pytest.fixture
def python(footfall):
    """Runs Python in the test's folder, with a folder of the checkout on its path; gives the JSON that it prints."""

    def run(*arguments, path=".", **variables):
        environment = {"FOOTFALL_BUILD": footfall.build, "PYTHONPATH": footfall.root / path, **variables}
        return json.loads(subprocess.run([sys.executable, "-B", *arguments], cwd=footfall.folder, env=environment,
                                         stdout=subprocess.PIPE, check=True, timeout=TIMEOUT_SECONDS).stdout)

    return run


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Compiles a file of tests/programs, and gives the path of the result."""
    if platform.machine() != "x86_64":
        pytest.skip("the recorder runs on x86-64 only")

    @functools.cache
    def compile_program(source, *flags, compiler="gcc"):
        path = tmp_path_factory.mktemp("program") / Path(source).stem
        usual = [] if compiler == "rustc" else ["-O2", "-pthread", f"-I{ROOT / 'include'}"]
        subprocess.run([compiler, *usual, "-g", PROGRAMS / source, "-o", path, *flags], cwd=path.parent, check=True)
        return path

    return compile_program


@pytest.fixture
def linked(footfall, program):
    """Compiles a file of tests/programs with libfootfall. A tail call would put a function's epilogue in its region."""
    folder = footfall.build / "lib"
    return lambda source, *flags, **options: program(
        source, *flags, "-fno-optimize-sibling-calls", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lfootfall", **options)


@pytest.fixture(scope="session")
def line_of():
    """The number of the line of a test program that holds some text."""

    def find(source, text):
        lines = (PROGRAMS / source).read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if text in line)

    return find


@pytest.fixture(params=["root", "unprivileged"])
def user(request):
    """What goes before a command. Root without capabilities is an ordinary user to perf, and can read the tests."""
    is_root = os.geteuid() == 0
    if request.param == "root" and not is_root:
        pytest.skip("it needs root")
    if request.param == "root" or not is_root:
        return []
    wrapper = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("capabilities cannot be dropped here")
    return wrapper


@pytest.fixture(scope="session")
def has_pmu():
    done = subprocess.run(["perf", "stat", "-x,", "-e", "instructions:u", "true"], capture_output=True, text=True)
    return any(line[:1] in tuple("123456789") for line in done.stderr.splitlines())


@pytest.fixture
def pmu(has_pmu):
    if not has_pmu:
        pytest.skip("`perf stat -e instructions true` counts nothing here")


@pytest.fixture
def no_pmu(has_pmu):
    if has_pmu:
        pytest.skip("this machine has a PMU")
