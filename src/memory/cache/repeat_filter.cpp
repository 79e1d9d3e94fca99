#include "memory/cache/repeat_filter.h"

#include <bit>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

// Packs a cache line number and a known-dirty flag into a word that is never 0. Cache lines smaller
// than kLeastLineBytes leave no spare bits, so they are not filtered.
constexpr uint64_t entry_of(uint64_t line, bool dirty) { return (line + 1) * 2 + (dirty ? 1 : 0); }
constexpr uint32_t kLeastLineBytes = 4;

}  // namespace

RepeatFilter::RepeatFilter(uint32_t cache_line_bytes, uint64_t page_bytes)
    : page_shift_(std::countr_zero(page_bytes / cache_line_bytes)),
      enabled_(cache_line_bytes >= kLeastLineBytes) {
  for_cache_.fill(1);
  for_tlb_.fill(1);
}

void RepeatFilter::mark(const TouchRun& run, NewestCacheLines& cache, NewestCacheLines& tlb) {
  if (!enabled_) return;
  with_best_isa([this, run, &cache, &tlb](auto) {
    cache.index.dispatch([&](auto set_of_line) {
      tlb.index.dispatch([&](auto set_of_page) {
        uint64_t* const lines = cache.entries.data();
        uint64_t* const pages = tlb.entries.data();
        const unsigned shift = page_shift_;
        const TouchRun touches = run;
        uint8_t* const marks[] = {for_cache_.data(), for_tlb_.data()};
        for (size_t i = 0; i < touches.lines.size(); ++i) {
          const uint64_t line = touches.lines[i];
          const uint64_t entry = entry_of(line, is_write(touches.sites[i]));
          const uint64_t old = lines[set_of_line(line)];
          const uint64_t renewed = old == (entry | 1) ? old : entry;
          lines[set_of_line(line)] = renewed;
          marks[0][i] = renewed != old ? 1 : 0;

          const uint64_t page = line >> shift;
          marks[1][i] = std::exchange(pages[set_of_page(page)], ~page) != ~page ? 1 : 0;
        }
      });
    });
  });
}

size_t RepeatFilter::cache_requests(const TouchRun& run, CacheRequest* out) const {
  size_t count = 0;
  with_best_isa([&count, run, out, marks = for_cache_.data()](auto) {
    CacheRequest* next = out;
    for_each_above(marks, run.lines.size(), 0, [&](size_t i) {
      *next++ = {run.lines[i], static_cast<uint32_t>(i),
                 static_cast<CacheRequest::Kind>(is_write(run.sites[i]))};
    });
    count = next - out;
  });
  return count;
}

size_t RepeatFilter::tlb_requests(const TouchRun& run, CacheRequest* out) const {
  size_t count = 0;
  for_each_above(for_tlb_.data(), run.lines.size(), 0, [&](size_t i) {
    out[count++] = {run.lines[i] >> page_shift_, static_cast<uint32_t>(i),
                    CacheRequest::Kind::kLookup};
  });
  return count;
}

}  // namespace footfall
