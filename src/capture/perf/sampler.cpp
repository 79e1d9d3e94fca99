#include "capture/perf/sampler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <set>

#include "base/text.h"
#include "capture/perf/probes.h"
#include "capture/perf/ring.h"
#include "capture/perf/targeted_kernel.h"
#include "formats/perf/running_process.h"
#include "runtime/linux/open_event.h"

namespace footfall {

namespace {

constexpr uint64_t kReadsLosses = 1 << 4;  // PERF_FORMAT_LOST, which is newer than some headers
constexpr size_t kAllRingsBytes = 128 << 20;
constexpr size_t kLargestRingBytes = 8 << 20;
constexpr size_t kAssuredRingBytes = 512 << 10;  // what the kernel lets anyone lock for each CPU
constexpr size_t kLeastRingBytes = 128 << 10;
constexpr int kBriefWaitMilliseconds = 5;
constexpr uint64_t kLeastTimerNanoseconds = 10'000;  // the kernel raises a shorter period silently

std::string other_triggers() {
  std::vector<std::string_view> names;
  for (const char* name : {"cpu-clock", "page-faults", "cycles", "instructions", "cache-misses"}) {
    if (try_event(std::string(name) + (name == std::string_view("cpu-clock") ? "" : ":u"))
            .is_counted)
      names.emplace_back(name);
  }
  if (names.empty()) return "";
  return fmt::format(". Events that work here include {}; the default is cpu-clock",
                     fmt::join(names, ", "));
}

}  // namespace

class Sampler::Events {
 public:
  explicit Events(SamplingOptions options) : options_(std::move(options)), cores_(kernel_) {
    names_ = options_.counters;
    names_.insert(names_.begin(), options_.event);
    for (size_t i = 0; i < names_.size(); ++i) {
      specs_.push_back(
          runtime::specify(kernel_, cores_, names_[i],
                           i == 0 ? runtime::Purpose::kTrigger : runtime::Purpose::kCount));
      if (specs_[i].parts[0].top_down == runtime::TopDown::kMetric)
        refuse(i, "a top-down metric can only be counted, by `footfall stat` or a span");
      // A trial counts, which a timer cannot do in one mode.
      if (i == 0 && is_timer(i)) continue;
      const EventTrial trial = try_event(names_[i]);
      if (!trial.is_counted && (specs_[i].part_count == 0 || specs_[i].covers_all_cores))
        refuse(i, trial.note);
    }
    check_rate();
    if (const pid_t id = options_.attach.value_or(0);
        status_number(id, "Tgid").value_or(id) != id) {
      throw Error(
          fmt::format("{0} is a thread; attach to its process, {1}, and report with --thread {0}",
                      id, status_number(id, "Tgid").value_or(0)));
    }
    ring_bytes_ = std::clamp(std::bit_floor(kAllRingsBytes / cpus_.size()), kAssuredRingBytes,
                             kLargestRingBytes);
    while (!open_all()) continue;
    if (options_.attach) control_all(PERF_EVENT_IOC_ENABLE);
  }

  void control_all(unsigned long request) {
    for (const Opened& event : opened_) ::ioctl(event.file.get(), request, 0);
  }

  Totals stop(Losses& losses) {
    control_all(PERF_EVENT_IOC_DISABLE);
    Totals totals{0, std::vector<uint64_t>(names_.size())};
    // Each CPU's event is enabled while its thread runs anywhere, and running only on that CPU.
    std::map<pid_t, std::pair<uint64_t, uint64_t>> times;
    for (const Opened& event : opened_) {
      std::array<uint64_t, 3 + 3 * (kMaxSampleCounters + 1)> words{};
      if (!event.leads || kernel_.read(event.file.get(), words.data(), words.size()) < 0) continue;
      if (names_.size() == 1)
        words = {1, words[1], words[2], words[0], words[3], words[4]};  // as a group
      totals.lost += reads_losses_ ? words[5] : 0;
      for (size_t i = 0; i < words[0] && event.number + i < names_.size(); ++i)
        totals.counts[event.number + i] += words[3 + i * (reads_losses_ ? 3 : 2)];
      if (event.number != 0) continue;
      times[event.tid].first = std::max(times[event.tid].first, words[1]);
      times[event.tid].second += words[2];
    }
    uint64_t enabled = 0;
    uint64_t running = 0;
    for (const auto& [tid, pair] : times) enabled += pair.first, running += pair.second;
    if (running < enabled - enabled / 50 &&
        std::ranges::any_of(specs_, &runtime::EventSpec::is_of_core)) {
      losses.add("multiplexed",
                 fmt::format("the events had the processor's counters for only {} of the time, and "
                             "the rest was not sampled; ask for fewer",
                             percent(running, enabled)));
    }
    if (live.may_repeat_threads) totals.counts.clear();
    return totals;
  }

