#include "formats/ctf/decoder/limits.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "base/descriptor.h"

namespace footfall::ctf {

namespace {

// The library makes an object of about a hundred bytes for each element of an array.
constexpr uint64_t kLeastMemoryBytes = 256 << 20;
constexpr uint64_t kMemoryPerInputByte = 256;
// Opening a trace visits all its packets. The time is the processor's, so neither a slow disk nor a
// busy machine counts.
constexpr uint64_t kLeastSeconds = 10;
constexpr uint64_t kInputBytesPerSecond = 10 << 20;

itimerval patience{};

uint64_t bytes_in(const std::vector<Source>& sources) {
  uint64_t sum = 0;
  for (const Source& source : sources) {
    for (const std::string& folder : source.folders) {
      std::error_code problem;
      for (const auto& entry : std::filesystem::directory_iterator(folder, problem)) {
        if (const uint64_t bytes = entry.file_size(problem); !problem) sum += bytes;
      }
    }
  }
  return sum;
}

// Files that are mapped for reading do not count towards this limit.
void limit_memory(uint64_t input_bytes) {
  constexpr int kColumnOfData = 6;
  const uint64_t page_bytes = ::sysconf(_SC_PAGESIZE);
  std::ifstream sizes("/proc/self/statm");
  uint64_t used_pages = 0;
  for (int column = 0; column < kColumnOfData; ++column) sizes >> used_pages;
  const uint64_t allowed =
      used_pages * page_bytes + kLeastMemoryBytes +
      std::min(input_bytes * kMemoryPerInputByte, ::sysconf(_SC_PHYS_PAGES) * page_bytes / 2);
  if (rlimit limit{}; ::getrlimit(RLIMIT_DATA, &limit) == 0 && allowed < limit.rlim_cur) {
    limit.rlim_cur = allowed;
    ::setrlimit(RLIMIT_DATA, &limit);
  }
}

}  // namespace

void limit_process(const std::vector<Source>& sources) {
  // If the parent has died already, the first reply fails.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::prctl(PR_SET_DUMPABLE, 0);
  allow_many_open_files();  // every stream keeps one open
  const uint64_t input_bytes = bytes_in(sources);
  limit_memory(input_bytes);

  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPROF, SIG_DFL);
  patience.it_value.tv_sec =
      static_cast<time_t>(kLeastSeconds + input_bytes / kInputBytesPerSecond);
  note_progress();
}

void note_progress() { ::setitimer(ITIMER_PROF, &patience, nullptr); }

}  // namespace footfall::ctf
