// Numbers and names as people write and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

// "1500", "1_500", "1.5k", "2M", "3G" or "1e6", in powers of ten.
std::optional<uint64_t> parse_count(std::string_view text);
// "64", "48K", "35.75M", "1GiB", in powers of two.
std::optional<uint64_t> parse_bytes(std::string_view text);

std::string with_commas(uint64_t count);                     // 1,234,567
std::string short_count(uint64_t count);                     // 1.23 M
std::string short_bytes(uint64_t bytes);                     // 48 KiB
std::string short_time(uint64_t nanoseconds);                // 1.25 ms
std::string percent(uint64_t part, uint64_t whole);          // 12.3%
std::string counted(uint64_t count, std::string_view noun);  // 1 thread, 2 threads, 2 accesses
std::string duration(double nanoseconds);                    // 1.250 ms
// With the fewest digits that read back the same, and ".0" if it is whole, as Python prints it.
std::string real_number(double value);

// Safe to show on a terminal: control characters and broken UTF-8 become \xNN.
std::string printable(std::string_view text);

// The start of some text from an input, printable and in quotes, for a message.
std::string excerpt(std::string_view text);

// As a shell would need it typed.
std::string shell_words(const std::vector<std::string>& words);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string hexadecimal(std::string_view bytes);
std::string lower_case(std::string_view text);
std::string_view base_name(std::string_view path);

}  // namespace footfall
