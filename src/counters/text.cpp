#include "counters/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "counters/derived.h"

namespace footfall {

namespace {

constexpr size_t kRegionsShown = 12;

std::string each_call(const Count& count, uint64_t calls) {
  const double mean = static_cast<double>(count.value) / static_cast<double>(calls);
  if (is_time(count.name)) return duration(mean);
  return count.value % calls == 0 || mean >= 1000 ? with_commas((count.value + calls / 2) / calls)
         : mean < 0.01                            ? "<0.01"
                                                  : fmt::format("{:.2f}", mean);
}

// Each note is given once, under the tables.
class Footnotes {
 public:
  std::string mark(const std::string& note) {
    if (note.empty()) return "";
    const size_t index = std::ranges::find(notes_, note) - notes_.begin();
    if (index == notes_.size()) notes_.push_back(note);
    return fmt::format(" [{}]", index + 1);
  }

  std::string all(const TextStyle& style) const {
    std::string out = notes_.empty() ? "" : "\n";
    for (size_t i = 0; i < notes_.size(); ++i)
      out += wrap(fmt::format("[{}] {}", i + 1, printable(notes_[i])), style.width);
    return out;
  }

 private:
  std::vector<std::string> notes_;
};

// `calls` is 0 for the whole run.
std::string counts_table(std::string heading, const Counts& counts, uint64_t calls, bool has_spread,
                         Footnotes& notes, const TextStyle& style) {
  const std::vector<Derived> derived = derive(counts);
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](std::string name, std::string value, std::string spread, std::string each,
                       std::string ratio) {
    std::vector<std::string>& row =
        rows.emplace_back(std::vector{std::move(name), std::move(value)});
    if (has_spread) row.push_back(std::move(spread));
    if (calls > 1) row.push_back(std::move(each));
    if (!derived.empty()) row.push_back(std::move(ratio));
  };
  add(std::move(heading), has_spread ? "Mean" : "Count", "Spread", "Each call", "Derived");
  const auto add_count = [&](const std::string& name, const Count& count) {
    if (!count.is_available()) return add(name + notes.mark(count.note), "unavailable", "", "", "");
    const auto ratio = std::ranges::find(derived, count.name, &Derived::event);
    const auto value = static_cast<double>(count.value);
    const double deviation = count.spread ? count.spread->deviation : 0;
    add(name + notes.mark(count.note),
        (count.status == CountStatus::kScaled ? "~" : "") +
            (is_time(count.name) ? duration(value) : with_commas(count.value)),
        value > 0 || deviation == 0 ? fmt::format("{:.1f}%", 100 * deviation / std::max(value, 1.0))
                                    : "-",
        calls > 1 ? each_call(count, calls) : "", ratio != derived.end() ? ratio->text : "");
  };
  if (counts.elapsed_ns) add_count("elapsed", *counts.elapsed_ns);
  for (const Count& count : counts.events) add_count(count.name, count);
  return table(rows, style);
}

std::string more_regions(size_t all, size_t shown) {
  return shown < all ? "  and " + counted(all - shown, "more region") + "; --top shows them\n" : "";
}

}  // namespace

std::string counter_text(const CounterReport& report, const std::vector<RegionReport>& regions,
                         const TextStyle& style) {
  const Counts& whole = report.whole;
  Footnotes notes;
  const bool has_spread = report.runs > 1;
  std::string out =
      has_spread ? fmt::format("{} runs; the spread is the standard deviation over the mean\n",
                               with_commas(report.runs))
                 : "";
  out += "\n" + counts_table("Whole run", whole, 0, has_spread, notes, style);
  const size_t shown = std::min(regions.size(), style.top.value_or(kRegionsShown));
  for (const RegionReport& region : std::span(regions).first(shown)) {
    Counts counts = region.counts;
    // Omit the events that the whole run's table already shows as unavailable.
    std::erase_if(counts.events, [&](const Count& count) {
      const auto same = std::ranges::find(whole.events, count.name, &Count::name);
      return !count.is_available() && same != whole.events.end() && !same->is_available();
    });
    out += "\n" +
           counts_table(fmt::format("Region {}, {}", region.name, counted(region.calls, "call")),
                        counts, region.calls, has_spread, notes, style);
  }
  return out + more_regions(regions.size(), shown) + notes.all(style);
}

std::string simulated_regions_table(const std::vector<RegionReport>& regions,
                                    const std::vector<std::string>& caches,
                                    uint32_t cache_line_bytes, const TextStyle& style) {
  std::vector<std::vector<std::string>> rows = {{"Regions", "Calls", "Instructions", "Touched"}};
  for (const std::string& cache : caches) rows[0].push_back(cache + " misses");
  if (regions[0].stall_ns) rows[0].emplace_back("Stall");
  const size_t shown = std::min(regions.size(), style.top.value_or(kRegionsShown));
  for (const RegionReport& region : std::span(regions).first(shown)) {
    const auto count = [&](const std::string& name) {
      const auto found = std::ranges::find(region.counts.events, name, &Count::name);
      return found != region.counts.events.end() ? short_count(found->value) : "-";
    };
    rows.push_back({region.name, short_count(region.calls), count("instructions"),
                    short_bytes(region.footprint_lines.value_or(0) * cache_line_bytes)});
    for (const std::string& cache : caches) rows.back().push_back(count(cache + ".misses"));
    if (region.stall_ns) rows.back().push_back(short_time(*region.stall_ns));
  }
  return table(rows, style, 14) + more_regions(regions.size(), shown);
}

}  // namespace footfall
