#include "capture/launch/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace footfall {

size_t MemoryFile::room(size_t head_bytes, size_t row_bytes, size_t most) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return std::min(most, (limit.rlim_cur - std::min(limit.rlim_cur, head_bytes)) / row_bytes);
}

MemoryFile::MemoryFile(const char* name, size_t bytes)
    : file_(::memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  constexpr int kLeastFd = 100;  // clear of those that a script might name
  if (!file_ || ::ftruncate(file_.get(), static_cast<off_t>(bytes)) != 0)
    throw_errno("cannot make the memory that is shared with the program");
  ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
  if (const int moved = ::fcntl(file_.get(), F_DUPFD_CLOEXEC, kLeastFd); moved >= 0)
    file_ = Descriptor(moved);
}

MemoryFile::~MemoryFile() {
  for (const std::span<char> mapping : mappings_) ::munmap(mapping.data(), mapping.size());
}

void* MemoryFile::map(size_t offset, size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                        static_cast<off_t>(offset));
  if (memory == MAP_FAILED) throw_errno("cannot map the memory that is shared with the program");
  return mappings_.emplace_back(static_cast<char*>(memory), bytes).data();
}

Program::Launch MemoryFile::launch(const char* variable) const {
  struct stat status {};
  ::fstat(file_.get(), &status);
  return {{},
          {std::string(variable) + "=" + std::to_string(file_.get()) + ":" +
           std::to_string(status.st_ino) + ":" + std::to_string(::getpid())},
          file_.get()};
}

}  // namespace footfall
