#pragma once

#include <sys/mman.h>

#include "base/error.h"
#include "capture/native/protocol/layout.h"

namespace footfall::native {

// This process's own view of an arena.
class SharedMemory {
 public:
  SharedMemory(int fd, const ArenaShape& shape)
      : shape_(shape),
        start_(static_cast<char*>(::mmap(nullptr, shape.bytes(), PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_NORESERVE, fd, 0))) {
    if (start_ == MAP_FAILED) throw_errno("cannot map the recorder's memory");
    ::madvise(start_, shape.bytes(), MADV_DONTDUMP);
  }
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { ::munmap(start_, shape_.bytes()); }

  const ArenaShape& shape() const { return shape_; }

  // By the program's address for it.
  template <class T>
  T* at(uint64_t address) const {
    return reinterpret_cast<T*>(start_ + (address - shape_.address));
  }
  uint64_t slot_address(uint32_t slot) const { return shape_.address + shape_.slot_offset(slot); }
  ThreadControl& control(uint32_t slot) const { return *at<ThreadControl>(slot_address(slot)); }

 private:
  ArenaShape shape_;
  char* start_;
};

}  // namespace footfall::native
