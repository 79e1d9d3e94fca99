// The buffer through which the kernel hands over one CPU's records.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// Each has a ring of its own.
std::vector<int> online_cpus();

class Ring {
 public:
  // `bytes` is a power of two. It is false, with errno set, if that much may not be locked.
  Ring(int fd, size_t bytes);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  explicit operator bool() const { return memory_ != nullptr; }
  int fd() const { return fd_; }
  perf_event_mmap_page& page() const { return *reinterpret_cast<perf_event_mmap_page*>(memory_); }

  // Moves every whole record that is there to the end of `out`.
  void drain(std::string& out);
  // Instead shows each record where it lies, unless it wraps around.
  void take_each(const std::function<void(std::string_view record)>& take);
  size_t bytes() const { return bytes_; }

 private:
  int fd_;
  size_t bytes_;
  char* memory_ = nullptr;
};

}  // namespace footfall
