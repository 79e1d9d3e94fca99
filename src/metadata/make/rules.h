// Gathers rules, whose names are already expanded, into targets.
#pragma once

#include <optional>

#include "metadata/budget.h"
#include "metadata/make/makefile.h"

namespace footfall::make {

// One rule as it stands in the file, which may be for many targets.
struct WrittenRule {
  Words targets;
  std::optional<std::string> target_pattern;  // of a static pattern rule
  Rule rule;
  bool double_colon = false;
  bool grouped = false;
  bool undecided = false;
};

// Returns what make would object to, if anything. Throws Undecidable if the budget is spent.
std::string add_rule(Makefile& makefile, const WrittenRule& written, Budget& budget);

// Keeps the first of each.
void remove_repeats(Words& words);

}  // namespace footfall::make
