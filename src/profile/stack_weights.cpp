#include "profile/stack_weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

// "cpu_core/cycles:ppp/" and "cycles:u" give "cycles", but a tracepoint keeps its colon.
std::string_view bare_name(std::string_view name) {
  if (const size_t slash = name.find('/'); slash != name.rfind('/'))
    name = name.substr(slash + 1, name.rfind('/') - slash - 1);
  const size_t colon = name.rfind(':');
  const bool has_modifiers =
      colon != name.npos && name.find_first_not_of("ukhIGHpPSDWeb", colon + 1) == name.npos;
  return has_modifiers ? name.substr(0, colon) : name;
}

// An event's terms may be left out too, as in "mem-loads" for "cpu/mem-loads,ldlat=30/P".
bool is_short_for(std::string_view wanted, std::string_view name) {
  const std::string_view bare = bare_name(name);
  return wanted == bare || wanted == bare.substr(0, bare.find(','));
}

}  // namespace

struct StackCounter::Table {
  std::vector<StackWeights::Row> rows;
  std::vector<uint64_t> counts;
  uint64_t weight = 0;
  boost::unordered_flat_map<uint64_t, size_t> row_of;  // by thread and stack, or by thread
  AccessCounter accesses;
};

StackCounter::StackCounter(const SampleCatalog& catalog, Options options)
    : catalog_(catalog), options_(options) {}

StackCounter::~StackCounter() = default;

void StackCounter::add(const Sample& sample) {
  const SampledThread& thread = catalog_.threads()[sample.thread];
  if (options_.pid.value_or(thread.pid) != thread.pid ||
      options_.tid.value_or(thread.tid) != thread.tid)
    return;
  if (sample.event >= tables_.size()) tables_.resize(sample.event + size_t{1});
  Table& table = tables_[sample.event];
  const uint64_t key = uint64_t{sample.thread} << 32 | (options_.keeps_order ? 0 : sample.stack);
  size_t& index = table.row_of.try_emplace(key, table.rows.size()).first->second;
  if (index == table.rows.size() || table.rows[index].stack != sample.stack) {
    index = table.rows.size();
    table.rows.push_back({sample.thread, sample.stack});
    table.counts.resize(table.counts.size() + sample.counters.size());
  }
  table.rows[index].samples += sample.is_counters_only ? 0 : 1;
  table.rows[index].weight += sample.weight;
  table.weight += sample.weight;
  for (size_t i = 0; i < sample.counters.size(); ++i)
    table.counts[index * sample.counters.size() + i] += sample.counters[i];
  if (sample.access && !sample.is_counters_only) {
    table.accesses.add(sample, *sample.access,
                       sample.stack != 0 ? catalog_.stacks()[sample.stack].location : kNoLeaf);
  }
}

std::vector<uint64_t> StackCounter::weights() const {
  std::vector<uint64_t> sums(tables_.size());
  std::ranges::transform(tables_, sums.begin(), &Table::weight);
  return sums;
}

StackWeights StackCounter::choose(const std::optional<std::string>& wanted) const {
  const std::vector<SampledEvent>& events = catalog_.events();
  const Table none;
  const auto table_of = [&](size_t event) -> const Table& {
    return event < tables_.size() ? tables_[event] : none;
  };
  StackWeights out;
  for (size_t i = 0; i < events.size(); ++i) {
    StackWeights::EventTotal total{events[i].name, events[i].unit};
    for (const StackWeights::Row& row : table_of(i).rows)
      total.samples += row.samples, total.weight += row.weight;
    for (const AccessRow& row : table_of(i).accesses.rows())
      total.latency = total.latency.value_or(0) + row.latency;
    out.all_events.push_back(total);
  }
  if (std::ranges::any_of(tables_, [](const Table& table) {
        return std::ranges::any_of(table.accesses.contention(), &ContentionRow::hitm);
      })) {
    for (const Table& table : tables_) {
      const std::vector<ContentionRow>& rows = table.accesses.contention();
      out.contention.insert(out.contention.end(), rows.begin(), rows.end());
    }
  }
  const auto take = [&](size_t event) {
    if (std::ranges::count(events, events[event].name, &SampledEvent::name) > 1) {
      throw Error("the inputs' samples of " + events[event].name +
                  " differ in their counters, modes or units, so they cannot be added up; give one "
                  "at a time");
    }
    const Table& table = table_of(event);
    out.event = events[event];
    out.rows.insert(out.rows.end(), table.rows.begin(), table.rows.end());
    out.counts.insert(out.counts.end(), table.counts.begin(), table.counts.end());
    const std::vector<AccessRow>& accesses = table.accesses.rows();
    out.accesses.insert(out.accesses.end(), accesses.begin(), accesses.end());
  };
  if (!wanted) {
    const auto first =
        std::ranges::find_if(out.all_events, [](const auto& event) { return event.samples > 0; });
    if (!events.empty()) take(first != out.all_events.end() ? first - out.all_events.begin() : 0);
    return out;
  }

  if (const auto exact = std::ranges::find(events, *wanted, &SampledEvent::name);
      exact != events.end()) {
    take(exact - events.begin());
    return out;
  }
  // An event is summed over the PMUs of a hybrid CPU. Summing cycles and cycles:u would overcount.
  std::vector<std::string_view> pmus;
  for (size_t i = 0; i < events.size(); ++i) {
    if (!is_short_for(*wanted, events[i].name)) continue;
    const std::string_view name = events[i].name;
    const std::string_view pmu = name.substr(0, name.find('/') + 1);
    if (!pmus.empty() &&
        (pmu.empty() || pmus[0].empty() || std::ranges::count(pmus, pmu) > 0 ||
         events[i].unit != out.event.unit || events[i].counters != out.event.counters)) {
      throw Error(fmt::format("--event: {} may mean {} or {}; name one", excerpt(*wanted),
                              out.event.name, name));
    }
    pmus.push_back(pmu);
    take(i);
  }
  if (pmus.size() > 1) out.event.name = *wanted;
  if (!pmus.empty()) return out;

  std::vector<std::string_view> names;
  for (size_t i = 0; i < events.size(); ++i) {
    names.push_back(events[i].name);
    for (size_t counter = 0; counter < events[i].counters.size(); ++counter) {
      const std::string& name = events[i].counters[counter];
      names.push_back(name);
      if (name != *wanted && bare_name(name) != *wanted) continue;
      take(i);
      out.event.name = name;
      out.event.unit = bare_name(name).ends_with("-clock") ? "ns"
                       : bare_name(name) == "cycles"       ? "cycles"
                                                           : "events";
      for (size_t row = 0; row < out.rows.size(); ++row)
        out.rows[row].weight = out.counters_of(row)[counter];
      for (AccessRow& row : out.accesses) row.weight = row.counters[counter];
      return out;
    }
  }
  throw Error(fmt::format("--event: the profile has no samples of {}, but of {}", excerpt(*wanted),
                          fmt::join(names, ", ")));
}

}  // namespace footfall
