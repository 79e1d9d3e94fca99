"""The recorder with each kind of Valgrind, and when Valgrind itself fails."""

import re
import subprocess
from pathlib import Path

import pytest

FAIR_LOCK = "const int vgModuleLocal_linux_ticket_lock_ops = 1;"


@pytest.fixture(autouse=True)
def under_valgrind(footfall, valgrind):
    footfall.engine = "valgrind"


def run_cmake(footfall, commands):
    script = footfall.folder / "script.cmake"
    script.write_text("cmake_minimum_required(VERSION 3.22)\n"
                      f'include("{footfall.root}/src/capture/valgrind/tool/Valgrind.cmake")\n{commands}\n')
    done = subprocess.run(["cmake", "-P", script], cwd=footfall.folder, capture_output=True, text=True)
    return done.returncode, " ".join(done.stderr.split())


@pytest.mark.parametrize("source, flags, cause", [
    (FAIR_LOCK, [], None),
    (FAIR_LOCK, ["-flto", "-ffat-lto-objects"], None),
    (FAIR_LOCK, ["-flto", "-fno-fat-lto-objects"], "--enable-lto"),
    ("int other;", [], "--fair-sched"),
])
def test_a_valgrind_that_the_recorder_cannot_work_with_stops_the_build(footfall, source, flags, cause):
    (footfall.folder / "core.c").write_text(source)
    subprocess.run(["gcc", "-c", *flags, "core.c"], cwd=footfall.folder, check=True)
    subprocess.run(["gcc-ar", "rcs", "core.a", "core.o"], cwd=footfall.folder, check=True)
    status, said = run_cmake(footfall, "footfall_check_valgrind(3.99.0 core.a)")
    if cause is None:
        assert (status, said) == (0, "")
    else:
        assert status != 0 and cause in said and "PKG_CONFIG_PATH" in said


def test_the_copyright_file_follows_valgrinds_licence(footfall, program):
    for version, licence in [("3.19.0", "2"), ("3.25.1", "2"), ("3.26.0", "3"), ("3.27.1", "3")]:
        assert run_cmake(footfall, f"footfall_valgrind_gpl_version({version} gpl)\nmessage(${{gpl}})") == (0, licence)
    headers = re.search("VALGRIND_INCLUDE_DIRS:INTERNAL=(.*)", (footfall.build / "CMakeCache.txt").read_text())[1]
    licence = re.search(r"either version (\d)", (Path(headers) / "pub_tool_basics.h").read_text())[1]
    assert f"version {licence} or later: see /usr/share/common-licenses/GPL-{licence}." in (
        footfall.build / "copyright").read_text()


def test_static_data_fits_up_to_the_same_limit_with_every_valgrind(footfall, program):
    def with_mebibytes(count):
        return program("foreign_names.c", "-fPIE", "-pie", f"-DSTATIC_BYTES={count << 20}")

    footfall("record", "--", with_mebibytes(1343))
    assert "of static data" in footfall("record", "--", with_mebibytes(1345), status=125).stderr


def test_a_child_that_valgrind_cannot_start_fails_the_run(footfall, program):
    large = program("foreign_names.c", "-DSTATIC_BYTES=1500000000")
    report = footfall.run("--", "sh", "-c", '"$0"; echo after', large, status=125)
    assert (report.loss_kinds, report.stdout) == (["recorder-failure"], "after\n")
    assert "foreign_names" in report["losses"][0]["detail"]


def test_a_child_that_fails_by_itself_is_no_failure_of_the_recorder(footfall):
    script = footfall.folder / "script"
    script.write_text("#!/no/such/interpreter\n")
    script.chmod(0o755)
    report = footfall.run("--", "sh", "-c", "./script; /bin/false; sleep 9 & kill $!; wait")
    assert "recorder-failure" not in report.loss_kinds


def test_an_exec_that_valgrind_cannot_survive_fails_the_run(footfall):
    report = footfall.run("--", "sh", "-c", '/bin/true "$(printf %0200000d 0)"; true', status=125)
    assert report.loss_kinds == ["recorder-failure"]
