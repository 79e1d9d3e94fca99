// Protobuf's numbers of up to eight bytes, with no loop.
#pragma once

#include <cstdint>

namespace footfall::memsys {

constexpr uint64_t kTopBits = 0x8080808080808080;

// The low seven bits of each of eight bytes, side by side; and the reverse.
constexpr uint64_t squeeze(uint64_t bytes) {
  bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
  bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
  return (bytes & 0x000000000fffffff) | (bytes & 0x0fffffff00000000) >> 4;
}

constexpr uint64_t spread(uint64_t bits) {
  bits = (bits & 0x000000000fffffff) | (bits << 4 & 0x0fffffff00000000);
  bits = (bits & 0x00003fff00003fff) | (bits << 2 & 0x3fff00003fff0000);
  return (bits & 0x007f007f007f007f) | (bits << 1 & 0x7f007f007f007f00);
}

}  // namespace footfall::memsys