  perf::Header header;
  LiveEvents live;
  bool is_denied_kernel_mode = false;
  std::vector<std::unique_ptr<Ring>> rings;

 private:
  struct Opened {
    Descriptor file;
    size_t number;
    pid_t tid;
    bool leads;
  };

  [[noreturn]] void refuse(size_t number, std::string_view why) const {
    throw Error(fmt::format("cannot {} {}: {}{}", number == 0 ? "sample on" : "count",
                            excerpt(names_[number]), why, other_triggers()));
  }

  bool is_timer(size_t number) const {
    const runtime::Encoding& part = specs_[number].parts[0];
    return part.type == PERF_TYPE_SOFTWARE && part.configs[0] <= PERF_COUNT_SW_TASK_CLOCK;
  }

  uint64_t frequency() const {
    return options_.frequency.value_or(SamplingOptions::kUsualFrequency);
  }

  void check_rate() const {
    uint64_t most = 0;
    if (runtime::parse_number(
            kernel_.read_file("/proc/sys/kernel/perf_event_max_sample_rate").view(), most) &&
        !options_.period && frequency() > most) {
      throw Error(
          fmt::format("the kernel allows at most {0} samples a second; give --frequency {0}, or "
                      "raise kernel.perf_event_max_sample_rate",
                      most));
    }
    if (is_timer(0) &&
        options_.period.value_or(1'000'000'000 / frequency()) < kLeastTimerNanoseconds)
      throw UsageError("a timer's period is in nanoseconds, and must be at least 10000");
  }

  perf_event_attr attributes_of(size_t number) const {
    perf_event_attr attributes{};
    attributes.inherit = attributes.use_clockid = attributes.sample_id_all = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    // The read of a group sometimes gives too few losses; that of a lone event does not.
    attributes.read_format = (names_.size() > 1 ? uint64_t{PERF_FORMAT_GROUP} : 0) |
                             PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                             PERF_FORMAT_ID | (reads_losses_ ? kReadsLosses : 0);
    attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                             PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN;
    if (number > 0 && !live.samples_counters) return attributes;

    attributes.disabled = attributes.watermark = 1;
    attributes.enable_on_exec = options_.attach ? 0 : 1;
    attributes.wakeup_watermark = ring_bytes_ / 4;
    // Asked for its period, a software event with a fixed one would give a sample every time.
    if (number == 0 && options_.period) {
      attributes.sample_period = *options_.period;
    } else {
      attributes.freq = 1;
      attributes.sample_freq = frequency();
      attributes.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (names_.size() > 1 && !live.samples_counters) attributes.sample_type |= PERF_SAMPLE_READ;
    attributes.sample_stack_user =
        options_.stack_bytes.value_or(ring_bytes_ > kAssuredRingBytes ? 32 << 10 : 16 << 10) / 8 *
        8;
    if (kUnwindingRegisters != 0 && attributes.sample_stack_user > 0) {
      attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
      attributes.sample_regs_user = kUnwindingRegisters;
      attributes.exclude_callchain_user = 1;
    }
    if (number > 0) return attributes;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        1;
    attributes.build_id = asks_build_ids_ ? 1 : 0;
    return attributes;
  }

  // Gives up the newest thing that an older kernel may lack: of Linux 6.12, 6.0 and 5.12.
  bool ask_for_less() {
    return (names_.size() > 1 && !std::exchange(live.samples_counters, true)) ||
           std::exchange(reads_losses_, false) || std::exchange(asks_build_ids_, false);
  }

  // False if it must be tried again.
  bool open_all() {
    rings.clear();
    opened_.clear();
    header = {};
    utsname system{};
    ::uname(&system);
    header.architecture = system.machine;
    rings.resize(cpus_.size());
    // A thread that starts meanwhile may inherit nothing, if its parent's turn has not come.
    std::set<pid_t> seen;
    for (int pass = 0; pass < 2; ++pass) {
      for (const pid_t tid :
           options_.attach ? threads_of(*options_.attach) : std::vector<pid_t>{0}) {
        if (!seen.insert(tid).second) continue;
        live.may_repeat_threads |= pass > 0;
        for (size_t i = 0; i < cpus_.size(); ++i) {
          if (!open_group(tid, cpus_[i], rings[i])) return false;
        }
      }
    }
    std::erase(rings, nullptr);
    if (rings.empty())
      throw Error(fmt::format("there is no process {}", options_.attach.value_or(0)));
    return true;
  }

  bool open_group(pid_t tid, int cpu, std::unique_ptr<Ring>& ring) {
    kernel_.tid = tid;
    kernel_.cpu = cpu;
    int leader = -1;
    for (size_t number = 0; number < names_.size(); ++number) {
      const runtime::EventSpec& spec = specs_[number];
      const std::span parts(spec.parts.data(), spec.part_count);
      const auto part = std::ranges::find_if(
          parts, [&](const runtime::Encoding& one) { return cores_.serves(one.pmu, cpu); });
      if (part == parts.end() && number == 0) return true;
      if (part == parts.end()) refuse(number, "only one kind of core can count it");
      const perf_event_attr attributes = attributes_of(number);
      const bool leads = number == 0 || live.samples_counters;
      const auto [fd, is_user_only] =
          runtime::open_event(kernel_, spec, *part, attributes, leads ? -1 : leader);
      if (fd == -ESRCH) return true;
      if (fd == -EINVAL && ask_for_less()) return false;
      if (fd == -EMFILE && allow_more_files()) return false;
      if ((fd == -EACCES || fd == -EPERM) && options_.attach)
        throw Error(
            fmt::format("this user may not attach to process {}; use sudo", *options_.attach));
      if (fd < 0) refuse(number, runtime::explain_refusal(kernel_, cores_, spec, -fd).view());
      opened_.push_back({Descriptor(fd), number, tid, leads});
      if (number == 0) leader = fd;
      if (number == header.events().size()) describe(number, *part, attributes, is_user_only);
      header.add_id(number, kernel_.id_of(fd));
      if (leads && !attach_ring(fd, ring)) return false;
    }
    return true;
  }

  void describe(size_t number, const runtime::Encoding& part, perf_event_attr attributes,
                bool is_user_only) {
    attributes.size = sizeof attributes;
    perf::Fields fields({reinterpret_cast<const char*>(&attributes), sizeof attributes}, false);
    perf::Event event = perf::parse_attributes(fields);
    event.type = part.type;
    event.config = part.configs[0];
    event.name = names_[number];
    // A clock counts in both modes, but gives no sample in one that is not allowed.
    using enum runtime::EventSpec::Modes;
    const runtime::EventSpec::Modes modes = specs_[number].modes;
    event.excludes_kernel = is_user_only || modes == kUser ||
                            (is_timer(number) && !try_event("page-faults:k").is_counted);
    event.excludes_user = modes == kKernel;
    if (number == 0) is_denied_kernel_mode = event.excludes_kernel && modes != kUser;
    header.add_event(std::move(event));
  }

  bool attach_ring(int fd, std::unique_ptr<Ring>& ring) {
    if (ring) {
      if (::ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd()) != 0)
        throw_errno("cannot share a perf buffer");
      return true;
    }
    ring = std::make_unique<Ring>(fd, ring_bytes_);
    if (*ring) return true;
    if ((ring_bytes_ /= 2) >= kLeastRingBytes) return false;
    throw Error(describe_errno("cannot lock memory for the samples", errno) +
                "; raise ulimit -l, or kernel.perf_event_mlock_kb");
  }

  // Only when attaching, since a program that footfall starts would inherit the limit.
  bool allow_more_files() const {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return options_.attach && std::exchange(limit.rlim_cur, limit.rlim_max) < limit.rlim_max &&
           ::setrlimit(RLIMIT_NOFILE, &limit) == 0;
  }

  SamplingOptions options_;
  TargetedKernel kernel_;
  runtime::CorePmus cores_;
  std::vector<std::string> names_;  // the trigger, and then the counters
  std::vector<runtime::EventSpec> specs_;
  std::vector<int> cpus_ = online_cpus();
  size_t ring_bytes_ = 0;
  bool reads_losses_ = true;
  bool asks_build_ids_ = true;
  std::vector<Opened> opened_;
};

Sampler::Sampler(SamplingOptions options) : events_(std::make_unique<Events>(std::move(options))) {}

Sampler::~Sampler() = default;

const perf::Header& Sampler::header() const { return events_->header; }
LiveEvents Sampler::live_events() const { return events_->live; }
bool Sampler::is_denied_kernel_mode() const { return events_->is_denied_kernel_mode; }
Sampler::Totals Sampler::stop(Losses& losses) { return events_->stop(losses); }

void Sampler::wait(std::span<const int> others, int milliseconds) {
  std::vector<pollfd> all;
  for (const auto& ring : events_->rings) all.push_back({ring->fd(), POLLIN, 0});
  for (const int fd : others) all.push_back({fd, POLLIN, 0});
  ::poll(all.data(), all.size(), milliseconds);
  // A ring whose first thread has ended always wakes, though other threads may still fill it.
  if (std::ranges::any_of(all, [](const pollfd& one) { return (one.revents & POLLHUP) != 0; }))
    ::poll(all.data() + events_->rings.size(), others.size(),
           std::min(milliseconds, kBriefWaitMilliseconds));
}

void Sampler::drain(std::string& out) {
  for (const auto& ring : events_->rings) ring->drain(out);
}

}  // namespace footfall
