"""How `footfall meta` finds, starts and isolates the Python that reads drivers."""

import json
import os
import shutil
import sys

import pytest

REMEDY = "; install Python 3.9 or later, and put its python3 first on PATH"


@pytest.fixture(autouse=True)
def profilers(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "Makefile").write_text("CC = gcc\n")
        (tmp_path / name / "x_profilers.py").write_text(f"open('ran', 'w')\ncmd = ['{name}', '-a']\n")


def path_with_python(folder, script):
    """The variables under which python3 is this shell script."""
    folder.mkdir(exist_ok=True)
    (folder / "python3").write_text("#!/bin/sh\n" + script)
    (folder / "python3").chmod(0o755)
    return {"PATH": str(folder)}


def test_without_python_only_the_flags_are_missing(footfall, tmp_path):
    env = {"PATH": str(tmp_path / "nowhere")}
    message = "cannot read Python drivers: there is no python3 on PATH" + REMEDY
    for path in (".", "one", "one/x_profilers.py"):
        done = footfall("meta", "flags", path, env=env, status=1)
        assert (done.stdout, done.stderr) == ("", f"footfall: {message}\n")
    whole = json.loads(footfall("meta", "all", env=env).stdout)
    assert [each["error"] for each in whole["profiler_flags"].values()] == [message] * 2
    assert whole["build"] == json.loads(footfall("meta", "makefile", env=env).stdout)
    assert whole["build"]["one"]["build_summary"]["compiler_requirements"] == {"CC": "gcc"}
    assert whole["environment"]["machine"] == json.loads(footfall("meta", "env", env=env).stdout)["machine"]


def test_the_python_module_passes_that_message_on(python, tmp_path):
    result = python("-c", "import json, footfall.memsys.flags as flags\n"
                    "print(json.dumps(flags.ProfilerFlagParser().extract_flags('one')))",
                    path="python", PATH=tmp_path / "nowhere")
    assert result == {"error": "cannot read Python drivers: there is no python3 on PATH" + REMEDY}


@pytest.mark.parametrize("script, cause", [
    ("exit 1", "does not start"),
    (f'exec {sys.executable} -c "import sys; sys.version_info = (3, 6, 8)\n$3"', "is version 3.6")])
def test_a_python_that_will_not_do_is_named(footfall, tmp_path, script, cause):
    done = footfall("meta", "flags", env=path_with_python(tmp_path / "bin", script), status=1)
    assert done.stderr == f"footfall: cannot read Python drivers: {tmp_path}/bin/python3 {cause}{REMEDY}\n"


def test_a_copy_of_the_program_names_what_it_lacks(footfall, tmp_path):
    (tmp_path / "bin").mkdir()
    copy = shutil.copy(footfall.build / "bin/footfall", tmp_path / "bin")
    done = footfall("meta", "flags", wrapper=["sh", "-c", f'exec {copy} "$@"'], status=1)
    assert "lib/footfall/python/footfall/_drivers is missing; install footfall again" in done.stderr


def test_one_python_reads_all_drivers(footfall, tmp_path):
    env = path_with_python(tmp_path / "bin", f'echo started >> log; exec {sys.executable} "$@"')
    result = json.loads(footfall("meta", "flags", env=env).stdout)
    assert [each["base_commands"] for each in result.values()] == [{"x": "one"}, {"x": "two"}]
    assert (tmp_path / "log").read_text() == "started\n"


def test_a_crash_costs_one_driver(footfall, tmp_path):
    env = path_with_python(tmp_path / "bin", f'[ -e log ] && exec {sys.executable} "$@"; : > log; echo ready')
    result = json.loads(footfall("meta", "flags", env=env).stdout)
    assert result["one"]["error"].startswith("cannot read ./one/x_profilers.py: python3 crashed on it")
    assert result["two"]["base_commands"] == {"x": "two"}


def test_nothing_in_the_current_folder_or_beside_a_driver_is_run(footfall, tmp_path):
    for folder in (tmp_path, tmp_path / "one"):
        path_with_python(folder, ": > ran")
        for module in ("ast", "json", "_drivers", "footfall", "sitecustomize"):
            (folder / f"{module}.py").write_text("open('ran', 'w')\n")
    env = {"PATH": ":.:one:/usr/bin:/bin", "PYTHONPATH": f"{tmp_path}:{tmp_path}/one", "PYTHONHOME": str(tmp_path)}
    assert json.loads(footfall("meta", "flags", "one", env=env).stdout)["command_flags"] == {"x_flags": ["-a"]}
    assert "ran" not in os.listdir(tmp_path)
