"""Simulated regions, in reports and gates."""

import json
import shutil

import pytest

CACHE = ("--cache", "L1=8K:2,L2=1M:16")


def regions_in(report):
    return {region["name"]: {**region, **{event: count["value"] for event, count in region["counters"].items()}}
            for region in report.get("regions", [])}


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("clang", ()), ("gcc", ("-no-pie", "-fcf-protection"))])
def test_counts_are_exact_and_leave_out_the_markers(footfall, linked, compiler, flags):
    report = footfall.run(*CACHE, "--", linked("regions.c", *flags, compiler=compiler))
    regions = regions_in(report)
    assert report["losses"] == []
    for name, calls, pages in (("pages", 3, 300), ("empty", 1, 0), ("innermost", 1, 40), ("threads", 3, 3000),
                               ("child", 1, 2000)):
        region = regions[name]
        assert (region["calls"], region["reads"]) == (calls, 0), name
        for figure in ("writes", "branches", "L1.misses", "L2.misses", "footprint_lines"):
            assert region[figure] == pages, (name, figure)
        assert 4 * pages <= region["instructions"] <= 4 * pages + 4 * calls
    assert [(regions[name]["writes"], regions[name]["footprint_lines"]) for name in ("earlier", "later")] == [
        (40, 30), (90, 60)]
    assert regions["recursive"]["calls"] == 5 and 40 < regions["recursive"]["writes"] < 80
    assert regions["waits"]["calls"] == 1 and regions["waits"]["L1.misses"] < 1000
    assert {count["status"] for region in regions.values() for count in region["counters"].values()} == {"simulated"}
    assert footfall.report("live.ffr", *CACHE, "--jobs", 1)["regions"] == report["regions"]
    assert [{**row, "stall_ns": regions[row["name"]]["stall_ns"]}
            for row in footfall.report("live.ffr", *CACHE, "--basic")["regions"]] == report["regions"]
    fault_ns = report.memory["time"]["costs"]["page_fault_ns"]
    assert regions["empty"]["stall_ns"] == 0
    assert regions["pages"]["stall_ns"] == pytest.approx(300 * fault_ns, rel=0.05)


def test_unmatched_markers_are_losses(footfall, linked):
    report = footfall.run("--", linked("regions.c"), "unmatched")
    assert sorted(report.loss_kinds) == ["unended-region", "unmatched-marker"]
    assert set(regions_in(report)) == {"whole", "open"}
    footfall("diff", "live.json", "live.ffr", "--fail-above", "reads=0")
    footfall("diff", "live.json", "live.ffr", "--fail-above", "region:open:reads=0", status=3)


def test_a_part_of_the_run_counts_its_part_of_a_region(footfall, linked):
    regions = regions_in(footfall.run("--only-function", "touch", "--", linked("regions.c")))
    assert (regions["pages"]["writes"], regions["recursive"]["calls"], "earlier" in regions) == (300, 1, False)


@pytest.mark.parametrize("name, losses", [("libfootfall-1a2b.so", []), ("other.so", ["unmatched-marker"])])
def test_a_renamed_library_is_known_or_warned_of(footfall, linked, name, losses):
    shutil.copy(footfall.build / "lib" / "libfootfall.so", footfall.folder / name)
    report = footfall.run("--", linked("regions.c"), env={"LD_PRELOAD": f"./{name}"})
    assert report.loss_kinds == losses and (regions_in(report)["empty"]["writes"] == 0) == (not losses)


def test_diff_gates_on_a_region(footfall, linked):
    for pages in (100, 110):
        footfall("run", "-q", *CACHE, "-o", f"{pages}.json", "-o", f"{pages}.ffr", "--", linked("regions.c"), pages)
    for gate, status in (("pages:L1.misses=10", 0), ("pages:L1.misses=9", 3), ("child:writes=0", 0),
                         ("pages:footprint_lines=9", 3), ("nameless:reads=99", 3), ("pages:cycles=99", 3)):
        footfall("diff", "100.json", "110.ffr", "--fail-above", f"region:{gate}", status=status)
    changes = json.loads(footfall("diff", "100.json", "110.json", "--format", "json").stdout)["regions"]
    assert {"metric": "region:pages:writes", "old": 300, "new": 330, "change_percent": 10} in changes


@pytest.mark.parametrize("command", ["run", "stat"])
def test_any_name_stays_text(footfall, linked, command):
    names = ["a:b=c", "\x1b[2J", "", "é" * 200]
    done = footfall(command, "-o", "out.json", "--", linked("regions.c"), "named", *names)
    assert "\x1b" not in done.stderr and "\\x1b[2J" in done.stderr
    found = regions_in(json.loads((footfall.folder / "out.json").read_text()))
    assert len(found) == 4 and set(names[:3]) < set(found)
    footfall("diff", "out.json", "out.json", "--fail-above", "region:a:b=c:calls=0")
