#include "memory/findings/sharing.h"

#include <algorithm>
#include <utility>

#include "base/isa.h"

namespace footfall {

namespace {

// A line that gets more is judged and starts afresh, so memory does not grow with the threads.
constexpr size_t kMostUsers = 256;
// Reads are logged from the first Traffic that has this many, or that is beside another's writes.
constexpr uint32_t kLeastHotReads = 32;
constexpr size_t kUnmovedUsers = 8;
constexpr uint32_t kFullCount = 1U << 31;

template <class T>
void prefetch_whole(const T* item) {
  __builtin_prefetch(item, 1);
  __builtin_prefetch(reinterpret_cast<const char*>(item + 1) - 1, 1);
  keep_prefetches();
}

}  // namespace

void ThreadSharing::judge(uint32_t number) {
  judged_.clear();
  judged_segments_.clear();
  for (User* user = &latest_[number]; user != nullptr; user = next_of(*user)) {
    const uint32_t count = std::exchange(user->pending, 0);
    if (count == 0 || (!is_write(user->site) && user->total < LineUser::kLeastTypical)) continue;
    judged_.push_back({user->recent != 0 ? recent_[user->recent].all() : user->parts, count,
                       user->site, user->locks, segments_.thread_of(user->segment)});
    judged_segments_.push_back(user->segment);
  }
  if (judged_.size() < 2) return;
  judge_cache_line(
      number, judged_,
      [this](size_t a, size_t b) {
        return segments_.may_overlap(judged_segments_[a], judged_segments_[b]);
      },
      [this](size_t) -> ContentionSums& { return sums_; });
}

void ThreadSharing::drop_users(uint32_t number) {
  for (const User* user = &latest_[number]; user != nullptr; user = next_of(*user)) {
    if (user->next != 0) free_others_.push_back(user->next);
    if (user->recent != 0) free_recent_.push_back(user->recent);
  }
  latest_[number] = {};
}

// Finds or adds the user, and moves it to the front of the cache line's list. Returns null for
// reads that are not worth logging.
ThreadSharing::User* ThreadSharing::user_for(uint32_t number, const Traffic& traffic,
                                             SegmentTracker::Position position, bool is_locked) {
  User& latest = latest_[number];
  User* own = nullptr;
  bool is_wanted = is_write(traffic.site) || traffic.count >= kLeastHotReads;
  bool is_due = false;
  size_t users = 0;
  for (User* user = &latest; user != nullptr && user->segment != 0; user = next_of(*user)) {
    ++users;
    if (user->segment == position.segment && is_write(user->site) == is_write(traffic.site) &&
        (user->is_locked != 0) == is_locked) {
      own = user;
      // The others were looked at when this user's pending accesses began.
      if (own->barrier == position.barrier && own->pending > 0 && own->pending < kFullCount) break;
    }
    is_due |= user->pending >= kFullCount ||
              (user->pending > 0 && position.barrier != 0 &&
               segments_.is_behind_barrier({user->segment, user->barrier}, position));
    is_wanted = is_wanted || (is_write(user->site) && (user->parts & traffic.parts) == 0 &&
                              segments_.may_overlap(user->segment, position.segment));
  }
  if (own == nullptr && !is_wanted) return nullptr;
  if (is_due || (own == nullptr && users == kMostUsers)) judge(number);
  if (own == nullptr && users == kMostUsers) drop_users(number);

  const bool is_new = own == nullptr;
  if (is_new && latest.segment != 0) {
    is_shared_.resize(latest_.size());
    if (!is_shared_[number]) shared_lines_.push_back(number);
    is_shared_[number] = true;
    if (free_others_.empty()) {
      free_others_.push_back(others_.size());
      others_.push_back({});
    }
    own = &others_[free_others_.back()];
    *own = {};
    own->next = std::exchange(latest.next, free_others_.back());
    free_others_.pop_back();
  }
  if (own != nullptr && own != &latest) {
    std::swap(latest, *own);
    std::swap(latest.next, own->next);
  }
  if (is_new) latest.site = traffic.site;
  latest.segment = position.segment;
  latest.is_locked = is_locked ? 1 : 0;
  latest.barrier = position.barrier;
  return &latest;
}

inline void ThreadSharing::add_to(User& user, const Traffic& traffic) {
  user.locks = user.pending == 0 ? traffic.locks : common_locks(user.locks, traffic.locks);
  user.pending += traffic.count;
  user.parts |= traffic.parts;
  const uint32_t before =
      std::exchange(user.total, std::min(user.total + traffic.count, kFullCount));
  if (user.recent != 0) {
    if (recent_[user.recent].add(traffic.parts, before, user.total)) user.site = traffic.site;
  } else if (user.total >= LineUser::kLeastTypical) {
    if (free_recent_.empty()) {
      free_recent_.push_back(recent_.size());
      recent_.push_back({});
    }
    user.recent = free_recent_.back();
    free_recent_.pop_back();
    recent_[user.recent] = {user.parts, 0};
    user.site = traffic.site;
  }
}

// The lists of shared lines are scattered, so their first users are all fetched side by side.
void ThreadSharing::prefetch(ThreadId thread, std::span<const uint32_t> numbers) {
  constexpr size_t kPrefetchedUsers = 4;
  const SegmentId segment = segments_.position_of(thread).segment;
  if (segment == 0) return;
  std::array<const User*, kMaxEpochVisits + 1> users;
  size_t count = 0;
  for (const uint32_t number : numbers) {
    if (number < latest_.size()) prefetch_whole(users[count++] = &latest_[number]);
  }
  for (size_t round = 0; round < kPrefetchedUsers; ++round) {
    for (const User* user : std::span(users.data(), std::exchange(count, 0))) {
      __builtin_prefetch(recent_.data() + user->recent, 1);
      prefetch_whole(users[count] = others_.data() + user->next);
      count += user->next != 0 && user->segment != segment ? 1 : 0;
    }
  }
}

void ThreadSharing::add(const Epoch& epoch, std::span<const Traffic> all, const uint32_t* numbers) {
  const SegmentTracker::Position position = segments_.position_of(epoch.tid);
  if (position.segment == 0) return;
  others_.grow(1);
  recent_.grow(1);
  latest_.grow(highest_of({numbers, epoch.visits}) + size_t{1});
  for (const Traffic& traffic : all) {
    const bool is_locked = traffic.locks != HeldLocks{};
    User* user = &latest_[numbers[traffic.visit]];
    if (user->segment == 0 && !is_write(traffic.site) && traffic.count < kLeastHotReads) continue;
    const auto is_own = [&](const User& one) {
      return SegmentTracker::Position{one.segment, one.barrier} == position &&
             is_write(one.site) == is_write(traffic.site) && (one.is_locked != 0) == is_locked &&
             one.pending < kFullCount;
    };
    if (!is_own(*user)) {
      // A few users that take turns are not worth moving.
      for (size_t step = 0; step < kUnmovedUsers && user->next != 0 && !is_own(*user); ++step)
        user = next_of(*user);
      if (!is_own(*user) || user->pending == 0)
        user = user_for(numbers[traffic.visit], traffic, position, is_locked);
    }
    if (user != nullptr) add_to(*user, traffic);
  }
}

std::vector<Contention> ThreadSharing::finish() {
  for (const uint32_t number : shared_lines_) judge(number);
  return sums_.take(false);
}

}  // namespace footfall
