"""The site, the variable and the type of each object, and the user's line for each cost."""

import shutil
import subprocess
import sys

import pytest

BUILDS = [("-O0",), ("-O1", "-gdwarf-4"), ("-O2",), ("-O3", "-gdwarf-4")]
IN_C = {
    101: ("plain = ", "plain", "double"), 102: ("log = ", "log", "long"), 103: ("table = ", "table", "Entry"),
    104: ("first = ", "first", "float"), 105: ("second = ", "second", "uint32_t"),
    106: ("headed = ", "headed", "point"), 107: ("wide = ", "wide", "double"), 108: ("&given", "given", "short"),
    109: ("path = ", "path", "point"), 110: ("for the registry", "registry", "Entry"),
    111: ("for the offsets", "roads.offsets", "int"), 112: ("positions = ", "roads.positions", "point"),
    114: ("mmap(", "mapped", "point"), 115: ("untyped = ", "untyped", None), 116: ("uneven = ", "uneven", None),
    118: ("line = ", "line", "text"), 119: ("for each map", "maps[].offsets", "int"),
    120: ("for each row", "rows[]", "double"), 121: ("derived = ", "derived", None),
    122: ("span* header = ", "header", "span"), 123: ("both = ", "both", None)}
IN_CXX = {
    101: ("orders(100)", "orders", "shop::Order"), 102: ("push_back", "odd", "long"),
    103: ("push_back", "even", "long"),
    104: ("table[key]", "by_number.table", "Page>"), 105: ("&tree[1]", "tree", "Page>"),
    106: ("emplace_back", "pages", "Page"), 107: ("new Circle", "shape", "Circle"),
    108: ("new double", "left.cells", "double"), 109: ("new double", "right.cells", "double")}


def filled(report):
    """The objects that fill() wrote to, by the number of words."""
    return {sum(user["writes"] for user in row["lines"] if user["function"] == "fill"): row
            for row in report.memory["objects"]}


def by_variable(report):
    return {row.get("variable"): row for row in reversed(report.memory["objects"])}


def check_names(report, source, expected, line_of):
    objects = filled(report)
    for words, (text, variable, type_name) in expected.items():
        row = objects[words]
        assert (row["line"], row.get("variable")) == (line_of(source, text), variable)
        assert row["type"].endswith(type_name) if type_name else "type" not in row, variable


