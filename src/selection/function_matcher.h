#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/catalog.h"

namespace footfall {

// Remembers the answer for each function of a catalog.
class FunctionMatcher {
 public:
  FunctionMatcher(const Catalog& catalog, std::vector<std::string> names)
      : catalog_(catalog), names_(std::move(names)), found_(names_.size()) {}

  bool matches(FunctionId function);

  // The names that no function has matched so far.
  std::vector<std::string> unmatched() const;
  // The shortest name in the catalog that has `wanted` in it, or "".
  std::string nearest_to(std::string_view wanted) const;

 private:
  enum class Answer : char { kNotAsked, kNo, kYes };

  const Catalog& catalog_;
  std::vector<std::string> names_;
  std::vector<bool> found_;
  std::vector<Answer> answers_;
};

}  // namespace footfall
