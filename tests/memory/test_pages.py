"""The TLB and page faults follow the program's mappings; and the rows of very many threads."""

import json
from pathlib import Path

import pytest


def counts_of_touch(report):
    row = max((row for row in report.memory["lines"] if row["function"].startswith("touch")),
              key=lambda row: row["writes"])
    return row["page_faults"], row["tlb_misses"]


@pytest.mark.parametrize("how, times", [("keep", 1), ("unmap", 50), ("discard", 50)])
def test_a_page_that_was_given_back_faults_again(footfall, program, engine, how, times):
    assert counts_of_touch(footfall.run("--", program("pages.c"), how)) == (64 * times, 64 * times)


def test_a_page_that_has_moved_misses_but_does_not_fault(footfall, program, engine):
    assert counts_of_touch(footfall.run("--", program("pages.c"), "move")) == (64, 64 * 50)


def test_huge_pages_follow_the_advice_and_the_machines_setting(footfall, program, engine):
    if not Path("/sys/kernel/mm/transparent_hugepage/enabled").exists():
        pytest.skip("the kernel has no transparent huge pages")
    assert counts_of_touch(footfall.run("--", program("pages.c"), "not-huge")) == (4096, 4096)
    report = footfall.run("--", program("pages.c"), "huge")
    setting = report["metadata"]["machine"]["transparent_huge_pages"]
    assert f"[{setting}]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text()
    assert counts_of_touch(report) == ((4096, 4096) if setting == "never" else (8, 8))
    assert counts_of_touch(footfall.report("live.ffr", "--tlb", "2048:8:4K")) == (4096, 4096)
    split = footfall.run("--", program("pages.c"), "huge", "split")
    assert counts_of_touch(split) == ((4096, 4096 + 511) if setting == "never" else (8, 8 + 511))


def test_ended_threads_beyond_the_busiest_are_one_row(footfall, program):
    memory = footfall.run("--", program("pages.c"), "threads", 600).memory
    *own, summed = memory["per_thread"]
    assert (memory["threads"], len(own), summed["tid"], summed["threads"]) == (601, 256, None, 345)
    assert own[0]["tid"] == memory["processes"][0]["pid"]
    assert sum(row["kind"] == "stack" for row in memory["objects"]) <= 258
    assert "601 threads" in " ".join(footfall("report", "live.ffr", "-o", "-", "-o", "r.html").stdout.split())
    assert json.loads(footfall("diff", "--format", "json", "live.json", "live.ffr").stdout)


def test_a_gate_on_the_tlb_needs_the_same_use_of_huge_pages(footfall, program):
    report = footfall.run("--", program("pages.c"), "keep")
    for setting in ("always", "never"):
        report.memory["tlb"]["transparent_huge_pages"] = setting
        (footfall.folder / f"{setting}.json").write_text(json.dumps(report))
    footfall("diff", "always.json", "never.json", "--fail-above", "reads=0")
    refused = footfall("diff", "always.json", "never.json", "--fail-above", "TLB.misses=0", status=3)
    assert "huge pages" in refused.stdout + refused.stderr
