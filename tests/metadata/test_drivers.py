"""What `footfall meta flags` finds in a Python driver, and what it says about one that it cannot read."""

import ast
import json
import random
import sys
import warnings
from pathlib import Path

import pytest

NOT_READ = "the statement is not read: "
INVALID = NOT_READ + "it is not valid in Python %d.%d" % sys.version_info[:2]
TOO_DEEP = NOT_READ + "it needs deeper nesting than footfall allows"
TOO_MUCH = NOT_READ + "it needs more work than footfall allows"


@pytest.fixture
def flags(footfall, tmp_path):
    """Runs the command with the tests' own Python, and with 1 GiB for each process."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(sys.executable)

    def run(*arguments):
        done = footfall("meta", "flags", *arguments, env={"PATH": str(tmp_path / "bin")},
                        wrapper=["/usr/bin/prlimit", f"--as={1 << 30}"])
        assert done.stderr == ""
        return json.loads(done.stdout)

    return run


@pytest.fixture
def read(flags, tmp_path):
    def run(source, *options):
        (tmp_path / "x_profilers.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        return flags("x_profilers.py", *options)

    return run


@pytest.fixture
def commands(read):
    """Gives "program: word|word" for each command, and then "line: reason" for each doubt."""

    def run(source, *options):
        result = read(source, *options)
        return [f"{result['base_commands'].get(name, '')}: {'|'.join(line)}"
                for name, lines in result["command_lines"].items() for line in lines
                ] + [f"{doubt['line']}: {doubt['reason']}" for doubt in result.get("undecided", [])]

    return run


def test_every_kind_of_string(commands):
    assert commands(r"""cmd = ['a', u"-\x62", R'-c\n\'', b"-\144", """ + '"""-e"""' + r""", '-' "f"  # "-no"
    'g', "#\u00e9\"", f"{{h}}", Rf'\d{i}', '''j\
k''']""") == ["a: a|-b|-c\\n\\'|-d|-e|-fg|#é\"|{h}|\\d{i}|jk"]


def test_the_end_of_an_f_string_is_found_with_every_python(commands):
    assert commands('''n = "4"
cmd = ["a", f"-j{n}", f"{d["-no"]}", f"{x:'>{w}}", f"{f'{y!r}' + '}'}", "-z"]''') == ["a: a|-j4|{...}|{...}|{...}|-z"]


def test_numbers_stay_as_written_and_text_is_unicode(commands):
    assert commands(r"cmd = ['a', 'é', 0x10, 1.50, None, f'{n>>20}M', '\N{BULLET}\ud800\0']") == [
        "a: a|é|0x10|1.50|{None}|{n>>20}M|•\ufffd\0"]
    assert commands(b"# coding: latin-1\ncmd = ['a', '\xe9']") == ["a: a|\ufffd"]


def test_what_is_no_command_gives_no_flags(commands):
    assert commands("""
'''cmd = ["a", "--docstring"]'''
# cmd = ["a", "--comment"]
print("--message", ["a", "-b"])
parser.add_argument("-c", choices=["a", "-d"])
if word in ("a", "-e") or word.startswith(("a", "-f")): raise Stop(["a", "-g"])
lines = ["a", "-----", "- item", "-1", "-h is ignored"]
notes.append("--i")
def required_args(): return ["executable", "level"]
args = []
args.append("level")
""") == []


def test_a_list_is_followed_as_it_grows(commands):
    assert commands(r"""
def build(self, extra) -> list:
    base: list = ["a"]
    line = base + ["-b"] + \
        extra
    line += "-c", "1"
    if x: line.append("-d" if y else "-e"); line.extend(["-f"] if z else [])
    for flag in ("-g", "-h"):
        line.append(flag)
    line += ["-i%d" % n, "--j={}".format(n), *"-k 2".split()]
    return line
""") == ["a: a|-b|{extra}|-c|1|-d|-e|-f|-g|-h|-i{...}|--j={}|-k|2"]


def test_every_clause_is_followed(commands):
    assert commands("""
@cached(["no", "-x"])
async def build(default=["no", "-x"]):
    cmd = ["a"]
    try: cmd += ["-b"]
    except (OSError, KeyError) as error: cmd += ["-c"]
    else: cmd += ["-d"]
    finally:
        match = case = "-e"
    if x: cmd += [match]
    elif y: cmd += ["-f"]
    while z: cmd += ["-g"]
    async with lock as held: cmd += ["-h"]
    assert cmd, "it is empty"
