"""`footfall meta` and --build-dir."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parent / "samples"
MAKEFILE = """\
APP_VERSION := 1.2
CC = gcc
OUT_DIR ?= out/$(APP_VERSION)
API_TOKEN = made-up-secret
URL = https://user:made-up-secret@example.org/$(API_TOKEN)
.PHONY: all
all: app
\tupload --password made-up-secret
"""


@pytest.fixture
def meta(footfall):
    return lambda *arguments, **options: json.loads(footfall("meta", *arguments, **options).stdout)


@pytest.fixture
def probe(tmp_path):
    folder = tmp_path / "probe"
    folder.mkdir()
    (folder / "Makefile").write_text(MAKEFILE)
    shutil.copy(SAMPLES / "probe_profilers.py", folder)
    return folder


def test_env_gives_the_host_and_follows_the_policy(meta, tmp_path):
    made_up = {"MADE_UP_TOKEN": "made-up", "CONFIG": "made-up", "OMP_NUM_THREADS": "3"}
    result = meta("env", env=made_up)
    assert list(result) == ["hostname", "os_name", "os_version", "architecture", "working_directory", "process_id",
                            "timestamp_ns", "environment_variables", "machine"]
    system, host, release, _, machine = os.uname()
    assert list(result.values())[:5] == [host, system, release, machine, str(tmp_path.resolve())]
    assert set(result["machine"]) - {"transparent_huge_pages"} == {
        "cpu", "architecture", "kernel", "cores", "memory_bytes", "caches"}
    assert [result["environment_variables"][name] for name in made_up] == ["[hidden]", "[hidden]", "3"]
    assert meta("env", "--env", "all", env=made_up)["environment_variables"]["MADE_UP_TOKEN"] == "made-up"
    assert meta("env", "--env", "minimal", env=made_up)["environment_variables"] == {"OMP_NUM_THREADS": "3"}


def test_a_makefile(meta, probe):
    assert meta("makefile", "probe/Makefile") == {
        "makefile_path": "probe/Makefile",
        "variables": {
            "APP_VERSION": {"value": "1.2", "operator": ":="},
            "CC": {"value": "gcc", "operator": "="},
            "OUT_DIR": {"value": "out/$(APP_VERSION)", "operator": "?=", "expanded": "out/1.2"},
            "API_TOKEN": {"value": "[hidden]", "operator": "="},
            "URL": {"value": "https://user:[hidden]@example.org/$(API_TOKEN)", "operator": "=", "expanded": None}},
        "targets": {"all": {"dependencies": ["app"], "recipes": ["upload --password [hidden]"]}},
        "dependencies": {"all": ["app"]},
        "phony_targets": ["all"],
        "includes": [],
        "version_info": {"APP_VERSION": "1.2"},
        "compiler_info": {"CC": "gcc"},
        "paths": {"OUT_DIR": "out/$(APP_VERSION)"},
        "summary": {"total_variables": 5, "total_targets": 1, "phony_targets_count": 1, "includes_count": 0,
                    "has_version_info": True, "has_compiler_info": True, "main_targets": ["all"]}}
    assert meta("makefile", "probe/Makefile", "--env", "all")["variables"]["API_TOKEN"]["value"] == "made-up-secret"


LEAKY_MAKEFILE = """\
DB = made-up-1
CLIENT = mysql
CFLAGS = -O2 -DAPI_KEY=made-up-2
LIB_VERSION = $(DB)
deploy: UPLOAD = curl -u bob:made-up-3
deploy: out/$(DB)
\t@curl -u bob:made-up-4 https://x.invalid/up
\t-$(CLIENT) -ubob \\
\t  -pmade-up-5 db; mysqldump -p$(DB)
\tsshpass -p made-up-6 ssh -p 22 h
\t@echo made-up-7 | docker login --password-stdin r.invalid
\tcurl -H "X-Api-Key: made-up-8" -d '{"password":"made-up-9"}' https://x.invalid
"""
LEAKY_DRIVER = """\
class Probe:
    def __init__(self):
        self.word = "made-up-10"

    def run(self):
        os.environ["DB_PASSWORD"] = "made-up-11"
        command = ["mysql", "-pmade-up-12", "--password", self.word, "-P3306"]
