// What `make -p` cannot confirm: doubts, limits and newer syntax. See also test_against_make.py.
#include "metadata/make/makefile.h"

#include <gtest/gtest.h>

#include "metadata/made_up_files.h"
#include "metadata/names.h"

namespace footfall::make {
namespace {

Makefile parse(const std::string& text, std::map<std::string, std::string> others = {}) {
  others["Makefile"] = text;
  return parse_makefile(MadeUpFiles(std::move(others)), "Makefile", EnvironmentPolicy::kSafe);
}

std::string expanded(const Makefile& file, const std::string& name) {
  const Variable* variable = file.variables.find(name);
  return variable == nullptr ? "(unset)" : variable->expanded.value_or("(unknown)");
}

std::string doubts(const Makefile& file) {
  std::string text;
  for (const Doubt& doubt : file.doubts) {
    text += doubt.file + ":" + std::to_string(doubt.line) + ": " + doubt.reason + "\n";
  }
  return text;
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Makefile, KnowsTheSyntaxOfMake44) {
  const Makefile file = parse(
      "A = 1\nB :::= $(A) $$x\nB += $(A)\nA = 2\n"
      "C = $(let a b,1 2 3,$b-$a) $(intcmp 1,2,less,same,more) $(intcmp 3,2,less,not) $(intcmp "
      "4,4)");
  EXPECT_EQ(expanded(file, "B"), "1 $x 2");
  EXPECT_EQ(expanded(file, "C"), "2 3-1 less not 4");
}

TEST(Makefile, LeavesOpenWhatOnlyRunningCouldTell) {
  const Makefile file = parse(
      "A := $(shell a)\nB != b\nC = $(B)\nD = $(HOME)/d\nE = $@\nF = $(UNSET)f\n"
      "G := $(file >g,g)\n$(A) plain: $(B).o known\ninclude $(A).mk\n");
  for (const char* name : {"A", "B", "C", "D", "E", "G"})
    EXPECT_EQ(expanded(file, name), "(unknown)");
  EXPECT_EQ(expanded(file, "F"), "f");
  EXPECT_EQ(file.assumed_unset, std::set<std::string>{"UNSET"});
  EXPECT_EQ(file.targets.find("$(A)")->merged().dependencies, (Words{"$(B).o", "known"}));
  EXPECT_EQ(file.includes, Words{"$(A).mk"});
  EXPECT_EQ(doubts(file),
            "Makefile:1: the value of A depends on $(shell)\n"
            "Makefile:7: the value of G depends on $(file)\n"
            "Makefile:8: a name depends on $(shell)\n"
            "Makefile:8: a name depends on a command run by !=\n"
            "Makefile:9: a name depends on $(shell)\n");
}

TEST(Makefile, ReadsEveryBranchThatMakeMightTake) {
  const Makefile file = parse(
      "A = 0\nifeq ($(shell uname),Linux)\nA += 1\nB = 1\nC = 1\nt: ; one\n"
      "else ifeq (a,b)\nD = 1\nelse ifeq (a,a)\nB = 2\nt: ; two\nelse\nD = 2\nendif\n"
      "C = 3\nifdef B\nE = 1\nendif\n");
  EXPECT_EQ(file.variables.find("A")->setting.value, "0");
  EXPECT_EQ(file.variables.find("A")->undecided.at(0).op, "+=");
  EXPECT_EQ(file.variables.find("B")->undecided.size(), 2U);
  for (const char* name : {"A", "B", "E"}) EXPECT_EQ(expanded(file, name), "(unknown)");
  EXPECT_EQ(expanded(file, "C"), "3");
  EXPECT_EQ(expanded(file, "D"), "(unset)");
  EXPECT_TRUE(file.targets.find("t")->undecided);
  EXPECT_EQ(file.targets.find("t")->merged().recipes, (Words{"one", "two"}));
  EXPECT_EQ(doubts(file),
            "Makefile:2: the condition depends on $(shell)\n"
            "Makefile:16: the condition depends on B, which is set in an undecided conditional\n");
}

TEST(Makefile, SaysWhatMakeWouldRefuseAndReadsOn) {
  const Makefile file = parse(
      "\techo\nendif\na:\n    echo\na::\n$(error no)\ninclude gone\nA := $(B\nZ = z\n"
      "ifeq a\ndefine D\n");
  EXPECT_EQ(expanded(file, "Z"), "z");
  EXPECT_EQ(
      doubts(file),
      "Makefile:1: this recipe line belongs to no rule\n"
      "Makefile:2: this endif belongs to no conditional\n"
      "Makefile:4: this is not make syntax; a recipe needs a tab\n"
      "Makefile:5: a target has both : and :: rules, which stops make\n"
      "Makefile:6: this line depends on $(error), which stops make\n"
      "Makefile:7: cannot read gone\n"
      "Makefile:8: the value of A depends on a reference that is never closed, which stops make\n"
      "Makefile:10: the condition depends on a malformed test, which stops make\n"
      "Makefile:11: this define has no endef\n"
      "Makefile:11: an endif is missing\n");
}

TEST(Makefile, StopsAtAnIncludeCycle) {
  const Makefile file = parse("include *.mk\nB = $(A)", {{"a.mk", "A += a\ninclude ./Makefile"}});
  EXPECT_EQ(expanded(file, "B"), "a");
  EXPECT_EQ(doubts(file), "a.mk:2: Makefile includes itself\n");
}

TEST(Makefile, GivesUpOnARunawayValueAndKeepsTheOthers) {
  std::string doubling = "V = " + repeated("x", 100) + "\n";
  for (std::string name = "V"; name.size() < 60; name += "V") {
    doubling.append(name).append("V = ").append(repeated("$(" + name + ")", 2)) += "\n";
  }
  for (const std::string& text :
       {doubling + "A := $(" + repeated("V", 60) + ")", std::string("A = $(B)\nB = $(A)"),
        std::string("f = $(call f)$(call f)\nA := $(call f)"),
        "A := " + repeated("$(", 5000) + repeated(")", 5000),
        "A := x\n" + repeated("A := $(subst x,xxxxxxxx,$(A))\n", 40)}) {
    const Makefile file = parse(text + "\nZ := $(words a b)\n");
    EXPECT_EQ(expanded(file, "A"), "(unknown)");
    EXPECT_EQ(expanded(file, "Z"), "2");
  }
}

TEST(Makefile, SaysWhereItStoppedReading) {
  const std::string names = repeated("a ", 5000);
  EXPECT_EQ(doubts(parse("A = 1\n" + names + ": " + names + "\nB = 2\nC = 3")),
            "Makefile:3: the rest is not read: it needs more work than footfall allows\n");
}

TEST(Makefile, LetsACredentialDecideAConditionAndReachNothingElse) {
  const Makefile file = parse(
      "TOKEN = made-up\nA := $(subst -,,$(TOKEN))\nB = $(value TOKEN)\n$(TOKEN):\n"
      "$(eval C = $(TOKEN))\nifneq ($(TOKEN),)\nD = set\nendif\n");
  EXPECT_EQ(expanded(file, "A") + expanded(file, "B") + expanded(file, "C") + expanded(file, "D"),
            "(unknown)(unknown)(unset)set");
  EXPECT_EQ(file.targets.begin()->first, "$(TOKEN)");
}

TEST(Makefile, HidesAVariableThatIsUsedAsACredential) {
  const Makefile file = parse(
      "A = made-up\nB := $(A)\nCOPY := x$(A)\nOPTIONS = -s -u bob:made-up\nCLIENT = mysql\n"
      "TOOL = python3\nTOKEN = $(shell $(TOOL) get.py)\nKEY = 2\n"
      "all:\n\t$(CLIENT) -p$(B)\n\t$(CLIENT) -pmade-up\n\tcurl $(OPTIONS) h\n\tsort --key=$(KEY)\n"
      "other: A = made-up-too\n");
  EXPECT_EQ(expanded(file, "A"), "[hidden]");
  EXPECT_EQ(expanded(file, "B") + expanded(file, "COPY"), "(unknown)(unknown)");
  EXPECT_EQ(expanded(file, "OPTIONS"), "-s -u bob:[hidden]");
  EXPECT_EQ(expanded(file, "CLIENT") + expanded(file, "TOOL") + expanded(file, "KEY"),
            "mysqlpython32");
  EXPECT_EQ(file.target_variables.find("other")->find("A")->setting.value, "[hidden]");
  EXPECT_EQ(file.targets.find("all")->merged().recipes,
            (Words{"$(CLIENT) -p$(B)", "$(CLIENT) -p[hidden]", "curl $(OPTIONS) h",
                   "sort --key=$(KEY)"}));
}

TEST(Makefile, FindsACredentialAfterVariablesThatMultiplyWithoutEnd) {
  const Makefile file = parse("A = " + repeated("$(B)", 20) + "\nB = " + repeated("$(A)", 20) +
                              "\nC = mysql -p$(D)\nD = made-up\n");
  EXPECT_EQ(expanded(file, "D"), "[hidden]");
}

TEST(Names, MatchByWord) {
  for (const char* name : {"VERSION", "NVCC_VER_REQ", "SOVERSION", "libVersion2"}) {
    EXPECT_TRUE(names_version(name)) << name;
  }
  for (const char* name : {"CC", "HOSTCXX", "CFLAGS", "NVCC_FLAGS", "MPICC"}) {
    EXPECT_TRUE(names_compiler(name)) << name;
  }
  for (const char* name : {"DESTDIR", "CUDA_HOME", "prefix", "INC_PATHS"}) {
    EXPECT_TRUE(names_path(name)) << name;
  }
  for (const char* name : {"SERVER", "VERBOSE", "DRIVER", "CONVERSION", "ACCESS", "SUCCESS",
                           "CXX_SOURCES", "MKDIR", "DIRTY", "HOMEPAGE", "REDIRECT"}) {
    EXPECT_FALSE(names_version(name) || names_compiler(name) || names_path(name)) << name;
  }
}

}  // namespace
}  // namespace footfall::make
