#include "formats/ctf/decoder/event_decoder.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace footfall::ctf {

namespace {

using Kind = TimelineEvent::Kind;

constexpr size_t kMostFieldBytes = 400;

bool is_of_type(const bt_field* field, bt_field_class_type type) {
  return field != nullptr && bt_field_class_type_is(bt_field_get_class_type(field), type) != 0;
}

std::string_view string_in(const bt_field* field) {
  if (!is_of_type(field, BT_FIELD_CLASS_TYPE_STRING)) return "";
  // In Babeltrace 2.0 an empty one still has the bytes of an earlier event's.
  return bt_field_string_get_length(field) > 0 ? bt_field_string_get_value(field) : "";
}

// CTF 2 has BLOBs where CTF 1.8 has arrays of bytes.
std::optional<std::string_view> blob_in([[maybe_unused]] const bt_field* field) {
#ifdef FOOTFALL_READS_CTF2
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_BLOB))
    return std::string_view(reinterpret_cast<const char*>(bt_field_blob_get_data_const(field)),
                            bt_field_blob_get_length(field));
#endif
  return std::nullopt;
}

size_t length_of(const bt_field* field) {
  return is_of_type(field, BT_FIELD_CLASS_TYPE_ARRAY) ? bt_field_array_get_length(field) : 0;
}

const bt_field_class_structure_member* member_of(const bt_field_class* type, uint64_t index) {
  return bt_field_class_structure_borrow_member_by_index_const(type, index);
}

void describe(const bt_field* field, std::string& out) {
  if (field == nullptr || out.size() > kMostFieldBytes) return;
  const bt_field_class* type = bt_field_borrow_class_const(field);
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_BOOL)) {
    out += bt_field_bool_get_value(field) != 0 ? "true" : "false";
  } else if (const std::optional<std::string_view> blob = blob_in(field)) {
    out += hexadecimal(blob->substr(0, kMostFieldBytes));
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_OPTION)) {
    describe(bt_field_option_borrow_field_const(field), out);
  } else if (const std::optional<uint64_t> number = integer_in(field)) {
    const bool is_address = !is_of_type(field, BT_FIELD_CLASS_TYPE_INTEGER) ||
                            bt_field_class_integer_get_preferred_display_base(type) ==
                                BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL;
    out += is_address ? fmt::format("{:#x}", *number)
           : is_of_type(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER)
               ? std::to_string(static_cast<int64_t>(*number))
               : std::to_string(*number);
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL)) {
    out += fmt::format("{}", bt_field_real_single_precision_get_value(field));
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL)) {
    out += fmt::format("{}", bt_field_real_double_precision_get_value(field));
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_VARIANT)) {
    describe(bt_field_variant_borrow_selected_option_field_const(field), out);
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_STRUCTURE)) {
    const char* separator = "";
    for (uint64_t i = 0;
         i < bt_field_class_structure_get_member_count(type) && out.size() <= kMostFieldBytes;
         ++i) {
      const std::string_view name = bt_field_class_structure_member_get_name(member_of(type, i));
      if (name.starts_with('_') && name.ends_with("_length")) continue;
      out.append(std::exchange(separator, " ")).append(name).append("=");
      describe(bt_field_structure_borrow_member_field_by_index_const(field, i), out);
    }
  } else if (is_of_type(field, BT_FIELD_CLASS_TYPE_ARRAY)) {
    out += '[';
    for (size_t i = 0; i < length_of(field) && out.size() <= kMostFieldBytes; ++i) {
      if (i > 0) out += ", ";
      describe(bt_field_array_borrow_element_field_by_index_const(field, i), out);
    }
    out += ']';
  } else {
    out += string_in(field).substr(0, kMostFieldBytes);
  }
}

const bt_field_class* class_of(const bt_field* field) {
  return field != nullptr ? bt_field_borrow_class_const(field) : nullptr;
}

}  // namespace

std::optional<uint64_t> integer_in(const bt_field* field) {
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
    return bt_field_integer_signed_get_value(field);
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
    return bt_field_integer_unsigned_get_value(field);
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_BIT_ARRAY))
    return bt_field_bit_array_get_value_as_integer(field);
  if (is_of_type(field, BT_FIELD_CLASS_TYPE_BOOL)) return bt_field_bool_get_value(field);
  return std::nullopt;
}

