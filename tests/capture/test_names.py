"""Functions and source lines."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()), ("g++", ("-gdwarf-4",)), ("g++", ("-gsplit-dwarf",)), ("g++", ("-flto",)),
    ("g++", ("-gz",)), ("clang++", ("-fno-vectorize",))])
def test_inlined_code_is_charged_to_the_innermost_line_of_the_users(
        footfall, program, line_of, compiler, flags):
    memory = footfall.run("--", program("calls.cpp", *flags, compiler=compiler)).memory
    rows = {row["line"]: (row["reads"], row["writes"])
            for row in memory["lines"] if row["file"] == str(footfall.root / "tests/programs/calls.cpp")}
    assert rows[line_of("calls.cpp", "the inlined line")] == (5000, 5000)
    assert rows[line_of("calls.cpp", "the user's line")][0] in range(5000, 5010)
    total, = (row for row in memory["functions"] if row["name"].startswith("app::Table<long>::total()"))
    assert (total["writes"], total["file"].endswith("/calls.cpp")) == (5000, True)


@pytest.mark.parametrize("place", ["beside", "search path", "build id"])
def test_separate_debug_files_are_found(footfall, program, place):
    def objcopy(*arguments):
        subprocess.run(["objcopy", *arguments], cwd=footfall.folder, check=True)

    shutil.copy(program("processes.c", "-Wl,--build-id=0xabcdef0123456789"), footfall.folder / "app")
    objcopy("--only-keep-debug", "app", "app.debug")
    objcopy("--strip-all", *([] if place == "build id" else ["--add-gnu-debuglink=app.debug"]), "app")
    if place != "beside":
        name = ".build-id/ab/cdef0123456789.debug" if place == "build id" else "app.debug"
        target = footfall.folder / "debug" / name
        target.parent.mkdir(parents=True)
        (footfall.folder / "app.debug").rename(target)
        assert footfall.run("--", "./app").swept == 0
    report = footfall.run(*([] if place == "beside" else ["--search-path", "debug"]), "--", "./app")
    assert report.swept == 1000
    assert any(row["file"].endswith("/sweep.h") for row in report.memory["lines"])


def test_a_recording_keeps_the_names_of_a_program_that_deletes_itself(footfall, program):
    shutil.copy(program("processes.c"), footfall.folder / "app")
    footfall("record", "--", "./app", "vanish")
    assert not (footfall.folder / "app").exists()
    assert footfall.report("footfall.ffr").swept == 1200


def test_a_library_that_is_emptied_after_use_keeps_its_names(footfall, program):
    shutil.copy(program("library.c", "-shared", "-fPIC"), footfall.folder / "plugin.so")
    assert footfall.run("--", program("processes.c"), "truncate", "./plugin.so").swept == 1300


def test_rust_names_lose_their_hash_and_escapes(footfall, program):
    report = footfall.run("--only-function", "work", "--", program("foreign_names.c"))
    assert [row["name"] for row in report.memory["functions"]] == ["app::Table<T>::work"]
    assert "but 'app::Table<T>::work' did" in footfall("report", "live.ffr", "--only-function", "Work").stderr


def test_a_strange_name_stays_text(footfall, program):
    name = b"a \x1b[2J\xff\"b".decode(errors="surrogateescape")
    shutil.copy(program("processes.c"), footfall.folder / name)
    assert footfall.run("--", f"./{name}").swept == 1000
    text = footfall("report", "live.ffr").stdout
    assert "\\x1b[2J\\xff" in text and "\x1b" not in text
