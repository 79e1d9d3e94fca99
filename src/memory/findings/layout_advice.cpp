#include "memory/findings/layout_advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "memory/findings/type_counts.h"

namespace footfall {

namespace {

// A field is hot if it has this share of the fault's stall, or is used this often beside the field
// that has most.
constexpr double kLeastShareOfStall = 0.1;
constexpr double kLeastShareOfUses = 0.34;

// A field that stands for several members goes by the first.
std::string list_of(const std::vector<std::string>& fields) {
  std::vector<std::string_view> names;
  names.reserve(fields.size());
  for (const std::string_view field : fields) names.push_back(field.substr(0, field.find('|')));
  return fmt::format("{}", fmt::join(names, ","));
}

}  // namespace

LayoutAdviser::LayoutAdviser(const Catalog& catalog, const CountTable& sites,
                             const std::map<ObjectId, size_t>& rows, const Explanation& explanation,
                             uint32_t cache_line_bytes)
    : catalog_(catalog),
      sites_(sites),
      explanation_(explanation),
      cache_line_bytes_(cache_line_bytes) {
  if (explanation.types.empty()) return;
  for (const SiteId id : sites.busy_rows()) {
    if (const Site& site = catalog.site(id); site.fields.count > 0)
      sites_with_fields_.emplace(rows.at(site.object), id);
  }
}

std::string LayoutAdviser::name_of(const DataType& type) const {
  const std::string brief = brief_type_name(type.name);
  const bool is_unique = std::ranges::none_of(explanation_.types, [&](const TypeReport& other) {
    return other.type.name != type.name && brief_type_name(other.type.name) == brief;
  });
  return is_unique ? brief : type.name;
}

// The fault's own lines are only those that miss. Other lines of its functions use other fields of
// the same elements, and hit.
std::vector<size_t> LayoutAdviser::hot_fields(const Fault& fault, const DataType& type) const {
  std::vector<double> uses(type.fields.size());
  std::vector<double> stalls(type.fields.size());
  double all_stalls = 0;
  const auto [first, end] = sites_with_fields_.equal_range(fault.object);
  for (auto next = first; next != end; ++next) {
    const Site& site = catalog_.site(next->second);
    const Place place = site.caller != Place{} ? site.caller : site.place;
    const SourceLine& line = catalog_.source_line(place.line);
    const bool is_on_line = std::ranges::any_of(fault.parts, [&](const Finding::Part& part) {
      return part.place.line == line.line && part.place.file == line.file;
    });
    const bool is_in_function =
        site.caller == Place{} && std::ranges::any_of(fault.parts, [&](const Finding::Part& part) {
          return part.place.function == catalog_.function(place.function).name;
        });
    if (!is_on_line && !is_in_function) continue;
    const CountRow cost = sites_.row(next->second);
    const auto stall =
        static_cast<double>(is_on_line ? cost.at("stall_ns") - cost.at("fault_stall_ns") : 0);
    all_stalls += stall;
    for_each_field(site.fields, type, [&](size_t index) {
      const double bytes = std::max(type.fields[index].size, 1U);
      uses[index] += static_cast<double>(cost.accesses()) * std::min(site.size / bytes, 1.0);
      stalls[index] += stall;
    });
  }
  const double usual = uses[std::ranges::max_element(stalls) - stalls.begin()];
  std::vector<size_t> hot;
  for (size_t index = 0; all_stalls > 0 && index < uses.size(); ++index) {
    if (stalls[index] >= kLeastShareOfStall * all_stalls ||
        uses[index] >= kLeastShareOfUses * usual)
      hot.push_back(index);
  }
  return hot;
}

void LayoutAdviser::advise_on_sharing(Fault& fault, const DataType& type) const {
  const auto [own, rival] = fault.contending_fields;
  if (own.count == 0 || rival.count == 0) return;
  fault.fields = {type.fields[own.first].name};
  if (rival.first != own.first) fault.fields.push_back(type.fields[rival.first].name);
  const uint64_t padded =
      (type.size + cache_line_bytes_ - 1) / cache_line_bytes_ * cache_line_bytes_;
  const uint32_t distance =
      std::max(type.fields[own.first].offset, type.fields[rival.first].offset) -
      std::min(type.fields[own.first].offset, type.fields[rival.first].offset);
  const bool is_one_element = !explanation_.objects[fault.object].is_array &&
                              explanation_.objects[fault.object].size.is_one_block;
  if (rival.first != own.first && (is_one_element || distance < cache_line_bytes_)) {
    fault.what_if = fmt::format("split {} {}", name_of(type), list_of({fault.fields[0]}));
  } else if (padded != type.size) {
    fault.what_if = fmt::format("pad {} {}", name_of(type), padded);
  }
}

void LayoutAdviser::advise_on_walk(Fault& fault, const DataType& type) const {
  const std::vector<size_t> hot = hot_fields(fault, type);
  uint64_t bytes = 0;
  for (const size_t index : hot) bytes += type.fields[index].size;
  const bool is_array = explanation_.objects[fault.object].is_array;
  if (hot.empty() || 2 * bytes > type.size || (!is_array && type.size < cache_line_bytes_)) return;
  for (const size_t index : hot) fault.fields.push_back(type.fields[index].name);
  fault.field_bytes = bytes;
  const uint64_t reach = type.fields[hot.back()].end() - type.fields[hot[0]].offset;
  const bool is_spread = reach > bytes + cache_line_bytes_ / 2;
  if (is_array || is_spread)
    fault.what_if = fmt::format("{} {} {}", is_array ? "split" : "reorder", name_of(type),
                                list_of(fault.fields));
}

void LayoutAdviser::advise(Fault& fault) const {
  using enum FindingKind;
  const std::optional<size_t> row = explanation_.objects[fault.object].type_row;
  if (!row || fault.kind == kConflictMisses || fault.kind == kTlbReach ||
      fault.kind == kAllocationChurn)
    return;
  const DataType& type = explanation_.types[*row].type;
  fault.type_name = brief_type_name(type.name);
  fault.type_bytes = type.size;
  if (fault.kind == kFalseSharing) {
    advise_on_sharing(fault, type);
  } else if (fault.kind != kLargeStride || fault.strides == std::vector<uint64_t>{type.size}) {
    advise_on_walk(fault, type);
  }
  if (type.has_flexible_member()) fault.what_if.clear();
}

}  // namespace footfall
