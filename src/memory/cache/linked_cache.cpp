#include "memory/cache/linked_cache.h"

#include <algorithm>
#include <vector>

namespace footfall {

void LinkedCache::link_as_newest(Set& set, uint32_t place) {
  const uint32_t oldest = entries_[set.newest].newer;
  entries_[place].older = set.newest;
  entries_[place].newer = oldest;
  entries_[set.newest].newer = entries_[oldest].older = place;
  set.newest = place;
}

void LinkedCache::make_newest(uint32_t place) {
  Set& set = sets_[place / ways_];
  if (place == set.newest) return;
  const Entry entry = entries_[place];
  entries_[entry.older].newer = entry.newer;
  entries_[entry.newer].older = entry.older;
  link_as_newest(set, place);
}

// Returns the entry that holds the line afterwards.
uint32_t LinkedCache::look_up(uint64_t line, uint32_t origin, CacheEvent*& out) {
  using enum CacheEvent::Kind;
  if (const auto found = places_.find(line); found != places_.end()) {
    make_newest(found->second);
    State& state = entries_[found->second].state;
    if (state == State::kInvalid) *out++ = {line, origin, kCoherenceMiss, level_};
    state = std::max(state, State::kClean);
    return found->second;
  }
  *out++ = {line, origin, kMiss, level_};
  const size_t index = line % sets_.size();
  Set& set = sets_[index];
  if (set.used < ways_) {
    const auto place = static_cast<uint32_t>(index * ways_ + set.used);
    if (set.used++ == 0) entries_[place].newer = set.newest = place;
    link_as_newest(set, place);
  } else {
    set.newest = entries_[set.newest].newer;
  }
  Entry& entry = entries_[set.newest];
  if (entry.state != State::kFree) places_.erase(entry.line);
  if (entry.state >= (tells_clean_evictions_ ? State::kClean : State::kDirty))
    *out++ = {entry.line, origin, entry.state == State::kDirty ? kWriteback : kEviction, level_};
  entry.line = line;
  entry.state = State::kClean;
  places_.emplace(line, set.newest);
  return set.newest;
}

CacheEvent* LinkedCache::serve(std::span<const CacheEvent> above, CacheEvent* out) {
  for (const CacheEvent& event : above) {
    if (event.is_miss()) look_up(event.line, event.origin, out);
    if (event.kind != CacheEvent::Kind::kWriteback) continue;
    const auto found = places_.find(event.line);
    if (found != places_.end() && entries_[found->second].state != State::kInvalid) {
      entries_[found->second].state = State::kDirty;
    } else {
      *out++ = {event.line, event.origin, event.kind, level_};
    }
  }
  return out;
}

CacheEvent* LinkedCache::serve(const CacheRequests& requests, uint32_t* places, CacheEvent* out) {
  std::vector<std::pair<uint32_t, uint32_t>> last_uses;
  for (uint32_t i = 0; i < requests.count; ++i) {
    places[i] = look_up(requests.lines[i], i, out);
    if (requests.writes != nullptr && requests.writes[i] != 0)
      entries_[places[i]].state = State::kDirty;
    last_uses.emplace_back(requests.last_uses[i], places[i]);
  }
  std::ranges::sort(last_uses);
  for (const auto& [time, place] : last_uses) make_newest(place);
  return out;
}

bool LinkedCache::invalidate(uint64_t line) {
  const auto found = places_.find(line);
  return found != places_.end() &&
         std::exchange(entries_[found->second].state, State::kInvalid) != State::kInvalid;
}

// Makes the entry the oldest of its set.
void LinkedCache::free(uint32_t place) {
  make_newest(place);
  sets_[place / ways_].newest = entries_[place].older;
  entries_[place].state = State::kFree;
}

void LinkedCache::forget(uint64_t first, uint64_t last) {
  if (last - first >= places_.size()) {
    erase_if(places_, [&](const auto& entry) {
      const bool is_inside = entry.first >= first && entry.first <= last;
      if (is_inside) free(entry.second);
      return is_inside;
    });
    return;
  }
  for (uint64_t i = 0; i <= last - first; ++i) {
    const auto found = places_.find(first + i);
    if (found == places_.end()) continue;
    free(found->second);
    places_.erase(found);
  }
}

}  // namespace footfall
