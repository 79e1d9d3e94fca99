#include "capture/native/supervisor/program_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <sstream>

#include "base/error.h"

namespace footfall::native {

namespace {

std::string proc_path(pid_t tid, const char* name) {
  return "/proc/" + std::to_string(tid) + "/" + name;
}

}  // namespace

std::string read_proc_file(pid_t tid, const char* name) {
  const Descriptor file(::open(proc_path(tid, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 16384> buffer;
  for (ssize_t bytes = 0; (bytes = ::read(file.get(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), bytes);
  return text;
}

uint64_t status_value(const std::string& status, const char* key, int base) {
  const std::string lead = std::string("\n") + key + ":";
  const size_t at = status.find(lead);
  return at != status.npos ? std::strtoull(&status[at + lead.size()], nullptr, base) : 0;
}

std::vector<Mapping> mappings_of(pid_t tid) {
  std::vector<Mapping> all;
  std::istringstream lines(read_proc_file(tid, "maps"));
  for (std::string line; std::getline(lines, line);) {
    Mapping one;
    std::array<char, 5> rights{};
    int name_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                    &one.start, &one.end, rights.data(), &one.offset, &one.inode, &name_at) != 5)
      continue;
    one.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                     (rights[2] == 'x' ? PROT_EXEC : 0);
    one.is_shared = rights[3] == 's';
    one.name = line.substr(name_at);
    all.push_back(std::move(one));
  }
  // A thread that is being killed has no mappings either, but its file still opens.
  if (all.empty() && !Descriptor(::open(proc_path(tid, "maps").c_str(), O_RDONLY | O_CLOEXEC)) &&
      errno == EACCES)
    throw Error("it has made itself undumpable, so its mappings cannot be read");
  return all;
}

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
