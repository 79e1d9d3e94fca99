#include "model/data_types.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"

namespace footfall {

namespace {

constexpr size_t kBriefTypeBytes = 48;

// Returns the position after the bracket that closes the one at `open`.
size_t end_of_arguments(std::string_view name, size_t open) {
  int depth = 0;
  for (size_t i = open; i < name.size(); ++i) {
    depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
    if (depth == 0) return i + 1;
  }
  return name.size();
}

void replace_each(std::string& text, std::string_view old, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(old, at)) != text.npos;)
    text.replace(at, old.size(), replacement);
}

}  // namespace

DataType::Overlap DataType::overlap(uint32_t offset, uint32_t bytes, bool is_in_array) const {
  size_t index = std::ranges::upper_bound(fields, offset, {}, &Field::offset) - fields.begin();
  if (has_flexible_member() && index == fields.size())
    return {{static_cast<uint16_t>(index - 1), 1}, fields.back().offset, kMaxTypeBytes};
  if (offset >= size) return {{}, size, kMaxTypeBytes};
  if (index > 0 && offset < fields[index - 1].end()) {
    const Field& field = fields[--index];
    if (offset + bytes <= field.end() && (field.scalar_bytes <= 1 || bytes >= field.scalar_bytes))
      return {{static_cast<uint16_t>(index), 1}, field.offset, field.size - bytes + 1};
  }

  FieldSpan span{static_cast<uint16_t>(index % fields.size())};
  const uint64_t end = uint64_t{offset} + bytes;
  uint64_t covered = offset;
  for (; span.count < fields.size() && (is_in_array || index < fields.size()); ++index) {
    const Field& field = fields[index % fields.size()];
    const uint64_t start = field.offset + index / fields.size() * size;
    if (start >= end) break;
    const auto cuts_at = [&](uint64_t at) {
      return field.scalar_bytes > 1 && at > start && at < start + field.size &&
             (at - start) % field.scalar_bytes != 0;
    };
    span.is_raw |= start > covered || cuts_at(offset) || cuts_at(end);
    covered = start + field.size;
    ++span.count;
  }
  span.is_raw |= covered < end && span.count < fields.size();
  if (span.count == 0) span = {.is_raw = true};
  return {span, offset, 1};
}

void DataType::check() const {
  uint32_t end = 0;
  bool is_sound =
      size <= kMaxTypeBytes && std::has_single_bit(alignment) && (size > 0 || fields.empty());
  for (const Field& field : fields) {
    is_sound &= field.offset >= end && field.offset <= size && field.size <= size - field.offset &&
                std::has_single_bit(field.alignment) &&
                (field.size > 0 || &field == &fields.back());
    end = field.end();
  }
  if (!is_sound) throw BadData("a type's fields do not fit it");
}

std::string brief_type_name(std::string_view name) {
  constexpr std::array<std::string_view, 6> kDefaultArguments = {
      ", std::allocator<", ", std::char_traits<", ", std::less<",
      ", std::hash<",      ", std::equal_to<",    ", std::default_delete<"};
  std::string brief(name);
  for (const std::string_view noise :
       {"__cxx11::", "__1::", "(anonymous namespace)::", ", alloc::alloc::Global"})
    replace_each(brief, noise, "");
  for (const std::string_view argument : kDefaultArguments) {
    for (size_t at = 0; (at = brief.find(argument, at)) != brief.npos;)
      brief.erase(at, end_of_arguments(brief, at + argument.size() - 1) - at);
  }
  replace_each(brief, " >", ">");
  replace_each(brief, "std::basic_string<char>", "std::string");
  const size_t open = brief.find('<');
  if (brief.size() <= kBriefTypeBytes || open == brief.npos) return brief;
  return brief.substr(0, open) + "<...>" + brief.substr(end_of_arguments(brief, open));
}

bool DataLabel::fits(uint64_t bytes) const {
  if (extent == Extent::kNone || type.size == 0 || bytes == 0) return true;
  if (bytes < start.before) return false;
  bytes -= start.before;
  // A wrapper that aligns asks for some bytes more.
  const uint64_t slack = start.is_aligned() ? 2 * (~start.mask + 1) : 0;
  if (extent == Extent::kFirst) return bytes >= type.size;
  return (extent == Extent::kOne ? bytes - type.size : bytes % type.size) <= slack;
}

}  // namespace footfall
