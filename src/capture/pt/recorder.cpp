#include "capture/pt/recorder.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "base/text.h"
#include "capture/perf/ring.h"
#include "formats/perf/running_process.h"
#include "runtime/linux/user_page.h"
#include "symbols/binary_finder.h"

namespace footfall::pt {

namespace {

constexpr size_t kSidebandRingBytes = 128 << 10;
constexpr size_t kUsualTraceBytes = 16 << 20;
constexpr size_t kLeastTraceBytes = 128 << 10;  // the kernel lets anyone lock this much more
constexpr size_t kMostTakenBytes = 4 << 20;

void take_trace(const Recorder::Take& take, uint32_t cpu, uint64_t& offset,
                std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kMostTakenBytes);
    std::string record;
    append_trace_record(record, cpu, offset, runtime::Processor::clock(), part);
    take(record);
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

// What the kernel's records say of gaps in one CPU's trace.
struct GapRecords {
  explicit GapRecords(std::string_view records) {
    while (!records.empty()) {
      perf::Fields fields(records, false);
      const perf::RecordHeader header(fields);
      has_lost_records |= header.type == PERF_RECORD_LOST;
      if (header.type == PERF_RECORD_AUX) {
        const perf::Words words = fields.words(3);
        if ((words[2] & PERF_AUX_FLAG_TRUNCATED) != 0) offsets.push_back(words[0] + words[1]);
      }
      records.remove_prefix(
          std::clamp<size_t>(header.size, perf::RecordHeader::kBytes, records.size()));
    }
  }

  std::vector<uint64_t> offsets;
  bool has_lost_records = false;  // which may have told of more
};

// The record with which the kernel tells of a full buffer, with no time.
std::string gap_record(uint32_t cpu, uint64_t offset) {
  const auto body = std::to_array<uint64_t>({offset, 0, PERF_AUX_FLAG_TRUNCATED, 0, 0, cpu});
  ByteWriter record;
  record.fixed(perf_event_header{PERF_RECORD_AUX, 0, sizeof(perf_event_header) + sizeof body});
  record.fixed(body);
  return record.take();
}

// Writes what it is told as the kernel's records, with no time.
class RecordMaker final : public perf::RecordSink {
 public:
  void map(const perf::Mapping& mapping) override {
    ByteWriter body;
    body.fixed(std::array{mapping.pid, mapping.pid});
    body.fixed(std::to_array<uint64_t>({mapping.start, mapping.bytes, mapping.offset, 0,
                                        mapping.binary.inode, 0, PROT_READ | PROT_EXEC}));
    add(PERF_RECORD_MMAP2, std::move(body), mapping.binary.path);
  }

  void name(uint32_t pid, uint32_t tid, std::string_view name, bool /*is_exec*/) override {
    ByteWriter body;
    body.fixed(std::array{pid, tid});
    add(PERF_RECORD_COMM, std::move(body), name);
  }

  ByteWriter records;

