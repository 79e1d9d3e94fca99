"""What docs/limits.md says of input that is past a limit."""

import io
import tarfile

import pytest


def packed(data, layers):
    out, member = io.BytesIO(), tarfile.TarInfo("inner")
    member.size = len(data)
    with tarfile.open(fileobj=out, mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed(out.getvalue(), layers - 1) if layers > 1 else out.getvalue()


def with_threads(count):
    return ("addr,op,size,tid\n" + "".join(f"0x40,R,8,{tid}\n" for tid in range(count))).encode()


@pytest.mark.parametrize("within, past, words", [
    (packed(b"1,0x40,R,8\n", 4), packed(b"1,0x40,R,8\n", 5), "more than 4 layers"),
    (with_threads(16384), with_threads(16385), "at most 16,384 threads"),
    (b"1,0x40,R,8\n2,0x40,R,65536\n", b"1,0x40,R,8\n2,0x40,R,65537\n", "from 1 to 65536"),
    (b"1,0x40,R,8\n" + b" " * 60000 + b"2,0x40,R,8\n", b"1,0x40,R,8\n" + b" " * 70000 + b"2,0x40,R,8\n", "64 KiB"),
], ids=["layers", "threads", "access", "line"])
def test_a_trace(footfall, within, past, words):
    (footfall.folder / "trace").write_bytes(within)
    footfall("trace", "--strict", "trace")
    (footfall.folder / "trace").write_bytes(past)
    assert words in footfall("trace", "--strict", "trace", status=1).stderr


def test_threads_of_a_program_under_valgrind(footfall, program, valgrind):
    command = *valgrind, "--", program("threads.c"), "at-once"
    assert footfall.run(*command, "1024").memory["threads"] == 1024
    assert "1,024 threads" in footfall("run", *command, "1030", status=125).stderr


def test_nesting_and_size_of_other_files(footfall):
    (footfall.folder / "deep.xml").write_text('<?xml version="1.0"?>\n<trace-query-result>' + "<node>" * 100_000)
    assert "64 levels" in footfall("report", "deep.xml", status=1).stderr
    (footfall.folder / "Makefile").write_text("A = " + "$(strip " * 5000 + ")" * 5000 + "\n$(A):\n")
    assert "undecided" in footfall("meta", "makefile", "Makefile").stdout
    (footfall.folder / "Makefile").write_text("# comment\n" * 900_000)
    assert "8 MiB" in footfall("meta", "makefile", "Makefile", status=1).stderr


@pytest.mark.parametrize("option, value, words", [
    ("--cache", ",".join(f"L{level}=1K:1" for level in range(9)), "at most 8 levels"), ("--cache", "L1=32G:8", "2^28"),
    ("--tlb", "64:4:8G", "up to 4G"), ("--line-size", "8K", "larger than the TLB's page")])
def test_an_option_is_refused_before_the_program_runs(footfall, option, value, words):
    assert words in footfall("run", option, value, "--", "touch", "ran", status=125).stderr
    assert not (footfall.folder / "ran").exists()
