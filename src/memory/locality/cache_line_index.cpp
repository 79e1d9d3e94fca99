#include "memory/locality/cache_line_index.h"

#include "base/error.h"
#include "base/isa.h"
#include "memory/core/epochs.h"

namespace footfall {

namespace {

constexpr unsigned kRecentLineBits = 14;

size_t recent_place_of(uint64_t line) {
  return (line + (line >> kRecentLineBits) * 0x2787) % (size_t{1} << kRecentLineBits);
}
uint64_t recent_tag_of(uint64_t line) { return (line >> kRecentLineBits) + 1; }

}  // namespace

void CacheLineIndex::number(std::span<const uint64_t> lines, uint32_t* numbers) {
  if (size() + lines.size() > kMaxLines) {
    throw Error("one process touches more than 2^31 lines; use a larger --line-size");
  }
  recent_.grow(size_t{1} << kRecentLineBits);
  with_best_isa([this, lines, numbers, recent = recent_.data()](auto) {
    std::array<uint64_t, kMaxEpochTouches + 1> others;
    std::array<uint16_t, kMaxEpochTouches + 1> places;
    std::array<uint32_t, kMaxEpochTouches + 1> found;
    alignas(64) std::array<uint8_t, kMaxEpochTouches + 1> is_other;

    for (size_t k = 0, size = lines.size(); k < size; ++k) {
      const uint64_t line = lines[k];
      const uint64_t entry = recent[recent_place_of(line)];
      numbers[k] = entry;
      is_other[k] = entry >> 32 != recent_tag_of(line) ? 1 : 0;
    }
    std::fill(is_other.begin() + lines.size(), is_other.begin() + (lines.size() + 63) / 64 * 64, 0);
    size_t count = 0;
    for_each_above(is_other.data(), lines.size(), 0, [&](size_t k) {
      places[count] = k;
      others[count++] = lines[k];
    });
    numbers_.number({others.data(), count}, found.data());
    for (size_t i = 0; i < count; ++i) {
      const uint64_t tag = recent_tag_of(others[i]);
      numbers[places[i]] = found[i];
      recent[recent_place_of(others[i])] = tag <= UINT32_MAX ? tag << 32 | found[i] : 0;
    }
  });
}

}  // namespace footfall
