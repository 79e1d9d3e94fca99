// From the events of LTTng and perf, under their old names and their new ones, to ours.
#pragma once

#include <babeltrace2/babeltrace.h>

#include <vector>

#include "model/event_fields.h"

namespace footfall::ctf {

// For the events of one class.
class EventDecoder {
 public:
  EventDecoder(const bt_event* first, bool is_user, std::string kernel_release, bool wants_fields);

  // Leaves what `out` has of its stream: its host, CPU and time, and perhaps its pid.
  void decode(const bt_event* event, TimelineEvent& out);

 private:
  using enum FieldRole;

  struct Binding {
    FieldRole role;
    bool is_in_context;
    uint64_t index;
  };

  // To the first of these fields that there is.
  bool bind(FieldRole role, std::initializer_list<const char*> names, bool is_in_context = false);
  void take(FieldRole role, const bt_field* field, TimelineEvent& out);

  const bt_field_class* payload_;
  const bt_field_class* context_;
  std::string kernel_release_;
  TimelineEvent::Kind kind_{};
  bool lists_fields_ = false;
  std::string name_;
  std::vector<Binding> bindings_;
  std::string text_;
};

// Nothing unless it is an integer, a bit map or a boolean.
std::optional<uint64_t> integer_in(const bt_field* field);

}  // namespace footfall::ctf
