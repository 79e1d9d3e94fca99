#include "base/lines.h"

#include <algorithm>
#include "base/encoding.h"

namespace footfall {

LineReader::LineReader(Input& input)
    : source_(input),
      transcoded_(open_as_utf8(input)),
      input_(transcoded_ ? &*transcoded_ : &input) {
  const std::string_view head = input_->peek(kMaxLineBytes).substr(0, kMaxLineBytes);
  if (std::ranges::count(head, '\r') > 2 * std::ranges::count(head, '\n') + 1) separator_ = '\r';
}

std::string_view LineReader::look_ahead(size_t bytes) {
  const std::string_view ahead = input_->peek(bytes + 1);
  if (ahead.size() <= bytes) return ahead;
  const size_t end = ahead.rfind(separator_, bytes);
  return ahead.substr(0, end == ahead.npos ? bytes : end);
}

void LineReader::skip_rest_of_line() {
  for (std::string_view bytes; !(bytes = input_->peek(1)).empty(); input_->skip(bytes.size())) {
    if (const size_t end = bytes.find(separator_); end != bytes.npos) return input_->skip(end + 1);
  }
}

bool LineReader::next_of_any_length(std::string_view& line) {
  if (was_cut_) skip_rest_of_line();
  const std::string_view bytes = input_->peek(kMaxLineBytes).substr(0, kMaxLineBytes);
  if (bytes.empty()) return false;
  ++number_;
  line = bytes.substr(0, bytes.find(separator_));
  was_cut_ = line.size() == kMaxLineBytes;
  was_unended_ = line.size() == bytes.size() && !was_cut_;
  input_->skip(std::min(line.size() + 1, bytes.size()));
  line = without_returns(line);
  return true;
}

}  // namespace footfall
