#include "formats/pt/perf_trace.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include "base/text.h"
#include "formats/perf/reader.h"

namespace footfall::pt {

namespace {

constexpr uint32_t kIntelPt = 1;
constexpr size_t kMostPerfStreams = 1 << 16;

void append_record(ByteWriter& out, uint32_t type, ByteWriter body, uint16_t misc = 0) {
  while (body.size() % sizeof(uint64_t) != 0) body.fixed(uint8_t{0});
  out.fixed(perf_event_header{type, misc,
                              static_cast<uint16_t>(sizeof(perf_event_header) + body.size())});
  out.bytes(body.take());
}

}  // namespace

void PerfTrace::describe(perf::Fields fields) {
  constexpr uint32_t kArmSpe = 4;
  const uint32_t kind = fields.u32();
  is_intel_pt_ = kind == kIntelPt;
  is_arm_spe_ = kind == kArmSpe;
  fields.u32();
  for (uint64_t& setting : settings_)
    setting = fields.rest().size() >= sizeof setting ? fields.u64() : 0;
}

Stream& PerfTrace::stream_of(uint32_t cpu, uint32_t tid) {
  const bool is_per_cpu = settings_[kIsPerCpu] != 0;
  Stream*& stream = streams_[is_per_cpu ? cpu : tid];
  if (stream != nullptr) return *stream;
  if (streams_.size() > kMostPerfStreams) throw BadData("the trace has too many CPUs or threads");
  stream = &trace_.streams.emplace_back(
      is_per_cpu ? fmt::format("CPU {}", cpu) : fmt::format("thread {}", tid), trace_.store);
  stream->number = is_per_cpu ? cpu : trace_.streams.size() - 1;
  if (!is_per_cpu) stream->tid = tid;
  return *stream;
}

void PerfTrace::begin_bytes(perf::Fields fields) {
  end_snapshot();
  if (!is_intel_pt_) {
    return losses_.add_once(
        "unread-trace",
        trace_.name +
            (is_arm_spe_
                 ? " holds its samples as Arm SPE packets, which are not decoded; `perf inject "
                   "--itrace=M -i FILE -o NEW` makes a file that footfall reads"
                 : " also holds a hardware trace, which is not Intel PT and is not decoded"));
  }
  fields.u64();
  const uint64_t offset = fields.u64();
  trace_.clock.reference_ticks = fields.u64();
  fields.u32();
  const uint32_t tid = fields.u32();
  receiving_ = &stream_of(fields.u32(), tid);
  if (settings_[kIsSnapshot] == 0) receiving_->go_to(offset);
}

void PerfTrace::add_bytes(std::string_view bytes) {
  if (receiving_ == nullptr) return;
  settings_[kIsSnapshot] != 0 ? void(snapshot_ += bytes) : receiving_->append(bytes);
}

void PerfTrace::end_snapshot() {
  if (receiving_ != nullptr && !snapshot_.empty()) receiving_->append_snapshot(snapshot_);
  snapshot_.clear();
  receiving_ = nullptr;
}

void PerfTrace::add_switch_in(const perf::Stamp& stamp, uint32_t pid, uint32_t tid) {
  // A thread that has ended has no id left.
  if (tid == UINT32_MAX) return;
  trace_.pids[tid] = pid;
  if (settings_[kIsPerCpu] != 0) trace_.turns[stamp.cpu].push_back({stamp.time, pid, tid});
}

void PerfTrace::add(const perf::RecordHeader& header, perf::Fields fields,
                    const perf::Stamp& stamp) {
  using enum Change::Kind;
  if (!is_intel_pt_) return;
  if (stamp.time != UINT64_MAX) latest_time_ = std::max(latest_time_, stamp.time);
  const bool is_out = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      if (const std::optional<perf::Mapping> map = perf::parse_mapping(fields, header);
          map && map->bytes > 0) {
        const CodeMapping mapping{map->start, map->bytes, map->offset, map->binary};
        map->is_kernels ? trace_.shared_code.push_back(mapping)
                        : trace_.changes.push_back({kMap, stamp.time, map->pid, 0, 0, "", mapping});
      }
      return;
    case PERF_RECORD_COMM: {
      const uint32_t pid = fields.u32();
      const uint32_t tid = fields.u32();
      const bool is_exec = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      trace_.pids[tid] = pid;
      if (is_exec || pid == tid)
        trace_.changes.push_back(
            {is_exec ? kExec : kName, stamp.time, pid, 0, 0, std::string(fields.last_text())});
      return;
    }
    case PERF_RECORD_FORK: {
      const uint32_t pid = fields.u32();
      const uint32_t parent = fields.u32();
      trace_.pids[fields.u32()] = pid;
      if (pid != parent && (header.misc & PERF_RECORD_MISC_FORK_EXEC) == 0)
        trace_.changes.push_back({kFork, stamp.time, pid, parent});
      return;
    }
    case PERF_RECORD_AUX: {
      const uint64_t offset = fields.u64();
      const uint64_t end = offset + fields.u64();
      if ((fields.u64() & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) != 0 &&
          settings_[kIsSnapshot] == 0)
        stream_of(stamp.cpu, stamp.tid).gaps.insert(end);
      return;
    }
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
      if (!is_out) return add_switch_in(stamp, stamp.pid, stamp.tid);
      if (header.type == PERF_RECORD_SWITCH) return;
      [[fallthrough]];  // a CPU-wide switch-out names the next thread in the same layout
    case PERF_RECORD_ITRACE_START: {
      const uint32_t pid = fields.u32();
      return add_switch_in(stamp, pid, fields.u32());
    }
    default:
      return;
  }
}

