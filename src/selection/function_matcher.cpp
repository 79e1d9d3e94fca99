#include "selection/function_matcher.h"

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

// glibc's version of strlen for one processor is __strlen_avx2.
bool is_library_version(std::string_view wanted, std::string_view symbol) {
  const std::string prefix = "__" + std::string(wanted) + "_";
  if (!symbol.starts_with(prefix)) return false;
  symbol.remove_prefix(prefix.size());
  return symbol.starts_with("avx") || symbol.starts_with("sse") || symbol.starts_with("ssse") ||
         symbol.starts_with("fma") || symbol.starts_with("erms");
}

}  // namespace

bool names_function(std::string_view wanted, std::string_view symbol) {
  if (symbol.ends_with(kResolverSuffix)) return wanted == symbol;
  if (is_library_version(wanted, symbol)) return true;
  // Fortran puts "__module_MOD_" before a name, or else an underscore after it.
  if (symbol.ends_with('_') && symbol.substr(0, symbol.size() - 1) == wanted) return true;
  const auto is_tail_of = [&](std::string_view name) {
    if (!name.ends_with(wanted)) return false;
    name.remove_suffix(wanted.size());
    return name.empty() || name.ends_with("::") || name.ends_with("_MOD_") || name.ends_with(' ');
  };
  const std::string_view original = without_clone_suffix(symbol);
  const std::string_view called = without_parameters(original);
  return !wanted.empty() && (wanted == symbol || is_tail_of(original) || is_tail_of(called) ||
                             is_tail_of(without_template_arguments(called)));
}

bool FunctionMatcher::matches(FunctionId function) {
  if (names_.empty()) return false;
  answers_.resize(catalog_.function_count());
  Answer& answer = answers_[static_cast<uint32_t>(function)];
  if (answer == Answer::kNotAsked) {
    answer = Answer::kNo;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!names_function(names_[i], catalog_.function(function).name)) continue;
      answer = Answer::kYes;
      found_[i] = true;
    }
  }
  return answer == Answer::kYes;
}

std::string FunctionMatcher::nearest_to(std::string_view wanted) const {
  const std::string part = lower_case(wanted.substr(wanted.rfind(':') + 1));
  std::string nearest;
  for (uint32_t id = 0; id < catalog_.function_count(); ++id) {
    const std::string& name = catalog_.function(FunctionId{id}).name;
    if (lower_case(name).find(part) == name.npos || name.ends_with(kResolverSuffix)) continue;
    if (nearest.empty() || name.size() < nearest.size()) nearest = name;
  }
  return nearest;
}

std::vector<std::string> FunctionMatcher::unmatched() const {
  std::vector<std::string> names;
  for (size_t i = 0; i < names_.size(); ++i) {
    if (!found_[i]) names.push_back(names_[i]);
  }
  return names;
}

}  // namespace footfall
