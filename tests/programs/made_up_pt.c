// Preloaded, it gives a machine the intel_pt that the folder MADE_UP_PT describes. That has the
// PMU's sysfs tree in `pmu`, each CPU's buffers in `ring.N`, and a `proc` to stand for /proc. What
// is asked of the kernel goes to `log`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kMostFiles = 1024 };
static char is_event[kMostFiles];
static char is_dummy[kMostFiles];

static long real(long number, long a, long b, long c, long d, long e, long f) {
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}

static int open_made_up(const char* name, const char* rest, int flags) {
  char path[1024];
  snprintf(path, sizeof path, "%s/%s%s", getenv("MADE_UP_PT"), name, rest);
  return (int)real(SYS_openat, AT_FDCWD, (long)path, flags, 0600, 0, 0);
}

__attribute__((format(printf, 1, 2))) static void note(const char* format, ...) {
  const int log = open_made_up("log", "", O_WRONLY | O_CREAT | O_APPEND);
  va_list list;
  va_start(list, format);
  vdprintf(log, format, list);
  va_end(list);
  close(log);
}

static int open_at(int folder, const char* path, int flags, int mode) {
  static const char kPmu[] = "/sys/bus/event_source/devices/intel_pt";
  if (strncmp(path, kPmu, sizeof kPmu - 1) == 0)
    return open_made_up("pmu", path + sizeof kPmu - 1, flags);
  if (strcmp(path, "/sys/devices/system/cpu/online") == 0) return open_made_up("online", "", flags);
  if (strcmp(path, "/proc") == 0) return open_made_up("proc", "", flags);
  return (int)real(SYS_openat, folder, (long)path, flags, mode, 0, 0);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int open(const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const int mode = va_arg(list, int);
  va_end(list);
  return open_at(AT_FDCWD, path, flags, mode);
}

int openat(int folder, const char* path, int flags, ...) {
  va_list list;
  va_start(list, flags);
  const int mode = va_arg(list, int);
  va_end(list);
  return open_at(folder, path, flags, mode);
}

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  const struct perf_event_attr* event = va_arg(list, void*);
  long rest[5];
  for (int i = 0; i < 5; i++) rest[i] = va_arg(list, long);
  va_end(list);
  if (number != SYS_perf_event_open)
    return real(number, (long)event, rest[0], rest[1], rest[2], rest[3], rest[4]);
  const int has_sideband = event->mmap2 && event->comm && event->task && event->context_switch;
  if (event->type == PERF_TYPE_SOFTWARE) {
    note("dummy all=%d cpu=%d inherit=%d on=%d sideband=%d\n", (int)rest[0] == -1, (int)rest[1],
         event->inherit && event->enable_on_exec, !event->disabled, has_sideband);
    const int fd = open_made_up("online", "", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && fd < kMostFiles) is_dummy[fd] = 1;
    return fd;
  }
  note("open type=%u config=%#llx all=%d cpu=%d inherit=%d kernel=%d user=%d%s\n", event->type,
       event->config, (int)rest[0] == -1, (int)rest[1], event->inherit && event->enable_on_exec,
       !event->exclude_kernel, !event->exclude_user, has_sideband ? " sideband=1" : "");
  char cpu[16];
  snprintf(cpu, sizeof cpu, "%d", (int)rest[1]);
  const int fd = open_made_up("ring.", cpu, O_RDWR | O_CLOEXEC);
  if (fd < 0) errno = EBUSY;
  if (fd >= 0 && fd < kMostFiles) is_event[fd] = 1;
  return fd;
}

int ioctl(int fd, unsigned long request, ...) {
  va_list list;
  va_start(list, request);
  const char* argument = va_arg(list, char*);
  va_end(list);
  if (fd >= 0 && fd < kMostFiles && is_dummy[fd]) {
    note("dummy %s\n", request == PERF_EVENT_IOC_SET_OUTPUT ? "shares the buffer" : "is switched");
    return 0;
  }
  if (fd < 0 || fd >= kMostFiles || !is_event[fd])
    return (int)real(SYS_ioctl, fd, (long)request, (long)argument, 0, 0, 0);
  note("%s\n", request == PERF_EVENT_IOC_SET_FILTER ? argument
               : request == PERF_EVENT_IOC_ENABLE   ? "enable"
                                                    : "disable");
  return 0;
}

void* mmap(void* address, size_t bytes, int rights, int flags, int fd, off_t offset) {
  if (offset > 0 && fd >= 0 && fd < kMostFiles && is_event[fd])
    note("map %zu %s\n", bytes, (rights & PROT_WRITE) != 0 ? "streaming" : "ring");
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return (void*)real(SYS_mmap, (long)address, (long)bytes, rights, flags, fd, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
