"""The footfall package, and the modules of tools/ that read traces."""

import json
import textwrap

import pytest


@pytest.fixture
def evaluate(footfall, python):
    """The `result` of a script, in a folder with a trace as t.csv and m.pb, and its windows as s.pb."""
    (footfall.folder / "t.csv").write_text("time,tid,addr,op,size,ip\n" + "".join(
        f"{i},{1 + i % 2},{i % 100 * 32:#x},{'RW'[i % 4 == 0]},4,0x400\n" for i in range(1000)))
    footfall("convert", "t.csv", "--to", "memtrace", "-o", "m.pb")
    footfall("convert", "t.csv", "--to", "timeseries", "--window-refs", 200, "-o", "s.pb")

    def run(script, path="python"):
        return python("-c", f"{textwrap.dedent(script)}\nimport json\nprint(json.dumps(result))", path=path)

    return run


def test_the_report_is_the_commands_and_needs_no_numpy(footfall, evaluate):
    assert evaluate("""
        import pathlib, sys
        sys.modules["numpy"] = None
        import footfall
        result = footfall.report(pathlib.Path("t.csv"), cache="L1=1K:2", thread=2, skip=5)
    """) == footfall.report("t.csv", "--cache", "L1=1K:2", "--thread", 2, "--skip", 5)


@pytest.mark.parametrize("size, lengths", [(300, [300, 300, 300, 100]), (500, [500, 500])])
def test_accesses_come_in_batches(evaluate, size, lengths):
    batches = evaluate(f"""
        import footfall
        result = [batch.tolist() for batch in list(footfall.accesses("t.csv", batch_size={size}))]
    """)
    assert list(map(len, batches)) == lengths
    assert sum(batches, []) == [[i % 100 * 32, i, 0x400, 4, 1 + i % 2, 0, i % 4 == 0] for i in range(1000)]


def test_a_stream_that_is_left_frees_its_thread_and_file(evaluate):
    before, after = evaluate("""
        import os, footfall, numpy
        result = [len(os.listdir("/proc/self/fd"))]
        for _ in range(20):
            next(footfall.accesses("t.csv", batch_size=3))
        result.append(len(os.listdir("/proc/self/fd")))
    """)
    assert before == after


def test_errors_and_losses(evaluate):
    assert evaluate("""
        import warnings, footfall
        open("bad.csv", "w").write("1,0x40,R,8\\n2,1.4E+14,R,8\\n")
        result = []
        for call in (footfall.report, lambda path: list(footfall.accesses(path))):
            for path in ("missing", "s.pb"):
                try:
                    call(path)
                except (OSError, ValueError) as error:
                    result.append(type(error).__name__)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                call("bad.csv")
            result += [[w.category.__name__, w.filename, str(w.message)[:10]] for w in caught]
    """) == ["FileNotFoundError", "FootfallError", ["FootfallWarning", "<string>", "bad.csv:2:"]] * 2


@pytest.mark.parametrize("path, prefix", [(".", "tools."), ("tools", "")])
def test_the_trace_parser(footfall, evaluate, path, prefix):
    summary, listing, text, rows, odd, low, count = evaluate(f"""
        from {prefix}trace_parser import MemoryTraceParser
        parser = MemoryTraceParser("m.pb")
        assert parser.to_csv("out.csv", 3, 2) is None
        assert parser.to_json(None, 1) == __import__("json").dumps(parser.to_dict(1))
        result = [parser.get_summary(), parser.to_dict(3, 2), parser.to_json(4, limit=3, filter_thread=2),
                  parser.to_csv(limit=3, filter_thread=2), [e.timestamp for e in parser.filter_by_thread(2)],
                  [[e.address, e.mem_op] for e in parser.filter_by_address_range(0, 32)], len(parser.trace.events)]
    """, path)
    assert summary == json.loads(footfall("trace", "m.pb").stdout)
    assert [event["address"] for event in listing["events"]] == ["0x20", "0x60", "0xa0"]
    assert text == json.dumps(listing, indent=4)
    assert rows.encode() == (footfall.folder / "out.csv").read_bytes() and rows.count("\r\n") == 4
    assert (odd, low, count) == (list(range(1, 1000, 2)), [[0, 1], [32, 0]] * 10, 1000)


def test_the_time_series_parser(footfall, evaluate):
    summary, listing, rows, sizes, window = evaluate("""
        from tools.timeparser_plot import plot_timeseries
        from tools.timeseries_parser import TimeSeriesParser
        parser = TimeSeriesParser("s.pb")
        plot_timeseries("s.pb", "f.svg", 1)
        result = [parser.get_summary(), parser.to_dict(), parser.to_csv(filter_thread=1),
                  [s.write_size_4 for s in parser.filter_by_thread(1)], parser.data.metadata.sample_window_refs]
    """, ".")
    assert summary == json.loads(footfall("timeseries", "s.pb").stdout)
    assert listing == json.loads(footfall("timeseries", "s.pb", "--format", "json").stdout)
    assert (rows.count("\r\n"), sizes, window) == (4, [100, 100, 50], 200)
    assert (footfall.folder / "f.svg").stat().st_size > 10_000


def test_the_scripts_take_shortened_options(footfall, evaluate, python):
    assert python(footfall.root / "tools/trace_parser.py", "m.pb", "--form=json", "--lim", "2")["num_events"] == 2


def test_the_parsers_refuse_at_once_what_they_cannot_read(evaluate):
    missing, wrong = evaluate("""
        from tools.trace_parser import MemoryTraceParser
        result = []
        for path, kind in (("missing.pb", FileNotFoundError), ("s.pb", ValueError)):
            try:
                MemoryTraceParser(path)
            except kind as error:
                result.append(str(error))
    """, ".")
    assert "missing.pb" in missing and "s.pb is a time series" in wrong
