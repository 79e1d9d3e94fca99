#include "profile/labels.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

std::string short_weight(uint64_t weight, std::string_view unit) {
  return unit == "ns" ? duration(static_cast<double>(weight)) : short_count(weight);
}

std::string label_of(const Function& function) {
  if (!function.name.empty()) return function.name;
  if (function.module.empty()) return "[unknown]";
  return "[no symbol] (" + std::string(base_name(function.module)) + ")";
}

std::string brief_label(std::string name) {
  constexpr std::string_view kUnnamed = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kUnnamed, at)) != name.npos;) name.erase(at, kUnnamed.size());
  return brief_name(name);
}

std::string label_of(const SourceLine& line, const std::string& function) {
  if (line.line == 0) return "[no line] (" + function + ")";
  return fmt::format("{}:{} ({})", base_name(line.file), line.line, function);
}

std::string name_of_data(const DataObject& object) {
  using enum DataObject::Kind;
  if (object.kind == kNone) return "[no address]";
  if (!object.name.empty()) return object.name;
  return fmt::format("[{} {:#x}]",
                     object.kind == kKernelPage ? "kernel page"
                     : object.kind == kPage     ? "page"
                                                : "anon",
                     object.address);
}

std::string exported_name(const Function& function, const Location& location) {
  if (!function.name.empty()) return function.name;
  return location.binary != 0 ? fmt::format("{}+{:#x}", base_name(function.module), location.offset)
                              : fmt::format("{:#x}", location.address);
}

std::vector<Derived> ratios_of(const SelfWeight& self, const SampledEvent& event) {
  Counts counts;
  const auto add = [&](std::string_view name, uint64_t value) {
    // Apple's names for the two counters that every core has.
    const std::string_view known = name == "FIXED_CYCLES" ? "cycles"
                                   : name == "FIXED_INSTRUCTIONS" || name == "INST_ALL"
                                       ? "instructions"
                                       : name;
    counts.events.push_back({std::string(known), value, CountStatus::kCounted});
  };
  for (size_t i = 0; i < self.counters.size(); ++i) add(event.counters[i], self.counters[i]);
  if (!counts.events.empty() && event.unit != "samples") add(event.name, self.weight);
  return derive(counts);
}

}  // namespace footfall
