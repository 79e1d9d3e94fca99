#include "formats/perf/tracepoints.h"

#include <fmt/format.h>

#include <charconv>

namespace footfall::perf {

namespace {

constexpr std::string_view kTracingMagic = "\x17\x08\x44tracing";

std::string_view text_after(std::string_view text, std::string_view key, char end) {
  const size_t at = text.find(key);
  if (at == text.npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find(end));
}

uint32_t number_after(std::string_view text, std::string_view key) {
  const std::string_view digits = text_after(text, key, '\n');
  uint32_t number = 0;
  if (digits.empty() || std::from_chars(digits.begin(), digits.end(), number).ec != std::errc())
    throw BadData(fmt::format("the format of an event has no number after '{}'", key));
  return number;
}

}  // namespace

bool is_tracing_data(std::string_view head) { return head.starts_with(kTracingMagic); }

std::string_view ended_text(Fields& fields) {
  const std::string_view text = fields.bytes(fields.rest().find('\0'));
  fields.bytes(1);
  return text;
}

Fields Tracepoints::read_start(std::string_view bytes) {
  Fields start(bytes, false);
  if (!is_tracing_data(start.bytes(kTracingMagic.size())))
    throw BadData("it lacks the word 'tracing'");
  version = ended_text(start);
  is_swapped = start.bytes(2)[0] != 0;  // the size of a long that follows is the tool's
  Fields rest(start.rest(), is_swapped);
  page_bytes = rest.u32();
  return rest;
}

void Tracepoints::read_page_layout(Fields& fields) {
  ended_text(fields);
  if (const std::optional<Field> commit = find_field(fields.bytes(fields.u64()), "commit"))
    long_bytes = commit->bytes;
  ended_text(fields);
  fields.bytes(fields.u64());
}

void Tracepoints::read_formats(Fields& fields, std::string_view system) {
  for (uint32_t left = fields.u32(); left > 0; --left)
    add_format(system, fields.bytes(fields.u64()));
}

void Tracepoints::add_format(std::string_view system, std::string_view text) {
  const std::string name = fmt::format("{}:{}", system, text_after(text, "name: ", '\n'));
  Format format;
  const BindField bind = [&](FieldRole role, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* one) {
      const std::optional<Field> field = find_field(text, one);
      if (field) format.bindings.emplace_back(role, *field);
      return field.has_value();
    });
  };
  bind(FieldRole::kTid, {"common_pid"});
  format.meaning = name == "ftrace:print" && bind(FieldRole::kDetail, {"buf"})
                       ? KernelEventClass{TimelineEvent::Kind::kMark, "trace_marker"}
                       : classify_kernel_event(name, bind);
  has_switches_ |= format.meaning.kind == TimelineEvent::Kind::kSwitch;
  formats_[number_after(text, "\nID: ")] = std::move(format);
}

void Tracepoints::read_systems(Fields& fields) {
  for (uint32_t left = fields.u32(); left > 0; --left) {
    const std::string_view system = ended_text(fields);
    read_formats(fields, system);
  }
}

// As in "field:char comm[16]; offset:8; size:16;".
std::optional<Tracepoints::Field> Tracepoints::find_field(std::string_view format,
                                                          std::string_view name) {
  using enum Field::Place;
  for (size_t at = 0; (at = format.find("field:")) != format.npos; format.remove_prefix(1)) {
    format.remove_prefix(at);
    std::string_view declared = text_after(format, "field:", ';');
    if (declared.ends_with(']')) declared = declared.substr(0, declared.rfind('['));
    if (declared.substr(declared.find_last_of(" *") + 1) != name) continue;
    return Field{number_after(format, "offset:"), number_after(format, "size:"),
                 declared.starts_with("__data_loc")  ? kAtOffset
                 : declared.starts_with("__rel_loc") ? kAtDistance
                                                     : kInline};
  }
  return std::nullopt;
}

uint64_t Tracepoints::number_in(std::string_view payload, Field field) const {
  Fields fields(payload, is_swapped);
  fields.bytes(field.offset);
  return field.bytes == 8   ? fields.u64()
         : field.bytes == 4 ? fields.u32()
         : field.bytes == 2 ? fields.u16()
                            : fields.fixed<uint8_t>();
}

std::string_view Tracepoints::text_in(std::string_view payload, Field field) const {
  Fields fields(payload, is_swapped);
  if (field.place == Field::Place::kInline) {
    fields.bytes(field.offset);
    return field.bytes == 0 ? fields.last_text() : fields.padded_text(field.bytes);
  }
  const uint64_t place = number_in(payload, field);
  fields.bytes((place & 0xffff) +
               (field.place == Field::Place::kAtDistance ? field.offset + field.bytes : 0));
  return fields.padded_text(place >> 16);
}

void Tracepoints::decode(std::string_view payload, std::string_view kernel_release,
                         TimelineEvent& out) {
  const uint16_t id = Fields(payload, is_swapped).u16();
  const auto found = formats_.find(id);
  if (found == formats_.end())
    throw BadData(fmt::format("an event has the id {}, which has no format", id));
  const Format& format = found->second;
  out.kind = format.meaning.kind;
  out.text = format.meaning.text;
  out.is_user = out.kind == TimelineEvent::Kind::kMark;
  for (const auto& [role, field] : format.bindings) {
    if (role == FieldRole::kNumberedText && out.kind == TimelineEvent::Kind::kSyscallEnter) {
      out.text = system_calls.of(static_cast<int32_t>(number_in(payload, field)));
    } else if (role == FieldRole::kNumberedText) {
      out.text = text_ = fmt::format("{} {}", format.meaning.text,
                                     static_cast<int32_t>(number_in(payload, field)));
    } else if (is_text(role)) {
      set_text(role, text_in(payload, field), out);
    } else {
      set_number(role, number_in(payload, field), kernel_release, out);
    }
  }
  if (out.detail.ends_with('\n')) out.detail.remove_suffix(1);
}

}  // namespace footfall::perf
