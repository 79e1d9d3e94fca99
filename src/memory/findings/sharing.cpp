#include "memory/findings/sharing.h"

#include <algorithm>
#include <set>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr size_t kMostWritersToJudge = 256;

std::span<const uint8_t> sample_of(const CacheLineWriter& writer) {
  return {writer.starts.data(), std::min<size_t>(writer.writes, kSampledWrites)};
}

// Estimates how many writes start outside `parts`. Returns 0 if over a quarter start inside.
uint64_t writes_outside(const CacheLineWriter& writer, uint64_t parts) {
  const std::span<const uint8_t> sample = sample_of(writer);
  const size_t inside =
      std::ranges::count_if(sample, [&](uint8_t start) { return (parts >> start & 1) != 0; });
  return 4 * inside > sample.size() ? 0 : writer.writes - writer.writes * inside / sample.size();
}

// Returns how many writes of `a`, and of `b`, go to parts that the other (almost) never writes.
std::pair<uint64_t, uint64_t> disjoint_writes(const CacheLineWriter& a, const CacheLineWriter& b) {
  if ((a.parts & b.parts) == 0) return {a.writes, b.writes};
  if (const uint64_t own = writes_outside(a, b.parts); own > 0) return {own, b.writes};
  if (const uint64_t own = writes_outside(b, a.parts); own > 0) return {a.writes, own};
  // Two full samples of the same parts fall in disjoint ranges by chance once in 300 million times.
  const auto [a_low, a_high] = std::ranges::minmax(sample_of(a));
  const auto [b_low, b_high] = std::ranges::minmax(sample_of(b));
  if (std::min(a.writes, b.writes) >= 8 * kSampledWrites && (a_high < b_low || b_high < a_low))
    return {a.writes, b.writes};
  return {0, 0};
}

// Reservoir sampling: returns the slot for the `count`th write. An out-of-range slot drops it.
uint64_t reservoir_slot(uint64_t count) {
  if (count <= kSampledWrites) return count - 1;
  uint64_t hash = count * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  __extension__ using Wide = unsigned __int128;
  return Wide{hash} * count >> 64;
}

}  // namespace

// Finds or adds the segment's writer, and moves it to the front of the cache line's list.
CacheLineWriter& WriterLog::writer_of(uint32_t line_number, const uint64_t& address,
                                      SegmentId segment) {
  CacheLineWriter& latest = latest_[line_number];
  if (latest.segment == segment || latest.segment == 0) return latest;
  uint32_t slot = latest.next;
  while (slot != 0 && other_writers_[slot - 1].segment != segment)
    slot = other_writers_[slot - 1].next;
  if (slot == 0) {
    if (latest.next == 0) shared_lines_.emplace_back(line_number, address);
    other_writers_.emplace_back().next = latest.next;
    slot = latest.next = other_writers_.size();
  }
  std::swap(latest, other_writers_[slot - 1]);
  std::swap(latest.next, other_writers_[slot - 1].next);
  return latest;
}

void WriterLog::add(const TouchRun& run, const RunLinks& links, const RunDetails& details,
                    const uint32_t* line_numbers, SegmentId segment) {
  latest_.grow(std::ranges::max(std::span(line_numbers, links.firsts.size())) + size_t{1});
  std::array<uint32_t, kMaxRunTouches + 1> numbers;  // cache line numbers, at position + 1
  for (size_t k = 0; k < links.firsts.size(); ++k) {
    numbers[links.firsts[k] + 1] = line_numbers[k];
    if (links.written[k] != 0) __builtin_prefetch(&latest_[line_numbers[k]]);
  }
  std::array<uint8_t, kMaxRunTouches + 1> writes{};
  for (size_t i = 0; i < run.lines.size(); ++i) {
    numbers[i + 1] = numbers[links.previous[i] != 0 ? links.previous[i] : i + 1];
    writes[i] = run.sites[i] & 1;
  }
  for_each_above(writes.data(), run.lines.size(), 0, [&](size_t i) {
    CacheLineWriter& writer = writer_of(numbers[i + 1], run.lines[i], segment);
    writer.segment = segment;
    writer.parts |= details.parts(i);
    const uint64_t slot = reservoir_slot(++writer.writes);
    if (slot >= kSampledWrites) return;
    writer.starts[slot] = details.offsets[i] % 64;
    if (slot > 0) return;
    writer.site = run.sites[i];
    writer.path = details.paths[i];
  });
}

void WriterLog::collect(std::vector<CacheLineWriter>& shared, std::vector<uint64_t>& addresses) {
  for (const auto& [number, address] : shared_lines_) {
    addresses.push_back(address);
    shared.push_back(latest_[number]);
    while (shared.back().next != 0) shared.push_back(other_writers_[shared.back().next - 1]);
  }
}

std::map<SiteId, Contention> judge_sharing(std::span<const CacheLineWriter> shared,
                                           const std::vector<ThreadSegment>& segments,
                                           const std::vector<bool>& in_team) {
  // OpenMP's workers are never joined, but they are idle while the main thread runs serial code.
  const auto is_serial = [&](const CacheLineWriter& writer) {
    return segments[writer.segment].thread == 0 && !in_team[writer.path];
  };
  const auto may_overlap = [&](const CacheLineWriter& a, const CacheLineWriter& b) {
    return segments[a.segment].may_overlap(segments[b.segment]) &&
           !(is_serial(a) && in_team[b.path]) && !(is_serial(b) && in_team[a.path]);
  };
  std::map<SiteId, Contention> result;
  std::vector<CacheLineWriter> writers;
  size_t line = 0;
  for (const CacheLineWriter& next : shared) {
    writers.push_back(next);
    if (next.next != 0) continue;
    std::ranges::sort(writers, {}, [](const CacheLineWriter& writer) {
      return std::pair(~writer.writes, writer.segment);
    });
    writers.resize(std::min(writers.size(), kMostWritersToJudge));

    std::set<uint64_t> threads;
    std::set<Contention*> places;
    for (const CacheLineWriter& writer : writers) {
      uint64_t own = 0;
      uint64_t other_writes = 0;
      for (const CacheLineWriter& other : writers) {
        if (!may_overlap(writer, other)) continue;
        const auto [its, theirs] = disjoint_writes(writer, other);
        own = std::max(own, its);
        other_writes += theirs;
      }
      if (std::min(own, other_writes) == 0) continue;
      Contention& contention = result[writer.site];
      contention.writes += std::min(own, other_writes);
      threads.insert(segments[writer.segment].thread);
      places.insert(&contention);
    }
    for (Contention* contention : places) {
      contention->lines.push_back(line);
      contention->threads = std::max<uint64_t>(contention->threads, threads.size());
    }
    writers.clear();
    ++line;
  }
  return result;
}

}  // namespace footfall
