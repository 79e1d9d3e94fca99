#include "selection/function_matcher.h"

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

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
