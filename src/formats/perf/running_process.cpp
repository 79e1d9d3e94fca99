#include "formats/perf/running_process.h"

#include <fmt/format.h>

#include <cinttypes>
#include <filesystem>
#include <fstream>

namespace footfall {

namespace {

std::vector<std::string> parts_of_file(const std::string& path, char separator) {
  std::vector<std::string> parts;
  std::ifstream file(path);
  for (std::string part; std::getline(file, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error), end;
       entry != end; entry.increment(error)) {
    threads.push_back(std::stoi(entry->path().filename()));
  }
  return threads;
}

std::vector<std::string> command_of(pid_t pid) {
  return parts_of_file(fmt::format("/proc/{}/cmdline", pid), '\0');
}

std::optional<pid_t> status_number(pid_t pid, std::string_view key) {
  for (const std::string& line : parts_of_file(fmt::format("/proc/{}/status", pid), '\n')) {
    if (line.starts_with(key)) return std::atoi(line.c_str() + line.rfind('\t') + 1);
  }
  return std::nullopt;
}

bool is_running(pid_t pid) {
  const std::vector<std::string> status = parts_of_file(fmt::format("/proc/{}/stat", pid), ')');
  return !status.empty() && (!status.back().starts_with(" Z") || threads_of(pid).size() > 1);
}

void describe_process(pid_t pid, perf::RecordSink& sink) {
  std::vector<std::string> maps;
  for (const pid_t tid : threads_of(pid)) {
    const std::string folder = fmt::format("/proc/{}/task/{}/", pid, tid);
    for (const std::string& name : parts_of_file(folder + "comm", '\n'))
      sink.name(pid, tid, name, false);
    if (maps.empty()) maps = parts_of_file(folder + "maps", '\n');  // the first may have ended
  }
  for (const std::string& line : maps) {
    perf::Mapping mapping;
    uint64_t end = 0;
    std::array<char, 5> rights{};
    int path_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                    &mapping.start, &end, rights.data(), &mapping.offset, &mapping.binary.inode,
                    &path_at) != 5 ||
        rights[2] != 'x') {
      continue;
    }
    mapping.pid = pid;
    mapping.bytes = end - mapping.start;
    mapping.binary.path = line.substr(path_at);
    sink.map(mapping);
  }
}

}  // namespace footfall
