// Those of make's functions that need only the values of their arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metadata/budget.h"
#include "metadata/make/makefile.h"

namespace footfall::make {

// Where make would be running, and what the reading of one Makefile may cost.
struct MakeContext {
  const Files& files;
  std::string folder;
  Budget budget;
};

struct Function {
  std::string_view name;
  size_t arity;  // further commas belong to the last argument
  std::string (*apply)(const Words& arguments, MakeContext& place);
};

const Function* find_function(std::string_view name);

// A word with at most one % that stands for any stem.
class Pattern {
 public:
  explicit Pattern(std::string_view text);

  bool has_stem() const { return suffix_.has_value(); }
  std::optional<std::string_view> match(std::string_view word) const;
  std::string with_stem(std::string_view stem) const;

 private:
  std::string prefix_;
  std::optional<std::string> suffix_;
};

// $(patsubst from,to,text)
std::string substitute(std::string_view from, std::string_view to, std::string_view text,
                       Budget& budget);

// The files that match a shell pattern, sorted.
Words glob(std::string_view pattern, MakeContext& place);

// Throws Undecidable unless `text` is a whole number.
int64_t to_number(std::string_view text);

}  // namespace footfall::make
