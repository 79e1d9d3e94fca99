// Preloaded, it makes perf_event_open refuse what Linux 5.11 lacks; or everything, as in Docker.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  void* arguments[6];
  for (int i = 0; i < 6; i++) arguments[i] = va_arg(list, void*);
  va_end(list);
#ifdef REFUSES_ALL
  if (number == SYS_perf_event_open) {
    errno = EPERM;
    return -1;
  }
#endif
  const struct perf_event_attr* event = arguments[0];
  if (number == SYS_perf_event_open &&
      ((event->inherit && (event->sample_type & PERF_SAMPLE_READ)) || event->build_id ||
       event->read_format > 15)) {
    errno = EINVAL;
    return -1;
  }
  long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
              arguments[5]);
}
