#include "formats/ctf/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "model/event_fields.h"

namespace footfall::ctf {

namespace {

constexpr size_t kUsualPacketBytes = 256 << 10;
constexpr uint32_t kInHardInterrupt = 8;

constexpr std::string_view kMetadataStart = R"(/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; signed = false; }} := u32;
typealias integer {{ size = 32; align = 8; signed = true; }} := i32;
typealias integer {{ size = 64; align = 8; signed = false; }} := u64;
typealias integer {{ size = 64; align = 8; signed = false; base = 16; }} := address;
trace {{ major = 1; minor = 8; byte_order = le; packet.header := struct {{ u32 magic; }}; }};
env {{ hostname = "{0}"; domain = "{1}"; tracer_name = "footfall"; }};
clock {{ name = "monotonic"; freq = 1000000000; absolute = true; }};
typealias integer {{ size = 64; align = 8; signed = false; map = clock.monotonic.value; }} := instant;
stream {{
  packet.context := struct {{
    instant timestamp_begin; instant timestamp_end; u64 content_size; u64 packet_size;
    u64 events_discarded; u32 cpu_id;
  }};
  event.header := struct {{ u32 id; instant timestamp; }};
  event.context := struct {{ i32 {2}tid; i32 {2}pid; string procname; }};
}};
)";

// For between quotes in the metadata.
std::string quotable(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace_if(
      safe, [](char letter) { return letter == '"' || letter == '\\'; }, '_');
  return safe;
}

void write_string(std::string_view text, ByteWriter& out) {
  out.bytes(text.substr(0, text.find('\0')));
  out.fixed('\0');
}

// An event's values, and their declaration.
struct Payload {
  explicit Payload(std::string_view event_name) : name(event_name) {}

  Payload& number(std::string_view field, uint32_t value) {
    values.fixed(value);
    return declare("i32", field);
  }
  Payload& address(std::string_view field, uint64_t value) {
    values.fixed(value);
    return declare("address", field);
  }
  Payload& text(std::string_view field, std::string_view value) {
    write_string(value, values);
    return declare("string", field);
  }
  Payload& declare(std::string_view type, std::string_view field) {
    fields.append(type).append(" ").append(field).append("; ");
    return *this;
  }

  std::string name;
  std::string fields;
  ByteWriter values;
};

Payload payload_of(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  switch (event.kind) {
    case kSwitch:
      return Payload("sched_switch")
          .text("prev_comm", event.text)
          .number("prev_tid", event.subject)
          .number("prev_state", bits_of(event.state))
          .text("next_comm", event.detail)
          .number("next_tid", event.next);
    case kWaking:
    case kWoken:
      return Payload(event.kind == kWaking ? "sched_waking" : "sched_wakeup")
          .text("comm", event.text)
          .number("tid", event.subject)
          .number("common_flags", event.is_in_interrupt ? kInHardInterrupt : 0);
    case kFork:
      return Payload("sched_process_fork")
          .text("child_comm", event.text)
          .number("child_tid", event.subject)
          .number("child_pid", event.subject_pid.value_or(0))
          .number("vtids", event.namespace_tid);
    case kKnownThread:
      return Payload("lttng_statedump_process_state")
          .text("name", event.text)
          .number("tid", event.subject)
          .number("pid", event.subject_pid.value_or(0))
          .number("vtid", event.namespace_tid);
    case kRename:
      return Payload("task_rename").number("pid", event.subject).text("newcomm", event.text);
    case kExec:
      return Payload("sched_process_exec").text("filename", event.detail);
    case kSyscallEnter: {
      Payload entry("syscall_entry_" + std::string(event.text));
      if (event.address != 0)
        entry.address("uaddr", event.address).number("op", 0).number("val", 2);
      return entry;
    }
    case kSyscallExit: {
      Payload exit("exit_syscall");
      if (event.bytes != 0) exit.number("ret", std::min<uint64_t>(event.bytes - 1, INT32_MAX));
      return exit;
    }
    case kWaitStack:
      return Payload("footfall:wait_stack")
          .number("tid", event.subject)
          .text("stack", event.text)
          .text("system_call", event.detail)
          .address("mutex", event.address)
          .number("holder", event.next);
    case kWakerStack:
      return Payload("footfall:waker_stack").number("tid", event.subject).text("stack", event.text);
    case kCommand:
      return Payload("footfall:command").number("tid", event.subject).text("words", event.text);
    case kTransfers:
      return Payload("footfall:transfers")
          .number("tid", event.subject)
          .text("call", event.text)
          .address("calls", event.address)
          .address("bytes", event.bytes);
    case kInterrupt:
      return Payload("irq_handler_entry").text("name", event.text);
    case kEndInterrupt:
      return Payload("irq_handler_exit");
    case kCall: {
      Payload entry = Payload("lttng_ust_cyg_profile:func_entry").address("addr", event.address);
      return event.text.empty() ? entry
                                : entry.text("footfall_function", event.text)
                                      .text("footfall_module", event.detail);
    }
    case kReturn:
      return Payload("lttng_ust_cyg_profile:func_exit").address("addr", event.address);
    case kBeginRegion:
    case kEndRegion:
      return Payload(event.kind == kBeginRegion ? "footfall:region_begin" : "footfall:region_end")
          .text("name", event.text);
    case kSample:
      return Payload("footfall:sample")
          .text("stack", event.text)
          .number("period_ns", std::min<uint64_t>(event.bytes, INT32_MAX));
    case kCode:
      return Payload("lttng_ust_statedump:bin_info")
          .address("baddr", event.address)
          .address("memsz", event.bytes)
          .text("path", event.text)
          .number("is_pic", event.is_relocated ? 1 : 0);
    case kBuildId:
      return Payload("lttng_ust_statedump:build_id")
          .address("baddr", event.address)
          .text("build_id", event.text);
    case kMark:
      return Payload(event.text).text("fields", event.detail);
    default:
      return Payload(event.is_user ? "lttng_ust_statedump:other" : "other")
          .text("name", event.text);
  }
}

}  // namespace

