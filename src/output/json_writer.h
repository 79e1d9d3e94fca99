#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/catalog.h"

namespace footfall {

// Returns a quoted, ASCII-only JSON string. Invalid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// Prints JSON a value at a time, laid out as Python's json.dumps does it, since MemSysExplorer's
// users have scripts that read such lines. A key is empty inside a list.
class JsonWriter {
 public:
  // The writer starts inside `depth` open brackets, before their first value.
  JsonWriter(std::string& out, size_t indent, size_t depth = 0)
      : out_(out), indent_(indent), depth_(depth) {}

  void open(std::string_view key, char bracket);
  void close(char bracket);

  void raw(std::string_view key, std::string_view json);
  void text(std::string_view key, std::string_view value) { raw(key, json_string(value)); }
  // Both print null for nullopt. real() also prints null for NaN and infinity.
  void number(std::string_view key, std::optional<uint64_t> value);
  void real(std::string_view key, std::optional<double> value);
  void sizes(std::string_view key, const SizeCounts& counts);

  // Call this after appending a value directly, so that the next value is preceded by a comma.
  void note_value() { is_first_ = false; }

 private:
  void begin_value(std::string_view key);

  std::string& out_;
  size_t indent_;
  size_t depth_;
  bool is_first_ = true;
};

}  // namespace footfall
