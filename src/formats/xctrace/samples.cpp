#include "formats/xctrace/samples.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <numeric>

#include "base/text.h"
#include "formats/xctrace/xml.h"

namespace footfall::xctrace {

namespace {

// The number in "NAME[N]", or 0.
uint32_t place_in(std::string_view xpath, std::string_view name) {
  const size_t at = xpath.rfind(std::string(name) + "[");
  if (at == xpath.npos) return 0;
  xpath.remove_prefix(at + name.size() + 1);
  return parse_count(xpath.substr(0, xpath.find(']'))).value_or(0);
}

// The entry at its place, or else any of its schema, if they all agree.
const ListedTable* entry_of(const Export::Table& table, const std::vector<ListedTable>& contents) {
  const ListedTable* found = nullptr;
  bool agree = true;
  for (const ListedTable& entry : contents) {
    if (entry.schema != table.schema) continue;
    if (entry.run_place == place_in(table.xpath, "run") &&
        entry.place == place_in(table.xpath, "table"))
      return &entry;
    agree &=
        found == nullptr || (found->counters == entry.counters && found->trigger == entry.trigger);
    found = &entry;
  }
  return agree ? found : nullptr;
}

// An arm64e return address may keep its signature, whose top bit says nothing of its mode.
uint64_t without_signature(uint64_t address) {
  const uint64_t top = address >> 48;
  return top == 0 || top == 0xffff ? address : address & (UINT64_MAX >> 17);
}

class TableImporter {
 public:
  TableImporter(const Export& source, LeafRule rule, SampleCatalog& catalog, SampleSink& sink,
                Losses& losses)
      : source_(source),
        rule_(rule),
        catalog_(catalog),
        sink_(sink),
        losses_(losses),
        locations_(source.frames.size(), kNoLocation) {
    find_architectures();
  }

  void import(const Export::Table& table, const ListedTable* entry, const std::string& suffix) {
    is_derived_ = table.schema.ends_with("-profile");
    stacks_.clear();
    const bool is_cumulative = table.schema.starts_with("kdebug-");
    const bool is_by_event = entry != nullptr && !entry->trigger.empty();
    const uint64_t period = is_by_event && table.unit == "samples" ? entry->period : 0;
    const SampledEvent event{(is_by_event ? entry->trigger : table.schema) + suffix,
                             period != 0 ? "events" : table.unit, counter_names(table, entry)};
    Sample sample{.event = catalog_.intern(event)};
    std::vector<uint64_t> counters(event.counters.size());
    sample.counters = counters;

    std::vector<uint32_t> order(table.rows.size());
    std::iota(order.begin(), order.end(), 0);
    if (is_cumulative)
      std::ranges::stable_sort(order, {}, [&](uint32_t i) { return table.rows[i].time; });
    std::map<uint32_t, const Export::Row*> latest;  // by core
    uint64_t without_counters = 0;
    uint64_t blocked = 0;
    for (const uint32_t index : order) {
      const Export::Row& row = table.rows[index];
      const std::span<const uint64_t> values = counters_of(row);
      std::ranges::fill(counters, 0);
      std::copy_n(values.begin(), std::min(values.size(), counters.size()), counters.begin());
      if (is_cumulative && !values.empty() &&
          !subtract(std::exchange(latest[row.core], &row), row, counters))
        ++without_counters;
      blocked += row.is_blocked ? 1 : 0;
      sample.thread = thread_of(row);
      sample.stack = stack_of(row);
      sample.time_ns = row.time;
      sample.weight = period != 0 ? period : row.weight;
      sink_.add(sample);
    }
    if (blocked > 0)
      catalog_.note(
          fmt::format("Threads that were not running have {}.", counted(blocked, "sample")));
    if (without_counters > 0) {
      losses_.add("uncounted-sample",
                  source_.name +
                      ": a sample has no counts, since the one before it on its core was not its "
                      "thread's; the counters-profile table has them all",
                  without_counters);
    }
  }

  void finish() const {
    if (doubtful_leaves_ == 0) return;
    losses_.add("guessed-leaf",
                source_.name +
                    ": a leaf address may be one byte too high, but is kept, since nothing shows "
                    "that it is; --leaf-addresses correct subtracts 1",
                doubtful_leaves_);
  }

