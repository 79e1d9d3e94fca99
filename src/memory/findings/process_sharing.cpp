#include "memory/findings/process_sharing.h"

#include <algorithm>
#include <map>

namespace footfall {

namespace {

constexpr size_t kMostLoggedLines = 1 << 16;
constexpr size_t kMostKeptLines = 1 << 12;
constexpr size_t kMostKeptPauses = 1 << 10;
constexpr size_t kMostJudgedImages = 256;  // on one line
constexpr uint64_t kBarrierPeriod = 60;    // Turns of two to six phases all divide it.

bool overlap_in_time(const Period& a, const Period& b) {
  return a.start < b.end && b.start < a.end;
}

// An access has the time at which footfall read it, so a child's last accesses can seem to come
// after the first that its parent made once it had waited for it. The last quarter is let off.
bool pauses_throughout(const SharedMemoryUses& image, const Period& period) {
  const auto next = std::ranges::upper_bound(image.pauses, period.start, {}, &Period::start);
  return next != image.pauses.begin() &&
         std::prev(next)->end >= period.end - (period.end - period.start) / 4;
}

}  // namespace

void SharedMemoryLog::follow(const Ordering& ordering) {
  if (ordering.kind == Ordering::Kind::kFork) life_.start = ordering.value;
  if (ordering.kind == Ordering::Kind::kBarrier) barriers_ = ordering.value;
}

void SharedMemoryLog::add(const Epoch& epoch, std::span<const Traffic> traffic) {
  if (life_.start == 0) life_.start = epoch.time;
  life_.end = epoch.time;
  for (const Traffic& visit : traffic) {
    if (visit.shared_line == 0) continue;
    if (last_use_ != 0 && last_use_ < epoch.time) pauses_.push_back({last_use_, epoch.time});
    last_use_ = epoch.time;
    auto& [use, recent, doubled_at] = entries_[{visit.shared_line, is_write(visit.site)}];
    LineUser& user = use.user;
    if (user.count == 0) {
      use = {visit.shared_line, {0, 0, visit.site, visit.locks}, {}, 0};
      doubled_at = epoch.time;
    }
    const bool is_typical = user.count >= LineUser::kLeastTypical;
    if (recent.add(visit.parts, user.count, user.count + visit.count)) {
      use.time.start = std::exchange(doubled_at, epoch.time);
      user.site = visit.site;
    }
    user.parts = is_typical ? recent.all() : user.parts | visit.parts;
    user.count += visit.count;
    user.locks = common_locks(user.locks, visit.locks);
    use.time.end = epoch.time;
    use.barriers |= uint64_t{1} << barriers_ % kBarrierPeriod;
  }
  if (entries_.size() > kMostLoggedLines) keep_busiest(kMostLoggedLines / 2);
  if (pauses_.size() > 2 * kMostKeptPauses) keep_longest_pauses(kMostKeptPauses);
}

void SharedMemoryLog::keep_longest_pauses(size_t most) {
  std::ranges::stable_sort(pauses_, std::greater(),
                           [](const Period& pause) { return pause.end - pause.start; });
  pauses_.resize(std::min(pauses_.size(), most));
  std::ranges::sort(pauses_, {}, &Period::start);
}

void SharedMemoryLog::keep_busiest(size_t most) {
  if (entries_.size() <= most) return;
  std::vector<uint64_t> counts;
  for (const auto& [key, entry] : entries_) counts.push_back(entry.use.user.count);
  const auto limit = counts.end() - static_cast<ptrdiff_t>(most) - 1;
  std::nth_element(counts.begin(), limit, counts.end());
  erase_if(entries_, [&](const auto& entry) { return entry.second.use.user.count <= *limit; });
}

SharedMemoryUses SharedMemoryLog::finish() {
  keep_busiest(kMostKeptLines);
  keep_longest_pauses(kMostKeptPauses);
  SharedMemoryUses uses{life_, pauses_, {}};
  for (const auto& [key, entry] : entries_) {
    if (entry.use.user.count >= LineUser::kLeastTypical) uses.lines.push_back(entry.use);
  }
  std::ranges::sort(uses.lines, {}, [](const SharedLineUse& use) {
    return std::pair(use.line, is_write(use.user.site));
  });
  return uses;
}

std::vector<std::vector<Contention>> judge_shared_memory(
    std::span<const SharedMemoryUses* const> images) {
  struct Line {
    std::vector<LineUser> users;
    std::vector<const SharedLineUse*> uses;
  };
  std::map<uint64_t, Line> lines;
  for (uint32_t image = 0; image < images.size(); ++image) {
    for (const SharedLineUse& use : images[image]->lines) {
      Line& line = lines[use.line];
      if (line.users.size() == 2 * kMostJudgedImages) continue;
      line.users.emplace_back(use.user).party = image;
      line.uses.push_back(&use);
    }
  }
  std::vector<ContentionSums> sums(images.size());
  for (const auto& entry : lines) {
    const Line& line = entry.second;
    // A process could have run at any time of its life, whenever it happened to.
    const auto could_meet = [&](size_t a, size_t b) {
      const Period& life = images[line.users[b].party]->life;
      return overlap_in_time(line.uses[a]->time, life) &&
             !pauses_throughout(*images[line.users[a].party], life);
    };
    judge_cache_line(
        entry.first, line.users,
        [&](size_t a, size_t b) {
          return line.users[a].party != line.users[b].party && could_meet(a, b) &&
                 could_meet(b, a) && (line.uses[a]->barriers & line.uses[b]->barriers) != 0;
        },
        [&](size_t user) -> ContentionSums& { return sums[line.users[user].party]; });
  }
  std::vector<std::vector<Contention>> all;
  all.reserve(sums.size());
  for (ContentionSums& one : sums) all.push_back(one.take(true));
  return all;
}

}  // namespace footfall
