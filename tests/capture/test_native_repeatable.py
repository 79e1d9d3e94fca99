"""The same counts every time, and a gate that refuses runs which cannot be compared."""

import json
from pathlib import Path

import pytest

FEATURES = set(Path("/proc/cpuinfo").read_text().split())
NATIVE = "--engine", "native"
V2 = {"sse4.2", "popcnt", "ssse3"}
V3 = V2 | {"avx", "avx2", "fma", "bmi", "bmi2"}
V4 = V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
# This is so lenient that only a refusal to compare can trip it.
GATE = "--fail-above", "reads=1000"

needs_avx2 = pytest.mark.skipif("avx2" not in FEATURES, reason="the processor has no AVX2")
needs_avx512 = pytest.mark.skipif("avx512vl" not in FEATURES, reason="the processor has no AVX-512")


def anonymous(value):
    if isinstance(value, dict):
        return {key: anonymous(item) for key, item in value.items()
                if key not in ("pid", "pids", "tid", "tids", "command")}
    return [anonymous(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("source, flags, arguments", [
    ("kernels.c", (), ()), ("kernels.c", ("-static",), ()), ("walks.c", (), ("tree",)),
    ("native/kernel.c", (), ("the_clock",))])
def test_two_runs_give_the_same_report(footfall, program, source, flags, arguments):
    first, second = (footfall.run(*NATIVE, "--", program(source, *flags), *arguments).memory for _ in range(2))
    assert anonymous(first) == anonymous(second)


def test_the_environment_does_not_change_the_misses_of_the_stack(footfall, program):
    found = []
    for length in (0, 16, 32, 48, 5000):
        footfall("run", "-q", *NATIVE, "--cache", "L1=32K:8", "-o", "r.json", "--", program("native/surroundings.c"),
                 "stack", env={"X": "x" * length})
        report = footfall.read("r.json")
        found += [row["misses"]["L1"] for row in report.memory["functions"] if row["name"].startswith("walk_stack")]
    assert found == [found[0]] * 5 and found[0] > 20_000


def test_the_environment_moves_nothing(footfall, program):
    places = {footfall("record", *NATIVE, "--", program("native/surroundings.c"), "places",
                       env={"X": "x" * length}).stdout for length in (0, 16, 5000)}
    assert len(places) == 1


@pytest.mark.parametrize("isa, features, state", [
    ("x86-64-v2", V2, 0x3), pytest.param("x86-64-v3", V3, 0x7, marks=needs_avx2),
    pytest.param("x86-64-v4", V4, 0xe7, marks=needs_avx512)])
def test_a_program_sees_just_the_chosen_level(footfall, program, isa, features, state):
    command = *NATIVE, "--isa", isa, "--", program("native/surroundings.c")
    report = footfall.run(*command, "features")
    assert set(report.stdout.split()) == features | {"done"}
    assert (report["metadata"]["engine"], report["metadata"]["isa"]) == ("native", isa)
    assert footfall("record", *command, "saved_state").stdout == f"{state}\ndone\n"


@pytest.mark.parametrize("source, arguments", [
    ("kernels.c", ()), ("calls.cpp", ()),
    *(("walks.c", (walk,)) for walk in ("gather", "unrolled", "tree", "two-chases", "aligned", "in-turn"))])
def test_the_engines_agree_on_each_function(footfall, program, valgrind, source, arguments):
    path = program(source, compiler="g++" if source.endswith(".cpp") else "gcc")

    askers = "cpu", "resolver", "get_available_features"

    def counts(engine):
        footfall("run", "-q", *engine, "-o", "r.json", "--", path, *arguments)
        # The compiler's own code that asks about the processor gets different answers.
        return sorted((row["name"], row["reads"], row["writes"]) for row in footfall.read("r.json").memory["functions"]
                      if row["module"] == str(path) and not any(word in row["name"] for word in askers))

    native = counts(NATIVE)
    assert native == counts(valgrind)
    assert "main" in [name for name, _, _ in native]


def save(footfall, name, *options):
    footfall("run", "-q", *options, "-o", f"{name}.json", "-o", f"{name}.ffr", "--", "true")
    return footfall.read(f"{name}.json")


def test_a_gate_trips_between_engines(footfall, valgrind):
    assert save(footfall, "native", *NATIVE)["metadata"]["engine"] == "native"
    assert save(footfall, "valgrind", *valgrind)["metadata"]["engine"] == "valgrind"
    footfall("diff", "native.json", "native.ffr", *GATE)
    for old, new in (("valgrind.json", "native.json"), ("native.ffr", "valgrind.ffr")):
        assert "--engine" in footfall("diff", old, new, *GATE, status=3).stderr
        footfall("diff", old, new)


@needs_avx2
def test_a_gate_trips_between_levels(footfall):
    for name, isa in (("v2", "x86-64-v2"), ("v3", "x86-64-v3"), ("again", "x86-64-v3")):
        save(footfall, name, *NATIVE, "--isa", isa)
    footfall("diff", "v3.json", "again.json", "--fail-above", "reads=0")
    assert "--isa" in footfall("diff", "v2.json", "v3.json", *GATE, status=3).stderr


def test_a_report_that_names_no_engine_is_valgrinds(footfall, valgrind):
    save(footfall, "native", *NATIVE)
    old = save(footfall, "valgrind", *valgrind)
    for key in ("engine", "isa"):
        old["metadata"].pop(key, None)
    (footfall.folder / "old.json").write_text(json.dumps(old))
    footfall("diff", "old.json", "valgrind.json", *GATE)
    assert "--engine" in footfall("diff", "old.json", "native.json", *GATE, status=3).stderr
