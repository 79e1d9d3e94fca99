"""Recording a parallel job, and reporting on it with and without MPI."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


@pytest.fixture
def on_ranks(footfall, mpirun):
    def start(ranks, *arguments):
        return subprocess.Popen([*mpirun(ranks), footfall.build / "bin/footfall-mpi", *arguments], cwd=footfall.folder,
                                env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, text=True)

    def run(ranks, *arguments, status=0):
        with start(ranks, *arguments) as job:
            out, err = job.communicate(timeout=120)
        assert job.returncode == status, err
        return out, err

    run.start = start
    return run


def as_task(number, size):
    return {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(number), "SLURM_STEP_NUM_TASKS": str(size)}


def test_an_mpi_program_from_recording_to_report(footfall, program, mpirun, on_ranks):
    footfall("record", "-o", "job1.ffr", "--", program("../session/ranks.c", compiler="mpicc"), wrapper=mpirun(3))
    names = sorted(path.name for path in footfall.folder.iterdir())
    assert names == ["job1.0.ffr", "job1.1.ffr", "job1.2.ffr"]

    options = ["--only-function", "sweep", "--basic"]
    report = footfall.report(*names[::-1], *options)
    ranks = report["ranks"]
    assert [(row["rank"], row["file"], row["counts"]["writes"]) for row in ranks["per_rank"]] == [
        (0, names[0], 100), (1, names[1], 400), (2, names[2], 900)]
    spread = {row.pop("name"): row for row in ranks["spread"]}
    assert spread["writes"] == {"total": 1400, "min": 100, "median": 400, "mean": 1400 / 3, "max": 900,
                                "min_rank": 0, "max_rank": 2}
    for name in ("instructions", "reads", "writes", "footprint_lines"):
        assert spread[name]["total"] == report.memory[name]
    assert spread["L1.misses"]["total"] == report.memory["caches"][0]["misses"]
    assert [row["rank"] for row in report.memory["processes"]] == [2, 1, 0]
    assert report["losses"] == []

    whole = footfall("report", "--format", "json", *names).stdout
    for count in (2, 4):
        assert on_ranks(count, "report", "--format", "json", *names)[0] == whole
    estimate = ["report", *names, "--estimate", "0.5"]
    out, err = on_ranks(3, *estimate)
    assert out == footfall(*estimate).stdout and "are estimates" in err


def test_slurm_tasks_and_what_is_amiss_with_them(footfall):
    for number in (0, 1, 4):
        footfall("record", "--", "false" if number == 1 else "true", env=as_task(number, 7), status=int(number == 1))
    footfall("run", "-q", "-o", "again.%r.ffr", "-o", "r.json", "--", "true", env=as_task(4, 7))
    footfall("stat", "-o", "%h-%p.json", "--", "true")
    assert (footfall.folder / "r.4.json").exists()
    assert len(list(footfall.folder.glob(os.uname().nodename + "-[0-9]*.json"))) == 1
    names = ["footfall.0.ffr", "footfall.1.ffr", "footfall.4.ffr", "again.4.ffr"]
    text = " ".join(footfall("report", *names).stdout.split())
    for words in ("Spread of 4 ranks", "there is no input for ranks 2-3, 5-6,", "several inputs for rank 4",
                  "ended with status 1 in rank 1"):
        assert words in text
    assert "ranks" not in footfall.report("footfall.4.ffr", "again.4.ffr")


def test_a_sum_that_is_not_one_whole_job_never_passes_for_one(footfall, mpirun):
    def kinds(*names):
        return [loss["kind"] for loss in json.loads(footfall("report", "--format", "json", *names).stdout)["losses"]]

    footfall("record", "-o", "j.%r.ffr", "--", "true", wrapper=mpirun(3))
    footfall("report", "--strict", "j.0.ffr", "j.1.ffr", "j.2.ffr", "-o", "whole.json")
    footfall("report", "--strict", "j.0.ffr", "j.2.ffr", "-o", "part.json", status=1)
    for part, words in (("part.json", "there is no input for rank 1"), ("j.0.ffr", "whole.json has 3 ranks")):
        assert words in footfall("diff", "whole.json", part, "--fail-above", "reads=1", status=3).stderr

    subprocess.run(["gzip", "-k", footfall.folder / "j.1.ffr"], check=True)
    assert kinds("j.0.ffr", "j.1.ffr.gz") == ["missing-rank"]
    assert kinds("j.0.ffr", "j.1.ffr.gz", "--estimate", "0.5") == ["missing-rank", "estimate"]
    assert "not compared" in footfall("report", "j.0.ffr", "j.1.ffr.gz", "j.2.ffr").stderr

    footfall("record", "-o", "k.%r.ffr", "--", "true", wrapper=mpirun(3))
    assert kinds("j.0.ffr", "j.1.ffr", "k.2.ffr") == ["mixed-jobs"]
    for number, size in ((2, 3), (0, 2), (1, 2)):
        footfall("record", "-o", "s.%r.ffr", "--", "true", env=as_task(number, size))
    assert kinds("s.0.ffr", "s.1.ffr", "s.2.ffr") == ["mixed-jobs"]
    assert "./s.0.ffr is given more than once" in footfall("report", "s.0.ffr", "./s.0.ffr").stderr


def test_sampled_ranks(footfall):
    for number in (0, 1):
        loop = f"i=0; while [ $i -lt {10000 + 90000 * number} ]; do i=$((i+1)); done"
        footfall("record", "--samples", "--", "sh", "-c", loop, env=as_task(number, 2))
    report = json.loads(footfall("report", "--format", "json", "footfall.0.ffr", "footfall.1.ffr").stdout)
    (spread,) = report["ranks"]["spread"]
    assert (spread["total"], spread["max_rank"]) == (report["profile"]["total_weight"], 1)


def test_what_one_rank_must_do_alone(footfall, on_ranks):
    footfall("record", "-o", "a.ffr", "--", "true")
    out, err = on_ranks(2, "report", "a.ffr")
    assert out == footfall("report", "a.ffr").stdout and "1 part, for 2 ranks" in err
    assert on_ranks(2, "report", "--bogus", status=2)[1].count("unknown option --bogus") == 1


def test_a_failed_rank_fails_the_job_and_writes_nothing(footfall, on_ranks):
    footfall("record", "-o", "a.ffr", "--", "true")
    (footfall.folder / "bad.csv").write_text("no trace\n")
    (footfall.folder / "old.json").write_text("earlier")
    err = on_ranks(2, "report", "a.ffr", "bad.csv", "-o", "old.json", "-o", "new.html", status=1)[1]
    assert "footfall: rank 1: bad.csv" in err

    (footfall.folder / "long.din").write_text("0 1000\n" * 1_000_000)
    with on_ranks.start(2, "report", *["long.din"] * 4000, "-o", "old.json", "-o", "new.html") as job:
        def second_rank():
            children = "".join(path.read_text() for path in Path(f"/proc/{job.pid}/task").glob("*/children")).split()
            for child in children:
                variables = Path(f"/proc/{child}/environ").read_bytes().split(b"\0")
                if b"OMPI_COMM_WORLD_RANK=1" in variables and "long.din" in subprocess.run(
                        ["ls", "-l", f"/proc/{child}/fd"], capture_output=True, text=True).stdout:
                    return int(child)

        while not (victim := second_rank()):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.05)
        os.kill(victim, signal.SIGKILL)
        assert "rank 1" in "".join(job.communicate(timeout=60)) and job.returncode != 0
    assert sorted(path.name for path in footfall.folder.iterdir()) == ["a.ffr", "bad.csv", "long.din", "old.json"]
    assert (footfall.folder / "old.json").read_text() == "earlier"