EventDecoder::EventDecoder(const bt_event* first, bool is_user, std::string kernel_release,
                           bool wants_fields)
    : payload_(class_of(bt_event_borrow_payload_field_const(first))),
      context_(class_of(bt_event_borrow_common_context_field_const(first))),
      kernel_release_(std::move(kernel_release)) {
  const char* named = bt_event_class_get_name(bt_event_borrow_class_const(first));
  const std::string_view name = named != nullptr ? named : "";
  name_ = name;
  bind(kTid, {is_user ? "vtid" : "tid"}, true) || bind(kTid, {"perf_tid"});
  bind(kPid, {is_user ? "vpid" : "pid"}, true) || bind(kPid, {"perf_pid"});
  bind(kThreadName, {"procname"}, true);
  bind(kCpu, {"perf_cpu"});
  if (!is_user) {
    const KernelEventClass known = classify_kernel_event(
        name, [this](FieldRole role, std::initializer_list<const char*> names) {
          return bind(role, names);
        });
    kind_ = known.kind;
    name_ = known.text;
  } else if (name.starts_with("lttng_ust_cyg_profile")) {
    kind_ = name.ends_with(":func_entry") ? Kind::kCall : Kind::kReturn;
    name_ = "";
    bind(kAddress, {"addr"});
    bind(kText, {"footfall_function"}) && bind(kDetail, {"footfall_module"});
  } else if (name.starts_with("footfall:region_") && bind(kText, {"name"})) {
    kind_ = name.ends_with("_begin") ? Kind::kBeginRegion : Kind::kEndRegion;
  } else if (name == "footfall:sample" && bind(kText, {"stack"})) {
    kind_ = Kind::kSample;
    bind(kBytes, {"period_ns"});
  } else if (name.starts_with("lttng_ust_") && bind(kAddress, {"baddr"}) &&
             bind(kText, {"path", "sopath"})) {
    kind_ = Kind::kCode;
    bind(kBytes, {"memsz", "size"});
    bind(kIsRelocated, {"is_pic"});
  } else if (name.starts_with("lttng_ust_") && name.ends_with(":build_id") &&
             bind(kText, {"build_id"})) {
    kind_ = Kind::kBuildId;
  } else if (!name.starts_with("lttng_ust_statedump:")) {
    kind_ = Kind::kMark;
    lists_fields_ = wants_fields;
  }
}

bool EventDecoder::bind(FieldRole role, std::initializer_list<const char*> names,
                        bool is_in_context) {
  const bt_field_class* type = is_in_context ? context_ : payload_;
  for (const std::string_view name : names) {
    for (uint64_t i = 0; type != nullptr && i < bt_field_class_structure_get_member_count(type);
         ++i) {
      if (bt_field_class_structure_member_get_name(member_of(type, i)) != name) continue;
      bindings_.push_back({role, is_in_context, i});
      return true;
    }
  }
  return false;
}

void EventDecoder::decode(const bt_event* event, TimelineEvent& out) {
  out.kind = kind_;
  out.text = name_;
  out.is_relocated = true;
  const bt_field* payload = bt_event_borrow_payload_field_const(event);
  for (const auto& [role, is_in_context, index] : bindings_) {
    const bt_field* parent =
        is_in_context ? bt_event_borrow_common_context_field_const(event) : payload;
    take(role, bt_field_structure_borrow_member_field_by_index_const(parent, index), out);
  }
  if (!lists_fields_) return;
  text_.clear();
  describe(payload, text_);
  if (text_.size() > kMostFieldBytes) text_ += "...";
  out.detail = text_;
}

void EventDecoder::take(FieldRole role, const bt_field* field, TimelineEvent& out) {
  const size_t length = role == kNamespaceTid || kind_ == Kind::kBuildId ? length_of(field) : 0;
  const auto element = [&](size_t i) {
    return integer_in(bt_field_array_borrow_element_field_by_index_const(field, i)).value_or(0);
  };
  const auto number = [&] {
    return length > 0 ? element(length - 1) : integer_in(field).value_or(0);
  };
  if (role == kNumberedText) {
    out.text = text_ = fmt::format("{} {}", name_, number());
  } else if (role == kText && length > 0) {
    text_.clear();
    for (size_t i = 0; i < length; ++i) text_ += static_cast<char>(element(i));
    out.text = text_ = hexadecimal(text_);
  } else if (role == kText && kind_ == Kind::kBuildId && blob_in(field)) {
    out.text = text_ = hexadecimal(blob_in(field).value_or(""));
  } else if (is_text(role)) {
    set_text(role, string_in(field), out);
  } else {
    set_number(role, number(), kernel_release_, out);
  }
}

}  // namespace footfall::ctf
