#include "formats/text/evidence.h"

#include <algorithm>
#include <bit>

#include "formats/text/fields.h"

namespace footfall::text {

bool shows_hex(std::string_view address) {
  const Spelling spelling = spelling_of(address);
  return spelling == Spelling::kPrefixed || spelling == Spelling::kHexLetters ||
         (address.size() > 1 && address[0] == '0' && parse_hex(address));
}

bool look_like_sizes(std::span<const uint64_t> values) {
  const auto usual =
      std::ranges::count_if(values, [](uint64_t size) { return std::has_single_bit(size); });
  return 4 * usual >= 3 * std::ssize(values);
}

bool look_like_times(std::span<const uint64_t> values) {
  // The threads of a profiler write in turns, so its timestamps often fall.
  constexpr uint64_t kLeastClockReading = 1'000'000'000;
  // Thread numbers that go round in order rise too, and fall once in each round.
  constexpr size_t kRisesForAFall = 64;
  size_t rises = 0;
  size_t falls = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    rises += values[i] > values[i - 1] ? 1 : 0;
    falls += values[i] < values[i - 1] ? 1 : 0;
  }
  return rises >= kRisesForAFall * falls || std::ranges::min(values) >= kLeastClockReading;
}

bool is_size_in_decimal(std::string_view digits) {
  const uint64_t size = parse_decimal(digits).value_or(0);
  return size > 9 && std::has_single_bit(size);
}

bool is_size_in_hex(std::string_view digits) {
  const uint64_t size = parse_hex(digits).value_or(0);
  return size > 9 && std::has_single_bit(size);
}

}  // namespace footfall::text
