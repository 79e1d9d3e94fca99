"""The ways to write an address for --filter, --stop-range, --start-addr and --stop-addr."""

import subprocess

import pytest


@pytest.mark.parametrize("spelling", ["{:016x}", "{:x}", "{:X}", "{:#x}", "{:d}"])
def test_each_spelling_of_an_address_is_the_same_place(record, addresses, stepped, bare, symbol, spelling):
    truth, first = stepped()[0], symbol("deep")
    last, later = first + 10, symbol("ask")
    record("--filter", f"{spelling.format(first)},{spelling.format(last)}", "--", bare)
    assert addresses("b.ffr") == [address for address in truth if first <= address <= last] != []
    record("--stop-range", f"{spelling.format(later)},{spelling.format(later)}", "--", bare)
    assert addresses("b.ffr") == truth[:truth.index(later)]
    record("--start-addr", spelling.format(first), "--", bare)
    assert addresses("b.ffr") == truth[truth.index(first):]
    record("--stop-addr", f"{spelling.format(first)}@{bare}", "--", bare)
    assert addresses("b.ffr") == truth[:truth.index(first)]


@pytest.fixture
def nops(footfall):
    """Links a program of one-byte instructions at an address. Its function `add` starts 16 bytes later."""

    def link(start, size=256):
        (footfall.folder / "nops.s").write_text(f""".globl _start
            _start: .fill 16, 1, 0x90
            .type add, @function
            add: .fill {size}, 1, 0x90
            .size add, {size}
            mov $60, %eax; xor %edi, %edi; syscall
        """)
        subprocess.run(["gcc", "-static", "-nostdlib", "-no-pie", f"-Wl,-Ttext-segment={start - 0x1000:#x}", "nops.s",
                        "-o", "nops"], cwd=footfall.folder, check=True)
        return "./nops"

    return link


@pytest.mark.parametrize("place, first, last", [
    ("add,add+16", 0xa0010, 0xa0020), ("add+0x10,add+1a", 0xa0020, 0xa002a),
    ("add,add+0000000000000010", 0xa0010, 0xa0020), ("a0002,a000b", 0xa0002, 0xa000b),
    ("add,655380", 0xa0010, 0xa0014), ("a0002@nops,a0004", 0xa0002, 0xa0004),
])
def test_names_and_offsets_that_look_like_numbers(record, addresses, nops, place, first, last):
    record("--filter", place, "--", nops(0xa0000))
    assert addresses("b.ffr") == list(range(first, last + 1))


@pytest.mark.parametrize("options, message", [
    (["--start-addr", "0000000000901106"], "is not in the code of"),
    (["--stop-addr", "901106"], "is not in the code of"),
    (["--stop-range", "90110a,90110f"], "0x90110a for an address at run time"),
    (["--filter", "ffffffff81000000,ffffffff81000fff"], "in the kernel, which is not traced"),
    (["--filter", "dead"], "there is no function 'dead'"),
])
def test_a_place_that_is_in_no_code_is_refused(record, bare, options, message):
    assert message in record(*options, "--", bare, status=125).stderr


def test_an_address_at_run_time_needs_no_file(record, addresses, stepped, bare, symbol):
    record("--comm", "bare", "--start-addr", hex(symbol("deep")), "--", "env", bare)
    assert addresses("b.ffr") == stepped()[0][stepped()[0].index(symbol("deep")):]
    assert "no instruction in that range ran" in record("--filter", "0x901106,0x901120", "--", bare).stderr


def test_digits_that_are_in_the_code_in_both_radices_are_refused(record, nops):
    said = record("--start-addr", "70000", "--", nops(0x11000, 0x60000), status=125).stderr
    assert "write 0x70000, or 0x11170" in said
