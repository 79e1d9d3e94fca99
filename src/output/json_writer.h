#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/catalog.h"

namespace footfall {

// In quotes, in ASCII alone. Broken UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// Prints JSON a value at a time, laid out as Python's json.dumps does it, since MemSysExplorer's
// users have scripts that read such lines. A key is empty inside a list.
class JsonWriter {
 public:
  // It starts inside `depth` brackets, before their first value.
  JsonWriter(std::string& out, size_t indent, size_t depth = 0)
      : out_(out), indent_(indent), depth_(depth) {}

  void open(std::string_view key, char bracket);
  void close(char bracket);

  void raw(std::string_view key, std::string_view json);
  void text(std::string_view key, std::string_view value) { raw(key, json_string(value)); }
  // Each prints null for no value, and real() for one that JSON lacks.
  void number(std::string_view key, std::optional<uint64_t> value);
  void real(std::string_view key, std::optional<double> value);
  void sizes(std::string_view key, const SizeCounts& counts);

  // For a caller that has printed a value itself.
  void note_value() { is_first_ = false; }

 private:
  void begin_value(std::string_view key);

  std::string& out_;
  size_t indent_;
  size_t depth_;
  bool is_first_ = true;
};

}  // namespace footfall
