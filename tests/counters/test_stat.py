"""footfall stat and footfall doctor."""

import json
import signal
import sys

import pytest


def stat(footfall, *arguments, **options):
    done = footfall("stat", "-o", "stat.json", *arguments, **options)
    report = json.loads((footfall.folder / "stat.json").read_text())
    regions = {region["name"]: region for region in report["regions"]}
    return report, regions, done.stderr


def value(owner, event="page-faults"):
    return owner["counters"][event]["value"]


def test_known_faults_and_sleeps(footfall, linked, user):
    report, regions, text = stat(footfall, "--", "sh", "-c", '"$0"; true', linked("regions.c"), wrapper=user)
    assert report["losses"] == []
    for name, calls, faults in (("pages", 3, 300), ("empty", 1, 0), ("earlier", 1, 30), ("later", 1, 50),
                                ("recursive", 5, 40), ("threads", 3, 3000), ("child", 1, 2000)):
        assert (regions[name]["calls"], value(regions[name])) == (calls, faults), name
    assert value(regions["waits"]) < 200 and 5400 < value(report) < 6500
    assert 5 <= value(regions["sleeps"], "context-switches") <= value(report, "context-switches")
    assert report["elapsed_ns"] > regions["sleeps"]["elapsed_ns"] > 10_000_000
    assert 0 < regions["sleeps"]["derived"]["cpus_used"] < 0.5
    assert "Region pages, 3 calls" in text
    assert all(region.get("derived", {}).get("cpus_used", 0) < 1.06 for region in regions.values())


def test_regions_are_found_past_a_parent_that_closes_descriptors(footfall, linked):
    script = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True)"
    assert value(stat(footfall, "--", sys.executable, "-c", script, linked("regions.c"))[1]["pages"]) == 300


def test_regions_are_found_with_an_emptied_environment(footfall, linked, user):
    script = "import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=True, env={})"
    for starter in (["env", "-i"], [sys.executable, "-c", script]):
        assert value(stat(footfall, "--", *starter, linked("regions.c"), wrapper=user)[1]["pages"]) == 300


def test_what_cannot_be_counted_has_a_reason_and_no_value(footfall, no_pmu):
    report, _, text = stat(footfall, "-e", "cycles,faults", "-e", "nonsense", "--", "true")
    assert report["counters"]["cycles"]["status"] == "unavailable" and value(report, "cycles") is None
    assert "has no PMU" in text and "doctor --events" in report["counters"]["nonsense"]["reason"]
    assert value(report, "faults") > 10 and "derived" not in report
    assert "cycles is unavailable" in footfall("stat", "-q", "-e", "cycles", "--", "true").stderr
    footfall("stat", "--strict", "-e", "cycles", "--", "true", status=125)
    footfall("diff", "stat.json", "stat.json", "--fail-above", "faults=0")
    footfall("diff", "stat.json", "stat.json", "--fail-above", "cycles=99", status=3)


def test_a_real_pmu_gives_instructions_per_cycle(footfall, linked, pmu):
    report, regions, _ = stat(footfall, "-e", "cycles:u,instructions:u", "--", linked("regions.c"))
    assert 12_000 <= value(regions["threads"], "instructions:u") < 22_000
    assert report["derived"]["instructions_per_cycle"] == value(report, "instructions:u") / value(report, "cycles:u")


@pytest.mark.parametrize("events", [["topdown-retiring", "topdown-bad-spec"], ["topdown-retiring", "slots"]])
def test_top_down_metrics_share_slots_as_their_leader(footfall, program, events):
    for name, text in {"type": "4", "format/event": "config:0-7", "format/umask": "config:8-15",
                       "events/slots": "event=0x00,umask=0x4", "events/topdown-retiring": "event=0x00,umask=0x80",
                       "events/topdown-bad-spec": "event=0x00,umask=0x81"}.items():
        path = footfall.folder / "pmus" / "cpu" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    env = {"LD_PRELOAD": program("top_down_pmu.c", "-shared", "-fPIC", "-U_FORTIFY_SOURCE"), "MADE_UP_PMUS": "pmus"}
    names = [f"cpu/{event}/u" for event in events]
    report = stat(footfall, "--strict", "-e", ",".join([*names, "faults:u"]), "--", "sh", "-c", "/bin/true; true",
                  env=env)[0]
    assert [value(report, name) for name in names] == [value(report, "faults:u")] * 2
    assert (footfall.folder / "leaders").read_text() == "slots\n"
    assert "only be counted" in footfall("record", "--samples", "-e", names[0], "--", "true", env=env,
                                         status=125).stderr


