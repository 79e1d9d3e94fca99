#include "formats/ctf/decoder/graph.h"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/ctf/decoder/event_decoder.h"
#include "formats/ctf/decoder/limits.h"

namespace footfall::ctf {

namespace {

// CTF 2's bit maps and BLOBs need version 1 of the library's message protocol.
constexpr uint64_t kMessageProtocol = kReadsCtf2 ? 1 : 0;

// A clock's jitter is much less than this. One wrap of LTTng's short timestamps is more.
constexpr int64_t kMostStepBackNs = 100'000'000;

template <class T>
using Owned = std::unique_ptr<T, void (*)(const T*)>;

// The first cause is the most precise.
std::string take_problem() {
  const bt_error* error = bt_current_thread_take_error();
  if (error == nullptr) return "libbabeltrace2 gives no reason";
  const std::string words =
      bt_error_get_cause_count(error) > 0
          ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
          : "";
  bt_error_release(error);
  const std::string cause = words.substr(0, std::min(words.find(": "), words.find('\n')));
  return cause.empty() ? "libbabeltrace2 gives no reason" : printable(cause);
}

const bt_component_class_source* ctf_source() {
  // Only the system's plug-ins: an input's folder, or the user's, brings no code.
  static const bt_plugin* const kPlugin = [] {
    const bt_plugin* plugin = nullptr;
    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    ::setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", 1);
    if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
        BT_PLUGIN_FIND_STATUS_OK)
      throw Error("libbabeltrace2 lacks its ctf plug-in; install that library again");
    return plugin;
  }();
  return bt_plugin_borrow_source_component_class_by_name_const(kPlugin, "fs");
}

// What the sink component needs, and leaves.
struct SinkState {
  std::vector<size_t> sources;  // of each port
  bool checks_order;
  const std::function<void(Streams&)>& use;
  std::exception_ptr failure{};
};

bt_component_class_initialize_method_status add_ports(
    bt_self_component_sink* self, bt_self_component_sink_configuration* /*configuration*/,
    const bt_value* /*parameters*/, void* data) {
  bt_self_component_set_data(bt_self_component_sink_as_self_component(self), data);
  for (size_t i = 0; i < static_cast<SinkState*>(data)->sources.size(); ++i) {
    if (bt_self_component_sink_add_input_port(self, std::to_string(i).c_str(), nullptr, nullptr) !=
        BT_SELF_COMPONENT_ADD_PORT_STATUS_OK)
      return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
  }
  return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

bt_component_class_sink_consume_method_status pull_all(bt_self_component_sink* self) {
  auto& puller = *static_cast<SinkState*>(
      bt_self_component_get_data(bt_self_component_sink_as_self_component(self)));
  try {
    Streams streams;
    for (size_t i = 0; i < puller.sources.size(); ++i) {
      bt_message_iterator* iterator = nullptr;
      if (bt_message_iterator_create_from_sink_component(
              self, bt_self_component_sink_borrow_input_port_by_index(self, i), &iterator) !=
          BT_MESSAGE_ITERATOR_CREATE_FROM_SINK_COMPONENT_STATUS_OK) {
        return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_ERROR;
      }
      streams.push_back(std::make_unique<Stream>(iterator, puller.sources[i], puller.checks_order));
    }
    puller.use(streams);
  } catch (...) {
    puller.failure = std::current_exception();
  }
  return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
}

}  // namespace

Stream::~Stream() {
  for (const bt_message* message : batch_) bt_message_put_ref(message);
  for (const bt_message* message : ahead_) bt_message_put_ref(message);
  bt_message_iterator_put_ref(iterator_);
}

void Stream::decode_ahead() {
  constexpr uint64_t kBatchesInProgress = 1024;
  if (batches_++ % kBatchesInProgress == 0) note_progress();
  bt_message_array_const messages = nullptr;
  uint64_t count = 0;
  const bt_message_iterator_next_status status =
      bt_message_iterator_next(iterator_, &messages, &count);
  has_ended_ = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END;
  // The library ends a stream without an error if its last event runs past the end of the file.
  if (has_ended_ && is_open_) throw BadData("it ends within an event");
  if (has_ended_) return;
  if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK) throw BadData(take_problem());
  ahead_.assign(messages, messages + count);
  for (const bt_message* message : ahead_) {
    const bt_message_type type = bt_message_get_type(message);
    is_open_ = type != BT_MESSAGE_TYPE_STREAM_END;
    if (type == BT_MESSAGE_TYPE_STREAM_BEGINNING) {
      class_ =
          bt_stream_borrow_class_const(bt_message_stream_beginning_borrow_stream_const(message));
      clock_ = bt_stream_class_borrow_default_clock_class_const(class_);
    } else if (type == BT_MESSAGE_TYPE_EVENT && checks_order_ && clock_ != nullptr) {
      const std::optional<int64_t> time =
          nanoseconds_of(bt_message_event_borrow_default_clock_snapshot_const(message));
      if (!time || *time + kMostStepBackNs < last_event_ns_)
        throw BadData("an event's time is far out of order");
      last_event_ns_ = *time;
    }
  }
}