void PerfTrace::read_records(std::string_view preamble, std::string_view records,
                             perf::Header& header) {
  ByteWriter pipe;
  pipe.bytes("PERFILE2");
  pipe.fixed(uint64_t{16});
  pipe.bytes(preamble);
  pipe.bytes(records);
  const std::string bytes = pipe.take();
  Input input = Input::from_memory(trace_.name, bytes);
  perf::RecordSink nobody;
  header = {};
  perf::read(input, {}, header, nobody, losses_, {}, this);
}

void PerfTrace::apply_header(const perf::Header& header) {
  Processor& processor = trace_.processor;
  const std::vector<std::string_view> id = split(header.cpu_id, ',');
  if (id.size() == 4 && id[0] == "GenuineIntel") {
    processor.family = parse_count(id[1]).value_or(0);
    processor.model = parse_count(id[2]).value_or(0);
    processor.stepping = parse_count(id[3]).value_or(0);
  }
  processor.nominal_ratio = settings_[kNominalRatio];
  processor.ticks_numerator = settings_[kTicksNumerator];
  processor.ticks_denominator = settings_[kTicksDenominator];
  const uint64_t period_mask = settings_[kMtcPeriodMask];
  for (const perf::Event& event : header.events()) {
    if (event.type == settings_[kPmuType] && (event.config & settings_[kMtcMask]) != 0 &&
        period_mask != 0)
      processor.mtc_period = (event.config & period_mask) >> std::countr_zero(period_mask);
  }
  const auto identify = [&](Binary& binary) {
    const auto found = header.build_ids.find(
        binary.path.starts_with("[kernel.kallsyms]") ? "[kernel.kallsyms]" : binary.path);
    if (binary.build_id.empty() && found != header.build_ids.end()) binary.build_id = found->second;
  };
  for (Change& change : trace_.changes) identify(change.mapping.binary);
  for (CodeMapping& mapping : trace_.shared_code) identify(mapping.binary);
}

Trace* PerfTrace::finish(const perf::Header& header) {
  end_snapshot();
  if (!is_intel_pt_) return nullptr;
  for (Stream& stream : trace_.streams) stream.finish();
  trace_.is_from_perf = true;
  apply_header(header);
  if (settings_[kHasTimeZero] != 0 && settings_[kTimeMultiplier] != 0) {
    trace_.clock = {FlowClock::kNanoseconds, settings_[kTimeMultiplier],   settings_[kTimeShift],
                    settings_[kTimeZero],    trace_.clock.reference_ticks, true};
    // The packets must match the sideband's times, and some files have no other reference.
    if (latest_time_ != 0) trace_.clock.reference_ticks = trace_.clock.ticks_at(latest_time_);
  }
  std::ranges::stable_sort(trace_.changes, {}, &Change::time);
  for (auto& [cpu, turns] : trace_.turns) std::ranges::stable_sort(turns, {}, &SwitchIn::time);
  return &trace_;
}

std::string preamble_of(std::string_view attributes, const RecorderSettings& settings,
                        const std::map<std::string, std::string>& build_ids) {
  constexpr uint64_t kCpuIdFeature = 9;
  constexpr uint64_t kOwnSwitches = 2;
  constexpr uint16_t kHasIdSize = 1 << 15;
  constexpr size_t kMostIdBytes = 20;
  ByteWriter out;
  ByteWriter event;
  event.bytes(attributes);
  append_record(out, perf::kAttributes, std::move(event));

  const Processor& processor = settings.processor;
  const Clock& clock = settings.clock;
  ByteWriter info;
  info.fixed(std::to_array<uint64_t>(
      {kIntelPt, settings.pmu_type, clock.shift, clock.multiplier, clock.zero,
       clock.matches_sideband ? 1U : 0U, settings.tsc_mask, settings.no_ret_comp_mask, kOwnSwitches,
       0, 1, settings.mtc_mask, settings.mtc_period_mask, processor.ticks_numerator,
       processor.ticks_denominator, settings.cyc_mask, processor.nominal_ratio, 0}));
  append_record(out, perf::kAuxtraceInfo, std::move(info));

  const std::string id =
      fmt::format("GenuineIntel,{},{},{}", processor.family, processor.model, processor.stepping);
  ByteWriter feature;
  feature.fixed(kCpuIdFeature);
  feature.fixed(static_cast<uint32_t>(id.size()));
  feature.bytes(id);
  append_record(out, perf::kFeature, std::move(feature));

  for (const auto& [path, digits] : build_ids) {
    std::array<uint8_t, kMostIdBytes + 4> room{};
    room[kMostIdBytes] = std::min(digits.size() / 2, kMostIdBytes);
    for (size_t i = 0; i < room[kMostIdBytes]; ++i)
      room[i] = std::stoi(digits.substr(2 * i, 2), nullptr, 16);
    ByteWriter entry;
    entry.fixed(int32_t{-1});
    entry.fixed(room);
    entry.bytes(path + '\0');
    append_record(out, perf::kBuildId, std::move(entry), kHasIdSize | PERF_RECORD_MISC_USER);
  }
  return out.take();
}

void append_trace_record(std::string& records, uint32_t cpu, uint64_t offset,
                         uint64_t reference_ticks, std::string_view bytes) {
  ByteWriter body;
  body.fixed(std::to_array<uint64_t>({bytes.size(), offset, reference_ticks}));
  body.fixed(std::to_array<uint32_t>({cpu, UINT32_MAX, cpu, 0}));
  ByteWriter record;
  append_record(record, perf::kAuxtrace, std::move(body));
  records.append(record.take()).append(bytes);
}

}  // namespace footfall::pt
