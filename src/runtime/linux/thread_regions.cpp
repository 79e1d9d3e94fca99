#include "runtime/linux/thread_regions.h"

#include <cstring>
#include <utility>

#include "runtime/linux/process.h"

namespace footfall::runtime {

void ThreadRegions::open_if_new() {
  if (epoch_ != 0 && Epoch::is_current(epoch_)) return;
  if (epoch_ != 0) counters_.close(true);
  // A region belongs to the process that began it.
  for (Entry& entry : entries()) entry.inherited_depth += std::exchange(entry.depth, 0);
  open_regions_ = 0;
  epoch_ = Epoch::current();
  EventNames names;
  names.parse(table_.events.view());
  counters_.open(names, may_read_pages());
  // So that no region pays for the first use of this code and these pages.
  Snapshot first;
  Snapshot second;
  counters_.start(first);
  counters_.stop(second);
  first.close(second, counters_.size());
  RegionRow unused{};
  add_to_row(unused, first);
}

void ThreadRegions::close() {
  if (epoch_ != 0) counters_.close(!Epoch::is_current(epoch_));
  epoch_ = 0;
  for (Entry& entry : entries()) entry.depth = entry.inherited_depth = 0;
}

ThreadRegions::Entry& ThreadRegions::slot_for(std::string_view name, uint64_t hash) {
  for (size_t at = hash;; ++at) {
    Entry& entry = entries_[at & (room_ - 1)];
    if (entry.row == nullptr || (entry.hash == hash && entry.row->name.view() == name))
      return entry;
  }
}

bool ThreadRegions::grow() {
  const size_t room = std::max<size_t>(2 * room_, 16);
  auto* grown = static_cast<Entry*>(map_memory(room * sizeof(Entry)));
  if (grown == nullptr) return false;
  std::fill_n(grown, room, Entry{});  // takes the page faults now
  const std::span<Entry> old(std::exchange(entries_, grown), std::exchange(room_, room));
  for (const Entry& entry : old) {
    if (entry.row != nullptr) slot_for(entry.row->name.view(), entry.hash) = entry;
  }
  if (!old.empty()) unmap_memory(old.data(), old.size_bytes());
  return true;
}

ThreadRegions::Entry* ThreadRegions::add(std::string_view name, uint64_t hash) {
  if (2 * size_ >= room_ && !grow()) return nullptr;
  const uint64_t number = table_.rows_taken++;
  if (number >= table_.room) return nullptr;
  RegionRow& row = table_.rows()[number];
  row.name.assign(name);
  row.is_named = 1;
  Entry& entry = slot_for(name, hash);
  size_ += entry.row == nullptr ? 1 : 0;
  entry = {&row, hash, epoch_, 0, entry.inherited_depth, 0, {}};
  return &entry;
}

ThreadRegions::Entry* ThreadRegions::find(const char* text) {
  const std::string_view name(text, ::strnlen(text, RegionName::kMostBytes));
  uint64_t hash = 0;
  for (const char c : name) hash = (hash + static_cast<unsigned char>(c)) * 0x9e3779b97f4a7c15;
  hash ^= hash >> 32;
  if (room_ > 0) {
    Entry& known = slot_for(name, hash);
    if (known.row != nullptr && known.epoch == epoch_) return &known;
  }
  if (table_.rows_taken >= table_.room) {
    ++table_.dropped_markers;
    return nullptr;
  }
  // A new name costs page faults, which are not those of the regions around it.
  Snapshot cost;
  Snapshot after;
  counters_.stop(cost);
  Entry* const added = add(name, hash);
  if (added == nullptr) ++table_.dropped_markers;
  counters_.start(after);
  cost.close(after, counters_.size());
  for (size_t i = 0, seen = 0; seen < open_regions_; ++i) {
    if (entries_[i].depth == 0) continue;
    entries_[i].start.skip(cost, counters_.size());
    ++seen;
  }
  return added;
}

void ThreadRegions::begin(const char* name) {
  open_if_new();
  Entry* const entry = find(name);
  if (entry == nullptr) return;
  ++entry->row->unended;
  if (entry->depth++ > 0) {
    ++entry->calls;
    return;
  }
  entry->calls = 1;
  ++open_regions_;
  counters_.start(entry->start);
}

void ThreadRegions::end(const char* name) {
  open_if_new();
  Snapshot now;
  counters_.stop(now);
  Entry* const entry = find(name);
  if (entry == nullptr) return;
  RegionRow& row = *entry->row;
  if (entry->depth == 0 && entry->inherited_depth > 0) {
    --entry->inherited_depth;
  } else if (entry->depth == 0) {
    ++row.stray_ends;
  } else if (--entry->depth == 0) {
    --open_regions_;
    entry->start.close(now, counters_.size());
    add_to_row(row, entry->start);
    row.calls += entry->calls;
    row.unended -= entry->calls;
  }
}

void ThreadRegions::add_to_row(RegionRow& row, const Snapshot& difference) {
  row.elapsed_ns += difference.time_ns;
  for (size_t i = 0; i < counters_.size(); ++i) {
    const ThreadCounters::Event& event = counters_.event(i);
    const uint32_t bit = 1U << i;
    // Raw, so that calls in which an event had no counter are made up for by the others.
    row.readings[i] += counters_.reading(difference, i);
    row.user_only |= event.is_user_only ? bit : 0;
    row.on_some_cores |= event.covers_all_cores ? 0 : bit;
    row.from_usage |= event.usage != Usage::kNone && event.usage != Usage::kSwitches ? bit : 0;
    const bool has_failed =
        !event.is_counted || ((difference.unread | difference.untimed) & bit) != 0;
    if (!has_failed || (row.failed & bit) != 0) continue;
    row.failed |= bit;
    if ((table_.explained.fetch_or(bit) & bit) == 0)
      table_.problems[i].assign(counters_.count(difference, i).note);
  }
}

}  // namespace footfall::runtime
