#include "capture/native/protocol/proc_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cinttypes>
#include <filesystem>
#include <sstream>

#include "base/descriptor.h"
#include "base/error.h"

namespace footfall::native {

std::string proc_path(pid_t tid, const char* name) {
  return "/proc/" + std::to_string(tid) + "/" + name;
}

std::set<pid_t> listed_threads(pid_t pid) {
  std::set<pid_t> tids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(proc_path(pid, "task"), error), end; entry != end;
       entry.increment(error))
    tids.insert(std::stoi(entry->path().filename()));
  return tids;
}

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

std::vector<Mapping> mappings_of(pid_t tid, const char* file) {
  std::vector<Mapping> all;
  std::istringstream lines(read_proc_file(tid, file));
  for (std::string line; std::getline(lines, line);) {
    if (!all.empty() && line.starts_with("KernelPageSize:"))
      all.back().page_bytes = status_value('\n' + line, "KernelPageSize", 10) << 10;
    if (!all.empty() && line.starts_with("VmFlags:")) {
      all.back().advice = line.find(" hg") != line.npos   ? MADV_HUGEPAGE
                          : line.find(" nh") != line.npos ? MADV_NOHUGEPAGE
                                                          : 0;
    }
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

const Mapping* mapping_at(const std::vector<Mapping>& mappings, uint64_t address) {
  const auto found = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return found != mappings.end() && found->holds(address) ? &*found : nullptr;
}

}  // namespace footfall::native