uint32_t Writer::host(const std::string& name) {
  const size_t number = std::ranges::find(hosts_, name) - hosts_.begin();
  if (number == hosts_.size()) hosts_.push_back(name);
  return number;
}

Writer::Domain& Writer::domain_of(const TimelineEvent& event) {
  const auto [found, is_new] = domains_.try_emplace({event.host, event.is_user});
  Domain& domain = found->second;
  if (!is_new) return domain;
  const std::string_view name = event.is_user ? "ust" : "kernel";
  domain.folder =
      fmt::format("{}/{}{}", folder_, name, event.host > 0 ? std::to_string(event.host + 1) : "");
  domain.metadata =
      fmt::format(kMetadataStart, quotable(hosts_[event.host]), name, event.is_user ? "v" : "");
  std::error_code problem;
  std::filesystem::create_directory(domain.folder, problem);
  if (problem) throw Error(describe_errno(domain.folder, problem.value()));
  return domain;
}

// A reader sees a gap where a packet's count of discarded events has grown.
void Writer::end_packet(Channel& channel, bool is_gap) {
  constexpr uint32_t kMagic = 0xc1fc1fc1;
  constexpr uint64_t kHeaderBytes = 48;
  if (is_gap) channel.discarded += std::max<uint64_t>(std::exchange(unplaced_losses_, 0), 1);
  const uint64_t bits = (kHeaderBytes + channel.events.size()) * 8;
  ByteWriter header;
  header.fixed(kMagic);
  header.fixed(std::array{std::exchange(channel.start, now_), now_, bits, bits, channel.discarded});
  header.fixed(channel.cpu);
  channel.file.write(header.take());
  channel.file.write(std::exchange(channel.events, {}).take());
}

void Writer::add(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  if (event.time_ns < 0 && event.kind != kGapStart)
    throw Error(
        "an event is from before 1970, which CTF cannot represent; move it with --clock-offset");
  now_ = std::max<int64_t>(static_cast<int64_t>(now_), event.time_ns);
  Domain& domain = domain_of(event);
  auto found = domain.channels.find(event.cpu);
  if (found == domain.channels.end())
    found = domain.channels
                .try_emplace(event.cpu, fmt::format("{}/channel_{}", domain.folder, event.cpu),
                             event.cpu, now_)
                .first;
  Channel& channel = found->second;
  if (event.kind == kGapStart || event.kind == kGapEnd) {
    if (event.kind == kGapStart ? channel.open_gaps++ == 0 : --channel.open_gaps == 0)
      end_packet(channel, event.kind == kGapEnd);
    return;
  }
  Payload payload = payload_of(event);
  const auto [id, is_new] =
      domain.ids.try_emplace(payload.name + payload.fields, domain.ids.size());
  if (is_new) {
    domain.metadata +=
        fmt::format("event {{ name = \"{}\"; id = {}; fields := struct {{ {}}}; }};\n",
                    quotable(payload.name), id->second, payload.fields);
  }
  channel.events.fixed(id->second);
  channel.events.fixed(now_);
  channel.events.fixed(std::array{event.tid.value_or(0), event.pid.value_or(0)});
  write_string(event.thread_name, channel.events);
  channel.events.bytes(payload.values.take());
  if (channel.events.size() > kUsualPacketBytes && channel.open_gaps == 0)
    end_packet(channel, false);
}

void Writer::finish() {
  for (auto& [key, domain] : domains_) {
    replace_file(domain.folder + "/metadata", domain.metadata);
    for (auto& [cpu, channel] : domain.channels) {
      end_packet(channel, channel.open_gaps > 0);
      channel.file.commit();
    }
  }
}

}  // namespace footfall::ctf
