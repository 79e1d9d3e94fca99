#include "memory/findings/what_if.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "memory/findings/type_counts.h"

namespace footfall {

namespace {

constexpr size_t kNearNames = 5;
constexpr uint64_t kMostPaddedBytes = 64 << 10;
constexpr uint64_t kLeastDoubtfulShare = 20;  // 1/N of the bytes that were accessed

[[noreturn]] void refuse(const WhatIf& change, const std::string& cause) {
  throw UsageError(fmt::format("--what-if {}: {}", excerpt(change.text), printable(cause)));
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j + 1] + 1, diagonal + (letter != b[j] ? 1 : 0)});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

std::string nearest(std::string_view wanted, std::vector<std::string> names) {
  std::ranges::stable_sort(names, {}, [&](const std::string& name) {
    return edit_distance(lower_case(wanted), lower_case(name));
  });
  names.resize(std::min(names.size(), kNearNames));
  return fmt::format("{}", fmt::join(names, ", "));
}

// A whole name wins over a brief one or a typedef, and that over one without its namespaces.
const DataType& type_for(const WhatIf& change, const Explanation& explanation) {
  const std::string wanted = without_spaces(change.type);
  for (int leniency = 0; leniency < 3; ++leniency) {
    std::vector<const DataType*> found;
    for (const TypeReport& row : explanation.types) {
      const std::string brief = without_spaces(brief_type_name(row.type.name));
      if (leniency == 0   ? without_spaces(row.type.name) == wanted
          : leniency == 1 ? brief == wanted || row.alias == wanted
                          : brief.ends_with("::" + wanted))
        found.push_back(&row.type);
    }
    if (found.size() == 1) return *found[0];
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const DataType* type : found)
      names.push_back(fmt::format("{} ({} bytes)", type->name, type->size));
    if (!found.empty())
      refuse(change, fmt::format("the name may mean {}", fmt::join(names, " or ")));
  }
  for (const TypeReport& row : explanation.types) {
    if (std::ranges::count(row.type.held_types, change.type) > 0) {
      refuse(change,
             fmt::format("{} occurs only within {}, and only an object's own type can be changed",
                         change.type, brief_type_name(row.type.name)));
    }
  }
  std::vector<std::string> names;
  names.reserve(explanation.types.size());
  for (const TypeReport& row : explanation.types) names.push_back(brief_type_name(row.type.name));
  refuse(change, names.empty() ? "no object of this input has a known type with fields; build the "
                                 "program with -g, and record it again"
                               : fmt::format("no object has the type {}; the nearest are {}",
                                             change.type, nearest(change.type, names)));
}

std::vector<size_t> fields_for(const WhatIf& change, const DataType& type) {
  std::vector<size_t> indexes;
  for (const std::string& name : change.fields) {
    const auto found = std::ranges::find_if(type.fields, [&](const Field& field) {
      return field.name == name || std::ranges::count(split(field.name, '|'), name) > 0;
    });
    if (found == type.fields.end()) {
      std::vector<std::string> names;
      names.reserve(type.fields.size());
      for (const Field& field : type.fields) names.push_back(field.name);
      refuse(change, fmt::format("{} has no field {}; the nearest are {}", change.type, name,
                                 nearest(name, names)));
    }
    const size_t index = found - type.fields.begin();
    if (std::ranges::count(indexes, index) == 0) indexes.push_back(index);
  }
  return indexes;
}

// Lays out one more array, as a compiler would.
void add_array(const std::vector<size_t>& fields, uint32_t alignment, LayoutChange& layout) {
  const auto aligned = [](uint64_t offset, uint64_t to) { return (offset + to - 1) / to * to; };
  uint64_t end = 0;
  for (const size_t index : fields) {
    const Field& field = layout.type.fields[index];
    end = aligned(end, field.alignment);
    layout.moves[index] = {static_cast<uint8_t>(layout.sizes.size()), static_cast<uint32_t>(end)};
    end += field.size;
    alignment = std::max(alignment, field.alignment);
  }
  layout.sizes.push_back(std::clamp<uint64_t>(aligned(end, alignment), 1, UINT32_MAX));
}

}  // namespace

WhatIf parse_what_if(const std::string& text) {
  WhatIf change{text};
  std::string words;
  for (const char letter : trim(text)) {
    const bool is_space = letter == ' ' || letter == '\t';
    if (letter == ',' && words.ends_with(' ')) words.pop_back();
    if (!is_space || (!words.ends_with(' ') && !words.ends_with(',')))
      words += is_space ? ' ' : letter;
  }
  const size_t first = words.find(' ');
  const size_t last = words.rfind(' ');
  constexpr std::array<std::string_view, 3> kVerbs = {"split", "reorder", "pad"};
  const auto* const verb = std::ranges::find(kVerbs, lower_case(words.substr(0, first)));
  if (verb == kVerbs.end() || first == last)
    refuse(change, "a change is 'split TYPE a,b', 'reorder TYPE a,b' or 'pad TYPE BYTES'");
  change.verb = static_cast<WhatIf::Verb>(verb - kVerbs.begin());
  change.type = words.substr(first + 1, last - first - 1);
  for (const std::string_view keyword : {"struct ", "class ", "union "}) {
    if (change.type.starts_with(keyword)) change.type.erase(0, keyword.size());
  }
  const std::string rest = words.substr(last + 1);
  if (change.verb == WhatIf::Verb::kPad) {
    change.bytes = parse_bytes(rest).value_or(0);
    if (change.bytes == 0 || change.bytes > kMostPaddedBytes)
      refuse(change, excerpt(rest) + " is not a number of bytes from 1 to 64K");
    return change;
  }
  for (const std::string_view name : split(rest, ',')) {
    if (!name.empty()) change.fields.emplace_back(name);
  }
  if (change.fields.empty()) refuse(change, "it names no field");
  return change;
}

