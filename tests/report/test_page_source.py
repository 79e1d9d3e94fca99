"""A page shows source only from a file that is proved to be the recorded one."""

import json
import os
import re
import subprocess

import pytest

SOURCE = """static volatile char a[1 << 22];
int main(int count, char** words) {
  %s
  for (int r = 0; r < (count > 1 ? 3000 : 1); r++) for (int i = 0; i < 1 << 22; i += 64) a[i]++;  // the hot line
  return 0;
}
"""
STRANGER = "the text of another file\n" * 9


def build(footfall, compiler="gcc", *flags, directive=""):
    (footfall.folder / "app.c").write_text(SOURCE % directive)
    subprocess.run([compiler, "-g", "-O1", *flags, "app.c", "-o", "app"], cwd=footfall.folder, check=True)
    return footfall.folder / "app.c"


def page_data(footfall, *arguments):
    footfall(arguments[0], "-o", "page.html", *arguments[1:])
    text = (footfall.folder / "page.html").read_text()
    assert "the text of another file" not in text
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def excerpt(footfall, *arguments, name="app.c"):
    """The text that the page has of that file, or why it has none."""
    source = next(row for row in page_data(footfall, *arguments)["sources"] if row["file"].endswith(name))
    assert bool(source["lines"]) != bool(source["why_withheld"])
    return source["why_withheld"] or " ".join(text for _, text in source["lines"])


def replace(path, seconds_later):
    """Puts another text in a file, and moves its time of modification."""
    time = path.stat().st_mtime + seconds_later
    path.write_text(STRANGER)
    os.utime(path, (time, time))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_recorded_file_is_shown_whatever_its_time_and_no_other_is(footfall, compiler):
    source = build(footfall, compiler)
    assert "the hot line" in excerpt(footfall, "run", "-o", "a.ffr", "--", "./app")
    source.touch()
    assert "the hot line" in excerpt(footfall, "report", "a.ffr")
    assert "the hot line" in excerpt(footfall, "report", "a.ffr", "a.ffr")
    replace(source, -1000)
    assert "as its digest shows" in excerpt(footfall, "report", "a.ffr")
    source.unlink()
    assert "not here" in excerpt(footfall, "report", "a.ffr")


def test_a_file_that_the_debug_information_only_names_is_not_shown(footfall):
    build(footfall, directive='\n#line 3 "config.h"')
    footfall("record", "--", "./app")
    (footfall.folder / "config.h").write_text(STRANGER)
    assert "no digest" in excerpt(footfall, "report", "footfall.ffr", name="config.h")
    assert "no digest" in excerpt(footfall, "run", "--", "./app", name="config.h")


def test_a_file_that_changes_before_or_during_the_run_is_not_shown(footfall):
    replace(build(footfall), 1000)
    assert "no digest" in excerpt(footfall, "run", "--", "./app")
    build(footfall)
    (footfall.folder / "other").write_text(STRANGER)
    os.utime(footfall.folder / "other", (1, 1))
    assert "no digest" in excerpt(footfall, "run", "--", "sh", "-c", "./app; mv other app.c")


@pytest.mark.parametrize("flags", [[], ["-gz"], ["-gdwarf64"]])
def test_a_digest_in_the_debug_information_decides(footfall, flags):
    source = build(footfall, "clang", "-gdwarf-5", *flags)
    text = source.read_text()
    if "-gdwarf64" in flags and not any(row["file"] == str(source) for row in footfall.run("./app").memory["lines"]):
        pytest.skip("this libdw cannot read the line tables of 64-bit DWARF")
    replace(source, -1000)
    assert "as its digest shows" in excerpt(footfall, "run", "-o", "a.ffr", "--", "./app")
    source.write_text(text)
    assert "the hot line" in excerpt(footfall, "report", "a.ffr")


def test_annotated_source_is_proved_too(footfall):
    source = build(footfall)
    footfall("record", "--samples", "-o", "proved.ffr", "--", "./app", "long")
    later = source.stat().st_mtime + 1000
    os.utime(source, (later, later))
    footfall("record", "--samples", "-o", "unproved.ffr", "--", "./app", "long")

    def shown(name):
        function = page_data(footfall, "report", name, "--annotate", "main")["profile"]["annotated"][0]
        return "the hot line" in str(function["instructions"]), function["withheld_files"]

    assert shown("proved.ffr") == (True, []) and shown("unproved.ffr") == (False, [str(source)])
    replace(source, -2000)
    assert shown("proved.ffr") == (False, []) and shown("unproved.ffr") == (False, [str(source)])
    assert "lines are not shown" in footfall("report", "proved.ffr", "--annotate", "main").stdout.replace("\n ", "")