 private:
  static constexpr LocationId kNoLocation = UINT32_MAX;

  struct Built {
    StackId stack;
    bool has_doubtful_leaf;
  };

  std::span<const uint64_t> counters_of(const Export::Row& row) const {
    return std::span(source_.numbers).subspan(row.counters.start, row.counters.size);
  }

  std::span<const uint32_t> frames_of(uint32_t backtrace) const {
    const Export::Range range = source_.backtraces[backtrace].frames;
    return std::span(source_.frame_lists).subspan(range.start, range.size);
  }

  std::vector<std::string> counter_names(const Export::Table& table, const ListedTable* entry) {
    size_t count = 0;
    for (const Export::Row& row : table.rows) count = std::max<size_t>(count, row.counters.size);
    const size_t listed = entry != nullptr ? entry->counters.size() : 0;
    const bool is_doubled = table.schema.starts_with("kdebug-") && count == 2 * listed;
    if (listed > 0 && listed <= kMaxSampleCounters && (count == listed || is_doubled))
      return entry->counters;
    if (count > 0) {
      catalog_.note(listed == 0
                        ? "The counters' names are only in the table of contents (xctrace "
                          "export --toc); give that as a further input."
                        : fmt::format("The table of contents names {}, but the rows have {}, "
                                      "so its names are not used.",
                                      counted(listed, "counter"), count));
    }
    std::vector<std::string> names;
    while (names.size() < std::min(count, kMaxSampleCounters))
      names.push_back(fmt::format("counter {}", names.size() + 1));
    return names;
  }

  // A core's counters run on through every thread, so only two neighbours of one thread tell its
  // own.
  bool subtract(const Export::Row* before, const Export::Row& row,
                std::vector<uint64_t>& counters) const {
    bool is_whole = before != nullptr && row.core != UINT32_MAX &&
                    before->counters.size == row.counters.size &&
                    source_.threads[before->thread].tid == source_.threads[row.thread].tid;
    for (size_t i = 0; is_whole && i < std::min<size_t>(counters.size(), row.counters.size); ++i) {
      is_whole = counters[i] >= counters_of(*before)[i];
      counters[i] -= counters_of(*before)[i];
    }
    if (!is_whole) std::ranges::fill(counters, 0);
    return is_whole;
  }

  uint32_t thread_of(const Export::Row& row) {
    const auto [found, added] = threads_.try_emplace(row.thread);
    const Export::Thread& thread = source_.threads[row.thread];
    if (added) found->second = catalog_.intern(SampledThread{thread.pid, thread.tid, thread.name});
    return found->second;
  }

  // A process under Rosetta has frames of both kinds, which tell nothing of a third.
  void find_architectures() {
    std::bitset<4> leaf_residues;
    std::bitset<4> caller_residues;
    std::vector<bool> is_seen(source_.backtraces.size());
    size_t callers = 0;
    for (const Export::Table& table : source_.tables) {
      for (const Export::Row& row : table.rows) {
        if (!table.schema.ends_with("-profile") || is_seen[row.stack]) continue;
        is_seen[row.stack] = true;
        const std::span<const uint32_t> frames = frames_of(row.stack);
        std::bitset<3>& seen = architectures_[source_.threads[row.thread].pid];
        for (size_t i = 0; i < frames.size(); ++i) {
          const Export::Frame& frame = source_.frames[frames[i]];
          seen.set(static_cast<size_t>(frame.architecture));
          if (frame.address != 0) (i == 0 ? leaf_residues : caller_residues).set(frame.address % 4);
          callers += i > 0 ? 1 : 0;
        }
      }
    }
    const bool is_aligned =
        leaf_residues.count() == 1 && caller_residues.count() == 1 && callers > 1;
    if (source_.has_kinds_of_core || is_aligned) fallback_ = Architecture::kArm64;
  }

