// Which bytes of a text belong to a credential. Every search reads the same unchanged text and
// marks what it finds, so the order of the searches does not matter.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/credentials.h"

namespace footfall::credentials {

class Mask {
 public:
  // Marks the bytes from `from` up to, but not including, `to`.
  void mark(size_t from, size_t to) {
    if (from >= to) return;
    if (bits_.size() < to) bits_.resize(to);
    for (; from < to; ++from) bits_[from] = true;
  }

  // Takes over the marks of a part of the text, which starts at `offset`.
  void add(const Mask& part, size_t offset) {
    for (size_t at = 0; at < part.bits_.size(); ++at) {
      if (part.bits_[at]) mark(offset + at, offset + at + 1);
    }
  }

  bool empty() const { return bits_.empty(); }
  bool has(size_t at) const { return at < bits_.size() && bits_[at]; }

  // The text with kHidden in place of each run of marked bytes.
  std::string apply(std::string_view text) const {
    if (empty()) return std::string(text);
    std::string shown;
    for (size_t at = 0; at < text.size(); ++at) {
      if (!has(at)) {
        shown += text[at];
      } else if (at == 0 || !has(at - 1)) {
        shown += kHidden;
      }
    }
    return shown;
  }

 private:
  std::vector<bool> bits_;  // ends with the last marked byte
};

// One word of a command, as the program receives it.
struct Argument {
  std::string_view text;
  Mask mask{};
};

}  // namespace footfall::credentials
