#include "runtime/linux/open_event.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace footfall::runtime {

namespace {

bool is_denial(int error) { return error == EACCES || error == EPERM; }

void explain_denial(const Kernel& kernel, const EventSpec& spec, Note& note) {
  using enum EventSpec::Modes;
  const bool excludes_nothing = !spec.is_of_core && spec.parts[0].pmu != PERF_TYPE_SOFTWARE;
  const bool needs_kernel =
      spec.is_kernel_only || excludes_nothing || spec.modes == kKernel || spec.modes == kBoth;
  const long most = needs_kernel ? 1 : 2;
  const long level =
      std::strtol(kernel.read_file("/proc/sys/kernel/perf_event_paranoid").c_str(), nullptr, 10);
  if (level > most) {
    return note.print(
        "kernel.perf_event_paranoid is %ld, which forbids it to this user; run sudo sysctl "
        "kernel.perf_event_paranoid=%ld",
        level, most);
  }
  note.assign(
      "perf_event_open is forbidden here, as it is in most containers; start the container with "
      "--cap-add PERFMON");
}

// Steps back from what the kernel lacks, where the event has another form.
int open_some_form(Kernel& kernel, const EventSpec& spec, const Encoding& part,
                   perf_event_attr attributes, int leader) {
  int fd = kernel.open(attributes, leader);
  // On Arm, Linux 6.1 refuses a generic event that names its PMU.
  if (fd == -ENOENT && part.own_config) {
    attributes.type = part.pmu;
    attributes.config = *part.own_config;
    fd = kernel.open(attributes, leader);
  }
  while (fd < 0 && spec.takes_less_precision && attributes.precise_ip > 0) {
    --attributes.precise_ip;
    fd = kernel.open(attributes, leader);
  }
  return fd;
}

}  // namespace

OpenedEvent open_event(Kernel& kernel, const EventSpec& spec, const Encoding& part,
                       perf_event_attr attributes, int leader) {
  using enum EventSpec::Modes;
  attributes.size = sizeof attributes;
  attributes.type = part.type;
  attributes.config = part.configs[0];
  attributes.config1 |= part.configs[1];
  attributes.config2 = part.configs[2];
  attributes.exclude_user = spec.modes == kKernel ? 1 : 0;
  attributes.exclude_kernel = attributes.exclude_hv = spec.modes == kUser ? 1 : 0;
  attributes.exclude_guest = spec.is_of_core ? 1 : 0;  // some PMUs cannot do otherwise
  const bool has_callchain = (attributes.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  attributes.exclude_callchain_kernel = has_callchain && spec.modes == kUser ? 1 : 0;
  if (attributes.sample_period != 0) attributes.precise_ip = spec.precision;
  const int fd = open_some_form(kernel, spec, part, attributes, leader);
  if (!is_denial(-fd) || spec.modes != kAllowed || spec.is_kernel_only) return {fd};

  attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.exclude_callchain_kernel = has_callchain ? 1 : 0;
  const int second = open_some_form(kernel, spec, part, attributes, leader);
  // A PMU that cannot tell the modes apart calls this invalid, which is not the trouble.
  if (second == -EINVAL && !spec.is_of_core) return {fd};
  return {second, spec.usage != Usage::kCpuTime};
}

Note explain_refusal(const Kernel& kernel, const CorePmus& cores, const EventSpec& spec,
                     int error) {
  Note note;
  const bool is_unknown =
      error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL;
  const Encoding& part = spec.parts[0];
  if (spec.is_of_core && cores.size() == 0 && error != EMFILE && error != ENFILE) {
    note.assign(
        "this machine has no PMU, as most virtual machines have none; use `footfall run`, which "
        "simulates instructions, branches and cache misses, or turn on the hypervisor's virtual "
        "PMU");
  } else if (is_denial(error)) {
    explain_denial(kernel, spec, note);
  } else if (error == ENOSYS) {
    note.assign("this kernel or emulator has no perf_event_open; `footfall run` simulates counts");
  } else if (error == EMFILE || error == ENFILE) {
    note.assign("too many files are open, and each event takes one a thread; raise ulimit -n");
  } else if (error == EBUSY) {
    note.assign("another program holds the PMU for itself; try again when it has ended");
  } else if (is_unknown && part.type == PERF_TYPE_HARDWARE &&
             static_cast<uint32_t>(part.configs[0]) == PERF_COUNT_HW_REF_CPU_CYCLES) {
    note.assign(
        "this processor has no counter of reference cycles; use cycles, which follow its "
        "frequency, or task-clock");
  } else if (is_unknown && spec.precision > 0 && !spec.takes_less_precision) {
    note.assign(
        "this machine cannot sample it that precisely, if at all; :P takes the most that it can");
  } else if (is_unknown) {
    note.assign("this machine cannot count it; `footfall doctor --events` lists what it can");
  } else {
    note.print("the kernel refused it: %s", std::strerror(error));
  }
  return note;
}

}  // namespace footfall::runtime
