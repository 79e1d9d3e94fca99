#include "memory/cache/run_condenser.h"

#include <bit>

#include "base/isa.h"

namespace footfall {

namespace {

// Condensing saves little in a run with fewer touches per cache line than this.
constexpr size_t kLeastTouchesPerLine = 6;

}  // namespace

RunCondenser::RunCondenser(const MemoryConfig& config)
    : cache_(config.sets_of(config.caches.at(0)), config.caches[0].ways, 0),
      tlb_(config.tlb.sets(), config.tlb.ways,
           std::countr_zero(config.tlb.page_bytes / config.cache_line_bytes)) {}

bool RunCondenser::SetLoads::fit(std::span<const uint64_t> lines) {
  uint64_t most = 0;
  index_.dispatch([&most, lines, loads = loads_.data(), shift = shift_](auto set_of) {
    uint64_t fullest = 0;
    for (const uint64_t line : lines) {
      Load& load = loads[set_of(line >> shift)];
      const uint64_t count =
          load.count + static_cast<uint64_t>((load.latest != line >> shift) | (load.count == 0));
      load = {line >> shift, count};
      fullest = std::max(fullest, count);
    }
    for (const uint64_t line : lines) loads[set_of(line >> shift)].count = 0;
    most = fullest;
  });
  return most <= ways_;
}

TouchRun RunCondenser::condense(const TouchRun& run, const RunLinks& links) {
  const size_t distinct = links.firsts.size();
  if (distinct * kLeastTouchesPerLine > run.lines.size()) return run;
  if (!cache_.fit(links.lines) || !tlb_.fit(links.lines)) return run;
  std::ranges::copy(links.lines, lines_.begin());
  for (size_t k = 0; k < distinct; ++k) sites_[k] = run.sites[links.firsts[k]];

  // The last touches all hit, so their sites only say whether the cache line is left dirty.
  for (size_t k = 0; k < distinct; ++k) lasts_[links.lasts[k]] = 1 + links.written[k];
  size_t size = distinct;
  for_each_above(lasts_.data(), run.lines.size(), 0, [&](size_t i) {
    lines_[size] = run.lines[i];
    sites_[size++] = lasts_[i] - 1;
  });
  std::fill_n(lasts_.begin(), run.lines.size(), 0);
  return {{lines_.data(), size}, {sites_.data(), size}, {}};
}

}  // namespace footfall
