#include "memory/objects/sync_tracker.h"

#include <algorithm>
#include <utility>

#include "model/runtime_code.h"

namespace footfall {

namespace {

constexpr size_t kMostHeldLocks = 64;
constexpr uint64_t kLockBytes = 56;
constexpr uint64_t kCallStackBytes = 1024;  // A lock's functions use less stack than this.
constexpr uint64_t kUnknownBarrier = UINT64_MAX;

// Returns the first access of an instruction that has a lock prefix or is an exchange.
const BlockAccess* atomic_access_of(const Block& block) {
  constexpr std::string_view kOtherPrefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
  size_t start = 0;
  size_t instruction = 0;
  for (const BlockAccess& access : block.accesses) {
    if (!is_write(access.site)) continue;
    for (; instruction < access.instruction; ++instruction) start += block.lengths[instruction];
    for (const uint8_t byte : std::span(block.code).subspan(start, block.lengths[instruction])) {
      if (byte == 0xf0 || byte == 0x86 || byte == 0x87) return &access;
      const bool is_rex = byte >> 4 == 4;
      if (!is_rex && kOtherPrefixes.find(static_cast<char>(byte)) == kOtherPrefixes.npos) break;
    }
  }
  return nullptr;
}

}  // namespace

// The C library has several names for each function, which differ in a prefix or a version.
SyncTracker::Role SyncTracker::role_of(std::string_view name) {
  using enum Role;
  static const std::unordered_map<std::string_view, Role> kRoles = {
      {"pthread_mutex_lock", kLock},
      {"pthread_mutex_trylock", kAttempt},
      {"pthread_mutex_timedlock", kAttempt},
      {"pthread_mutex_clocklock", kAttempt},
      {"pthread_mutex_timedlock64", kAttempt},
      {"pthread_mutex_clocklock64", kAttempt},
      {"pthread_mutex_unlock", kUnlock},
      {"pthread_spin_lock", kLock},
      {"pthread_spin_trylock", kLock},
      // Both functions only store a constant, so they are one.
      {"pthread_spin_unlock", kUnlock},
      {"pthread_spin_init", kUnlock},
      {"pthread_rwlock_wrlock", kLock},
      {"pthread_rwlock_trywrlock", kAttempt},
      {"pthread_rwlock_timedwrlock", kAttempt},
      {"pthread_rwlock_clockwrlock", kAttempt},
      {"pthread_rwlock_timedrdlock", kSharedLock},
      {"pthread_rwlock_clockrdlock", kSharedLock},
      {"pthread_rwlock_rdlock", kSharedLock},
      {"pthread_rwlock_tryrdlock", kSharedLock},
      {"pthread_rwlock_unlock", kUnlock},
      {"pthread_barrier_wait", kBarrier},
      {"omp_set_lock", kLock},
      {"omp_unset_lock", kUnlock},
      {"GOMP_critical_start", kLock},
      {"GOMP_critical_end", kUnlock},
      {"GOMP_critical_name_start", kLock},
      {"GOMP_critical_name_end", kUnlock},
      {"GOMP_atomic_start", kLock},
      {"GOMP_atomic_end", kUnlock},
      {"GOMP_barrier", kTeamBarrier},
      {"GOMP_loop_end", kTeamBarrier},
      {"GOMP_sections_end", kTeamBarrier},
      {"kmpc_critical_with_hint", kLock},
      {"kmpc_end_critical", kUnlock},
      {"kmpc_barrier", kTeamBarrier},
      {"kmpc_fork_call", kRegion}};
  const auto strip = [&] {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  };
  strip();
  if (name.starts_with("GI_")) name.remove_prefix(2);
  strip();
  if (name.ends_with("@plt")) return kNone;
  name = name.substr(0, name.find('@'));
  if (name.starts_with("GOMP_parallel") && !name.ends_with("_start") && !name.ends_with("_end"))
    return kRegion;
  const auto found = kRoles.find(name);
  return found != kRoles.end() ? found->second : kNone;
}

uint32_t SyncTracker::define(const Block& block) {
  const auto [found, is_new] = functions_.try_emplace(block.function);
  KnownFunction& known = found->second;
  if (is_new) {
    const Function& function = catalog_.function(block.function);
    known = {role_of(function.name), is_of_openmp(function)};
  }
  known.start = std::min(known.start, block.address);
  uint32_t flags = kAnyBlock | (known.is_of_openmp ? kOfOpenMp : 0U);
  if (known.role != Role::kNone && block.address == known.start)
    flags |= known.role <= Role::kUnlock ? kLockCall : kTeamCall;
  if (returns_.contains(block.address)) flags |= kTeamCall;
  return flags;
}

uint32_t SyncTracker::wanted(bool may_share) const {
  return kTeamCall | (may_share ? kLockCall : 0U) |
         (thread_->call.role != Role::kNone || thread_->may_be_waiting ? kAnyBlock : 0U) |
         (thread_->is_of_openmp ? 0U : kOfOpenMp);
}

HeldLocks SyncTracker::locks() const {
  HeldLocks held;
  size_t count = 0;
  for (const Lock& lock : thread_->locks) {
    if (lock.address == 0) continue;
    if (count == held.hashes.size()) {
      --count;
      held.hashes[count - 1] = held.hashes[count];
    }
    held.hashes[count++] = 2 * std::max<uint16_t>(lock.address * 0x9e3779b97f4a7c15 >> 49, 1) +
                           (lock.is_shared ? HeldLocks::kShared : 0);
  }
  return held;
}

void SyncTracker::end_thread(ThreadId thread) {
  threads_.erase(thread);
  thread_ = &unnamed_;
  if (thread == region_owner_) region_return_ = 0;
}

template <class Passes>
void SyncTracker::pass_barrier(Change& change, Passes passes) {
  ++barriers_;
  for (auto& [tid, thread] : threads_) {
    if (!passes(thread)) continue;
    thread.barrier_return = 0;
    change.passed.push_back(tid);
  }
}

void SyncTracker::wait_until(uint64_t return_address, uint64_t barrier, Change& change) {
  thread_->has_met_barrier = true;
  thread_->barrier_return = return_address;
  thread_->barrier = barrier;
  thread_->has_seen_all_arrive = false;
  thread_->opened_barrier = 0;
  if (returns_.insert(return_address).second) change.new_return = return_address;
}

void SyncTracker::enter(Role role, std::span<const Frame> frames, Change& change) {
  Thread& thread = *thread_;
  const uint64_t return_address = frames.back().return_address;
  thread.call = {};
  if (role == Role::kUnlock && thread.locks.size() <= 1) return thread.locks.clear();
  if (role <= Role::kBarrier) thread.call = {role, frames.size(), frames.back().stack_pointer};
  if (role == Role::kBarrier || role == Role::kTeamBarrier) wait_until(return_address, 0, change);
  if (role != Role::kRegion) return;
  if (returns_.insert(return_address).second) change.new_return = return_address;
  if (region_return_ != 0) return;
  region_return_ = return_address;
  region_owner_ = tid_;
  pass_barrier(change, [](const Thread& one) { return one.is_of_openmp; });
}

// The thread's call of the barrier may have been before the part of the run that is followed.
void SyncTracker::find_barrier(FunctionId running, std::span<const Frame> frames, Change& change) {
  for (size_t depth = 0; depth < frames.size(); ++depth) {
    const FunctionId callee = depth + 1 < frames.size() ? frames[depth + 1].caller : running;
    const Role role = role_of(catalog_.function(callee).name);
    if (role != Role::kBarrier && role != Role::kTeamBarrier) continue;
    if (role == Role::kBarrier || barriers_ == 0)
      return wait_until(frames[depth].return_address, kUnknownBarrier, change);
    thread_->has_met_barrier = true;
    return change.passed.push_back(tid_);
  }
}

// The first thread to leave a barrier shows that all who wait there have arrived. But a thread
// whose arrival was not seen may be leaving an earlier round than the one that the others wait for.
void SyncTracker::leave_barrier(Change& change) {
  const uint64_t barrier = thread_->barrier;
  const auto is_still_filling = [](const Thread& one) {
    return one.barrier_return != 0 && one.call.role == Role::kBarrier;
  };
  const auto any_thread = [this](auto is) {
    return std::ranges::any_of(threads_, [&](const auto& entry) { return is(entry.second); });
  };
  if (barrier == kUnknownBarrier && (barriers_ > 0 || any_thread(is_still_filling)) &&
      !any_thread(
          [](const Thread& one) { return one.barrier_return != 0 && one.has_seen_all_arrive; })) {
    barriers_ += barriers_ == 0 ? 1 : 0;
    thread_->barrier_return = 0;
    return change.passed.push_back(tid_);
  }
  // A thread that is preempted just after it has counted itself in is recorded late. Its round is
  // then over, and the others may be waiting for the next.
  if (barrier != 0 && thread_->opened_barrier == barrier) {
    thread_->barrier_return = 0;
    return change.passed.push_back(tid_);
  }
  for (auto& [tid, one] : threads_) {
    if (is_still_filling(one) && one.barrier == 0) one.opened_barrier = barrier;
  }
  pass_barrier(change, [barrier](const Thread& one) {
    return one.barrier_return != 0 &&
           (one.barrier == barrier || std::max(one.barrier, barrier) == kUnknownBarrier);
  });
}

void SyncTracker::take(Lock lock) {
  std::vector<Lock>& locks = thread_->locks;
  // An attempt that could not be seen to fail has left the same lock in the list.
  std::erase_if(
      locks, [&](const Lock& held) { return held.address != 0 && held.address == lock.address; });
  if (locks.size() == kMostHeldLocks) locks.erase(locks.begin());
  locks.push_back(lock);
  thread_->call = {};
}

void SyncTracker::follow_call(const Block& block, const uint64_t* record) {
  Thread& thread = *thread_;
  Call& call = thread.call;
  const BlockAccess* const atomic = atomic_access_of(block);
  for (const BlockAccess& access : block.accesses) {
    const uint64_t address = access.address.in(record);
    if (!is_write(access.site) || call.stack_pointer - address < kCallStackBytes) continue;
    call.has_written = true;
    if (call.role == Role::kUnlock) {
      if (std::erase_if(thread.locks, [&](const Lock& lock) { return lock.address == address; }) >
          0)
        call = {};
    } else if (&access != atomic) {
      if (call.lock != 0 && address - call.lock < kLockBytes) take({call.lock});
    } else if (call.role == Role::kAttempt) {
      if (call.lock == 0) call.lock = address;
    } else if (call.role == Role::kBarrier) {
      // A thread counts itself in. It changes another word only once the round is full.
      if (thread.barrier == 0) thread.barrier = address;
      thread.has_seen_all_arrive = thread.barrier != address;
      if (thread.has_seen_all_arrive) call = {};
    } else {
      take({address, call.role == Role::kSharedLock});
    }
    if (call.role == Role::kNone) return;
  }
}

// A call that counts the holds of a recursive lock has no atomic instruction.
void SyncTracker::end_call() {
  std::vector<Lock>& locks = thread_->locks;
  const Call call = std::exchange(thread_->call, {});
  if (call.role == Role::kUnlock) {
    const auto unknown = std::ranges::find(locks, uint64_t{0}, &Lock::address);
    locks.erase(unknown != locks.end() ? unknown : std::prev(locks.end()));
  } else if (call.role != Role::kBarrier && call.lock == 0 && call.has_written) {
    take({});
  }
}

SyncTracker::Change SyncTracker::follow(const Block& block, uint32_t flags, const uint64_t* record,
                                        std::span<const Frame> frames) {
  Change change;
  Thread& thread = *thread_;
  thread.is_of_openmp |= (flags & kOfOpenMp) != 0;
  if (thread.barrier_return != 0 && block.address == thread.barrier_return) leave_barrier(change);
  if (region_return_ != 0 && block.address == region_return_ && tid_ == region_owner_) {
    region_return_ = 0;
    pass_barrier(change, [](const Thread& one) { return one.is_of_openmp; });
  }
  if (thread.call.role != Role::kNone && frames.size() < thread.call.depth) end_call();
  if ((flags & (kLockCall | kTeamCall)) != 0 && !frames.empty()) {
    const KnownFunction& known = functions_[block.function];
    if (known.role != Role::kNone && block.address == known.start)
      enter(known.role, frames, change);
  }
  if (std::exchange(thread.may_be_waiting, false) && !thread.has_met_barrier)
    find_barrier(block.function, frames, change);
  if (thread.call.role != Role::kNone) follow_call(block, record);
  return change;
}

}  // namespace footfall
