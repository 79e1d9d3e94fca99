#include "output/json_writer.h"

#include <cmath>

#include "base/text.h"

namespace footfall {

void JsonWriter::begin_value(std::string_view key) {
  if (depth_ > 0) out_.append(is_first_ ? "\n" : ",\n").append(depth_ * indent_, ' ');
  if (!key.empty()) out_.append("\"").append(key).append("\": ");
  is_first_ = false;
}

void JsonWriter::open(std::string_view key, char bracket) {
  begin_value(key);
  out_ += bracket;
  ++depth_;
  is_first_ = true;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (!is_first_) out_.append("\n").append(depth_ * indent_, ' ');
  out_ += bracket;
  if (depth_ == 0) out_ += '\n';
  is_first_ = false;
}

void JsonWriter::raw(std::string_view key, std::string_view json) {
  begin_value(key);
  out_ += json;
}

void JsonWriter::number(std::string_view key, std::optional<uint64_t> value) {
  raw(key, value ? std::to_string(*value) : "null");
}

void JsonWriter::real(std::string_view key, std::optional<double> value) {
  raw(key, value && std::isfinite(*value) ? real_number(*value) : "null");
}

void JsonWriter::sizes(std::string_view key, const SizeCounts& counts) {
  open(key, '{');
  for (size_t i = 0; i < kSizeClasses; ++i) number(kSizeClassNames[i], counts[i]);
  close('}');
}

}  // namespace footfall
