"""footfall run --config."""

import json

import pytest

CACHE = ("--cache", "L1=8K:4,L2=64K:8")


@pytest.fixture
def profile(footfall, program):
    def run(config, *command, status=0):
        (footfall.folder / "config.txt").write_text(config)
        return footfall("run", "--config", "config.txt", *CACHE, "-o", "r.json", "-o", "r.ffr", "--",
                        *(command or ["true"]), status=status)

    return run


def files(footfall):
    return sorted(str(path.relative_to(footfall.folder)) for path in footfall.folder.rglob("*.pb*"))


def test_the_files_agree_with_the_report_and_the_recording(footfall, profile):
    profile("sample_window_refs=500\nsample_hll_bits=6\ncache_line_size=32\n")
    memory = footfall.read("r.json").memory
    pid = memory["processes"][0]["pid"]
    assert files(footfall) == [f"memtrace_{pid}.pb", f"timeseries_{pid}.pb"]
    assert memory["line_size"] == 32

    rows = footfall("trace", f"memtrace_{pid}.pb", "--format", "csv").stdout
    assert rows == footfall("trace", "r.ffr", "--format", "csv", "--line-size", 32, *CACHE).stdout
    assert rows.count(",WRITE,") == memory["writes"]
    # An access that crosses a line may miss twice.
    assert 0.9 < rows.count(",MISS") / memory["caches"][0]["misses"] <= 1

    series = footfall("timeseries", f"timeseries_{pid}.pb", "--format", "json").stdout
    assert series == footfall("timeseries", "r.ffr", "--format", "json", "--window-refs", 500, "--hll-bits", 6,
                              "--line-size", 32).stdout
    metadata = json.loads(series)["metadata"]
    assert (metadata["pid"], metadata["num_threads"], metadata["command"]) == (pid, 1, "true")
    assert metadata["start_timestamp"] > 13e15


def test_the_threshold_ends_an_endless_program_exactly(footfall, profile):
    profile("enable_instruction_threshold=true\ninstruction_threshold=300001\n", "sh", "-c", "while :; do :; done")
    assert footfall.read("r.json").memory["instructions"] == 300001


@pytest.mark.parametrize("key, other", [("wss_exact", "wss_approx"), ("wss_approx", "wss_exact")])
def test_each_part_can_be_turned_off(footfall, profile, key, other):
    (footfall.folder / "out").mkdir()
    switch = "wss_exact_tracking" if key == "wss_exact" else "wss_hll_tracking"
    profile(f"enable_trace=false\n{switch}=false\npb_timeseries_output=out/windows\n")
    (name,) = files(footfall)
    assert name.startswith("out/windows_")
    summary = json.loads(footfall("timeseries", name).stdout)
    assert summary["max_" + key] == 0 and summary["max_" + other] > 10


def test_exec_loses_no_file(footfall, profile):
    profile("wss_stat_tracking=false\n", "sh", "-c", "exec true")
    last, earlier = files(footfall)
    assert earlier == last + ".before-exec-1"
    totals = [json.loads(footfall("trace", name).stdout)["total_reads"] for name in (earlier, last)]
    assert totals == [process["reads"] for process in footfall.read("r.json").memory["processes"]]


def test_a_bad_file_is_named_before_the_program_runs(footfall, profile):
    assert "config.txt:1: unknown key 'windows'" in profile("windows=5\n").stderr
    assert "config.txt:2: hll_bits" in profile("\nhll_bits=x\n", "touch", "ran", status=125).stderr
    assert "not a folder" in profile("pb_trace_output=missing/t\n", "touch", "ran", status=125).stderr
    assert not (footfall.folder / "ran").exists()
