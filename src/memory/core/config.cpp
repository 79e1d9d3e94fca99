#include "memory/core/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

constexpr uint64_t kMaxEntries = uint64_t{1} << 28;

CacheShape parse_cache(std::string_view text, bool is_last) {
  const auto refuse = [&](std::string_view cause) {
    return UsageError(fmt::format(
        "--cache: in '{}', {}; write NAME=SIZE:WAYS, as in L1=32K:8,L2=1M:16:shared", text, cause));
  };
  const size_t equals = text.find('=');
  if (equals == text.npos || trim(text.substr(0, equals)).empty()) throw refuse("there is no name");
  const std::vector<std::string_view> fields = split(text.substr(equals + 1), ':');
  if (fields.size() < 2) throw refuse("the number of ways is missing");

  const uint64_t size = parse_bytes(fields[0]).value_or(0);
  const uint64_t ways = parse_count(fields[1]).value_or(0);
  const std::string sharing = fields.size() > 2 ? lower_case(trim(fields[2])) : "";
  if (size == 0) throw refuse("the size is not a positive whole number of bytes");
  if (ways == 0 || ways > kMaxEntries) throw refuse("the ways are not a number from 1 to 2^28");
  if (fields.size() > 3 || (fields.size() == 3 && sharing != "shared" && sharing != "private")) {
    throw refuse("only :shared or :private may follow the ways");
  }
  return {std::string(trim(text.substr(0, equals))), size, static_cast<uint32_t>(ways),
          sharing.empty() ? is_last : sharing == "shared"};
}

}  // namespace

std::vector<CacheShape> parse_caches(std::string_view text) {
  const std::vector<std::string_view> levels = split(text, ',');
  if (levels.size() > MemoryConfig::kMaxLevels)
    throw UsageError("--cache: there may be at most 8 levels");
  std::vector<CacheShape> caches;
  for (size_t i = 0; i < levels.size(); ++i) {
    CacheShape cache = parse_cache(levels[i], i + 1 == levels.size());
    if (std::ranges::count(caches, cache.name, &CacheShape::name) > 0) {
      throw UsageError("--cache: two levels are named " + cache.name);
    }
    caches.push_back(std::move(cache));
  }
  return caches;
}

CacheShape parse_instruction_cache(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ':');
  const uint64_t size = parse_bytes(fields[0]).value_or(0);
  const uint64_t ways = fields.size() == 2 ? parse_count(fields[1]).value_or(0) : 0;
  if (size == 0 || ways == 0 || ways > kMaxEntries)
    throw UsageError(fmt::format("--icache: {} is not SIZE:WAYS, as in 32K:8", excerpt(text)));
  return {"L1I", size, static_cast<uint32_t>(ways)};
}

TlbShape parse_tlb(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ':');
  const uint64_t entries = parse_count(fields[0]).value_or(0);
  const uint64_t ways = fields.size() > 1 ? parse_count(fields[1]).value_or(0) : 0;
  const uint64_t page =
      fields.size() > 2 ? parse_bytes(fields[2]).value_or(0) : TlbShape{}.page_bytes;
  if (fields.size() > 3 || entries == 0 || entries > kMaxEntries || ways == 0 ||
      entries % ways != 0 || !std::has_single_bit(page) || page > (uint64_t{1} << 32)) {
    throw UsageError(fmt::format(
        "--tlb: '{}' is not ENTRIES:WAYS or ENTRIES:WAYS:PAGE, as in 2048:8 or 32:4:2M; the ways "
        "must divide the entries, and the page must be a power of two up to 4G",
        text));
  }
  return {static_cast<uint32_t>(entries), static_cast<uint32_t>(ways), page, fields.size() > 2};
}

MachineCosts MemoryConfig::costs_by_level() const {
  MachineCosts fitted = costs;
  fitted.caches.clear();
  for (const CacheShape& cache : caches) {
    // A miss in the first cache is never as fast as a hit there.
    const size_t first = !fitted.caches.empty() && costs.caches.size() > 1 ? 1 : 0;
    const auto candidates = std::span(costs.caches).subspan(first);
    LevelCosts nearest = *std::ranges::min_element(candidates, {}, [&](const LevelCosts& level) {
      return std::abs(std::log2(level.size_bytes) - std::log2(cache.size_bytes));
    });
    if (nearest.size_bytes != cache.size_bytes)
      nearest.size_bytes = nearest.usable_bytes = cache.size_bytes;
    fitted.caches.push_back(nearest);
  }
  return fitted;
}

uint32_t MemoryConfig::usable_lines() const {
  const LevelCosts last = costs_by_level().caches.back();
  return last.usable_bytes < last.size_bytes ? last.usable_bytes / cache_line_bytes : UINT32_MAX;
}

void MemoryConfig::check() const {
  if (!std::has_single_bit(cache_line_bytes)) {
    throw UsageError(fmt::format("--line-size: {} is not a power of two", cache_line_bytes));
  }
  if (cache_line_bytes > tlb.page_bytes) {
    throw UsageError(
        fmt::format("--line-size: {} is larger than the TLB's page of {}; set --tlb too",
                    cache_line_bytes, tlb.page_bytes));
  }
  const auto check_cache = [this](std::string_view option, const CacheShape& cache) {
    const uint64_t set_bytes = uint64_t{cache.ways} * cache_line_bytes;
    if (cache.size_bytes == 0 || set_bytes == 0 || cache.size_bytes % set_bytes != 0) {
      throw UsageError(
          fmt::format("{}: {}'s {} bytes are not a whole number of sets ({} ways of {}-byte lines)",
                      option, cache.name, cache.size_bytes, cache.ways, cache_line_bytes));
    }
    if (cache.size_bytes / cache_line_bytes > kMaxEntries)
      throw UsageError(fmt::format("{}: {} has more than 2^28 lines", option, cache.name));
  };
  for (const CacheShape& cache : caches) check_cache("--cache", cache);
  if (!instruction_cache) return;
  check_cache("--icache", *instruction_cache);
  if (std::ranges::count(caches, instruction_cache->name, &CacheShape::name) > 0)
    throw UsageError("--cache: with --icache, the name L1I is taken");
}

}  // namespace footfall
