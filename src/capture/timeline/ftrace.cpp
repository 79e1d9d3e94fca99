#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <utility>

#include "base/text.h"
#include "capture/timeline/stack_sampler.h"
#include "capture/timeline/switch_records.h"
#include "capture/timeline/thread_filter.h"
#include "capture/timeline/tracefs.h"
#include "formats/perf/running_process.h"
#include "formats/tracedat/page.h"

namespace footfall {

namespace {

constexpr size_t kAllFtraceKilobytes = 256 << 10;
constexpr size_t kLeastFtraceKilobytes = 1 << 10;
constexpr size_t kMostFtraceKilobytes = 16 << 10;

bool has_host_tids() {
  constexpr ino_t kFirstPidNamespace = 0xeffffffc;
  struct stat status {};
  return ::stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == kFirstPidNamespace;
}

// A CPU's activity is known only between two context switches, so this forces one on every CPU.
void visit_every_cpu() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  for (int cpu = 0; cpu < std::min<long>(CPU_SETSIZE, ::sysconf(_SC_NPROCESSORS_CONF)); ++cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (::sched_setaffinity(0, sizeof one, &one) == 0) ::usleep(20);
  }
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

class FtraceStream final : public RingStream {
 public:
  struct Shared {
    perf::Tracepoints& tracepoints;
    size_t page_bytes;
    ThreadFilter& filter;
    StreamMerger& merger;
    Losses& losses;
  };

  FtraceStream(Shared shared, uint32_t cpu) : RingStream(shared.merger, cpu), shared_(shared) {}

 private:
  std::optional<Record> advance(std::string_view& bytes) override {
    while (!page_.advance()) {
      if (bytes.empty()) return std::nullopt;
      page_ = {bytes.substr(0, shared_.page_bytes), shared_.tracepoints};
      bytes.remove_prefix(shared_.page_bytes);
      if (const std::optional<uint64_t> lost = page_.lost()) note_loss(*lost);
    }
    return Record{static_cast<int64_t>(page_.ticks()), std::exchange(has_lost_, false)};
  }

  void note_loss(uint64_t count) {
    has_lost_ = true;
    shared_.merger.add_discarded(count);
    shared_.losses.add("lost-events",
                       fmt::format("the kernel overwrote {} before footfall could read them",
                                   count > 0 ? "events" : "an unknown number of events"),
                       std::max<uint64_t>(count, 1));
  }

  void deliver() override {
    TimelineEvent event{{}, false, 0, cpu(), static_cast<int64_t>(page_.ticks())};
    try {
      shared_.tracepoints.decode(page_.payload(), "", event);
    } catch (const BadData& error) {
      return shared_.losses.add("damaged-record", error.what());
    }
    shared_.filter.add(event);
  }

  Shared shared_;
  tracedat::Page page_;
  bool has_lost_ = false;
};

// Some kernels omit every event of certain threads, including the switch from such a thread to the
// program. This class restores those switches from the program's own perf switch records.
class MissingSwitchFiller final : public TimelineSink {
 public:
  // Without a filter it does nothing, which is right where the whole machine is traced.
  MissingSwitchFiller(ThreadFilter* filter, bool has_host_tids)
      : filter_(filter), has_host_tids_(has_host_tids) {}

  uint32_t host(const std::string& /*name*/) override { return 0; }
  bool wants_fields() const override { return false; }
  void add_discarded(uint64_t /*events*/) override {}
  void add(const TimelineEvent& event) override {
    if (filter_ == nullptr || event.kind != TimelineEvent::Kind::kSwitch || event.next == kUntraced)
      return;
    uint32_t& tid =
        host_tids_.try_emplace(event.next, has_host_tids_ ? event.next : kUntraced).first->second;
    tid = filter_->confirm_switch_in(event.cpu, event.time_ns, tid);
  }

  Losses ignored;

