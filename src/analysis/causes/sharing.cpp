#include "analysis/causes/sharing.h"

#include <algorithm>
#include <set>

#include "base/isa.h"

namespace footfall {

namespace {

constexpr size_t kMostWritersToJudge = 256;

// How many of each one's writes are to parts that the other leaves alone.
std::pair<uint64_t, uint64_t> apart(const LineWriter& a, const LineWriter& b) {
  if ((a.parts & b.parts) == 0) return {a.writes, b.writes};
  if ((a.favourite_parts & b.parts) == 0) return {a.lead, b.writes};
  if ((b.favourite_parts & a.parts) == 0) return {a.writes, b.lead};
  return {0, 0};
}

}  // namespace

// The writer that is found moves to the front.
LineWriter& WriterLog::writer_of(uint32_t line_number, StintId stint) {
  LineWriter& latest = latest_[line_number];
  if (latest.stint == stint || latest.stint == 0) return latest;
  uint32_t place = latest.next;
  while (place != 0 && further_[place - 1].stint != stint) place = further_[place - 1].next;
  if (place == 0) {
    if (latest.next == 0) shared_lines_.push_back(line_number);
    further_.emplace_back().next = latest.next;
    place = latest.next = further_.size();
  }
  std::swap(latest, further_[place - 1]);
  std::swap(latest.next, further_[place - 1].next);
  return latest;
}

void WriterLog::add(const TouchRun& run, const RunLinks& links, const RunDetails& details,
                    const uint32_t* line_numbers, StintId stint) {
  latest_.grow(std::ranges::max(std::span(line_numbers, links.firsts.size())) + size_t{1});
  std::array<uint32_t, kMaxRunTouches + 1> numbers;  // of each touch's line, from position 1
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
    LineWriter& writer = writer_of(numbers[i + 1], stint);
    writer.stint = stint;
    writer.parts |= details.parts(i);
    ++writer.writes;
    if (writer.lead == 0) writer.favourite_parts = details.parts(i);
    if ((writer.favourite_parts & details.parts(i)) == 0) {
      --writer.lead;
    } else if (const uint64_t lead = ++writer.lead; (lead & (lead - 1)) == 0) {
      // Seldom, so that a last write that tidies up is not likely to be the one that is named.
      writer.site = run.sites[i];
    }
  });
}

void WriterLog::collect(std::vector<LineWriter>& shared) {
  for (const uint32_t number : shared_lines_) {
    shared.push_back(latest_[number]);
    while (shared.back().next != 0) shared.push_back(further_[shared.back().next - 1]);
  }
}

std::map<SiteId, Contention> judge_sharing(std::span<const LineWriter> shared,
                                           const std::vector<Stint>& stints) {
  std::map<SiteId, Contention> result;
  std::vector<LineWriter> writers;
  for (const LineWriter& next : shared) {
    writers.push_back(next);
    if (next.next != 0) continue;
    std::ranges::sort(writers, {}, [](const LineWriter& writer) {
      return std::pair(~writer.writes, writer.stint);
    });
    writers.resize(std::min(writers.size(), kMostWritersToJudge));

    std::set<uint64_t> threads;
    std::set<Contention*> places;
    for (const LineWriter& writer : writers) {
      uint64_t own = 0;
      uint64_t rivals = 0;
      for (const LineWriter& rival : writers) {
        if (!stints[writer.stint].may_overlap(stints[rival.stint])) continue;
        const auto [its, theirs] = apart(writer, rival);
        own = std::max(own, its);
        rivals += theirs;
      }
      if (std::min(own, rivals) == 0) continue;
      Contention& contention = result[writer.site];
      contention.writes += std::min(own, rivals);
      threads.insert(stints[writer.stint].thread);
      places.insert(&contention);
    }
    for (Contention* contention : places) {
      ++contention->lines;
      contention->threads = std::max<uint64_t>(contention->threads, threads.size());
    }
    writers.clear();
  }
  return result;
}

}  // namespace footfall
