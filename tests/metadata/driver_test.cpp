#include "metadata/python/driver.h"

#include <gtest/gtest.h>

#include "metadata/made_up_files.h"

namespace footfall::python {
namespace {

Driver read(const std::string& source) {
  return read_driver(MadeUpFiles({{"x_profilers.py", source}}), "x_profilers.py",
                     EnvironmentPolicy::kSafe);
}

// "program: word|word" for each command, and "line: reason" for each doubt.
std::string commands(const std::string& source) {
  const Driver driver = read(source);
  std::string text;
  for (const auto& [name, group] : driver.groups) {
    for (const std::vector<std::string>& line : group.lines) {
      text += (text.empty() ? "" : "\n") + group.program + ": ";
      for (const std::string& word : line) text += (&word == line.data() ? "" : "|") + word;
    }
  }
  for (const Doubt& doubt : driver.doubts) {
    text += "\n" + std::to_string(doubt.line) + ": " + doubt.reason;
  }
  return text;
}

std::string rows(const Table<std::string>& table) {
  std::string text;
  for (const auto& [name, value] : table) text.append(name).append("=").append(value) += ' ';
  return text;
}

TEST(Driver, ReadsEveryKindOfString) {
  EXPECT_EQ(commands(R"py(cmd = ['a', u"-\x62", R'-c\n\'', b"-\144", """-e""", '-' "f"  # "-no"
    'g', "#\u00e9\"", f"{{h}}", Rf'\d{i}', '''j\
k'''])py"),
            "a: a|-b|-c\\n\\'|-d|-e|-fg|#\xc3\xa9\"|{h}|\\d{i}|jk");
}

TEST(Driver, FindsTheEndOfAnFString) {
  EXPECT_EQ(commands(R"py(n = "4"
cmd = ["a", f"-j{n}", f"{d["-no"]}", f"{x:'>{w}}", f"{f'{y!r}' + '}'}", "-z"])py"),
            "a: a|-j4|{...}|{...}|{...}|-z");
}

TEST(Driver, TakesNoFlagsFromWhatIsNoCommand) {
  EXPECT_EQ(commands(R"py(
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
)py"),
            "");
}

TEST(Driver, FollowsAListAsItGrows) {
  EXPECT_EQ(commands(R"py(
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
)py"),
            "a: a|-b|{extra}|-c|1|-d|-e|-f|-g|-h|-i{...}|--j={}|-k|2");
}

TEST(Driver, FindsTheProgramBehindAName) {
  for (const char* expression : {"os.path.join(home, 'bin', 'drrun')", "str(Path(home) / 'drrun')",
                                 "f'{home}/drrun'", "home + '/drrun'", "shutil.which('drrun')",
                                 "os.getenv('RUN', 'drrun')", "given or 'drrun'"}) {
    const Driver driver = read(
        "class A:\n def go(self): cmd = [self.run, '-c']\n"
        " def __init__(self): self.run = " +
        std::string(expression));
    EXPECT_EQ(driver.groups.find("x")->program, "drrun") << expression;
  }
}

TEST(Driver, TellsAWrappedCommandFromMoreArguments) {
  EXPECT_EQ(commands("args = ['stat', '-a']\ncmd = ['perf'] + args\ncmd = ['time', '-v'] + cmd\n"
                     "note = 'running ' + ' '.join(cmd)"),
            "perf: perf|stat|-a\ntime: time|-v|{cmd}");
}

TEST(Driver, ReadsCommandsThatAreOneString) {
  EXPECT_EQ(
      commands("os.system(f'a -b \"c d\" {e}')\n"
               "line = 'f -g'\nline += ' -h'\nwith subprocess.Popen(line, shell=True) as p: pass"),
      "a: a|-b|c d|{e}\nf: f|-g|-h");
}

TEST(Driver, DoesNotGuessBetweenAssignmentsOrAcrossFunctions) {
  EXPECT_EQ(commands("def f():\n  n = '1'\n  m = '1'\n  if x: m = '2'\n  cmd = ['a', '-n', n, m]\n"
                     "def g():\n  cmd = ['a', '-n', n]\n"),
            "a: a|-n|1|{m}\na: a|-n|{n}");
}

TEST(Driver, ListsOptionsAndTheEnvironmentThatItSets) {
  const Driver driver = read(R"py(
self.level = self.config.get("depth", 1).lower()
self.unit = "kb"
size = data.get("size")
home = os.environ["TOOL_HOME"]
os.environ["A"] = self.unit
os.environ.setdefault("B", "b")
env = dict(os.environ, C="c")
env.update({"D": home + "/d"}, E="e")
subprocess.run(line, env=os.environ | {"F": "f"})
)py");
  EXPECT_EQ(rows(driver.options), "level=depth unit=kb home=TOOL_HOME ");
  EXPECT_EQ(rows(driver.environment), "A=kb B=b C=c D={home}/d E=e F=f ");
}

TEST(Driver, KeepsACredentialOutOfCommands) {
  EXPECT_EQ(commands("TOKEN = 'made-up'\ncmd = ['a', '-t', TOKEN]"), "a: a|-t|{TOKEN}");
}

TEST(Driver, SaysWhatItCannotReadAndReadsOn) {
  EXPECT_EQ(commands("a = 'open\nb = " + std::string(5000, '[') + std::string(5000, ']') +
                     "\ncmd = ['a', '-b']\nc = ("),
            "a: a|-b\n"
            "1: the statement is not read: a string is never closed\n"
            "2: the statement is not read: it needs deeper nesting than footfall allows\n"
            "4: the statement is not read: a bracket is never closed");
}

TEST(Driver, BoundsListsAndStringsThatDouble) {
  for (const char* line : {"a += a\n", "s += s + ' '\n"}) {
    std::string source = "a = ['b']\ns = 'b'\n";
    for (int i = 0; i < 100; ++i) source += line;
    EXPECT_NO_THROW(read(source));
  }
}

}  // namespace
}  // namespace footfall::python