const bt_message* Stream::next() {
  while (given_ == batch_.size()) {
    if (has_ended_) return nullptr;
    for (const bt_message* message : batch_) bt_message_put_ref(message);
    batch_.clear();
    std::swap(batch_, ahead_);
    given_ = 0;
    decode_ahead();
  }
  const bt_message* message = batch_[given_++];
  if (bt_message_get_type(message) != BT_MESSAGE_TYPE_PACKET_BEGINNING) return message;
  if (const bt_field* context = bt_packet_borrow_context_field_const(
          bt_message_packet_beginning_borrow_packet_const(message))) {
    cpu_ = integer_in(bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id"))
               .value_or(kNoCpu);
  }
  return message;
}

std::optional<int64_t> Stream::time_of(const bt_message* message) const {
  const bt_message_type type = bt_message_get_type(message);
  if (type == BT_MESSAGE_TYPE_EVENT && clock_ != nullptr)
    return nanoseconds_of(bt_message_event_borrow_default_clock_snapshot_const(message));
  if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING &&
      bt_stream_class_packets_have_beginning_default_clock_snapshot(class_) != 0)
    return nanoseconds_of(bt_message_packet_beginning_borrow_default_clock_snapshot_const(message));
  if (type == BT_MESSAGE_TYPE_PACKET_END &&
      bt_stream_class_packets_have_end_default_clock_snapshot(class_) != 0)
    return nanoseconds_of(bt_message_packet_end_borrow_default_clock_snapshot_const(message));
  return std::nullopt;
}

std::optional<int64_t> nanoseconds_of(const bt_clock_snapshot* snapshot) {
  int64_t time = 0;
  if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time) ==
      BT_CLOCK_SNAPSHOT_GET_NS_FROM_ORIGIN_STATUS_OK)
    return std::clamp(time, -kFarthestNs, kFarthestNs);
  bt_current_thread_clear_error();
  return std::nullopt;
}

std::string identity_of(const bt_clock_class* clock) {
#ifdef FOOTFALL_READS_CTF2
  const char* id = bt_clock_class_get_uid(clock);
  return id != nullptr ? id : "";
#else
  constexpr size_t kUuidBytes = 16;
  const uint8_t* id = bt_clock_class_get_uuid(clock);
  return id != nullptr ? std::string(id, id + kUuidBytes) : "";
#endif
}

void with_streams(const Request& request, const std::function<void(Streams&)>& use) {
  const std::vector<Source>& sources = request.sources;
  const bt_component_class_source* source_class = ctf_source();
  SinkState puller{{}, !request.is_repaired, use};
  const Owned<bt_graph> graph(bt_graph_create(kMessageProtocol), bt_graph_put_ref);
  std::vector<const bt_port_output*> ports;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].folders.empty()) continue;
    const Owned<bt_value> parameters(bt_value_map_create(), bt_value_put_ref);
    bt_value* inputs = nullptr;
    bt_value_map_insert_empty_array_entry(parameters.get(), "inputs", &inputs);
    for (const std::string& folder : sources[i].folders)
      bt_value_array_append_string_element(inputs, folder.c_str());
    const bt_component_source* source = nullptr;
    if (bt_graph_add_source_component(graph.get(), source_class, std::to_string(i).c_str(),
                                      parameters.get(), BT_LOGGING_LEVEL_NONE,
                                      &source) != BT_GRAPH_ADD_COMPONENT_STATUS_OK) {
      throw BadData(take_problem());
    }
    note_progress();
    for (size_t port = 0; port < bt_component_source_get_output_port_count(source); ++port) {
      ports.push_back(bt_component_source_borrow_output_port_by_index_const(source, port));
      puller.sources.push_back(i);
    }
  }
  const Owned<bt_component_class_sink> sink_class(
      bt_component_class_sink_create("footfall", pull_all), bt_component_class_sink_put_ref);
  bt_component_class_sink_set_initialize_method(sink_class.get(), add_ports);
  const bt_component_sink* sink = nullptr;
  if (bt_graph_add_sink_component_with_initialize_method_data(
          graph.get(), sink_class.get(), "sink", nullptr, &puller, BT_LOGGING_LEVEL_NONE, &sink) !=
      BT_GRAPH_ADD_COMPONENT_STATUS_OK) {
    throw BadData(take_problem());
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (bt_graph_connect_ports(graph.get(), ports[i],
                               bt_component_sink_borrow_input_port_by_index_const(sink, i),
                               nullptr) != BT_GRAPH_CONNECT_PORTS_STATUS_OK) {
      throw BadData(take_problem());
    }
  }
  const bool has_run = bt_graph_run(graph.get()) == BT_GRAPH_RUN_STATUS_OK;
  const std::string problem = has_run ? "" : take_problem();
  if (puller.failure) std::rethrow_exception(puller.failure);
  if (!has_run) throw BadData(problem);
}

std::string identity_of(const std::string& folder) {
  const bt_component_class* source_class =
      bt_component_class_source_as_component_class_const(ctf_source());
  const Owned<bt_value> parameters(bt_value_map_create(), bt_value_put_ref);
  bt_value_map_insert_string_entry(parameters.get(), "input", folder.c_str());
  bt_value_map_insert_string_entry(parameters.get(), "type", "directory");
  const Owned<bt_query_executor> query(
      bt_query_executor_create(source_class, "babeltrace.support-info", parameters.get()),
      bt_query_executor_put_ref);
  const bt_value* answer = nullptr;
  if (bt_query_executor_query(query.get(), &answer) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK) {
    take_problem();
    return "";
  }
  const Owned<const bt_value> owner(answer, bt_value_put_ref);
  const bt_value* group = bt_value_is_map(answer) != 0
                              ? bt_value_map_borrow_entry_value_const(answer, "group")
                              : nullptr;
  return group != nullptr && bt_value_is_string(group) != 0 ? bt_value_string_get(group) : "";
}

}  // namespace footfall::ctf
