#include "capture/perf/probes.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <optional>

#include "base/descriptor.h"
#include "base/error.h"
#include "runtime/linux/libpfm.h"
#include "runtime/linux/process.h"
#include "runtime/linux/thread_counters.h"

namespace footfall {

namespace {

constexpr const char* kNoPmuInShort = "it needs hardware counters";

class Mapping {
 public:
  Mapping(int fd, size_t pages, size_t first_page)
      : bytes_(pages * ::getpagesize()),
        memory_(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                       static_cast<off_t>(first_page * ::getpagesize()))) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (*this) ::munmap(memory_, bytes_);
  }

  explicit operator bool() const { return memory_ != MAP_FAILED; }
  volatile perf_event_mmap_page& head() const {
    return *static_cast<perf_event_mmap_page*>(memory_);
  }

 private:
  size_t bytes_;
  void* memory_;
};

void spin(uint64_t nanoseconds) {
  const uint64_t end = runtime::clock_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
  while (runtime::clock_ns(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 20'000; ++i) __asm__ volatile("");
  }
}

// Opens an event that writes to a ring, works a little, and says why nothing came, if nothing did.
std::string try_ring(const std::string& event, uint64_t period, bool has_aux) {
  constexpr size_t kPages = 8;
  runtime::Kernel kernel;
  const runtime::CorePmus cores(kernel);
  const runtime::EventSpec spec = runtime::specify(kernel, cores, event);
  if (spec.part_count == 0) return std::string(spec.problem.view());
  perf_event_attr attributes{};
  attributes.disabled = 1;
  attributes.sample_period = period;
  attributes.sample_type = PERF_SAMPLE_IP;
  const int fd = runtime::open_event(kernel, spec, spec.parts[0], attributes, -1).fd;
  if (fd < 0) return std::string(runtime::explain_refusal(kernel, cores, spec, -fd).view());
  const Descriptor file(fd);
  const Mapping ring(fd, 1 + kPages, 0);
  std::optional<Mapping> aux;
  if (ring && has_aux) {
    ring.head().aux_offset = (1 + kPages) * ::getpagesize();
    ring.head().aux_size = kPages * ::getpagesize();
    aux.emplace(fd, kPages, 1 + kPages);
  }
  if (!ring || (aux && !*aux))
    return describe_errno("its buffer cannot be mapped", errno) +
           "; raise kernel.perf_event_mlock_kb with sudo sysctl";
  kernel.set_enabled(fd, true);
  spin(20'000'000);
  kernel.set_enabled(fd, false);
  return (has_aux ? ring.head().aux_head : ring.head().data_head) > 0
             ? ""
             : "it opens, but gives nothing";
}

Capability from_problem(std::string key, std::string title, std::string problem,
                        std::string otherwise = "") {
  const bool works = problem.empty();
  return {std::move(key), std::move(title), works,
          works ? std::move(otherwise) : std::move(problem)};
}

Capability probe_user_reads(const EventTrial& hardware) {
  std::string problem = hardware.is_counted ? "" : kNoPmuInShort;
  if (hardware.is_counted && !hardware.is_read_in_user_space) {
    problem = fmt::format("each read is a system call; run {}",
                          runtime::Processor::kUserAccess != 0
                              ? "sudo sysctl kernel.perf_user_access=1"
                              : "echo 1 | sudo tee /sys/bus/event_source/devices/cpu*/rdpmc");
  }
  return from_problem("user_reads", "Reads in user space (rdpmc)", problem);
}

Capability probe_tracepoints() {
  const EventTrial trial = try_event("sched:sched_switch");
  std::string problem;
  if (::access("/sys/kernel/tracing/events", X_OK) != 0 && !trial.is_counted) {
    problem = errno == EACCES ? "only root may read /sys/kernel/tracing; use sudo"
              : ::access("/sys/kernel/tracing", F_OK) == 0
                  ? "tracefs is not mounted; run sudo mount -t tracefs nodev /sys/kernel/tracing"
                  : "the kernel was built without tracing";
  } else if (trial.value == 0) {
    problem = trial.is_counted ? "they open, but count nothing" : trial.note;
  }
  return from_problem("tracepoints", "Tracepoints", problem);
}

Capability probe_intel_pt() {
  const bool is_there =
      !runtime::Kernel().read_file("%s/intel_pt/type", runtime::kPmuFolder).empty();
  return from_problem("intel_pt", "Intel PT",
                      is_there ? try_ring("intel_pt/config=0/u", 0, true)
                               : "the kernel has no intel_pt PMU; that takes an Intel processor, "
                                 "and seldom reaches a virtual machine");
}

}  // namespace

EventTrial try_event(const std::string& name) {
  runtime::Kernel kernel;
  runtime::EventNames names;
  if (!names.parse(name) || names.size() != 1) return {false, 0, "its name is too long"};
  const auto counters = std::make_unique<runtime::ThreadCounters>(kernel);
  counters->open(names, runtime::may_read_pages());
  runtime::Snapshot span;
  runtime::Snapshot end;
  counters->start(span);
  if (counters->event(0).is_counted) {
    ::usleep(100);
    spin(200'000);
  }
  counters->stop(end);
  span.close(end, 1);
  const footfall_count count = counters->count(span, 0);
  EventTrial trial{count.status != FOOTFALL_UNAVAILABLE, count.value, count.note,
                   counters->is_read_in_user_space()};
  counters->close(false);
  return trial;
}

std::vector<Capability> probe_perf_events() {
  const EventTrial software = try_event("page-faults:u");
  const EventTrial kernel = try_event("page-faults:k");
  const EventTrial hardware = try_event("instructions:u");
  const auto problem_of = [](const EventTrial& trial) {
    return trial.is_counted ? "" : trial.note;
  };
  return {from_problem("software_counters", "Software counters", problem_of(software)),
          from_problem("kernel_mode", "Counting in kernel mode", problem_of(kernel)),
          from_problem("hardware_counters", "Hardware counters (PMU)", problem_of(hardware)),
          probe_user_reads(hardware),
          from_problem("model_events", "Model-specific event names",
                       !hardware.is_counted     ? kNoPmuInShort
                       : !runtime::has_libpfm() ? "libpfm4 is missing; run sudo apt install libpfm4"
                                                : ""),
          from_problem("timer_sampling", "Sampling on a timer",
                       try_ring("cpu-clock", 1'000'000, false)),
          from_problem(
              "counter_sampling", "Sampling on counters",
              hardware.is_counted ? try_ring("instructions:u", 100'000, false) : kNoPmuInShort),
          probe_tracepoints(),
          probe_intel_pt()};
}

}  // namespace footfall
