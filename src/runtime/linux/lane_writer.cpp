#include "runtime/linux/lane_writer.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "runtime/linux/shared_file.h"
#include "runtime/text.h"

namespace footfall::runtime {

namespace {

constexpr uint64_t kSpareSlots = 2;  // for the records of a wait
constexpr uint64_t kRecordsBetweenTries = 1 << 16;

SharedFile shared_file;
std::atomic<LaneTable*> lane_table;
std::atomic<bool> is_unheard;
std::array<LaneSlot*, kMostLanes> mapped_lanes;  // each is its owner's to set

class KeptErrno {
 public:
  ~KeptErrno() { errno = programs_; }

 private:
  int programs_ = errno;
};

bool has_recorder_gone(LaneTable& table) {
  if (!is_unheard && take_robust(table.recorder)) {
    is_unheard = true;
    ::pthread_mutex_unlock(&table.recorder);
  }
  return is_unheard;
}

}  // namespace

[[gnu::tls_model(
    "initial-exec")]] constinit thread_local std::array<LaneWriter, LaneWriter::kLevels>
    LaneWriter::own_;
int64_t LaneWriter::lead_ = 0;

bool LaneWriter::find_recorder() {
  static std::atomic<bool> is_found;
  return is_found || (is_found = shared_file.find(kLanesVariable));
}

// A handler that leaves by a jump never frees the writer that it had interrupted. That shows once
// the stack is no deeper than it was then.
LaneWriter* LaneWriter::spare(const void* frame) {
  const auto is_on_own_stack = [] {
    stack_t stack{};
    return ::sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) == 0;
  };
  for (LaneWriter& writer : own_) {
    if (writer.user_ == nullptr || (frame >= writer.user_ && is_on_own_stack())) return &writer;
  }
  if (LaneTable* table = lane_table) ++table->nested;
  return nullptr;
}

LaneTable* LaneWriter::open_table() {
  if (lane_table != nullptr) return lane_table;
  const bool is_wanted = find_recorder();
  auto* table =
      is_wanted ? static_cast<LaneTable*>(shared_file.map(0, sizeof(LaneTable))) : nullptr;
  if (table != nullptr && table->magic == kLanesMagic) {
    lead_ = clock_lead();
    if (LaneTable* none = nullptr; !lane_table.compare_exchange_strong(none, table))
      ::munmap(table, sizeof *table);
  } else if (!is_unheard.exchange(true) && is_wanted) {
    FixedText<200> warning;
    warning.print("footfall: warning: the calls and regions of %.64s are not recorded: %s\n",
                  program_invocation_short_name,
                  table != nullptr ? "its libfootfall is of another release"
                                   : "it cannot reach footfall record");
    ::syscall(SYS_write, STDERR_FILENO, warning.c_str(), warning.view().size());
  }
  return lane_table;
}

bool LaneWriter::join() {
  if (is_unheard) return false;
  const KeptErrno kept;
  LaneTable* const table = open_table();
  if (table == nullptr) return false;
  if (next_try_-- == 0) {
    if (has_recorder_gone(*table)) return false;
    next_try_ = take_lane(*table) ? 0 : kRecordsBetweenTries;
  }
  if (!Epoch::is_current(epoch_)) ++table->dropped_without_lane;
  return Epoch::is_current(epoch_);
}

bool LaneWriter::take_lane(LaneTable& table) {
  for (uint64_t i = 0; i < std::min(table.room, kMostLanes); ++i) {
    if (!take_robust(table.lanes[i].owner)) continue;
    if (mapped_lanes[i] == nullptr) {
      mapped_lanes[i] =
          static_cast<LaneSlot*>(shared_file.map(sizeof table + i * kLaneBytes, kLaneBytes));
      if (mapped_lanes[i] == nullptr) {
        ::pthread_mutex_unlock(&table.lanes[i].owner);
        return false;
      }
      ::madvise(mapped_lanes[i], kLaneBytes, MADV_DONTDUMP);
    }
    for (uint64_t seen = table.in_use; seen <= i;) table.in_use.compare_exchange_weak(seen, i + 1);
    control_ = &table.lanes[i];
    slots_ = mapped_lanes[i];
    limit_ = 0;
    const uint64_t epoch = Epoch::current();
    introduce_thread();
    epoch_ = is_unheard ? kNoEpoch : epoch;
    return true;
  }
  return false;
}

void LaneWriter::introduce_thread() {
  LaneThread thread{
      static_cast<uint32_t>(::getpid()), static_cast<uint32_t>(::syscall(SYS_gettid)), 0, {}};
  ::prctl(PR_GET_NAME, thread.name.data());
  if (!make_room(1 + slots_for(sizeof thread))) return;
  const uint64_t head = begin_record();
  int64_t time = 0;
  do {
    thread.cpu = ::sched_getcpu();
    time = now();
  } while (thread.cpu != static_cast<uint32_t>(::sched_getcpu()));
  end_record(head, {time, word_of(LaneKind::kThread, sizeof thread)},
             {reinterpret_cast<const char*>(&thread), sizeof thread});
}

uint64_t LaneWriter::begin_record() {
  const uint64_t head = control_->head.load(std::memory_order_relaxed) / 2;
  control_->head.store(2 * head + 1, std::memory_order_relaxed);
  return head;
}

void LaneWriter::end_record(uint64_t head, LaneSlot first, std::string_view bytes) {
  slots_[head++ % kLaneSlots] = first;
  for (; !bytes.empty(); bytes = from(bytes, sizeof(LaneSlot)))
    std::memcpy(&slots_[head++ % kLaneSlots], bytes.data(),
                std::min(bytes.size(), sizeof(LaneSlot)));
  control_->head.store(2 * head, std::memory_order_release);
}

void LaneWriter::put_slowly(LaneKind kind, uint64_t value, std::string_view bytes) {
  if (!make_room(1 + slots_for(bytes.size()))) return;
  const uint64_t head = begin_record();
  end_record(head, {now(), word_of(kind, value)}, bytes);
}

// Waiting changes the program's timing, but that can be shown, where a dropped call could not.
bool LaneWriter::make_room(uint64_t slots) {
  const auto head = [&] { return control_->head.load(std::memory_order_relaxed) / 2; };
  const auto has_room = [&](uint64_t wanted) {
    return head() + wanted <= (limit_ = control_->tail + kLaneSlots - kSpareSlots);
  };
  const auto mark = [&](LaneKind kind) {
    if (head() >= limit_ + kSpareSlots) return;  // after a jump out of a wait
    const uint64_t at = begin_record();
    end_record(at, {now(), word_of(kind, 0)}, {});
  };
  if (head() + slots <= limit_ || has_room(slots)) return true;
  const KeptErrno kept;
  mark(LaneKind::kBeginWait);
  for (const timespec pause{0, 200'000}; !has_room(kLaneSlots / 2);) {
    if (has_recorder_gone(*lane_table)) {
      epoch_ = kNoEpoch;
      return false;
    }
    ::syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, nullptr);
  }
  mark(LaneKind::kEndWait);
  return true;
}

}  // namespace footfall::runtime