""") == ["a: a|-b|-c|-d|-e|-f|-g|-h"]


@pytest.mark.skipif(sys.version_info < (3, 10), reason="this Python has no match statement")
def test_the_cases_of_a_match_are_followed(commands):
    assert commands("match mode:\n case ['no', '-x']: cmd = ['a', '-b']\n case _:\n  cmd += ['-c']") == ["a: a|-b|-c"]


def test_a_returned_tuple_is_a_command_only_in_parentheses(commands):
    assert commands("def f(): return ('a', '-b')\ndef g(): return (['c'] + ['-d']), ('e')") == ["a: a|-b", "c: c|-d"]


@pytest.mark.parametrize("expression", [
    "os.path.join(home, 'bin', 'drrun')", "str(Path(home) / 'drrun')", "f'{home}/drrun'", "home + '/drrun'",
    "shutil.which('drrun')", "os.getenv('RUN', 'drrun')", "given or 'drrun'"])
def test_the_program_behind_a_name(read, expression):
    result = read(f"class A:\n def go(self): cmd = [self.run, '-c']\n def __init__(self): self.run = {expression}")
    assert result["base_commands"] == {"x": "drrun"}


def test_a_wrapped_command_is_told_from_more_arguments(commands):
    assert commands("args = ['stat', '-a']\ncmd = ['perf'] + args\ncmd = ['time', '-v'] + cmd\n"
                    "note = 'running ' + ' '.join(cmd)") == ["perf: perf|stat|-a", "time: time|-v|{cmd}"]


def test_commands_that_are_one_string(commands):
    assert commands("os.system(f'a -b \"c d\" {e}')\n"
                    "line = 'f -g'\nline += ' -h'\nwith subprocess.Popen(line, shell=True) as p: pass") == [
        "a: a|-b|c d|{e}", "f: f|-g|-h"]


def test_no_guess_between_assignments_or_across_functions(commands):
    assert commands("def f():\n  n = '1'\n  m = '1'\n  if x: m = '2'\n  cmd = ['a', '-n', n, m]\n"
                    "def g():\n  cmd = ['a', '-n', n]\n") == ["a: a|-n|1|{m}", "a: a|-n|{n}"]


def test_options_and_the_environment_that_it_sets(read):
    result = read("""
self.level = self.config.get("depth", 1).lower()
self.unit = "kb"
size = data.get("size")
home = os.environ["TOOL_HOME"]
os.environ["A"] = self.unit
os.environ.setdefault("B", "b")
env = dict(os.environ, C="c")
env.update({"D": home + "/d"}, E="e")
subprocess.run(line, env=os.environ | {"F": "f"})
""")
    assert list(result["configuration_options"].items()) == [("level", "depth"), ("unit", "kb"), ("home", "TOOL_HOME")]
    assert list(result["environment_variables"].items()) == [
        ("A", "kb"), ("B", "b"), ("C", "c"), ("D", "{home}/d"), ("E", "e"), ("F", "f")]


@pytest.mark.parametrize("name, shown", [("TOKEN", "TOKEN"), ("self.dbPassword", "self.dbPassword"),
                                         ("tokenª", "tokena")])
def test_a_credential_is_kept_out_of_commands(commands, name, shown):
    source = f"{name} = 'made-up'\ncmd = ['a', '-t', {name}]"
    assert commands(source) == ["a: a|-t|{%s}" % shown]
    assert commands(source, "--env", "all") == ["a: a|-t|made-up"]


def test_a_statement_with_a_syntax_error_gives_no_credential_away(read):
    source = "self.word = 'made-up'\nself.unit = 'kb'\nprint check_output(['mysql', '--password', self.word])"
    assert read(source)["configuration_options"] == {"word": "[hidden]", "unit": "kb"}
    assert read(source, "--env", "all")["configuration_options"]["word"] == "made-up"


def test_it_says_what_it_cannot_read_and_reads_on(commands):
    assert commands("a = 'open\nb = " + "[" * 5000 + "]" * 5000 + "\ncmd = ['a', '-b']\nc = (") == [
        "a: a|-b", f"1: {NOT_READ}a string is never closed", f"2: {TOO_DEEP}",
        f"4: {NOT_READ}a bracket is never closed"]


def test_python_2_is_read_where_it_is_also_python_3(commands):
    assert commands("""def f((a, b)):
    n = '1'
    print "running"
    try: cmd = ['a', '-n', n]
    except OSError, error: pass
