#include "compat/json_listings.h"

#include <fmt/format.h>
#include <utility>

namespace footfall {

namespace {
constexpr size_t kMostHeldBytes = 16 << 20;
constexpr size_t kFlushBytes = 256 << 10;
}  // namespace

JsonListing::JsonListing(OutputFile& file, size_t indent, std::string_view list_key)
    : file_(file), indent_(indent), json_(text_, indent, 1) {
  json_.open(list_key, '[');
}

void JsonListing::flush_if_long() {
  if (text_.size() < (has_flushed_ ? kFlushBytes : kMostHeldBytes)) return;
  if (!std::exchange(has_flushed_, true)) file_.write("{");
  file_.write(text_);
  text_.clear();
}

void JsonListing::finish(const std::function<void(JsonWriter&)>& write_member) {
  json_.close(']');
  if (has_flushed_) {
    write_member(json_);
  } else {
    std::string head = "{";
    JsonWriter json(head, indent_, 1);
    write_member(json);
    file_.write(head + ",");
  }
  json_.close('}');
  file_.write(text_);
}

EventListing::EventListing(OutputFile& file, size_t indent) : listing_(file, indent, "events") {
  const std::string outer = "\n" + std::string(2 * indent, ' ');
  const std::string inner = outer + std::string(indent, ' ');
  prefixes_ = {outer + "{" + inner + R"("timestamp": )", "," + inner + R"("thread_id": )",
               "," + inner + R"("address": "0x)"};
  for (const bool write : {false, true}) {
    for (const bool missed : {false, true}) {
      suffixes_[write ? 1 : 0][missed ? 1 : 0] =
          fmt::format(R"(",{0}"mem_op": "{1}",{0}"hit_miss": "{2}"{3}}})", inner,
                      write ? "WRITE" : "READ", missed ? "MISS" : "HIT", outer);
    }
  }
}

void EventListing::take(const AccessBatch& batch) {
  const size_t most = prefixes_[0].size() + prefixes_[1].size() + prefixes_[2].size() +
                      suffixes_[1][1].size() + 3 * kMaxDecimalDigits;
  std::string& text = listing_.text();
  const size_t start = text.size();
  text.resize(start + batch.size() * most + kDigitSlack);
  char* out = text.data() + start;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (events_++ > 0) *out++ = ',';
    out = clock_.put(put_text(out, prefixes_[0]), batch.time_at(i));
    out = put_decimal(put_text(out, prefixes_[1]), batch.thread_at(i));
    out = put_hex(put_text(out, prefixes_[2]), batch.addresses[i]);
    out = put_text(out, suffixes_[is_write(batch.sites[i]) ? 1 : 0][batch.misses[i] ? 1 : 0]);
  }
  text.resize(out - text.data());
  listing_.items().note_value();
  listing_.flush_if_long();
}

void EventListing::finish() {
  listing_.finish([this](JsonWriter& json) { json.number("num_events", events_); });
}

void WindowListing::accept(const Window& window) {
  JsonWriter& json = listing_.items();
  json.open("", '{');
  json.number("window_number", window.number);
  json.number("thread_id", window.thread);
  json.number("read_count", window.reads);
  json.number("write_count", window.writes);
  json.number("total_refs", window.accesses);
  json.number("wss_exact", window.exact_lines);
  json.real("wss_approx", window.estimated_lines);
  json.number("timestamp", window.time);
  json.sizes("read_size_histogram", window.read_sizes);
  json.sizes("write_size_histogram", window.write_sizes);
  json.close('}');
  listing_.flush_if_long();
}

void WindowListing::finish(const SeriesInfo& info) {
  listing_.finish([&](JsonWriter& json) {
    json.open("metadata", '{');
    json.text("profiler", info.profiler);
    json.number("pid", info.pid);
    json.number("start_timestamp", info.start_time);
    json.text("command", info.command);
    json.number("sample_window_refs", info.window_accesses);
    json.number("cache_line_size", info.cache_line_bytes);
    json.number("num_threads", info.threads);
    json.close('}');
  });
}

}  // namespace footfall
