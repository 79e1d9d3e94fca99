#include "metadata/machine.h"

#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace footfall {

namespace {

std::string first_line(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

std::string cpu_model() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "";
}

// The file lists every choice, with the present one in brackets.
std::string transparent_huge_pages() {
  std::ifstream file("/sys/kernel/mm/transparent_hugepage/enabled");
  for (std::string word; file >> word;) {
    if (word.starts_with('[') && word.ends_with(']')) return word.substr(1, word.size() - 2);
  }
  return "";
}

}  // namespace

std::vector<MachineCache> read_caches(const std::string& folder) {
  std::vector<MachineCache> caches;
  for (int index = 0;; ++index) {
    const std::string prefix = folder + "/index" + std::to_string(index) + "/";
    const auto number = [&](const char* name) {
      return parse_bytes(first_line(prefix + name)).value_or(0);
    };
    const std::string type = first_line(prefix + "type");
    if (type.empty()) break;
    if (type == "Instruction" || number("size") == 0) continue;
    caches.push_back({static_cast<uint32_t>(number("level")), number("size"),
                      static_cast<uint32_t>(number("ways_of_associativity")),
                      static_cast<uint32_t>(number("coherency_line_size"))});
  }
  std::ranges::stable_sort(caches, {}, &MachineCache::level);
  return caches;
}

uint32_t usable_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L);
}

Machine this_machine() {
  utsname system{};
  ::uname(&system);
  return {cpu_model(),
          system.machine,
          system.release,
          static_cast<uint32_t>(::sysconf(_SC_NPROCESSORS_ONLN)),
          static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE),
          read_caches("/sys/devices/system/cpu/cpu0/cache"),
          transparent_huge_pages()};
}

}  // namespace footfall
