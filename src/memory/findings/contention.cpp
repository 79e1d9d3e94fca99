#include "memory/findings/contention.h"

#include <algorithm>
#include <utility>

namespace footfall {

namespace {

// Two that hold a lock can run at once only if both hold it as shared.
bool exclude_each_other(HeldLocks a, HeldLocks b) {
  return std::ranges::any_of(a.hashes, [&](uint16_t lock) {
    return lock != 0 && std::ranges::any_of(b.hashes, [lock](uint16_t other) {
             return (lock ^ other) <= HeldLocks::kShared &&
                    (lock & other & HeldLocks::kShared) == 0;
           });
  });
}

}  // namespace

void ContentionSums::add(const LineUser& writer, const LineUser& rival, uint64_t writes,
                         uint64_t parties, uint64_t line) {
  auto& [contention, lines] = sums_[{writer.site, rival.site}];
  contention.writes += writes;
  contention.parties = std::max(contention.parties, parties);
  contention.writers.insert(writer.party);
  lines.insert(line);
}

void ContentionSums::add_truly_shared(const LineUser& writer, uint64_t writes) {
  sums_[{writer.site, writer.site}].first.truly_shared_writes += writes;
}

std::vector<Contention> ContentionSums::take(bool is_between_processes) {
  std::vector<Contention> all;
  for (const auto& [sites, sum] : sums_) {
    all.push_back({sites.first,
                   sites.second,
                   sum.first.writes,
                   sum.first.parties,
                   is_between_processes,
                   {sum.second.begin(), sum.second.end()},
                   sum.first.truly_shared_writes,
                   0,
                   sum.first.writers});
  }
  sums_.clear();
  return all;
}

void judge_cache_line(uint64_t line, std::span<const LineUser> users,
                      const std::function<bool(size_t, size_t)>& may_overlap,
                      const std::function<ContentionSums&(size_t)>& sums_of) {
  struct Verdict {
    size_t writer;
    size_t rival;
    uint64_t writes;
  };
  std::vector<Verdict> verdicts;
  std::vector<uint32_t> parties;
  for (size_t i = 0; i < users.size(); ++i) {
    const LineUser& writer = users[i];
    if (!is_write(writer.site)) continue;
    Verdict verdict{i, i, 0};
    uint64_t truly_shared = 0;
    for (size_t j = 0; j < users.size(); ++j) {
      const LineUser& other = users[j];
      if (exclude_each_other(writer.locks, other.locks) || !may_overlap(i, j)) continue;
      if ((writer.parts & other.parts) != 0) {
        truly_shared += is_write(other.site) ? other.count : 0;
        continue;
      }
      // A writer is named before any reader.
      const auto weight = [&](size_t k) {
        return std::pair(is_write(users[k].site), users[k].count);
      };
      if (verdict.rival == i || weight(j) > weight(verdict.rival)) verdict.rival = j;
      verdict.writes += other.count;
      if (!is_write(other.site)) parties.push_back(other.party);
    }
    truly_shared = std::min(truly_shared, writer.count - std::min(writer.count, verdict.writes));
    if (truly_shared > 0) sums_of(i).add_truly_shared(writer, truly_shared);
    if (verdict.writes == 0) continue;
    verdicts.push_back(verdict);
    parties.push_back(writer.party);
  }
  std::ranges::sort(parties);
  const size_t distinct = std::unique(parties.begin(), parties.end()) - parties.begin();
  for (const auto& [i, rival, writes] : verdicts)
    sums_of(i).add(users[i], users[rival], std::min(users[i].count, writes), distinct, line);
}

}  // namespace footfall