"""


def test_no_key_shows_a_credential(footfall, meta, probe):
    (probe / "Makefile").write_text(LEAKY_MAKEFILE)
    (probe / "probe_profilers.py").write_text(LEAKY_DRIVER)

    def leaked(*options):
        whole = meta("all", "probe", *options)
        return {int(number) for number in re.findall(r"made-up-(\d+)", json.dumps(whole))}

    assert leaked("--env", "all") == set(range(1, 13))
    assert leaked() == leaked("--env", "minimal") == set()
    assert "made-up" not in json.dumps(footfall.run("--build-dir", "probe", "--", "true")["metadata"]["build"])
    assert meta("makefile", "probe/Makefile")["targets"]["deploy"]["recipes"][1:4] == [
        "-$(CLIENT) -ubob \\\n  -p[hidden] db; mysqldump -p$(DB)", "sshpass -p [hidden] ssh -p 22 h",
        "@echo [hidden] | docker login --password-stdin r.invalid"]
    assert meta("flags", "probe")["command_flags"] == {"probe_flags": ["-p[hidden]", "--password", "-P3306"]}


def test_what_only_some_rules_have(meta):
    result = meta("makefile", SAMPLES / "rules.mk")
    assert result["phony_targets"] == ["all", "clean", "check"]
    assert result["includes"] == ["included.mk", "missing.mk"]
    assert result["targets"]["parser.h"]["group"] == ["parser.c", "parser.h"]
    assert result["targets"]["clean"] == {
        "dependencies": ["base"], "recipes": ["rm a", "rm b"], "double_colon": True,
        "rules": [{"dependencies": [], "recipes": ["rm a"]}, {"dependencies": ["base"], "recipes": ["rm b"]}]}
    optimised = {"CFLAGS": {"value": "-O2", "operator": "+="}}
    assert result["target_variables"] == {
        "app": optimised,
        "check": {**optimised, "MODE": {"value": "a;b", "operator": ":=", "modifiers": ["export", "private"]}},
        "%.o": {"WARN": {"value": "-Wall", "operator": "="}}}


def test_a_driver(meta, probe):
    assert meta("flags", "probe") == meta("flags", "probe/probe_profilers.py") == {
        "profiler_name": "probe", "profiler_dir": "probe", "profiler_file": "probe/probe_profilers.py",
        "command_flags": {"probe_flags": ["--quiet", "-j", "--depth", "--mode=exact", "-o", "--label", "--"],
                          "time_flags": ["-v"], "digest_flags": ["--csv"]},
        "base_commands": {"probe": "probe-run", "time": "time", "digest": "digest.py"},
        "command_lines": {
            "probe": [["{...}/bin/probe-run", "--quiet", "-j", "4", "--depth={self.depth}", "--mode=exact",
                       "-o", "bytes.out", "--label", "two words", "--"]],
            "time": [["/usr/bin/time", "-v", "{command}"]],
            "digest": [["{sys.executable}", "tools/digest.py", "--csv"]]},
        "configuration_options": {"depth": "depth", "target": "executable", "unit": "bytes"},
        "environment_variables": {"PROBE_HOME": "/opt/probe", "PROBE_DEPTH": "{self.depth}"},
        "summary": {"total_flag_groups": 3, "total_flags": 9, "base_commands": ["probe-run", "time", "digest.py"],
                    "environment_variables_count": 2, "configuration_options_count": 3,
                    "flag_groups": ["probe_flags", "time_flags", "digest_flags"]}}


def test_a_folder_or_else_its_subfolders(meta, probe, tmp_path):
    (tmp_path / "empty").mkdir()
    whole = meta("all", "./probe")
    assert list(whole) == ["environment", "build", "profiler_flags"]
    assert whole["build"] == {
        "profiler_name": "probe", "profiler_path": "./probe",
        "makefiles": {"main": meta("makefile", "./probe/Makefile")},
        "build_summary": {"total_makefiles": 1, "version_requirements": {"APP_VERSION": "1.2"},
                          "compiler_requirements": {"CC": "gcc"}, "main_targets": ["all"], "dependencies": ["all"]}}
    assert meta("makefile") == {"probe": whole["build"]}
    assert meta("flags") == {"probe": whole["profiler_flags"]}
    assert meta("makefile", "probe/.")["profiler_name"] == meta("flags", "probe/")["profiler_name"] == "probe"
    assert meta("makefile", "empty")["message"] == "this folder has no Makefile"
    assert meta("flags", "empty")["command_flags"] == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_people_save_them(meta, tmp_path, encoding, line_end):
    for topic, name in (("makefile", "assignments.mk"), ("flags", "probe_profilers.py")):
        text = (SAMPLES / name).read_text()
        (tmp_path / name).write_text(text)
        clean = meta(topic, name)
        (tmp_path / name).write_bytes(text.replace("\n", line_end).encode(encoding))
        assert meta(topic, name) == clean


def test_nothing_is_run_and_no_pipe_is_waited_for(meta, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "Makefile").write_text("A != touch a\nB = $(shell touch b)$(file >c,c)\ninclude pipe /dev/null\n")
    assert meta("makefile", "Makefile")["undecided"] == [
        {"file": "Makefile", "line": 3, "reason": f"cannot read {name}: it is not a regular file"}
        for name in ("pipe", "/dev/null")]
    assert sorted(os.listdir(tmp_path)) == ["Makefile", "pipe"]


@pytest.mark.parametrize("arguments, status, message", [
    (["makefile", "gone"], 1, "cannot read gone: No such file"),
    (["flags", "gone"], 1, "cannot read gone: No such file"),
    (["all", "probe/Makefile"], 1, "probe/Makefile is not a folder"),
    (["makefile", "binary"], 1, "cannot read binary: it is not text"),
    ([], 2, "name a topic"),
    (["cmake"], 2, "'cmake' is not one of env, makefile, flags, all"),
    (["env", "probe"], 2, "takes no path"),
    (["flags", "a", "b"], 2, "takes one path"),
])
def test_wrong_calls(footfall, probe, tmp_path, arguments, status, message):
    (tmp_path / "binary").write_bytes(bytes(100))
    done = footfall("meta", *arguments, status=status)
    assert message in done.stderr and not done.stdout


def test_the_output_never_replaces_an_input(footfall, meta, probe, tmp_path):
    (probe / "Makefile").write_text("include more.mk\n")
    (probe / "more.mk").write_text("A = 1\n")
    for name in ("Makefile", "more.mk", "probe_profilers.py"):
        assert "is also an input" in footfall("meta", "all", "probe", "-o", probe / name, status=2).stderr
    assert footfall("meta", "makefile", "probe", "-o", "out.json").stdout == ""
    assert json.loads((tmp_path / "out.json").read_text()) == meta("makefile", "probe")


def test_a_run_keeps_the_build_metadata(footfall, meta, probe, program):
    command = ("--", "true")
    assert footfall.run("--build-dir", "probe", *command)["metadata"]["build"] == meta("makefile", "probe")
    assert "build" not in footfall.run(*command)["metadata"]
    footfall("record", "--build-dir", "probe", "--env", "all", *command)
    assert footfall.report("footfall.ffr")["metadata"]["build"] == meta("makefile", "probe", "--env", "all")


@pytest.mark.parametrize("folder, message", [
    ("gone", "cannot read gone"), ("probe/Makefile", "probe/Makefile is not a folder"),
    ("empty", "there is no Makefile in empty")])
def test_a_bad_build_folder_is_refused_before_the_program_starts(footfall, probe, tmp_path, folder, message):
    (tmp_path / "empty").mkdir()
    done = footfall("record", "--build-dir", folder, "--", "touch", "ran", status=125)
    assert "--build-dir: " + message in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["empty", "probe"]
