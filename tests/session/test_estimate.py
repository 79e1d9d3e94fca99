import json

import pytest


@pytest.fixture
def blur(footfall):
    footfall("record", "-o", "blur.ffr", "--", footfall.build / "examples/blur")
    return lambda *options: json.loads(footfall("report", "blur.ffr", "--format", "json", *options).stdout)


def curve_of(report):
    return {point["lines"]: point["misses"] for point in report["memory"]["miss_curve"]}


def test_it_is_exact_at_rate_1_and_close_below(footfall, blur):
    for options in (["--skip", "1M", "--warmup", "2M", "--line-size", "8"], []):
        exact, whole = blur("--basic", *options), blur("--estimate", "100%", *options)
        assert curve_of(whole) == curve_of(exact)
        assert whole["memory"]["estimate"]["footprint_lines"] == exact["memory"]["footprint_lines"]

    sampled = blur("--estimate", "0.02")
    memory = sampled["memory"]
    assert [loss["kind"] for loss in sampled["losses"]] == ["estimate"]
    assert list(memory) == ["reads", "writes", "touches", "line_size", "estimate", "miss_curve"]
    assert all(memory[key] == exact["memory"][key] for key in ("reads", "writes", "touches"))
    assert memory["estimate"]["footprint_lines"] == pytest.approx(exact["memory"]["footprint_lines"], rel=0.03)
    assert memory["miss_curve"][0]["lines"] == 896
    points = {point["lines"]: point for point in memory["miss_curve"]}
    for lines in (1024, 65536, 1 << 20):
        assert points[lines]["standard_error"] < points[lines]["misses"] / 10
    for lines in points.keys() & curve_of(exact).keys():
        assert abs(points[lines]["misses"] - curve_of(exact)[lines]) < 5 * points[lines]["standard_error"]


def test_it_is_never_taken_for_a_count(footfall):
    (footfall.folder / "t.din").write_text("".join(f"0 {64 * (i % 500):x}\n" for i in range(2000)))
    for rate in ("1", "0.5", "0.05"):
        text = " ".join(footfall("report", *["t.din"] * 10, "--estimate", rate).stdout.split())
        assert text.startswith("Estimate: ") and ("too few to trust" in text) == (rate == "0.05")
    assert "raise the rate" in footfall("report", "t.din", "--estimate", "1e-6", status=1).stderr
    footfall("report", "t.din", "--estimate", "0.5", "--strict", "-o", "e.json", status=1)
    assert "e.json is an estimate" in footfall("diff", "e.json", "t.din", status=1).stderr
    for rate in ("0", "1.5", "nan", "0,01", "1e-9", "%", ""):
        assert "is not a share" in footfall("report", "t.din", "--estimate", rate, status=2).stderr