def test_repeats_give_the_mean_and_spread(footfall, linked):
    script = 'echo >>runs; exec "$0" $(wc -l <runs)0'
    report, regions, _ = stat(footfall, "--repeat", 3, "-e", "page-faults", "--", "sh", "-c", script,
                              linked("regions.c"))
    assert (report["runs"], value(regions["pages"])) == (3, 60)
    assert regions["pages"]["counters"]["page-faults"]["spread"] == {"min": 30, "median": 60, "max": 90, "stddev": 30}


def test_a_run_that_ends_otherwise_is_left_out(footfall):
    report, _, _ = stat(footfall, "--repeat", 5, "--", "sh", "-c", "echo >>runs; test $(wc -l <runs) -lt 3", status=1)
    assert (report["runs"], [loss["kind"] for loss in report["losses"]]) == (2, ["unlike-run"])


def test_ended_regions_outlast_a_kill_and_unmatched_ones_are_losses(footfall, linked):
    assert value(stat(footfall, "--", linked("regions.c"), "killed", status=137)[1]["whole"]) == 10
    report, regions, _ = stat(footfall, "--", linked("regions.c"), "unmatched")
    assert {loss["kind"]: loss["count"] for loss in report["losses"]} == {"unended-region": 2, "unmatched-marker": 1}
    assert list(regions) == ["whole"]


def test_a_program_that_closes_the_counters_keeps_its_own_files(footfall, linked):
    _, regions, _ = stat(footfall, "--strict", "-e", "page-faults", "--", linked("regions.c"), "closes", status=125)
    assert (value(regions["before"]), value(regions["after"])) == (10, None)


def test_a_process_that_outlives_the_program_is_a_loss(footfall):
    for script, losses in (("(true &) | cat; sleep 0.2", []), ("sleep 1 >/dev/null 2>&1 &", ["still-running"])):
        assert [loss["kind"] for loss in stat(footfall, "--", "sh", "-c", script)[0]["losses"]] == losses


def test_a_signal_reaches_the_program_and_the_counts_are_written(footfall):
    with footfall.start("stat", "--", "sh", "-c", "echo; exec sleep 60") as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "page-faults" in process.communicate()[1] and process.returncode == 143


@pytest.mark.parametrize("arguments, status, words", [
    (["--", "no-such-program"], 127, "not found"), (["-e", ",", "--", "true"], 125, "no event"),
    (["-e", "cpu/event=1", "--", "true"], 125, "closing slash"), (["--repeat", "0", "--", "true"], 125, "--repeat"),
    (["-o", "a.ffr", "--", "true"], 125, "a.ffr")])
def test_wrong_calls(footfall, arguments, status, words):
    assert words in footfall("stat", *arguments, status=status).stderr


def test_simulated_and_counted_figures_are_never_compared(footfall, linked):
    for command in ("stat", "run"):
        footfall(command, "-o", f"{command}.json", "--", linked("regions.c"))
    footfall("diff", "stat.json", "run.json", "--fail-above", "instructions=1e9", status=3)


def test_doctor_agrees_with_what_stat_can_count(footfall, user, has_pmu):
    found = json.loads(footfall("doctor", "--format", "json", wrapper=user).stdout)["abilities"]
    abilities = {ability["name"]: ability["works"] for ability in found}
    assert abilities["memory_recording"] and all(ability["works"] or ability["detail"] for ability in found)
    assert has_pmu or not abilities["hardware_counters"]
    assert {"user_reads", "timer_sampling", "tracepoints", "intel_pt"} < set(abilities)

    events = json.loads(footfall("doctor", "--events", "--format", "json", wrapper=user).stdout)["events"]
    available = {event["name"]: event["available"] for event in events if event["kind"] == "software"}
    report = stat(footfall, "-e", ",".join(available), "--", "true", wrapper=user)[0]
    assert {name: value(report, name) is not None for name in available} == available
    assert "Memory recording" in footfall("doctor").stdout and "page-faults" in footfall("doctor", "--events").stdout
