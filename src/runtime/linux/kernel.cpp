#include "runtime/linux/kernel.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <charconv>

namespace footfall::runtime {

int Kernel::open(perf_event_attr& attributes, int leader) {
  const long fd = ::syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
  if (fd < 0) return -errno;
  // Out of the way: a program that closes every descriptor would soon reuse a low number, and a
  // reading would then take that file's data.
  const int moved =
      ::fcntl(static_cast<int>(fd), F_DUPFD_CLOEXEC, std::min(256L, ::sysconf(_SC_OPEN_MAX) / 4));
  if (moved < 0) return static_cast<int>(fd);
  ::close(static_cast<int>(fd));
  return moved;
}

void Kernel::close(int fd) { ::close(fd); }

void Kernel::set_enabled(int fd, bool enabled) {
  ::ioctl(fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t Kernel::id_of(int fd) {
  uint64_t id = 0;
  return ::ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 ? id : 0;
}

const perf_event_mmap_page* Kernel::map(int fd, size_t pages) {
  void* memory = ::mmap(nullptr, pages * ::getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
  return memory != MAP_FAILED ? static_cast<const perf_event_mmap_page*>(memory) : nullptr;
}

void Kernel::unmap(const perf_event_mmap_page* page, size_t pages) {
  ::munmap(const_cast<perf_event_mmap_page*>(page), pages * ::getpagesize());
}

int Kernel::current_cpu() { return ::sched_getcpu(); }

Path Kernel::read_file(const char* format, ...) const {
  std::array<char, sizeof(Path)> bytes{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(bytes.data(), bytes.size(), format, arguments);
  va_end(arguments);
  Path text;
  text.print("%s%s", root(), bytes.data());
  const int fd = ::open(text.c_str(), O_RDONLY | O_CLOEXEC);
  const ssize_t size = fd >= 0 ? ::read(fd, bytes.data(), bytes.size()) : 0;
  if (fd >= 0) ::close(fd);
  const std::string_view content(bytes.data(), std::max<ssize_t>(size, 0));
  text.assign(before(content, content.find_last_not_of('\n') + 1));
  return text;
}

bool parse_number(std::string_view text, uint64_t& number, int base) {
  if (text.starts_with("0x") || text.starts_with("0X")) {
    text.remove_prefix(2);
    base = 16;
  }
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc{} && stop == text.end();
}

}  // namespace footfall::runtime
