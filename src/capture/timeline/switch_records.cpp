#include "capture/timeline/switch_records.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <utility>

namespace footfall {

namespace {

// These sizes leave most of a user's locked-memory allowance for the sample rings.
constexpr size_t kAllSwitchRingsBytes = 4 << 20;
constexpr size_t kMostSwitchRingBytes = 2 << 20;
constexpr size_t kAssuredSwitchRingBytes = 128 << 10;
constexpr size_t kLeastSwitchRingBytes = 16 << 10;
constexpr size_t kLargestRecordBytes = 128;

// The kernel reports a loss only with that CPU's next record, which may never come. So footfall
// appends this record, with a count of 0, whenever it finds a ring full.
struct LossRecord {
  perf_event_header header{PERF_RECORD_LOST, 0, sizeof(LossRecord)};
  uint64_t id = 0;
  uint64_t count = 0;
  uint64_t pid_and_tid = 0;
  int64_t time = 0;
  uint64_t cpu = 0;
};

class SwitchStream final : public RingStream {
 public:
  SwitchStream(TimelineSink& events, uint32_t cpu, const perf::Event& event,
               perf::Scheduling& scheduling, std::map<uint32_t, std::string>& starting,
               const SwitchRecords::Observer& observer, Losses& losses)
      : RingStream(events, cpu),
        event_(event),
        scheduling_(scheduling),
        starting_(starting),
        observer_(observer),
        losses_(losses) {}

 private:
  std::optional<Record> advance(std::string_view& bytes) override {
    if (bytes.empty()) return std::nullopt;
    perf::Fields start(bytes, false);
    const perf::RecordHeader header(start);
    record_ = bytes.substr(0, header.size);
    bytes.remove_prefix(record_.size());
    const perf::Fields fields(record_.substr(perf::RecordHeader::kBytes), false);
    const auto time = static_cast<int64_t>(perf::parse_stamp(fields, event_).time);
    const bool follows_record_of_loss = std::exchange(is_loss_, header.type == PERF_RECORD_LOST);
    return Record{time, is_loss_ && !follows_record_of_loss};
  }

  // Detects programs that may not be traced. The kernel ends their events just after the exec,
  // before any code is mapped.
  void follow_start() {
    perf::Fields fields(record_, false);
    const perf::RecordHeader header(fields);
    const uint32_t pid = fields.u32();
    if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
      fields.u32();
      starting_[pid] = fields.last_text();
    } else if (header.type == PERF_RECORD_MMAP2) {
      starting_.erase(pid);
    } else if (header.type == PERF_RECORD_EXIT && starting_.contains(pid)) {
      losses_.add("untraced-program",
                  starting_.extract(pid).mapped() + " ran unrecorded: it is set-uid or unreadable");
    }
  }

  void deliver() override {
    if (!is_loss_) {
      follow_start();
      scheduling_.other_record(record_, false, event_);
      return observer_(record_);
    }
    starting_.clear();
    sink().add_discarded(ByteReader(record_).fixed<LossRecord>().count);
    losses_.add_once(
        "lost-events",
        "the kernel had no room for some context switches before footfall could read them");
  }

  const perf::Event& event_;
  perf::Scheduling& scheduling_;
  std::map<uint32_t, std::string>& starting_;
  const SwitchRecords::Observer& observer_;
  Losses& losses_;
  std::string_view record_;
  bool is_loss_ = false;
};

}  // namespace

SwitchRecords::SwitchRecords() {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attributes.disabled = attributes.enable_on_exec = attributes.inherit = 1;
  attributes.exclude_kernel = attributes.exclude_hv = 1;
  attributes.context_switch = attributes.task = attributes.comm = attributes.comm_exec = 1;
  attributes.mmap = attributes.mmap2 = attributes.build_id = 1;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  for (const int cpu : cpus_) {
    const auto open = [&] {
      return ::syscall(SYS_perf_event_open, &attributes, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    };
    long fd = open();
    if (fd < 0 && errno == EINVAL) {
      attributes.build_id = 0;  // Linux has had it since 5.12.
      fd = open();
    }
    if (fd < 0) {
      throw Error(
          describe_errno("perf_event_open is refused", errno) +
          "; it takes sudo sysctl kernel.perf_event_paranoid=2, and in Docker --cap-add PERFMON");
    }
    files_.emplace_back(static_cast<int>(fd));
  }
  size_t bytes = std::clamp(std::bit_floor(kAllSwitchRingsBytes / cpus_.size()),
                            kAssuredSwitchRingBytes, kMostSwitchRingBytes);
  while (!map_rings(bytes)) {
    if ((bytes /= 2) < kLeastSwitchRingBytes)
      throw Error(
          "no memory may be locked for them; raise ulimit -l, or kernel.perf_event_mlock_kb");
  }
  perf::Fields fields({reinterpret_cast<const char*>(&attributes), sizeof attributes}, false);
  header_.add_event(perf::parse_attributes(fields));
  header_.follows_any_thread = false;
  utsname system{};
  ::uname(&system);
  header_.kernel_release = system.release;
  header_.architecture = system.machine;
}

void SwitchRecords::drain(std::span<std::string> rings) {
  for (size_t i = 0; i < rings.size(); ++i) {
    const size_t before = rings[i].size();
    rings_[i]->drain(rings[i]);
    on_drained(std::string_view(rings[i]).substr(before));
    if (rings[i].size() - before + kLargestRecordBytes < rings_[i]->bytes()) continue;
    const LossRecord loss{.time = kernel_time(), .cpu = static_cast<uint64_t>(cpus_[i])};
    rings[i].append(reinterpret_cast<const char*>(&loss), sizeof loss);
  }
}

void SwitchRecords::stop(bool /*have_all_ended*/) {
  for (const Descriptor& file : files_) ::ioctl(file.get(), PERF_EVENT_IOC_DISABLE, 0);
}

std::vector<std::unique_ptr<RingStream>> SwitchRecords::streams_into(TimelineSink& sink,
                                                                     Losses& losses) {
  perf::Scheduling& scheduling = scheduling_.emplace(
      header_, [&sink] { return &sink; }, losses);
  std::vector<std::unique_ptr<RingStream>> streams;
  streams.reserve(cpus_.size());
  for (const int cpu : cpus_)
    streams.push_back(std::make_unique<SwitchStream>(sink, cpu, header_.events()[0], scheduling,
                                                     starting_, on_decoded, losses));
  return streams;
}

bool SwitchRecords::map_rings(size_t bytes) {
  rings_.clear();
  return std::ranges::all_of(files_, [&](const Descriptor& file) {
    return static_cast<bool>(*rings_.emplace_back(std::make_unique<Ring>(file.get(), bytes)));
  });
}

}  // namespace footfall