 private:
  ThreadFilter* filter_;
  bool has_host_tids_;
  std::unordered_map<uint32_t, uint32_t> host_tids_;
};

class Ftrace final : public KernelTracer {
 public:
  explicit Ftrace(bool follows_all) : follows_all_(follows_all) {
    tracepoints_.long_bytes = sizeof(long);
    const size_t page_kilobytes = std::atoi(instance_.read("buffer_subbuf_size_kb").c_str());
    page_bytes_ = page_kilobytes > 0 ? page_kilobytes << 10 : ::getpagesize();
    // An instance starts with the options of the top one.
    for (const char* option : {"stacktrace", "userstacktrace"})
      instance_.try_write(fmt::format("options/{}", option), "0");
    for (const char* option : {"markers", "overwrite", "event-fork"})
      instance_.write(fmt::format("options/{}", option), "1");
    for (const std::string& name : instance_.list("per_cpu")) {
      Descriptor file =
          instance_.open("per_cpu/" + name + "/trace_pipe_raw", O_RDONLY | O_NONBLOCK);
      if (!file && errno != ENODEV) throw_errno("cannot open tracefs's ring of " + name);
      if (file) rings_.emplace_back(std::atoi(name.c_str() + 3), std::move(file));
    }
    own_id_ = find_own_id();
    instance_.write("tracing_on", "0");
    instance_.write("trace_clock", "mono");
    kilobytes_ = std::clamp(kAllFtraceKilobytes / rings_.size(), kLeastFtraceKilobytes,
                            kMostFtraceKilobytes);
    while (!instance_.try_write("buffer_size_kb", std::to_string(kilobytes_)) &&
           kilobytes_ > kLeastFtraceKilobytes)
      kilobytes_ /= 2;
    enable_events();
    try {
      switches_ = std::make_unique<SwitchRecords>();
      tracepoints_.system_calls = perf::SystemCallNames(switches_->header().architecture);
      stacks_ = std::make_unique<StackSampler>(instance_);
    } catch (const Error&) {
      return;  // the report tells of any switch or stack that is missing
    }
  }

  // With event-fork, a child is added to set_event_pid under its id in the host's PID namespace.
  void before_fork() override {
    if (!follows_all_) instance_.write("set_event_pid", std::to_string(own_id_));
  }

  void before_exec() override {
    if (!follows_all_) {
      std::istringstream list(instance_.read("set_event_pid"));
      uint32_t child = 0;
      while (list >> child && child == own_id_) continue;
      if (!list) throw Error("tracefs did not follow footfall's fork");
      instance_.write("set_event_pid", std::to_string(child));
    }
    instance_.write("tracing_on", "1");
    if (follows_all_) visit_every_cpu();
  }

  void drain(std::span<std::string> rings) override {
    for (size_t i = 0; i < rings_.size(); ++i) drain_ring(rings_[i].second, rings[i]);
    if (switches_) switches_->drain(rings.subspan(rings_.size()));
  }

  size_t ring_count() const override {
    return rings_.size() + (switches_ ? switches_->ring_count() : 0);
  }

  void stop(bool have_all_ended) override {
    // A thread's last switch comes after its parent is told of its exit, and before the thread is
    // removed from set_event_pid.
    constexpr int kMostPolls = 50;
    for (int polls = 0;
         polls < kMostPolls && have_all_ended && !instance_.read("set_event_pid").empty(); ++polls)
      ::usleep(4000);
    if (follows_all_) visit_every_cpu();
    if (switches_) switches_->stop(have_all_ended);
    instance_.try_write("tracing_on", "0");
  }

  std::vector<std::unique_ptr<RingStream>> make_streams(StreamMerger& merger,
                                                        Losses& losses) override {
    ThreadFilter& filter =
        filter_.emplace(merger, follows_all_, [this](uint32_t tid) { return look_up(tid); });
    std::vector<std::unique_ptr<RingStream>> streams;
    streams.reserve(rings_.size());
    for (const auto& [cpu, file] : rings_) {
      streams.push_back(std::make_unique<FtraceStream>(
          FtraceStream::Shared{tracepoints_, page_bytes_, filter, merger, losses}, cpu));
    }
    if (!switches_) return streams;
    MissingSwitchFiller& filler =
        switch_filler_.emplace(follows_all_ ? nullptr : &filter, has_host_tids_);
    std::ranges::move(switches_->streams_into(filler, filler.ignored), std::back_inserter(streams));
    return streams;
  }

