#include "capture/timeline/thread_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <tuple>
#include <vector>

#include "base/descriptor.h"

namespace footfall {

namespace {

std::istringstream thread_file(uint32_t pid, uint32_t tid, std::string_view name) {
  const Descriptor file(
      ::open(fmt::format("/proc/{}/task/{}/{}", pid, tid, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> text{};
  if (file) std::ignore = ::read(file.get(), text.data(), text.size() - 1);
  return std::istringstream(text.data());
}

}  // namespace

// The file has the call's number, its six arguments if it has a number, and the two registers.
std::optional<BlockedCall> blocked_call_of(uint32_t pid, uint32_t tid) {
  std::istringstream file = thread_file(pid, tid, "syscall");
  BlockedCall call;
  file >> call.number;
  std::vector<uint64_t> words;
  for (uint64_t word = 0; file >> std::hex >> word;) words.push_back(word);
  if (words.size() < 2 || words.back() == 0) return std::nullopt;
  std::copy_n(words.begin(), std::min(words.size() - 2, call.arguments.size()),
              call.arguments.begin());
  call.stack_pointer = words[words.size() - 2];
  call.program_counter = words.back();
  return call;
}

std::string memory_of(uint32_t tid, uint64_t address, size_t bytes) {
  std::string copy(bytes, '\0');
  const iovec local{copy.data(), bytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the other process's
  const iovec remote{reinterpret_cast<void*>(address), bytes};
  const ssize_t copied = ::process_vm_readv(static_cast<pid_t>(tid), &local, 1, &remote, 1, 0);
  return copy.substr(0, std::max<ssize_t>(copied, 0));
}

std::optional<Transfers> transfers_of(uint32_t pid, uint32_t tid) {
  std::istringstream file = thread_file(pid, tid, "io");
  Transfers all;
  std::string name;
  file >> name >> all.bytes[0] >> name >> all.bytes[1] >> name >> all.calls[0] >> name >>
      all.calls[1];
  return file ? std::optional(all) : std::nullopt;
}

}  // namespace footfall
