#include "base/zeroed_array.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace footfall {

namespace {

constexpr size_t kHugePageBytes = 2 << 20;
constexpr size_t kGranule = 64 << 10;  // a multiple of every page size

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

ZeroedMemory::~ZeroedMemory() {
  if (data_ != nullptr) ::munmap(data_, bytes_);
}

void ZeroedMemory::enlarge(size_t bytes) {
  bytes = std::max(bytes, bytes_ + bytes_ / 2);
  bytes = round_up(bytes, bytes < kHugePageBytes ? kGranule : kHugePageBytes);
  void* const data = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  // The old pages move onto the new mapping. mremap could choose the place itself, but
  // ThreadSanitizer does not see mremap, and would take the place's last user for a racing thread.
  if (data_ != nullptr &&
      ::mremap(data_, bytes_, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, data) == MAP_FAILED) {
    ::munmap(data, bytes);
    throw std::bad_alloc();
  }
  if (bytes >= kHugePageBytes) ::madvise(data, bytes, MADV_HUGEPAGE);
  data_ = data;
  bytes_ = bytes;
}

}  // namespace footfall
