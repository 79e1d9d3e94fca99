// Tests of what a column of a file's first lines holds. Many formats are only columns of numbers,
// so a line that parses is no evidence for a format until its values are of the right kind too.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace footfall::text {

// Whether it has 0x, a hex letter, or the leading zero of a padded address.
bool shows_hex(std::string_view address);

// Whether most are powers of two, as the sizes of a processor's accesses are.
bool look_like_sizes(std::span<const uint64_t> values);

// Whether they hardly ever fall, or are all as large as a clock's readings.
bool look_like_times(std::span<const uint64_t> values);

// Whether the digits of a size make a power of two only when they are read in this radix: "16" in
// decimal, or "10" in hex.
bool is_size_in_decimal(std::string_view digits);
bool is_size_in_hex(std::string_view digits);

}  // namespace footfall::text
