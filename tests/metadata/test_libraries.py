"""The C header and the Python modules, used as MemSysExplorer's users use them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parent / "samples"


@pytest.mark.parametrize("standard", ["c89", "c99"])
def test_the_c_library(footfall, program, tmp_path, standard):
    library = footfall.build / "lib"
    built = program("environment.c", f"-std={standard}", "-pedantic-errors", f"-L{library}",
                    f"-Wl,-rpath,{library}", "-lfootfall")
    done = subprocess.run([built], cwd=tmp_path, env={"MADE_UP_TOKEN": "a=b", "EMPTY": ""},
                          stdout=subprocess.PIPE, text=True, check=True)
    system, host, release, _, machine = os.uname()
    assert done.stdout == (f"Hostname: {host}\nSystem: {system} {release}\nArchitecture: {machine}\n"
                           f"Working directory: {tmp_path.resolve()}\nVariables: 2\n  MADE_UP_TOKEN=a=b\n  EMPTY=\n")


def test_environment_capture(python, capfd):
    real, everything, safe, minimal, unhidden, pid = python("-c", """if True:
        import json, os
        from tools.environment_capture import EnvironmentCapture
        os.environ["LD_PRELOAD"] = "/made/up.so"
        capture = EnvironmentCapture()
        os.environ["LATER"] = "1"
        print(json.dumps([[capture.get_variable(name) for name in ("MADE_UP_TOKEN", "EMPTY", "LATER")],
                          capture.get_all_variables(), capture.to_dict(), capture.to_dict(env="minimal"),
                          capture.to_dict(env="all"), os.getpid()]))
        """, MADE_UP_TOKEN="made-up", EMPTY="")
    assert real == ["made-up", "", None]
    assert list(safe) == ["hostname", "os_name", "os_version", "architecture", "working_directory", "process_id",
                          "timestamp_ns", "environment_variables"]
    assert (safe["os_name"], safe["process_id"]) == ("Linux", pid)
    assert safe["environment_variables"].keys() == everything.keys()
    shown = [safe["environment_variables"][name] for name in ("MADE_UP_TOKEN", "EMPTY", "LD_PRELOAD")]
    assert shown == ["[hidden]", "[hidden]", "/made/up.so"]
    assert minimal["environment_variables"] == {"LD_PRELOAD": "/made/up.so"}
    assert unhidden["environment_variables"] == everything
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("package, path", [("tools.", "."), ("", "tools")])
def test_the_parsers(python, tmp_path, package, path):
    for name in ("all/probe", "all/bare/below"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "Makefile").write_text("API_TOKEN = made-up\n")
        shutil.copy(SAMPLES / "probe_profilers.py", tmp_path / name)
    parsed, single, several, every, flags, all_flags, missing = python("-c", f"""if True:
        import json
        from {package}makefile_parser import *
        from {package}profiler_flag_parser import *
        calls = [MakefileParser().parse_makefile, get_single_profiler_build_metadata, get_profiler_build_metadata,
                 parse_multiple_makefiles, ProfilerFlagParser().extract_flags, extract_all_flags]
        paths = ["all/probe/Makefile", "all/probe", "all", "all", "all/probe", "all"]
        print(json.dumps([*(call(path) for call, path in zip(calls, paths)), [call("-gone") for call in calls]]))
        """, path=path)
    assert parsed["variables"] == {"API_TOKEN": {"value": "[hidden]", "operator": "="}}
    assert single["makefiles"] == {"main": parsed}
    assert several == {"probe": single}
    assert list(every) == ["all/bare/below/Makefile", "all/probe/Makefile"]
    assert flags["base_commands"]["probe"] == "probe-run"
    assert all_flags == {"probe": flags, "bare": {"profiler_name": "bare", "profiler_dir": "all/bare",
                                                  "message": "this folder has no *_profilers.py"}}
    error = {"error": "cannot read -gone: No such file or directory"}
    assert missing == [error, error, error, {}, error, error]


def test_the_parsers_show_credentials_only_if_asked(python, tmp_path):
    folder = tmp_path / "all" / "probe"
    folder.mkdir(parents=True)
    (folder / "Makefile").write_text("all:\n\tmysql -pmade-up\n")
    (folder / "probe_profilers.py").write_text("command = ['mysql', '-pmade-up']\n")
    shown = python("-c", """if True:
        import json
        from tools.makefile_parser import *
        from tools.profiler_flag_parser import *
        calls = [MakefileParser().parse_makefile, get_single_profiler_build_metadata, get_profiler_build_metadata,
                 parse_multiple_makefiles, ProfilerFlagParser().extract_flags, extract_all_flags]
        paths = ["all/probe/Makefile", "all/probe", "all", "all", "all/probe", "all"]
        print(json.dumps([["-p[hidden]" in str(call(path)), "made-up" in str(call(path)),
                           "made-up" in str(call(path, env="all"))] for call, path in zip(calls, paths)]))
        """)
    assert shown == [[True, False, True]] * 6


@pytest.mark.parametrize("script, arguments, key", [
    ("environment_capture.py", [], "hostname"),
    ("makefile_parser.py", [SAMPLES / "rules.mk"], "variables"),
    ("profiler_flag_parser.py", [SAMPLES], "command_flags")])
def test_the_modules_run_as_scripts(footfall, python, script, arguments, key):
    assert key in python(footfall.root / "tools" / script, *arguments)
