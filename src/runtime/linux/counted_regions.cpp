#include "runtime/linux/counted_regions.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <new>
#include <utility>

#include "runtime/linux/process.h"
#include "runtime/linux/shared_file.h"
#include "runtime/linux/thread_regions.h"

namespace footfall::runtime {

namespace {

// The program did not ask for these counters, so it keeps a quarter of its descriptors.
class RationedKernel final : public Kernel {
  int open(perf_event_attr& attributes, int leader) override {
    const int fd = Kernel::open(attributes, leader);
    if (fd < 0 || fd < ::sysconf(_SC_OPEN_MAX) / 4 * 3) return fd;
    close(fd);
    return -EMFILE;
  }
};

// A thread takes one at its first marker, and leaves it and its rows to a later thread when it
// ends.
struct ThreadSlot {
  ThreadRegions regions;
  std::atomic<bool> is_taken = true;
  ThreadSlot* next = nullptr;
};

RationedKernel frugal_kernel;
RegionTable* table = nullptr;
std::atomic<ThreadSlot*> seats;
pthread_key_t seat_key;
[[gnu::tls_model("initial-exec")]] thread_local ThreadSlot* own_seat = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local bool is_in_marker = false;

ThreadSlot* take_seat() {
  for (ThreadSlot* seat = seats; seat != nullptr; seat = seat->next) {
    if (!seat->is_taken.exchange(true)) return seat;
  }
  void* memory = map_memory(sizeof(ThreadSlot));
  if (memory == nullptr) return nullptr;
  auto* seat = new (memory) ThreadSlot{{frugal_kernel, *table}};
  seat->next = seats;
  while (!seats.compare_exchange_weak(seat->next, seat)) continue;
  return seat;
}

void leave_seat(void* /*seat*/) {
  own_seat->regions.close();
  std::exchange(own_seat, nullptr)->is_taken = false;
}

template <class Use>
void with_own_regions(Use use) {
  // From a signal handler, or from an allocator that opening the counters has called.
  if (std::exchange(is_in_marker, true)) {
    ++table->dropped_markers;
    return;
  }
  const int programs = errno;
  if (own_seat == nullptr) {
    own_seat = take_seat();
    ::pthread_setspecific(seat_key, own_seat);
  }
  if (own_seat != nullptr) {
    use(own_seat->regions);
  } else {
    ++table->dropped_markers;
  }
  errno = programs;
  is_in_marker = false;
}

}  // namespace

bool join_region_table() {
  SharedFile file;
  if (!file.find(kTableVariable) && !file.find_in_ancestors(kTableFileName)) return false;
  table = static_cast<RegionTable*>(file.map());
  if (table != nullptr && table->magic == kTableMagic &&
      ::pthread_key_create(&seat_key, leave_seat) == 0) {
    return true;
  }
  std::fprintf(
      stderr, "footfall: warning: the regions of %s are not counted: %s\n",
      program_invocation_short_name,
      table != nullptr ? "its libfootfall is of another release" : "it cannot reach footfall stat");
  return false;
}

void begin_counted_region(const char* name) {
  with_own_regions([name](ThreadRegions& regions) { regions.begin(name); });
}

void end_counted_region(const char* name) {
  with_own_regions([name](ThreadRegions& regions) { regions.end(name); });
}

}  // namespace footfall::runtime
