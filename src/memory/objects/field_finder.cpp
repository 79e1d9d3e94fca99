#include "memory/objects/field_finder.h"

#include <algorithm>

namespace footfall {

void FieldFinder::expect(SiteId whole) {
  const ObjectType& object = objects_.type(catalog_.site(whole).object);
  last_.grow(whole + size_t{1});
  last_[whole] = {object.is_array ? object.type.size : 0, 0, 0, whole, object.may_be_header, false};
}

[[gnu::noinline]] void FieldFinder::update(Last& last, SiteId whole, uint32_t offset,
                                           bool is_later) {
  const Site& site = catalog_.site(whole);
  const auto [span, first_offset, offsets] =
      objects_.type(site.object).type.overlap(offset, site.size, last.stride != 0);
  const auto [found, is_new] =
      refined_.try_emplace(uint64_t{whole} << 32 | uint64_t{span.first} << 16 | span.count * 4U |
                           (span.is_raw ? 2U : 0U) | (is_later ? 1U : 0U));
  if (is_new) {
    Site refined = site;
    refined.fields = span;
    refined.fields.is_later = is_later;
    found->second = catalog_.intern(refined, is_write(whole));
  }
  last = {last.stride, first_offset, offsets, found->second, last.may_be_header, is_later};
}

FieldFinder::Period FieldFinder::narrow(SiteId whole, uint64_t address, RangeMap::Range& range) {
  const ElementRanges::Stretch stretch = elements_.find(address, range.owner);
  range.start = std::max(range.start, stretch.start);
  range.end = std::min(range.end, stretch.start + stretch.bytes);
  const Last& last = last_[whole];
  if (stretch.origin != 0 && last.is_later)
    range.start = std::max(range.start, stretch.origin + last.stride);
  else if (stretch.origin != 0 && last.may_be_header)
    range.end = std::min(range.end, stretch.origin + last.stride);
  if (stretch.origin == 0 || (last.stride != 0 && last.offsets >= last.stride)) return {0, 0};
  const uint64_t first = address - (last.offset_of(address - stretch.origin) - last.first_offset);
  if (last.stride == 0 || first < range.start) {
    range = {std::max(range.start, first), std::min(range.end, first + last.offsets)};
    return {0, 0};
  }
  range.start = first - (first - range.start) / last.stride * last.stride;
  const uint64_t reciprocal = UINT64_MAX / last.stride + 1;
  return {reciprocal, last.offsets * reciprocal - 1};
}

}  // namespace footfall