 private:
  void add(uint32_t type, ByteWriter body, std::string_view text) {
    constexpr size_t kStampBytes = 24;
    body.bytes(text);
    body.bytes(std::string(8 - text.size() % 8 + kStampBytes, '\0'));
    records.fixed(
        perf_event_header{type, PERF_RECORD_MISC_USER,
                          static_cast<uint16_t>(sizeof(perf_event_header) + body.size())});
    records.bytes(body.take());
  }
};

// Both of a CPU's events write to one buffer, so their records must end in the same fields.
perf_event_attr common_attributes(const RecordOptions& options) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.sample_period = 1;
  attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
  attributes.exclude_hv = attributes.sample_id_all = 1;
  attributes.inherit = attributes.enable_on_exec = options.follows_all ? 0 : 1;
  return attributes;
}

Descriptor open_on_cpu(const perf_event_attr& attributes, pid_t pid, int cpu) {
  return Descriptor(static_cast<int>(
      ::syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

[[noreturn]] void refuse_event(int error, const RecordOptions& options) {
  std::string remedy;
  if (error == EBUSY) {
    remedy = "; another tracer has it, and the kernel lets none be forced out";
  } else if (error == EACCES || error == EPERM) {
    remedy = options.follows_all     ? "; tracing every CPU needs root"
             : options.traces_kernel ? "; tracing the kernel needs root, and --no-kernel does not"
                                     : "; it takes sudo sysctl kernel.perf_event_paranoid=2, and "
                                       "in Docker --cap-add PERFMON";
  }
  throw Error(describe_errno("the kernel refuses Intel PT", error) + remedy +
              ". --engine native needs no hardware");
}

}  // namespace

class Recorder::Cpu {
 public:
  Cpu(uint32_t cpu, Descriptor event, size_t bytes, bool is_ring)
      : number(cpu), file(std::move(event)), sideband(file.get(), kSidebandRingBytes) {
    if (!sideband) return;
    sideband.page().aux_offset = ::getpagesize() + kSidebandRingBytes;
    sideband.page().aux_size = bytes;
    // The kernel overwrites a buffer that cannot be written.
    void* memory = ::mmap(nullptr, bytes, PROT_READ | (is_ring ? 0 : PROT_WRITE), MAP_SHARED,
                          file.get(), static_cast<off_t>(sideband.page().aux_offset));
    if (memory != MAP_FAILED) trace = {static_cast<const char*>(memory), bytes};
  }
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu() {
    if (!trace.empty()) ::munmap(const_cast<char*>(trace.data()), trace.size());
  }

  uint64_t head() const { return __atomic_load_n(&sideband.page().aux_head, __ATOMIC_SEQ_CST); }

  uint32_t number;
  Descriptor file;
  Ring sideband;
  std::string_view trace;  // empty if so much may not be locked
  Descriptor sideband_event;
  std::set<uint64_t> gaps;  // their offsets in the trace
  bool may_be_disabled = false;
};

Recorder::Recorder(const Pmu& pmu, const RecordOptions& options, const FlowChoice& choice)
    : options_(options),
      config_(Pmu::config_for(options)),
      filter_(Pmu::filter_for(choice, options)),
      settings_(pmu.settings_for(config_)) {}

Recorder::~Recorder() = default;

void Recorder::open(pid_t pid) {
  for (size_t bytes = options_.ring_bytes.value_or(kUsualTraceBytes); !open_all(pid, bytes);
       bytes /= 2) {
    if (options_.ring_bytes || bytes <= kLeastTraceBytes)
      throw Error("cannot lock " + short_bytes(bytes) +
                  " for each CPU's trace; raise ulimit -l or kernel.perf_event_mlock_kb, or give a "
                  "smaller --ring");
  }
  if (options_.follows_all) set_enabled(true);
}

// False if it must be tried again with less memory.
bool Recorder::open_all(pid_t pid, size_t trace_bytes) {
  perf_event_attr attributes = common_attributes(options_);
  attributes.type = settings_.pmu_type;
  attributes.config = config_;
  attributes.disabled = attributes.watermark = 1;
  attributes.exclude_kernel = options_.traces_kernel ? 0 : 1;
  attributes.exclude_user = options_.traces_user ? 0 : 1;
  attributes.wakeup_watermark = kSidebandRingBytes / 4;
  attributes.aux_watermark = trace_bytes / 4;

  cpus_.clear();
  if (options_.follows_all) pid = -1;
  for (const int cpu : online_cpus()) {
    Descriptor file = open_on_cpu(attributes, pid, cpu);
    if (!file) refuse_event(errno, options_);
    if (!filter_.empty() && ::ioctl(file.get(), PERF_EVENT_IOC_SET_FILTER, filter_.c_str()) != 0)
      throw_errno("the kernel refuses the filter '" + filter_ + "'");
    cpus_.push_back(
        std::make_unique<Cpu>(cpu, std::move(file), trace_bytes, options_.ring_bytes.has_value()));
    if (cpus_.back()->trace.empty()) return false;
    open_sideband(pid, *cpus_.back());
  }
  const perf_event_mmap_page& page = cpus_[0]->sideband.page();
  settings_.clock = {
      FlowClock::kNanoseconds,     page.time_mult, page.time_shift, page.time_zero, 0,
      page.cap_user_time_zero != 0};
  preamble_ =
      preamble_of({reinterpret_cast<const char*>(&attributes), sizeof attributes}, settings_,
                  {{"[vdso]", build_id_of_vdso()},
                   {"[kernel.kallsyms]", options_.traces_kernel ? build_id_of_kernel() : ""}});
  return true;
}

// A disabled event gets no records, and the trace's event is disabled whenever its buffer is full
// or its ring is being copied. So mappings, names and switches come from an event that counts
// nothing.
void Recorder::open_sideband(pid_t pid, Cpu& cpu) {
  perf_event_attr attributes = common_attributes(options_);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.disabled = attributes.enable_on_exec;
  attributes.exclude_kernel = attributes.context_switch = 1;
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  do {
    attributes.build_id = asks_build_ids_ ? 1 : 0;  // of Linux 5.12
    cpu.sideband_event = open_on_cpu(attributes, pid, static_cast<int>(cpu.number));
  } while (!cpu.sideband_event && errno == EINVAL && std::exchange(asks_build_ids_, false));
  if (!cpu.sideband_event) refuse_event(errno, options_);
  if (::ioctl(cpu.sideband_event.get(), PERF_EVENT_IOC_SET_OUTPUT, cpu.file.get()) != 0)
    throw_errno("cannot share a perf buffer");
}

std::string Recorder::describe() const {
  return fmt::format(
      "perf_event_attr: type {}, config {:#x}, exclude_kernel {:d}, exclude_user {:d}, filter "
      "'{}'; so RTIT_CTL is {:#x}",
      settings_.pmu_type, config_, !options_.traces_kernel, !options_.traces_user, filter_,
      Pmu::control_value(config_, options_, filter_));
}

void Recorder::wait(const std::vector<int>& others, int milliseconds) const {
  constexpr int kBriefWaitMilliseconds = 2;
  std::vector<pollfd> all;
  all.reserve(others.size() + cpus_.size());
  for (const int fd : others) all.push_back({fd, POLLIN, 0});
  for (const auto& cpu : cpus_) all.push_back({cpu->file.get(), POLLIN, 0});
  ::poll(all.data(), all.size(), milliseconds);
  // An event whose first thread has ended always wakes.
  if (std::ranges::any_of(all, [](const pollfd& one) { return (one.revents & POLLHUP) != 0; }))
    ::poll(all.data(), others.size(), kBriefWaitMilliseconds);
}

void Recorder::drain(const Take& take) {
  for (const auto& cpu : cpus_) {
    std::string records;
    cpu->sideband.drain(records);
    if (!records.empty()) take(records);
    if (options_.ring_bytes) continue;
    const GapRecords signs(records);
    cpu->gaps.insert(signs.offsets.begin(), signs.offsets.end());
    drain_trace(*cpu, take);
    // The kernel disables an event whose buffer is full. It does so a little after the signs of
    // that appear, so one request to enable the event could come too soon.
    cpu->may_be_disabled |= !cpu->gaps.empty() || signs.has_lost_records;
    if (cpu->may_be_disabled && is_enabled_) ::ioctl(cpu->file.get(), PERF_EVENT_IOC_ENABLE, 0);
  }
}

void Recorder::drain_trace(Cpu& cpu, const Take& take) {
  const uint64_t head = cpu.head();
  const uint64_t old_tail = cpu.sideband.page().aux_tail;
  uint64_t tail = old_tail;
  take_trace(take, cpu.number, tail, cpu.trace.substr(tail % cpu.trace.size(), head - tail));
  take_trace(take, cpu.number, tail, cpu.trace.substr(0, head - tail));
  __atomic_store_n(&cpu.sideband.page().aux_tail, head, __ATOMIC_SEQ_CST);
  // If the kernel finds no room when it is about to go on, it writes no record of the gap. It keeps
  // one byte free, and may have filled the buffer while the bytes above were copied.
  const uint64_t end = cpu.head();
  if (end - old_tail >= cpu.trace.size() - 1 && cpu.gaps.insert(end).second)
    take(gap_record(cpu.number, end));
}

size_t Recorder::gaps() const {
  size_t count = 0;
  for (const auto& cpu : cpus_) count += cpu->gaps.size();
  return count;
}

void Recorder::set_enabled(bool is_enabled) {
  is_enabled_ = is_enabled;
  for (const auto& cpu : cpus_)
    ::ioctl(cpu->file.get(), is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

size_t Recorder::copy_rings(const Take& take) const {
  size_t wrapped = 0;
  for (size_t i = 0; options_.ring_bytes && i < cpus_.size(); ++i) {
    const Cpu& cpu = *cpus_[i];
    const size_t position = cpu.head() % cpu.trace.size();
    uint64_t offset = 0;
    // The head may itself wrap, so only bytes beyond it show that the ring has.
    if (cpu.trace.find_first_not_of('\0', position) != cpu.trace.npos) {
      take_trace(take, cpu.number, offset, cpu.trace.substr(position));
      ++wrapped;
    }
    take_trace(take, cpu.number, offset, cpu.trace.substr(0, position));
  }
  return wrapped;
}

std::string Recorder::enumerate(const Take& take) {
  std::string maps;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const std::optional<uint64_t> pid = parse_count(entry->path().filename().string());
    if (!pid) continue;
    RecordMaker maker;
    describe_process(static_cast<pid_t>(*pid), maker);
    take(maker.records.take());
    const std::string path = entry->path() / "maps";
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
      maps.append(path).append(":").append(line).append("\n");
  }
  return maps;
}

}  // namespace footfall::pt
