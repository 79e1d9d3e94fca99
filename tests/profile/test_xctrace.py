"""Made-up exports, in each of xctrace's forms."""

import json

import pytest

THREAD = ('<thread id="1" fmt="Main Thread (0x2a) (app, pid: 7)"><tid id="2">42</tid>'
          '<process id="3"><pid id="4">7</pid></process></thread>')
CONTENTS = """<?xml version="1.0"?><trace-toc><run number="1"><data><table schema="tick"/>
<table schema="counters-profile" trigger="pmi" pmi-event="&quot;LOADS&quot;"
 pmc-events="&quot;A&quot; &quot;B C&quot;"/>
<table schema="kdebug-counters-with-pmi-sample" pmi-event="LOADS" pmi-threshold="50" pmc-events="A"/>
</data></run></trace-toc>"""


def export(rows, schema="time-profile", columns=("weight", "stack"), core="CPU 0"):
    """Each row is on its own line, from the third, and gets a time, a thread and a core."""
    lead = [f'{THREAD}<core id="5" fmt="{core}">0</core>'] + ['<thread ref="1"/><core ref="5"/>'] * len(rows)
    head = "".join(f"<col><mnemonic>{name}</mnemonic></col>" for name in ("time", "thread", "core", *columns))
    body = "".join(f"<row><sample-time>{i}</sample-time>{'' if '<thread' in row else lead[i]}{row}</row>\n"
                   for i, row in enumerate(rows))
    return (f'<?xml version="1.0"?>\n<trace-query-result><node xpath="//trace-toc[1]/run[1]/data[1]/table[2]">'
            f'<schema name="{schema}">{head}</schema>\n{body}</node></trace-query-result>')


def frames(*addresses, arch="arm64e"):
    binary = f'<binary name="dyld" arch="{arch}" path="/usr/lib/dyld"/>' if arch else ""
    return "".join(f'<frame name="{address + 4:#x}" addr="{address:#x}">{binary}</frame>' for address in addresses)


def weighed(stack, weight=1000000):
    return f"<weight>{weight}</weight>{stack}"


@pytest.fixture
def saved(footfall):
    def save(text, name="export.xml", encoding="utf-8"):
        (footfall.folder / name).write_bytes(text.encode(encoding))
        return name

    return save


PAIR = frames(0x1863149fd, 0x18635e2cc, 0x1863187f4)
RAW = ("<kperf-bt><text-addresses>6546645708 6546360308 0</text-addresses><text-address>6546344444</text-address>"
       "<register-content>3336041430508757708</register-content></kperf-bt>")


@pytest.mark.parametrize("schema, columns, row", [
    ("time-profile", ("weight", "stack"), weighed(f"<backtrace>{PAIR}</backtrace>")),
    ("time-profile", ("weight", "stack"), weighed(f"<tagged-backtrace>{PAIR}</tagged-backtrace>")),
    ("cpu-profile", ("stack", "weight"), f"<tagged-backtrace><backtrace>{PAIR}</backtrace><uint64>0</uint64>"
                                         "</tagged-backtrace><cycle-weight>1000000</cycle-weight>"),
    ("time-profile", ("weight", "stack"), weighed(
        '<backtrace fmt="0x1863149fd ← (2 other frames)"><text-addresses>6546344445</text-addresses>'
        "<text-addresses>6546645708 6546360308 0</text-addresses></backtrace>")),
    ("time-sample", ("cp-kernel-callstack", "cp-user-callstack"), f"<sentinel/>{RAW}")])
def test_the_reported_pair_gives_one_stack_in_every_form(saved, profile, folded, schema, columns, row):
    found = profile(saved(export([row], schema, columns, core="CPU 4 (P Core)")))
    is_derived = schema != "time-sample"
    assert folded("export.xml") == {"0x1863187f4;0x18635e2cc;0x1863149fc": 1000000 if is_derived else 1}
    assert [(row["address"], row["raw_address"]) for row in found["addresses"]] == [
        ("0x1863149fc", hex(0x1863149fc + is_derived))]
    assert (found["corrected_leaves"], found.losses) == (is_derived, {})
    assert [(row["pid"], row["tid"], row["name"]) for row in found["threads"]] == [(7, 42, "Main Thread")]


@pytest.mark.parametrize("arch, leaf, options, right, is_doubted", [
    ("arm64", 0x1000, [], 0x1000, False), ("arm64", 0x1002, [], 0x1002, True), ("x86_64", 0x1000, [], 0xfff, False),
    ("x86_64", 0, [], 0, False), (None, 0x1001, [], 0x1001, True),
    (None, 0x1001, ["--leaf-addresses", "correct"], 0x1000, False),
    ("arm64", 0x1001, ["--leaf-addresses", "keep"], 0x1001, False)])
def test_a_leaf_is_corrected_only_on_evidence(saved, profile, arch, leaf, options, right, is_doubted):
    stack = frames(leaf, arch=None) + frames(0x2003, arch=arch) + frames(0x3000, arch=None)
    found = profile(saved(export([weighed(f"<backtrace>{stack}</backtrace>")])), *options)
    assert (found["addresses"][0]["address"], "guessed-leaf" in found.losses) == (hex(right), is_doubted)


