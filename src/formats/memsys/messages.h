// The outer layer of a .pb file. It has no magic number, and is either one protobuf message or a
// run of messages that each follow their length. Either way it is a sequence of top-level fields,
// which is how it is read: so a cut message still gives its whole events, however long it is.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string_view>

#include "base/input.h"
#include "formats/memsys/fields.h"
#include "model/losses.h"

namespace footfall::memsys {

enum class Content { kMemtrace, kTimeseries };

struct Shape {
  Content content;
  bool has_lengths;
};

// The shape that the start of a file fits best, if it fits any.
std::optional<Shape> shape_of(std::string_view head);

// A message of one field, after its length.
std::string framed(uint32_t field, std::string_view body);

class FieldReader {
 public:
  using Take = std::function<Decoded(uint32_t field, std::string_view body)>;

  // Throws unless the input starts like this content.
  FieldReader(Input& input, Content content, Losses& losses);

  // Gives the next field to `take`. Damage is noted and passed over. False at the end.
  bool step(const Take& take);

  // The fast way through events: gives `take` up to `most` bodies, for as long as the buffer lasts,
  // they are short, and it returns true. It may read kOverread bytes from a body's start.
  static constexpr size_t kOverread = 144;
  template <class TakeEvent>
  void skim_events(size_t most, TakeEvent take) {
    const std::string_view bytes = input_.peek(kSkimBytes);
    if (bytes.size() < kOverread + 6) return;
    const char* const last_start = bytes.data() + bytes.size() - (kOverread + 6);
    const char* at = bytes.data();
    uint64_t left = left_;
    for (; at <= last_start && most > 0; --most) {
      const char* field = at;
      uint64_t room = left;
      if (room == 0) {
        uint32_t length = 0;
        std::memcpy(&length, at, sizeof length);
        room = length;
        field += sizeof length;
      }
      const size_t size = static_cast<uint8_t>(field[1]);
      if (field[0] != (kEventField << 3 | 2) || size >= 0x80 || size + 2 > room) break;
      if (!take(field + 2, size)) break;
      left = room - size - 2;
      at = field + 2 + size;
    }
    left_ = left;
    input_.skip(at - bytes.data());
  }

 private:
  static constexpr size_t kSkimBytes = 1 << 10;

  void pass_damage();

  Input& input_;
  Losses& losses_;
  Shape shape_;
  uint64_t left_;  // bytes of the present message
};

}  // namespace footfall::memsys
