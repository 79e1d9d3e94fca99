// A Makefile as GNU make would read it when started in its folder, with no arguments and an empty
// environment, but without running anything. What only running could tell is left open, and said.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "metadata/environment.h"
#include "metadata/files.h"
#include "metadata/table.h"

namespace footfall::make {

using Words = std::vector<std::string>;

struct Setting {
  std::string op;     // that of the assignment that began the value
  std::string value;  // as written, with what += added
};

struct Variable {
  Setting setting;                      // the last that is certain, or else the first that is not
  std::vector<Setting> undecided;       // assignments that make may or may not reach
  std::set<std::string> modifiers;      // export, override, private
  std::optional<std::string> expanded;  // $(NAME) once all is read, if that can be known
};

struct Rule {
  Words dependencies;
  Words order_only;
  Words recipes;
};

struct Target {
  // One, into which ordinary rules are merged. Double-colon, pattern and undecided rules stay
  // apart.
  std::vector<Rule> rules;
  Words group;  // all that one run of the recipe makes, if that is more than this
  bool double_colon = false;
  bool undecided = false;

  // What all its rules need, each name once, and all their recipes.
  Rule merged() const;
};

struct Makefile {
  std::string path;
  Table<Variable> variables;
  Table<Target> targets;
  Table<Table<Variable>> target_variables;  // by target or pattern; never expanded
  Words phony_targets;
  Words includes;
  std::set<std::string> assumed_unset;  // used, but left to the environment or the command line
  std::vector<Doubt> doubts;
  Words files_read;
};

// Throws Error only if the file itself cannot be read. Unless the policy is kAll, the value of a
// variable that is named or used like a credential decides conditionals and reaches nothing else,
// and credentials that show only with the variables filled in are hidden.
Makefile parse_makefile(const Files& files, const std::string& path, EnvironmentPolicy policy);

// Whether one could ask make for it: not a pattern, a suffix rule or a special target.
bool is_goal(std::string_view target);

}  // namespace footfall::make