  SwitchRecords* switch_records() override { return switches_.get(); }
  StackSampler* stack_sampler() override { return stacks_.get(); }
  perf::Tracepoints* tracepoints() override { return &tracepoints_; }

 private:
  // Reads at most twice the ring's size, since the kernel may write faster than this can read.
  void drain_ring(const Descriptor& file, std::string& out) const {
    for (const size_t most = out.size() + 2 * (kilobytes_ << 10); out.size() <= most;) {
      out.resize(out.size() + page_bytes_);
      if (::read(file.get(), &out[out.size() - page_bytes_], page_bytes_) > 0) continue;
      return out.resize(out.size() - page_bytes_);
    }
  }

  uint32_t find_own_id() {
    tracepoints_.add_format("ftrace", instance_.read("events/ftrace/print/format"));
    instance_.write("trace_marker", "footfall");
    for (const auto& [cpu, file] : rings_) {
      std::string bytes;
      drain_ring(file, bytes);
      if (bytes.empty()) continue;
      TimelineEvent event;
      if (tracedat::Page page(bytes, tracepoints_); page.advance())
        tracepoints_.decode(page.payload(), "", event);
      if (event.tid) return *event.tid;
    }
    throw Error("tracefs records nothing");
  }

  void describe(const std::string& system, const std::string& event) {
    tracepoints_.add_format(system,
                            instance_.read(fmt::format("events/{}/{}/format", system, event)));
  }

  void enable(const std::string& system, const std::string& event) {
    instance_.write(fmt::format("events/{}/{}/enable", system, event), "1");
    describe(system, event);
  }

  void enable_events() {
    for (const char* event :
         {"sched_switch", "sched_waking", "sched_wakeup_new", "sched_process_exec"})
      enable("sched", event);
    for (const char* event : {"task_newtask", "task_rename"}) enable("task", event);
    for (const char* system : {"irq", "irq_vectors"}) {
      for (const std::string& event : instance_.list(fmt::format("events/{}", system))) {
        if ((event.ends_with("_entry") || event.ends_with("_exit")) &&
            !event.starts_with("tasklet"))
          enable(system, event);
      }
    }
    // Without the named `syscalls` events, `raw_syscalls` still gives the system call numbers.
    for (const char* system : {"syscalls", "raw_syscalls"}) {
      if (!instance_.try_write(fmt::format("events/{}/enable", system), "1")) continue;
      for (const std::string& event : instance_.list(fmt::format("events/{}", system))) {
        if (event.starts_with("sys_")) describe(system, event);
      }
      return;
    }
  }

  ThreadFilter::OtherThread look_up(uint32_t tid) const {
    ThreadFilter::OtherThread other;
    if (has_host_tids_) {
      std::getline(std::ifstream(fmt::format("/proc/{}/comm", tid)), other.name);
      other.pid = status_number(static_cast<pid_t>(tid), "Tgid");
    }
    if (!other.name.empty() || follows_all_) return other;
    const std::string names = "\n" + instance_.read("../../saved_cmdlines");
    const std::string key = fmt::format("\n{} ", tid);
    if (const size_t at = names.find(key); at != names.npos)
      other.name = split(std::string_view(names).substr(at + key.size()), '\n')[0];
    return other;
  }

  bool follows_all_;
  bool has_host_tids_ = has_host_tids();
  TracefsInstance instance_;
  std::vector<std::pair<uint32_t, Descriptor>> rings_;  // with their CPUs
  size_t page_bytes_ = 0;
  size_t kilobytes_ = kLeastFtraceKilobytes;  // of each ring
  uint32_t own_id_ = 0;
  perf::Tracepoints tracepoints_;
  std::optional<ThreadFilter> filter_;
  std::unique_ptr<SwitchRecords> switches_;
  std::unique_ptr<StackSampler> stacks_;
  std::optional<MissingSwitchFiller> switch_filler_;
};

}  // namespace

std::unique_ptr<KernelTracer> make_ftrace(bool follows_all) {
  return std::make_unique<Ftrace>(follows_all);
}

}  // namespace footfall
