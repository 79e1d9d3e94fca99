#include "metadata/make/rules.h"

#include <unordered_set>

#include "metadata/make/functions.h"

namespace footfall::make {

namespace {

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

uint64_t cost_of(const Words& words) {
  uint64_t cost = 0;
  for (const std::string& word : words) cost += Budget::kStep + word.size();
  return cost;
}

void fill_in_stem(Words& words, std::string_view stem, Budget& budget) {
  for (std::string& word : words) {
    budget.spend(stem.size());
    word = Pattern(word).with_stem(stem);
  }
}

// The rule with the recipe goes first, since its first prerequisite is $<.
void merge(Rule& into, Rule rule, Budget& budget) {
  if (!rule.recipes.empty()) {
    budget.spend(cost_of(into.dependencies) + cost_of(into.order_only));
    std::swap(into, rule);
  }
  append(into.dependencies, rule.dependencies);
  append(into.order_only, rule.order_only);
}

}  // namespace

std::string add_rule(Makefile& makefile, const WrittenRule& written, Budget& budget) {
  const Rule& shared = written.rule;
  const uint64_t cost = 8 * Budget::kStep + cost_of(shared.dependencies) +
                        cost_of(shared.order_only) + cost_of(shared.recipes);
  std::string objection;
  for (const std::string& name : written.targets) {
    budget.spend(cost);
    if (name == ".PHONY") {
      append(makefile.phony_targets, shared.dependencies);
      continue;
    }
    Rule rule = shared;
    if (written.target_pattern) {
      budget.spend(written.target_pattern->size());
      if (const auto stem = Pattern(*written.target_pattern).match(name)) {
        fill_in_stem(rule.dependencies, *stem, budget);
        fill_in_stem(rule.order_only, *stem, budget);
      } else {
        objection = "a target does not match the rule's pattern";
        rule = {{}, {}, shared.recipes};
      }
    }

    Target& target = makefile.targets[name];
    const bool is_pattern = Pattern(name).has_stem();
    if (!target.rules.empty() && !is_pattern && target.double_colon != written.double_colon) {
      objection = "a target has both : and :: rules, which stops make";
    }
    target.double_colon |= written.double_colon;
    target.undecided |= written.undecided;
    if ((written.grouped || is_pattern) && written.targets.size() > 1) {
      budget.spend(cost_of(written.targets));
      target.group = written.targets;
    }
    if (target.rules.empty() || target.double_colon || target.undecided || is_pattern) {
      target.rules.push_back(std::move(rule));
    } else {
      merge(target.rules[0], std::move(rule), budget);
    }
  }
  return objection;
}

void remove_repeats(Words& words) {
  std::unordered_set<std::string> seen;
  std::erase_if(words, [&](const std::string& word) { return !seen.insert(word).second; });
}

Rule Target::merged() const {
  Rule all;
  for (const Rule& rule : rules) {
    append(all.dependencies, rule.dependencies);
    append(all.order_only, rule.order_only);
    append(all.recipes, rule.recipes);
  }
  remove_repeats(all.dependencies);
  remove_repeats(all.order_only);
  const std::unordered_set<std::string> normal(all.dependencies.begin(), all.dependencies.end());
  std::erase_if(all.order_only, [&](const std::string& name) { return normal.contains(name); });
  return all;
}

bool is_goal(std::string_view target) {
  return !Pattern(target).has_stem() &&
         (!target.starts_with('.') || target.find('/') != target.npos);
}

}  // namespace footfall::make