LayoutChange layout_for(const WhatIf& change, const Explanation& explanation) {
  const DataType& type = type_for(change, explanation);
  if (type.has_flexible_member())
    refuse(change,
           change.type + " ends in a flexible array member, so its blocks have no one size");
  LayoutChange layout{type, std::vector<LayoutChange::Move>(type.fields.size()), {}};
  if (change.verb == WhatIf::Verb::kPad) {
    if (change.bytes < type.size || change.bytes % type.alignment != 0) {
      refuse(change, fmt::format("{} has {} bytes, and its size can only grow, to a multiple of {}",
                                 change.type, type.size, type.alignment));
    }
    for (size_t i = 0; i < type.fields.size(); ++i) layout.moves[i].offset = type.fields[i].offset;
    layout.sizes.push_back(change.bytes);
    return layout;
  }
  std::vector<size_t> named = fields_for(change, type);
  std::vector<size_t> rest;
  for (size_t index = 0; index < type.fields.size(); ++index) {
    if (std::ranges::count(named, index) == 0) rest.push_back(index);
  }
  // The type keeps an alignment that it has asked for.
  const uint32_t natural = std::ranges::max(type.fields, {}, &Field::alignment).alignment;
  const uint32_t alignment = type.alignment > natural ? type.alignment : 1;
  if (change.verb == WhatIf::Verb::kSplit) {
    if (rest.empty()) refuse(change, "that would leave no field in " + change.type);
    add_array(rest, alignment, layout);
    add_array(named, 1, layout);
    return layout;
  }
  named.insert(named.end(), rest.begin(), rest.end());
  // The pointer to a class's virtual functions stays first.
  std::stable_partition(named.begin(), named.end(), [&](size_t index) {
    return index == 0 && type.fields[0].name.starts_with("_vptr");
  });
  add_array(named, alignment, layout);
  return layout;
}

std::string doubt_about(const LayoutChange& change, const MemoryReport& memory,
                        const Explanation& explanation) {
  const auto row = std::ranges::find(explanation.types, change.type, &TypeReport::type);
  const std::string name = brief_type_name(change.type.name);
  uint64_t across = 0;
  for (const auto& [span, bytes] : row->wide_reads) {
    unsigned arrays = 0;
    for_each_field(span, change.type,
                   [&](size_t index) { arrays |= 1U << change.moves[index].array; });
    across += std::popcount(arrays) > 1 ? bytes : 0;
  }
  std::vector<std::string> reasons;
  if (row->raw_bytes * kLeastDoubtfulShare > row->accessed_bytes) {
    reasons.push_back(
        fmt::format("raw copies or casts account for {} of the bytes that are accessed in {}, and "
                    "an edited program would access those differently",
                    percent(row->raw_bytes, row->accessed_bytes), name));
  } else if (across * kLeastDoubtfulShare > row->accessed_bytes) {
    reasons.push_back(
        fmt::format("vector code or copies read both parts of {} at once for {} of its bytes, and "
                    "an edited program may not need both",
                    name, percent(across, row->accessed_bytes)));
  }
  const auto is_resized = [&](size_t index) {
    const ObjectReport& object = explanation.objects[index];
    return object.size.is_resized &&
           object.caused.cost.misses(0) * kLeastDoubtfulShare > row->cost.misses(0);
  };
  if (change.sizes[0] != change.type.size && std::ranges::any_of(row->objects, is_resized))
    reasons.emplace_back(
        "realloc would move blocks of another size at other times, so the cold misses may differ");
  if (memory.bursts &&
      row->cost.at("fault_stall_ns") * kLeastDoubtfulShare > row->cost.at("stall_ns"))
    reasons.emplace_back("a sample has the page faults of the old layout, whatever the change");
  for (const TypeReport& other : explanation.types) {
    if (std::ranges::count(other.type.held_types, change.type.name) > 0 &&
        other.cost.misses(0) * kLeastDoubtfulShare > row->cost.misses(0)) {
      reasons.push_back(fmt::format("each {} within a {} is left as it was", name,
                                    brief_type_name(other.type.name)));
    }
  }
  return reasons.empty() ? "" : fmt::format("This is doubtful: {}.", fmt::join(reasons, "; "));
}

}  // namespace footfall
