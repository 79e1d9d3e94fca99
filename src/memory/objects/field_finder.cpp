#include "memory/objects/field_finder.h"

#include <algorithm>

namespace footfall {

namespace {

// For `count` offsets from `first` on. The stride is 0 unless the object is an array.
OffsetTest test_for(uint64_t first, uint64_t count, uint64_t stride) {
  if (stride == 0) return {1, first, first + count > kMaxTypeBytes ? ~first : count - 1};
  count = std::min(count, stride - first);
  if (count == stride) return {};
  const uint64_t reciprocal = UINT64_MAX / stride + 1;
  const uint64_t least = first * reciprocal;
  return {reciprocal, least, first + count == stride ? ~least : count * reciprocal - 1};
}

}  // namespace

Refinement FieldFinder::find(SiteId whole, uint64_t distance, bool is_later) {
  const Site& site = catalog_.site(whole);
  const ObjectType& object = objects_.type(site.object);
  if (!object.has_fields()) return {whole, site.object};
  const uint64_t stride = object.is_array ? object.type.size : 0;
  const auto [span, first_offset, offsets] = object.type.overlap(
      stride != 0 ? distance % stride : std::min<uint64_t>(distance, kMaxTypeBytes), site.size,
      stride != 0);
  const auto [found, is_new] =
      refined_.try_emplace(uint64_t{whole} << 32 | uint64_t{span.first} << 16 | span.count * 4U |
                           (span.is_raw ? 2U : 0U) | (is_later ? 1U : 0U));
  if (is_new) {
    Site refined = site;
    refined.fields = span;
    refined.fields.is_later = is_later;
    found->second = catalog_.intern(refined, is_write(whole));
  }
  return {found->second, site.object, test_for(first_offset, offsets, stride)};
}

Refinement FieldFinder::refine(SiteId whole, uint64_t distance, bool is_later) {
  const auto [found, is_new] = last_.try_emplace(whole);
  Last& last = found->second;
  if (is_new || last.is_later != is_later || !last.refined.offsets.passes(distance))
    last = {find(whole, distance, is_later), is_later};
  return last.refined;
}

}  // namespace footfall