def test_a_frame_that_is_both_leaf_and_caller_is_corrected_only_as_leaf(saved, folded):
    first = frames(0x1001, arch="x86_64").replace("<frame", '<frame id="9"')
    rows = [weighed(f'<backtrace id="8">{first}<frame ref="9"/></backtrace>', 1), weighed('<backtrace ref="8"/>', 2),
            weighed("<sentinel/>", 4)]
    assert folded(saved(export(rows))) == {"0x1001;0x1000": 3, "[no stack]": 4}


def test_recursion_counts_once_in_totals_and_calls(saved, profile):
    def stack(names):
        return "<backtrace>" + "".join(f'<frame name="{name}" addr="0x0"/>' for name in names) + "</backtrace>"

    found = profile(saved(export([weighed(stack("ababm"), 1), weighed(stack("bm"), 10), weighed(stack("aam"), 100)])))
    assert (found.by_name(), found.by_name("total")) == ({"a": 101, "b": 10}, {"a": 101, "b": 11, "m": 111})
    assert [(call["name"], call["weight"]) for call in found.function("a")["callers"]] == [
        ("a", 100), ("m", 100), ("b", 1)]


def test_the_table_of_contents_names_the_counters(footfall, saved, profile):
    rows = [f"<pmc-event>5</pmc-event><sentinel/><pmc-events>{counts}</pmc-events>" for counts in ("1 20", "3 40")]
    table, contents = saved(export(rows, "counters-profile", ("weight", "stack", "counters"))), saved(CONTENTS, "toc")
    assert [row["total"] for row in profile(table)["counters"]] == [4, 60] and "--toc" in profile(table)["notes"][0]
    for inputs in ((table, contents), (contents, table)):
        found = profile(*inputs)
        assert found["event"] == "LOADS"
        assert found["counters"] == [{"name": "A", "total": 4}, {"name": "B C", "total": 60}]

    assert "--xpath '/trace-toc/run[@number=\"1\"]/data/table[2]'" in footfall("report", contents).stdout
    listed = json.loads(footfall("report", contents, "--format", "json").stdout)["xctrace_tables"]
    assert [table["has_samples"] for table in listed] == [False, True, True]
    (footfall.folder / "my app.trace").mkdir()
    assert "xctrace export --input 'my app.trace' --toc" in footfall("report", "my app.trace", status=1).stderr


def test_a_cores_running_counters_are_credited_only_between_samples_of_one_thread(saved, profile):
    other = '<thread><tid>43</tid></thread><core ref="5"/>'
    rows = [f"{who}{RAW}<pmc-events>{count} 0</pmc-events>"
            for who, count in (("", 100), ("", 110), (other, 500), ("", 900), ("", 907))]
    found = profile(saved(export(rows, "kdebug-counters-with-pmi-sample", ("stack", "counters"))),
                    saved(CONTENTS, "toc"))
    assert found["counters"] == [{"name": "A", "total": 17}] and found.losses == {"uncounted-sample": 3}
    assert (found["total_weight"], found["weight_unit"]) == (250, "events")


def test_damage_costs_only_its_rows_and_is_named_by_its_line(footfall, saved, profile):
    good = weighed(f"<backtrace>{PAIR}</backtrace>")
    for bad, words in ((weighed('<backtrace ref="77"/>'), "<backtrace ref='77'>"),
                       (weighed("<sentinel/>", "1,0"), "'1,0'"),
                       ("<weight>1</weight>", "5 cells"), (weighed('<backtrace ref="5"/>'), "that kind")):
        found = profile(saved(export([good, bad, good])))
        assert found["samples"] == 2 and "export.xml:4:" in found.said and words in found.said
    whole = export([good] * 3)
    found = profile(saved(whole[:whole.rindex("<frame")]))
    assert (found["samples"], found.losses) == (2, {"cut-file": 1})
    assert "export.xml:3" in footfall("report", saved(whole[:whole.index("<frame")]), status=1).stderr
    assert "'tick'" in footfall("report", saved(export([good], "tick")), status=1).stderr


@pytest.mark.parametrize("declared", ['[<!ENTITY e "expanded">]', '[<!ENTITY e SYSTEM "secret.txt">]',
                                      'SYSTEM "secret.txt"'])
def test_entities_are_never_expanded_or_fetched(footfall, saved, declared):
    saved('<!ENTITY e "expanded">', "secret.txt")
    text = export([weighed('<backtrace><frame name="&e;" addr="0x1"/></backtrace>')])
    done = footfall("report", saved(text.replace("\n", f"\n<!DOCTYPE trace-query-result {declared}>", 1)), status=1)
    assert "export.xml:2" in done.stderr and "DOCTYPE" in done.stderr and "expanded" not in done.stdout + done.stderr


def test_exports_as_people_save_them(saved, profile):
    text = export([weighed(f'<backtrace><frame name="é&lt;T&amp;&gt;" addr="0x5"/>{PAIR}</backtrace>')])
    plain = profile(saved(text))
    assert list(plain.by_name()) == ["é<T&>"]
    for variant, encoding in ((text, "utf-16"), (text, "utf-8-sig"), ("\n " + text.replace("><", ">\r\n  <"), "utf-8")):
        assert profile(saved(variant, encoding=encoding)) == plain
