"""No password reaches any output, from a command line, the environment or a Makefile. All are made up."""

import gzip
import json
import os
import subprocess

import pytest

MARK = b"MADEUP"
ARGUMENTS = ["--password=MADEUPa", "--token", "MADEUPb", "pg://bob:MADEUPc@db/x", "input.dat"]
HIDDEN = ["--password=[hidden]", "--token", "[hidden]", "pg://bob:[hidden]@db/x", "input.dat"]
SCRIPT = "#!/bin/sh\n/bin/true --secret MADEUPd\nenv DB_PASSWORD=MADEUPe /bin/true\n"
VARIABLES = {"SSHPASS": "MADEUPf", "PIN": "MADEUPg", "OMP_TOKEN": "MADEUPh"}


def unpacked(path):
    """A file's bytes, and those of each gzip or zstd stream in it."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    frames, at = [], 0
    while data.startswith(b"\x89FFR") and (at := data.find(b"\x28\xb5\x2f\xfd", at + 1)) > 0:
        frames.append(data[at:at + int.from_bytes(data[at - 4:at], "little")])
    if not frames:
        return data
    return data + subprocess.run(["zstd", "-dc"], input=b"".join(frames), capture_output=True, check=True).stdout


def leaks(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file() and MARK in unpacked(path))


@pytest.fixture
def job(footfall):
    (footfall.folder / "job").write_text(SCRIPT)
    (footfall.folder / "job").chmod(0o755)
    (footfall.folder / "Makefile").write_text("deploy:\n\tmysql -ubob -pMADEUPi db\n")
    (footfall.folder / "out").mkdir()
    return ["--", "./job", *ARGUMENTS]


@pytest.mark.parametrize("kind, conversions", [
    (["--memory"], "csv din callgrind patternconfig memtrace timeseries ffr folded pprof speedscope perfetto chrome"),
    (["--samples"], "ffr folded pprof speedscope"), (["--timeline"], "perfetto chrome ctf"),
    (["--branches", "--engine", "valgrind"], "ffr folded pprof speedscope perfetto chrome")])
def test_no_recording_or_export_has_a_password(footfall, job, kind, conversions):
    said = footfall("record", *kind, "--env", "safe", "--build-dir", ".", "-o", "out/a.ffr", *job, env=VARIABLES).stderr
    said += footfall("report", "out/a.ffr", "-o", "out/a.json", "-o", "out/a.html", "-o", "out/a.txt").stderr
    for name in conversions.split():
        said += footfall("convert", "out/a.ffr", "--to", name, "-o", f"out/{name}").stderr
    assert leaks(footfall.folder / "out") == [] and MARK.decode() not in said
    assert json.loads((footfall.folder / "out/a.json").read_text())["metadata"]["command"] == ["./job", *HIDDEN]


@pytest.mark.parametrize("command", ["run", "stat"])
def test_no_live_report_has_a_password(footfall, job, command):
    done = footfall(command, "-o", "out/a.json", "-o", "out/a.html", *job, env=VARIABLES)
    assert leaks(footfall.folder / "out") == [] and MARK.decode() not in done.stderr and "[hidden]" in done.stderr


def test_the_program_still_gets_its_arguments_and_a_childs_are_hidden(footfall, job):
    assert footfall.run("--", "echo", *ARGUMENTS).stdout.split() == ARGUMENTS
    commands = [row["command"][1:] for row in footfall.run(*job).memory["processes"]]
    assert ["--secret", "[hidden]"] in commands and ["DB_PASSWORD=[hidden]", "/bin/true"] in commands


def test_env_all_shows_everything_and_so_does_its_recording(footfall, job):
    report = footfall.run("--env", "all", *job, env=VARIABLES)
    assert report["metadata"]["command"][1:] == ARGUMENTS and report["metadata"]["environment"]["PIN"] == "MADEUPg"
    assert ["--secret", "MADEUPd"] in [row["command"][1:] for row in report.memory["processes"]]
    assert "live.ffr" in leaks(footfall.folder)


def test_the_command_of_a_process_that_is_attached_to_is_hidden(footfall):
    with subprocess.Popen(["sh", "-c", "read line", *ARGUMENTS], stdin=subprocess.PIPE) as process:
        footfall("record", "--samples", "--attach", process.pid, "--", "true")
    assert leaks(footfall.folder) == [] and b"--token" in unpacked(footfall.folder / "footfall.ffr")


def test_the_commands_in_other_tools_files_are_hidden(footfall, job):
    (footfall.folder / "lackey.log").write_text(
        f"==7== Lackey, an example Valgrind tool\n==7== Command: ./app {' '.join(ARGUMENTS)}\n L 1000,8\n"
        .replace("MADEUPb", r"two\ MADEUPb"))
    assert footfall.report("lackey.log").memory["processes"][0]["command"] == ["./app", *HIDDEN]
    footfall("convert", "lackey.log", "--to", "ffr", "-o", "out/lackey.ffr")
    perf = subprocess.run(["perf", "record", "-N", "-e", "cpu-clock:u", "-o", "perf.data", *job], cwd=footfall.folder,
                          env={"PATH": os.defpath}, capture_output=True)
    if perf.returncode != 0:
        pytest.skip("perf cannot record here")
    footfall("report", "perf.data", "-o", "out/perf.json", "-o", "out/perf.html", "-o", "out/perf.txt")
    for name in ("ffr", "speedscope", "pprof"):
        footfall("convert", "perf.data", "--to", name, "-o", f"out/{name}")
    assert leaks(footfall.folder / "out") == [] and "perf.data" in leaks(footfall.folder)


def test_a_mistyped_call_does_not_repeat_its_password(footfall):
    for call, status in ((["--", "DB_PASSWORD=MADEUPa", "true"], 127), (["--", "./app --password=MADEUPa"], 127),
                         (["--password=MADEUPa", "--", "true"], 125)):
        said = footfall("run", *call, status=status).stderr
        assert "[hidden]" in said and MARK.decode() not in said
