#include "memory/objects/sync_tracker.h"

#include <algorithm>
#include <utility>

#include "model/runtime_code.h"

namespace footfall {

namespace {

constexpr size_t kMostHeldLocks = 64;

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
      {"pthread_mutex_trylock", kLock},
      {"pthread_mutex_timedlock", kLock},
      {"pthread_mutex_clocklock", kLock},
      {"pthread_mutex_timedlock64", kLock},
      {"pthread_mutex_clocklock64", kLock},
      {"pthread_mutex_unlock", kUnlock},
      {"pthread_spin_lock", kLock},
      {"pthread_spin_trylock", kLock},
      // Both functions only store a constant, so they are one.
      {"pthread_spin_unlock", kUnlock},
      {"pthread_spin_init", kUnlock},
      {"pthread_rwlock_wrlock", kLock},
      {"pthread_rwlock_trywrlock", kLock},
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
  uint32_t flags = known.is_of_openmp ? kOfOpenMp : 0U;
  if (known.role != Role::kNone && block.address == known.start)
    flags |= known.role <= Role::kUnlock ? kLockCall : kTeamCall;
  if (returns_.contains(block.address)) flags |= kTeamCall;
  if (atomic_access_of(block) != nullptr) flags |= kAtomic;
  return flags;
}

uint32_t SyncTracker::wanted(bool may_share) const {
  return kTeamCall | (may_share ? kLockCall : 0U) |
         (thread_->unidentified != Role::kNone ? kAtomic : 0U) |
         (thread_->is_of_openmp ? 0U : kOfOpenMp);
}

HeldLocks SyncTracker::locks() const {
  HeldLocks held;
  for (const uint16_t lock : thread_->locks) {
    if (lock != 0) held = {held.outer != 0 ? held.outer : lock, lock};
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

void SyncTracker::enter(Role role, uint64_t return_address, Change& change) {
  Thread& thread = *thread_;
  thread.unidentified = Role::kNone;
  if (role == Role::kUnlock) {
    if (!thread.locks.empty()) thread.locks.pop_back();
  } else if (role == Role::kLock || role == Role::kSharedLock) {
    if (thread.locks.size() == kMostHeldLocks) thread.locks.erase(thread.locks.begin());
    thread.locks.push_back(0);
    if (role == Role::kLock) thread.unidentified = role;
  } else if (role != Role::kRegion) {
    thread.barrier_return = return_address;
    thread.barrier = 0;
    if (role == Role::kBarrier) thread.unidentified = role;
  } else if (region_return_ == 0) {
    region_return_ = return_address;
    region_owner_ = tid_;
    pass_barrier(change, [](const Thread& one) { return one.is_of_openmp; });
  }
  if (role >= Role::kBarrier && returns_.insert(return_address).second)
    change.new_return = return_address;
}

void SyncTracker::identify(uint64_t address) {
  Thread& thread = *thread_;
  if (std::exchange(thread.unidentified, Role::kNone) == Role::kBarrier) {
    thread.barrier = address;
    return;
  }
  const uint16_t lock = std::max<uint16_t>(address * 0x9e3779b97f4a7c15 >> 48, 1);
  // An attempt that failed has left the same lock in the list.
  thread.locks.pop_back();
  std::erase(thread.locks, lock);
  thread.locks.push_back(lock);
}

SyncTracker::Change SyncTracker::follow(const Block& block, uint32_t flags, const uint64_t* record,
                                        std::span<const Frame> frames) {
  Change change;
  Thread& thread = *thread_;
  thread.is_of_openmp |= (flags & kOfOpenMp) != 0;
  if (thread.barrier_return != 0 && block.address == thread.barrier_return) {
    // The first thread to leave a barrier shows that all who wait there have arrived.
    pass_barrier(change, [barrier = thread.barrier](const Thread& one) {
      return one.barrier_return != 0 && one.barrier == barrier;
    });
  }
  if (region_return_ != 0 && block.address == region_return_ && tid_ == region_owner_) {
    region_return_ = 0;
    pass_barrier(change, [](const Thread& one) { return one.is_of_openmp; });
  }
  if ((flags & (kLockCall | kTeamCall)) != 0 && !frames.empty()) {
    const KnownFunction& known = functions_[block.function];
    if (known.role != Role::kNone && block.address == known.start)
      enter(known.role, frames.back().return_address, change);
  }
  if ((flags & kAtomic) != 0 && thread.unidentified != Role::kNone)
    identify(atomic_access_of(block)->address.in(record));
  return change;
}

}  // namespace footfall