  // Nothing if it cannot be told.
  std::optional<bool> is_too_high(const Export::Frame& leaf, bool is_legacy, uint32_t pid) {
    if (rule_ != LeafRule::kByEvidence) return rule_ == LeafRule::kCorrect;
    Architecture architecture = leaf.architecture;
    if (architecture == Architecture::kUnknown) {
      const bool has_arm = architectures_[pid][static_cast<size_t>(Architecture::kArm64)];
      const bool has_x86 = architectures_[pid][static_cast<size_t>(Architecture::kX86)];
      if (has_arm && has_x86) return std::nullopt;
      architecture = has_arm ? Architecture::kArm64 : has_x86 ? Architecture::kX86 : fallback_;
    }
    if (architecture == Architecture::kArm64 && leaf.address % 4 <= 1) return leaf.address % 4 == 1;
    if (architecture == Architecture::kX86 && !is_legacy) return true;
    return std::nullopt;
  }

  LocationId location_of(uint32_t number) {
    const Export::Frame& frame = source_.frames[number];
    if (locations_[number] == kNoLocation) {
      locations_[number] = catalog_.intern(
          Location{without_signature(frame.address), frame.address, 0, 0, {frame.place}});
    }
    return locations_[number];
  }

  Built build(const Export::Row& row) {
    std::vector<LocationId>& locations = scratch_;
    locations.clear();
    bool is_doubtful = false;
    for (const uint32_t number : {row.kernel_stack, row.stack}) {
      const Export::Backtrace& backtrace = source_.backtraces[number];
      const std::span<const uint32_t> frames = frames_of(number);
      for (size_t i = 0; i < frames.size() && i <= kMaxSampleFrames; ++i) {
        if (i == 1 && backtrace.may_repeat_pc && row.is_blocked) continue;
        const Export::Frame& frame = source_.frames[frames[i]];
        if (!locations.empty()) {
          locations.push_back(location_of(frames[i]));
          continue;
        }
        // On a copy, since the same frame may also be a caller.
        const std::optional<bool> is_high =
            is_derived_ && !backtrace.is_raw && frame.address != 0
                ? is_too_high(frame, backtrace.is_legacy, source_.threads[row.thread].pid)
                : false;
        is_doubtful = !is_high;
        locations.push_back(catalog_.intern(Location{
            frame.address - (is_high == true ? 1 : 0), frame.address, 0, 0, {frame.place}}));
      }
    }
    return {catalog_.intern_stack(locations, false), is_doubtful};
  }

  StackId stack_of(const Export::Row& row) {
    const uint64_t pid = source_.threads[row.thread].pid;
    const auto [found, added] = stacks_.try_emplace(
        {uint64_t{row.kernel_stack} << 32 | row.stack, pid * 2 + (row.is_blocked ? 1 : 0)});
    if (added) found->second = build(row);
    doubtful_leaves_ += found->second.has_doubtful_leaf ? 1 : 0;
    return found->second.stack;
  }

  const Export& source_;
  LeafRule rule_;
  SampleCatalog& catalog_;
  SampleSink& sink_;
  Losses& losses_;
  std::map<uint32_t, std::bitset<3>> architectures_;  // that each process's frames have
  Architecture fallback_ = Architecture::kUnknown;
  bool is_derived_ = false;
  std::vector<LocationId> locations_;  // of each frame, as a caller
  std::vector<LocationId> scratch_;
  boost::unordered_flat_map<uint32_t, uint32_t> threads_;
  boost::unordered_flat_map<std::pair<uint64_t, uint64_t>, Built> stacks_;
  uint64_t doubtful_leaves_ = 0;
};

}  // namespace

bool is_export(std::string_view head) { return root_of(head) == "trace-query-result"; }
bool is_contents(std::string_view head) { return root_of(head) == "trace-toc"; }

void import(const Export& source, const std::vector<ListedTable>& contents, LeafRule rule,
            SampleCatalog& catalog, SampleSink& sink, Losses& losses) {
  TableImporter importer(source, rule, catalog, sink, losses);
  // Two tables of a schema may hold the same samples, so they are never added up.
  std::map<std::string_view, int> seen;
  for (const Export::Table& table : source.tables) {
    if (table.rows.empty() && source.tables.size() > 1 && &table != &source.tables.back()) continue;
    const int number = ++seen[table.schema];
    importer.import(table, entry_of(table, contents),
                    number > 1 ? fmt::format(" #{}", number) : "");
  }
  importer.finish();
}

}  // namespace footfall::xctrace
