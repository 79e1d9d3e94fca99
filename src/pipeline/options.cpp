#include "pipeline/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "analysis/memory/curve_estimator.h"
#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

constexpr const char* kTypicalCaches = "L1=32K:8,L2=1M:16,L3=32M:16";
constexpr uint32_t kTypicalWays = 16;
constexpr size_t kMaxMachineLevels = 4;
constexpr uint64_t kMaxMachineCacheBytes = uint64_t{2} << 30;

// Virtual machines report all sorts of things, and so can a damaged recording.
std::vector<CacheShape> shapes_of(const Machine& machine, const AnalysisOptions& options) {
  std::vector<CacheShape> shapes;
  for (const MachineCache& cache : machine.caches) {
    const uint32_t ways = cache.ways != 0 ? cache.ways : kTypicalWays;
    const uint64_t set_bytes = uint64_t{ways} * options.line_bytes();
    const std::string name = "L" + std::to_string(cache.level);
    if (cache.size_bytes < set_bytes || cache.size_bytes > kMaxMachineCacheBytes ||
        shapes.size() == kMaxMachineLevels ||
        std::ranges::count(shapes, name, &CacheShape::name) > 0) {
      options.warn("the machine's " + name +
                   " cannot be simulated as it is described, and is left out; see --cache");
      continue;
    }
    shapes.push_back({name, cache.size_bytes / set_bytes * set_bytes, ways});
  }
  if (shapes.empty()) {
    options.warn(std::string("the machine does not describe its caches; assuming --cache ") +
                 kTypicalCaches);
    return parse_caches(kTypicalCaches);
  }
  shapes.back().shared = true;
  return shapes;
}

}  // namespace

uint64_t count_of(std::string_view option, const std::string& value, uint64_t least,
                  uint64_t most) {
  const std::optional<uint64_t> count = parse_count(value);
  if (!count) {
    throw UsageError(
        fmt::format("{}: '{}' is not a whole number, such as 5000 or 20M", option, value));
  }
  if (*count < least) throw UsageError(fmt::format("{}: must be at least {}", option, least));
  if (*count > most) throw UsageError(fmt::format("{}: must be at most {}", option, most));
  return *count;
}

int64_t time_of(std::string_view option, std::string_view value) {
  const bool is_negative = value.starts_with('-');
  const std::string_view text = value.substr(is_negative || value.starts_with('+') ? 1 : 0);
  // Digit by digit, since a double cannot hold the nanoseconds between two epochs.
  for (const auto& [unit, places] :
       {std::pair("ns", 0U), std::pair("us", 3U), std::pair("ms", 6U), std::pair("s", 9U)}) {
    if (!text.ends_with(unit)) continue;
    const std::string_view number = text.substr(0, text.rfind(unit));
    const size_t dot = std::min(number.find('.'), number.size());
    std::string fraction(number.substr(std::min(dot + 1, number.size())));
    if (fraction.size() > places || number.empty() ||
        number.find_first_not_of("0123456789.") != number.npos)
      break;
    fraction.resize(places, '0');
    const std::optional<uint64_t> nanoseconds =
        parse_count(std::string(number.substr(0, dot)) + fraction);
    if (nanoseconds && *nanoseconds < INT64_MAX / 4)
      return static_cast<int64_t>(*nanoseconds) * (is_negative ? -1 : 1);
  }
  throw UsageError(std::string(option) + ": " + excerpt(value) +
                   " is not a time such as 1.5s, 20ms, 3us or 100ns");
}

double parse_rate(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const char* const end = text.data() + text.size() - (is_percent ? 1 : 0);
  double rate = 0;
  const char* const stop = std::from_chars(text.data(), end, rate).ptr;
  if (is_percent) rate /= 100;
  if (stop == end && rate >= CurveEstimator::kLeastRate && rate <= 1) return rate;
  throw UsageError("--estimate: " + excerpt(text) +
                   " is not a share of the lines from 0.000001 to 1, such as 0.01 or 1%");
}

uint32_t parse_line_size(std::string_view text) {
  const uint64_t bytes = parse_bytes(text).value_or(0);
  if (!std::has_single_bit(bytes) || bytes > 1U << 30) {
    throw UsageError("--line-size: " + excerpt(text) + " is not a power of two from 1 to 1G");
  }
  return static_cast<uint32_t>(bytes);
}

MemoryConfig memory_config(const AnalysisOptions& options, const Machine& machine) {
  MemoryConfig config{
      options.line_bytes(), {}, options.tlb.value_or(TlbShape{}), !options.is_basic};
  config.check();
  config.caches = options.caches ? *options.caches : shapes_of(machine, options);
  config.check();
  return config;
}

std::vector<std::string> describe(const Selection& selection) {
  std::vector<std::string> words;
  if (selection.start_paused) words.emplace_back("--start-paused");
  if (selection.pid) words.push_back("--pid " + std::to_string(*selection.pid));
  if (selection.thread) words.push_back("--thread " + std::to_string(*selection.thread));
  if (selection.skip > 0) words.push_back("--skip " + std::to_string(selection.skip));
  if (selection.warmup > 0) words.push_back("--warmup " + std::to_string(selection.warmup));
  if (selection.limit) words.push_back("--limit " + std::to_string(*selection.limit));
  for (const std::string& name : selection.functions)
    words.push_back("--only-function " + shell_words({name}));
  return words;
}

}  // namespace footfall