cmd = ['b', '-n', n]
""") == ["a: a|-n|1", "b: b|-n|{n}", f"1: {INVALID}", f"3: {INVALID}", f"5: {INVALID}"]


def test_a_thousand_doubts_are_listed(commands):
    assert commands("?\n" * 2000)[999:] == [f"1000: {INVALID}", "1001: there is more from here on than can be listed"]


HUGE_STATEMENTS = {
    "sum": ("a" + "+a" * 90_000, TOO_DEEP),
    "calls": ("a" + "()" * 90_000 + "+a" * 5000, TOO_DEEP),
    "attributes": ("a" + ".a" * 90_000, TOO_DEEP),
    "signs": ("-" * 90_000 + "a", TOO_DEEP),
    "table": ("[" + "1," * 4_000_000 + "]", NOT_READ + "it is too long"),
    "comment": ("#" * 8_000_000, None),
    "string": ("s = '" + "é" * 4_000_000 + "'", None),
    "brackets": ("s = " + "str(" * 199 + "1" + ")" * 199, None),
}


@pytest.mark.parametrize("kind", HUGE_STATEMENTS)
def test_a_huge_statement_costs_only_itself(commands, kind):
    statement, reason = HUGE_STATEMENTS[kind]
    assert commands(statement + "\ncmd = ['a', '-b']") == ["a: a|-b"] + ([f"1: {reason}"] if reason else [])


def test_reading_stops_in_a_huge_file(commands):
    assert commands("cmd = ['a', '-b']\n" + "\n" * 8_000_000) == [
        "a: a|-b", f"222216: {NOT_READ}the file is too long, and reading stops here"]


@pytest.mark.parametrize("line, last_doubts", [
    ("a += a\n", [f"102: {TOO_MUCH}"]), ("s += ' ' + s\n", [f"102: {TOO_MUCH}"]),
    ("s += s + ' '\n", [])])  # This string becomes unknown at once, since no word is added to it.
def test_lists_and_strings_that_double_are_bounded(commands, line, last_doubts):
    assert commands("a = ['b']\ns = 'b'\n" + line * 100)[-1:] == last_doubts


def test_mutated_drivers_give_a_result_and_valid_ones_no_doubt(flags, tmp_path):
    sample = (Path(__file__).parent / "samples/probe_profilers.py").read_bytes()
    pieces = [*(bytes([byte]) for byte in b"()[]{}'\"\\#:;,.=+*%/@ \t\f\n\xff"), b"'''", b'f"{', b"rf'", b"\\\n",
              b"\\N{", b"lambda: ", b" if a else ", b" or ", b" for a in b", b"yield ", b"else:", b"0x", "é".encode()]
    generator, sources = random.Random(1), {}
    for name in map(str, range(500)):
        source = bytearray(sample)
        for _ in range(generator.choice([1, 1, 2, 20])):
            at, other = generator.randrange(len(source) + 1), generator.randrange(len(sample))
            source[at:at + generator.choice([0, 0, 1, 9])] = generator.choice([*pieces, sample[other:other + 30], b""])
        sources[name] = source.decode(errors="replace")
        (tmp_path / name).mkdir()
        (tmp_path / name / "x_profilers.py").write_bytes(source)

    results, valid = flags(), 0
    for name, source in sources.items():
        result = results[name]
        assert "error" not in result, source
        words = [word for lines in result["command_lines"].values() for line in lines for word in line]
        assert all(any(word.startswith(flag) for word in words)
                   for group in result["command_flags"].values() for flag in group), source
        places = [doubt["line"] for doubt in result.get("undecided", [])]
        assert places == sorted(set(places)) and all(1 <= place <= source.count("\n") + 1 for place in places), source
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                ast.parse(source)
        except SyntaxError:
            continue
        valid += 1
        assert not places, source
    assert 50 < valid < 450
