#include "capture/perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/linux/kernel.h"

namespace footfall {

std::vector<int> online_cpus() {
  std::vector<int> cpus;
  runtime::for_each_range(runtime::Kernel().read_file("/sys/devices/system/cpu/online").view(),
                          [&](uint64_t first, uint64_t last) {
                            while (first <= last) cpus.push_back(static_cast<int>(first++));
                          });
  for (int cpu = 0; cpus.empty() || (cpu > 0 && cpu < ::sysconf(_SC_NPROCESSORS_ONLN)); ++cpu)
    cpus.push_back(cpu);
  return cpus;
}

Ring::Ring(int fd, size_t bytes) : fd_(fd), bytes_(bytes) {
  void* memory =
      ::mmap(nullptr, ::getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory != MAP_FAILED) memory_ = static_cast<char*>(memory);
}

Ring::~Ring() {
  if (memory_ != nullptr) ::munmap(memory_, ::getpagesize() + bytes_);
}

void Ring::take_each(const std::function<void(std::string_view record)>& take) {
  const char* data = memory_ + ::getpagesize();
  const uint64_t head = __atomic_load_n(&page().data_head, __ATOMIC_ACQUIRE);
  for (uint64_t tail = page().data_tail; tail != head;) {
    const size_t start = tail % bytes_;
    const size_t size = reinterpret_cast<const perf_event_header*>(data + start)->size;
    if (start + size <= bytes_) {
      take({data + start, size});
    } else {
      take(std::string(data + start, bytes_ - start).append(data, start + size - bytes_));
    }
    tail += size;
  }
  __atomic_store_n(&page().data_tail, head, __ATOMIC_RELEASE);
}

void Ring::drain(std::string& out) {
  const char* data = memory_ + ::getpagesize();
  const uint64_t head = __atomic_load_n(&page().data_head, __ATOMIC_ACQUIRE);
  const size_t start = page().data_tail % bytes_;
  const size_t count = head - page().data_tail;
  const size_t before_wrap = std::min(count, bytes_ - start);
  out.append(data + start, before_wrap).append(data, count - before_wrap);
  __atomic_store_n(&page().data_tail, head, __ATOMIC_RELEASE);
}

}  // namespace footfall
