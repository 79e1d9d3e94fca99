#include "analysis/memory/repeat_filter.h"

#include <array>
#include <bit>

#include "base/isa.h"

namespace footfall {

RepeatFilter RepeatFilter::for_lines(uint64_t sets, uint32_t line_bytes) {
  return {sets, 0, true, line_bytes >= 4};
}

RepeatFilter RepeatFilter::for_pages(uint64_t sets, uint32_t line_bytes, uint64_t page_bytes) {
  return {sets, static_cast<unsigned>(std::countr_zero(page_bytes / line_bytes)), false,
          page_bytes >= 4};
}

size_t RepeatFilter::filter(const TouchRun& run, CacheRequest* out) {
  size_t count = 0;
  with_best_isa([&count, run, out, index = index_, newest = newest_.data(), shift = shift_,
                 stores = stores_, enabled = enabled_](auto) {
    std::array<uint16_t, kMaxRunTouches> kept;
    size_t n = 0;
    index.dispatch([&](auto set_of) {
      if (!enabled) {
        for (; n < run.lines.size(); ++n) kept[n] = n;
      } else if (stores) {
        for (size_t i = 0; i < run.lines.size(); ++i) {
          const uint64_t key = (run.lines[i] + 1) * 2 + (run.sites[i] & 1);
          const uint64_t old = newest[set_of(run.lines[i])];
          // Only a read of the line that is known to be dirty keeps the old entry.
          const uint64_t renewed = key | (old == key + 1 ? 1 : 0);
          newest[set_of(run.lines[i])] = renewed;
          kept[n] = i;
          n += renewed != old ? 1 : 0;
        }
      } else {
        for (size_t i = 0; i < run.lines.size(); ++i) {
          const uint64_t page = run.lines[i] >> shift;
          kept[n] = i;
          n += std::exchange(newest[set_of(page)], (page + 1) * 2) != (page + 1) * 2 ? 1 : 0;
        }
      }
    });
    const uint32_t store_bit = stores ? 1 : 0;
    for (size_t k = 0; k < n; ++k) {
      const SiteId site = run.sites[kept[k]];
      out[k] = {run.lines[kept[k]] >> shift, site, static_cast<CacheRequest::Kind>(site & store_bit)};
    }
    count = n;
  });
  return count;
}

}  // namespace footfall
