// Preloaded, it gives a machine the PMUs that the folder MADE_UP_PMUS describes, and Intel's
// top-down events. Page faults stand in for each of them. As in the kernel, a metric needs `slots`
// as its leader. Each leader that is opened adds a line to the file `leaders`.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kSlots = 0x400, kPathBytes = 1024 };

static const char* redirected(const char* path, char* room) {
  static const char kPmus[] = "/sys/bus/event_source/devices";
  if (strncmp(path, kPmus, sizeof kPmus - 1) != 0) return path;
  snprintf(room, kPathBytes, "%s%s", getenv("MADE_UP_PMUS"), path + sizeof kPmus - 1);
  return room;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const int mode = va_arg(list, int);
  va_end(list);
  char room[kPathBytes];
  return openat(AT_FDCWD, redirected(path, room), flags, mode);
}

DIR* opendir(const char* path) {
  const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
  return fd >= 0 ? fdopendir(fd) : NULL;
}

long syscall(long number, ...) {
  static __u64 last_slots_id;
  va_list list;
  va_start(list, number);
  struct perf_event_attr* asked = va_arg(list, void*);
  long rest[5];
  for (int i = 0; i < 5; i++) rest[i] = va_arg(list, long);
  va_end(list);
  long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  if (number != SYS_perf_event_open || asked->type != PERF_TYPE_RAW)
    return real(number, asked, rest[0], rest[1], rest[2], rest[3], rest[4]);

  __u64 leader_id = 0;
  real(SYS_ioctl, rest[2], PERF_EVENT_IOC_ID, &leader_id);
  if (asked->config != kSlots && (leader_id == 0 || leader_id != last_slots_id)) {
    errno = EINVAL;
    return -1;
  }
  struct perf_event_attr event = *asked;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_PAGE_FAULTS;
  const long fd = real(number, &event, rest[0], rest[1], rest[2], rest[3]);
  if (fd >= 0 && asked->config == kSlots) {
    real(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &last_slots_id);
    const int log = open("leaders", O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(log, "slots\n");
    close(log);
  }
  return fd;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
