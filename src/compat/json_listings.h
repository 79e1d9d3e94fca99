// Every access, or every window, as JSON in MemSysExplorer's shapes.
#pragma once

#include <functional>
#include <string>

#include "base/digits.h"
#include "base/output.h"
#include "model/accesses.h"
#include "model/windows.h"
#include "output/json_writer.h"

namespace footfall {

// Writes a JSON object with one long list and a member whose value is known only after the list.
// That member comes first, as in MemSysExplorer, unless the list is too long to buffer.
class JsonListing {
 public:
  JsonListing(OutputFile& file, size_t indent, std::string_view list_key);

  // The buffered text of the list. Append items to it, then call flush_if_long().
  std::string& text() { return text_; }
  JsonWriter& items() { return json_; }
  void flush_if_long();

  void finish(const std::function<void(JsonWriter&)>& write_member);

 private:
  OutputFile& file_;
  size_t indent_;
  std::string text_;
  JsonWriter json_;
  bool has_flushed_ = false;
};

// Lists every access. Batches must have the `misses` column.
class EventListing final : public FlatConsumer {
 public:
  EventListing(OutputFile& file, size_t indent);

  // Call this after every image has finished.
  void finish();

 private:
  void take(const AccessBatch& batch) override;

  JsonListing listing_;
  // The text before an event's time, thread and address, and its ending by [write][miss].
  std::array<std::string, 3> prefixes_;
  std::array<std::array<std::string, 2>, 2> suffixes_;
  ClockPrinter clock_;
  uint64_t events_ = 0;
};

class WindowListing final : public WindowSink {
 public:
  WindowListing(OutputFile& file, size_t indent) : listing_(file, indent, "samples") {}

  void accept(const Window& window) override;
  void finish(const SeriesInfo& info) override;

 private:
  JsonListing listing_;
};

}  // namespace footfall
