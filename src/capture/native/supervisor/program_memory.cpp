#include "capture/native/supervisor/program_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace footfall::native {

ProgramMemory::ProgramMemory(pid_t tid)
    : file_(::open(proc_path(tid, "mem").c_str(), O_RDWR | O_CLOEXEC)) {
  if (!file_) throw_errno("the recorder cannot read its memory");
  // Some descriptors stay free, for the files of /proc that the other processes need.
  constexpr int kSpareDescriptors = 8;
  if (file_.get() + kSpareDescriptors >= ::sysconf(_SC_OPEN_MAX))
    throw Error("the recorder has too many files open; raise ulimit -n");
}

std::string ProgramMemory::read(uint64_t address, size_t bytes) const {
  std::string data(bytes, 0);
  data.resize(
      std::max<ssize_t>(::pread(file_.get(), data.data(), bytes, static_cast<off_t>(address)), 0));
  return data;
}

std::string ProgramMemory::read_text(uint64_t address, size_t most_bytes) const {
  const std::string bytes = read(address, most_bytes);
  return bytes.substr(0, bytes.find('\0'));
}

bool ProgramMemory::write(uint64_t address, std::string_view bytes) const {
  return ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
         std::ssize(bytes);
}

}  // namespace footfall::native