@pytest.mark.parametrize("flags", BUILDS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_wrappers_are_seen_through(footfall, program, line_of, compiler, flags):
    report = footfall.run("--", program("names.c", *flags, compiler=compiler))
    check_names(report, "names.c", IN_C, line_of)
    objects = filled(report)
    assert (objects[113]["kind"], objects[113]["variable"], objects[113]["type"]) == ("global", "corners", "point")
    # A pool's block is not the first item that it hands out.
    assert objects[117]["line"] == line_of("names.c", "the pool's own")
    assert objects[117].get("type", "char") == "char"
    # Each word is x or y in turn, also behind a header. Two counts are odd, and new_points() sets an x.
    point, = (row for row in report.memory["types"] if row["name"] == "point")
    span, = (row for row in report.memory["types"] if row["name"] == "span")
    assert [field["writes"] for field in span["fields"]] == [1, 1]
    x, y = (field["writes"] for field in point["fields"])
    assert x - y == 3 and y >= sum(words // 2 for words in (106, 109, 112, 113, 114))


@pytest.mark.parametrize("flags", [("-O0",), ("-O2",)])
def test_a_header_is_not_taken_for_an_array(footfall, program, flags):
    report = footfall.run("--", program("headers.c", *flags))
    objects = by_variable(report)
    assert [objects[name].get("type") for name in ("numbers", "alike", "array", "from_one")] == [
        None, None, "pair", "pair"]
    pair, = (row for row in report.memory["types"] if row["name"] == "pair")
    assert pair["fields"][0]["writes"] >= 1999 and pair["fields"][1]["writes"] < 10


@pytest.mark.parametrize("flags", [("-no-pie", "-fno-pie"), ("-static",), ("-flto",), ("-fPIC", "-fno-plt")])
def test_other_ways_to_link(footfall, program, line_of, flags):
    # Once its size is a constant, a block whose first element has code of its own may have a header.
    expected = {**IN_C, 109: ("path = ", "path", None)} if "-flto" in flags else IN_C
    check_names(footfall.run("--", program("names.c", *flags)), "names.c", expected, line_of)


@pytest.mark.parametrize("frame_bytes", [8, 100_000])
def test_variables_that_are_spilled_to_the_stack(footfall, frame_bytes):
    names = [f"array{i}" for i in range(12)]
    (footfall.folder / "app.c").write_text("\n".join([
        "#include <stdlib.h>", "int main(int count, char** words) {", f"volatile char frame[{frame_bytes}];",
        "struct { long* first; long* second; } both, *volatile seen = &both;", "both.second = malloc(800);",
        *(f"long* {name} = malloc(800 * count);" for name in names), "for (int i = 0; i < 100 * count; ++i) {",
        *(f"((volatile long*){name})[i] = i;" for name in [*names, "seen->second"]), "}", "return frame[0] = 0; }"]))
    subprocess.run(["gcc", "-O2", "-g", "-fstack-clash-protection", "app.c", "-o", "app"], cwd=footfall.folder,
                   check=True)
    assert set(by_variable(footfall.run("--", "./app"))) >= {*names, "both.second"}


def test_under_valgrind(footfall, program, line_of, valgrind):
    check_names(footfall.run(*valgrind, "--", program("names.c")), "names.c", IN_C, line_of)


def test_wrappers_without_debug_information(footfall, program):
    objects = filled(footfall.run("--", program("names.c", "-g0")))
    for words in (101, 102, 103, 106, 107, 109):
        assert objects[words]["function"] == "use_wrappers"
        assert "variable" not in objects[words] and "type" not in objects[words]
    assert (objects[110]["function"], objects[117]["function"]) == ("start_registry", "from_pool")


def test_a_recording_needs_no_binary_and_no_skipped_records(footfall, program, line_of):
    shutil.copy(program("names.c", "-static"), footfall.folder / "app")
    footfall("record", "--", "./app")
    (footfall.folder / "app").unlink()
    whole = footfall.report("footfall.ffr")
    check_names(whole, "names.c", IN_C, line_of)
    late = footfall.report("footfall.ffr", "--skip", whole.memory["reads"] + whole.memory["writes"] - 3000)
    assert filled(late)[118]["variable"] == "line"


@pytest.mark.parametrize("is_later", [False, True])
@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_alloc_fn_names_a_wrapper_that_keeps_its_block(footfall, program, line_of, is_later, flags):
    options = ("--alloc-fn", "from_pool", "--alloc-fn", "start_registry", "--alloc-fn", "absent")
    recorded = footfall("record", *(() if is_later else options), "--", program("names.c", *flags))
    reported = footfall("report", "footfall.ffr", "-o", "r.json", *(options if is_later else ()))
    objects = filled(footfall.read("r.json"))
    assert objects[117]["line"] == line_of("names.c", "pooled = ") and objects[117].get("type") != "point"
    assert objects[110]["line"] == line_of("names.c", "  start_registry();")
    warnings = recorded.stderr + reported.stderr
    assert warnings.count("had no effect") == 1 and "absent" in warnings


@pytest.mark.parametrize("flags", BUILDS)
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_containers_and_their_algorithms(footfall, program, line_of, compiler, flags):
    report = footfall.run("--", program("containers.cpp", *flags, compiler=compiler))
    check_names(report, "containers.cpp", IN_CXX, line_of)
    objects = filled(report)
    assert objects[110].get("variable", "owners[]").startswith("owners") and objects[110].get("type", "Page") == "Page"
    assert objects[111].get("type", "Book") == "Book"
    names = [row["name"] for row in report.memory["objects"] if "variable" in row and row["kind"] == "heap"]
    assert len(set(names)) == len(names)

    lines = {row["line"]: row for row in report.memory["user_lines"] if row["file"].endswith("containers.cpp")}
    whole, some = (lines[line_of("containers.cpp", text)] for text in ("sorts all", "sorts some"))
    assert 4 * some["reads"] < whole["reads"] < 8 * some["reads"]
    assert any("__introsort_loop" in part["function"] for part in whole["library"])
    assert not any("/c++/" in row["file"] for row in report.memory["user_lines"])
    assert any("/c++/" in row["file"] for row in report.memory["lines"])


@pytest.mark.parametrize("flags", [("-O0",), ("-O2",)])
def test_fortran(footfall, program, line_of, flags):
    report = footfall.run("--", program("names.f90", *flags, compiler="gfortran"))
    objects = by_variable(report)
    assert (objects["grid"]["type"], objects["swarm"]["type"]) == ("real(kind=8)", "particle")
    product, = (row for row in report.memory["user_lines"]
                if row["line"] == line_of("names.f90", "matmul") and row["file"].endswith(".f90"))
    assert product["reads"] > report.memory["reads"] / 2


@pytest.mark.parametrize("flags", [("-Copt-level=0",), ("-Copt-level=3",), ("--cfg", "own_allocator")])
def test_rust(footfall, program, line_of, flags):
    report = footfall.run("--", program("names.rs", *flags, compiler="rustc"))
    objects = by_variable(report)
    bodies = objects["bodies"]
    assert (bodies["type"], bodies["line"]) == ("names::Body", line_of("names.rs", "push"))
    assert bodies["peak_bytes"] == 65536 * 32
    assert objects["counts"]["line"] == line_of("names.rs", "entry") and "type" not in objects["counts"]
    busiest = max(report.memory["user_lines"], key=lambda row: row["reads"])
    assert busiest["line"] == line_of("names.rs", "entry")


def test_rust_vectors_within_structs(footfall, program):
    flags = "-Copt-level=3", "-Csymbol-mangling-version=v0"
    memory = footfall.run("--", program("names_in_structs.rs", *flags, compiler="rustc")).memory
    objects = {row["bytes"]: row for row in memory["objects"] if row["kind"] == "heap"}
    assert [(objects[size].get("variable", "").split(".")[-1], objects[size].get("type"))
            for size in (2002, 3003, 4004, 5005, 8008)] == [
        ("lengths", "u16"), ("bytes", "u8"), ("costs", "f32"), ("bytes", "u8"), ("squares", "u64")]
    functions = [row["name"] for row in memory["functions"]]
    assert "names_in_structs::in_a_large_frame" in functions and not any(name.startswith("_R") for name in functions)


def test_rusts_v0_symbols(footfall):
    names = {
        "_RNvNtCs1a_3app5store4load": "app::store::load",
        "_RNCNvC3app4mains_0B3_.llvm.7": "app::main::{closure#1}",
        "_RNvMC3appINtB2_5TableAhj4_Kb1_E3get": "app::Table<[u8; 4], true>::get",
        "_RNvXC3appRSlNtB2_4Show4show": "<&[i32] as app::Show>::show",
        "_RINvC3app3runFUKCPhEbDNtB2_4Iterp4ItemTeuEEL_E":
            'app::run<unsafe extern "C" fn(*const u8) -> bool, dyn app::Iter<Item = (str, ())>>'}
    # These are cut short, refer to themselves, or nest too deeply.
    names |= {symbol: symbol for symbol in ("_RNvC3app9cut", "_RNvB_4loop", "_RINvC1a1f" + "S" * 300 + "hE")}
    (footfall.folder / "app.c").write_text("volatile int n;\n" + "".join(
        f'void f{i}(void) __asm__("{symbol}"); void f{i}(void) {{ ++n; }}\n' for i, symbol in enumerate(names))
        + "int main(void) {" + "".join(f"f{i}();" for i in range(len(names))) + "}")
    subprocess.run(["gcc", "app.c", "-o", "app"], cwd=footfall.folder, check=True)
    assert {row["name"] for row in footfall.run("--", "./app").memory["functions"]} >= set(names.values())


@pytest.mark.parametrize("flags", [("-DJEMALLOC", "-ljemalloc"), ("-DMIMALLOC", "-lmimalloc"), ("-ltcmalloc_minimal",)])
def test_other_allocators(footfall, program, engine, flags):
    objects = by_variable(footfall.run("--", program("allocators.c", *flags)))
    assert [(objects[name]["bytes"], objects[name]["writes"]) for name in ("first", "grown")] == [
        (8000, 1000), (80000, 20000)]


def test_numpy_arrays_are_apart(footfall):
    script = "import numpy; a = numpy.ones(100000); b = numpy.ones(100000); [a.sum() for _ in range(9)]; b.sum()"
    footfall("run", "-q", "-o", "r.json", "--", sys.executable, "-c", script, env={"OPENBLAS_NUM_THREADS": "1"})
    reads = sorted(row["reads"] for row in footfall.read("r.json").memory["objects"] if row["bytes"] == 800000)
    assert len(reads) == 2 and reads[1] == 9 * reads[0]


@pytest.fixture
def split_program(footfall):
    def build(compiler, version):
        source = footfall.root / "tests/programs/containers.cpp"
        for command in ([compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", source],
                        [compiler, "containers.o", "-o", "app"], ["llvm-dwp", "containers.dwo", "-o", "app.dwp"]):
            subprocess.run(command, cwd=footfall.folder, check=True)

    return build


@pytest.mark.parametrize("compiler, version, removed", [
    ("g++", 4, "containers.dwo"), ("g++", 5, "containers.dwo"), ("clang++", 5, "containers.dwo"),
    ("g++", 5, "app.dwp")])
def test_split_debug_information(footfall, split_program, line_of, compiler, version, removed):
    split_program(compiler, version)
    (footfall.folder / removed).unlink()
    report = footfall.run("--", "./app")
    check_names(report, "containers.cpp", IN_CXX, line_of)
    assert report.loss_kinds == []


@pytest.mark.parametrize("kept_bytes, cause", [(None, "it is not there"), (2000, "it has no index")])
def test_split_debug_information_that_cannot_be_read(footfall, split_program, kept_bytes, cause):
    split_program("g++", 5)
    (footfall.folder / "containers.dwo").unlink()
    package = footfall.folder / "app.dwp"
    package.write_bytes(package.read_bytes()[:kept_bytes]) if kept_bytes else package.unlink()
    report = footfall.run("--", "./app")
    loss, = report["losses"]
    assert loss["kind"] == "unread-debug-info"
    assert all(words in loss["detail"] for words in ("containers.dwo", "app.dwp", cause))
    assert filled(report)[101]["function"] == "use_vectors()" and "type" not in filled(report)[101]


def test_compressed_sections_and_types_of_their_own(footfall, program, line_of):
    for flags in (("-gz",), ("-fdebug-types-section",)):
        check_names(footfall.run("--", program("containers.cpp", *flags, compiler="g++")), "containers.cpp", IN_CXX,
                    line_of)


def test_dwz(footfall, program, line_of):
    for name in ("app", "twin"):
        shutil.copy(program("containers.cpp", compiler="g++"), footfall.folder / name)
    subprocess.run(["dwz", "-m", footfall.folder / "shared.debug", "app", "twin"], cwd=footfall.folder, check=True)
    check_names(footfall.run("--", "./app"), "containers.cpp", IN_CXX, line_of)
    (footfall.folder / "shared.debug").unlink()
    report = footfall.run("--", "./app")
    assert "shared.debug" in report["losses"][0]["detail"]
    assert filled(report)[101]["line"] == line_of("containers.cpp", "orders(100)")
