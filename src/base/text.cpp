#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace footfall {

namespace {

__extension__ using Wide = unsigned __int128;

// `digits` may have a fraction, as long as the product is whole.
std::optional<uint64_t> scale(std::string_view digits, Wide factor) {
  Wide value = 0;
  Wide divisor = 1;
  bool in_fraction = false;
  bool any = false;
  for (const char c : digits) {
    if (c == '.' && !in_fraction) {
      in_fraction = true;
    } else if (c >= '0' && c <= '9') {
      value = value * 10 + (c - '0');
      if (in_fraction) divisor *= 10;
      if (value > UINT64_MAX || divisor > UINT64_MAX) return std::nullopt;
      any = true;
    } else if (c != '_') {
      return std::nullopt;
    }
  }
  value *= factor;
  if (!any || value % divisor != 0 || value / divisor > UINT64_MAX) return std::nullopt;
  return static_cast<uint64_t>(value / divisor);
}

Wide power(unsigned base, size_t exponent) {
  Wide result = 1;
  while (exponent-- > 0) result *= base;
  return result;
}

std::optional<uint64_t> with_prefix(std::string_view text, unsigned base) {
  const size_t prefix = text.empty() ? text.npos : std::string_view("kmgt").find(text.back());
  if (prefix == text.npos) return scale(text, 1);
  return scale(trim(text.substr(0, text.size() - 1)), power(base, prefix + 1));
}

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

// The length of the well-formed, printable UTF-8 sequence that starts `text`, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead < 0xc2 || lead > 0xf4 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (length == 0 || text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < kLeast[length] || reorders ? 0 : length;
}

}  // namespace

std::optional<uint64_t> parse_count(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const size_t e = lower.find('e');
  if (e == lower.npos) return with_prefix(lower, 1000);
  const std::optional<uint64_t> exponent = scale(std::string_view(lower).substr(e + 1), 1);
  if (!exponent || *exponent > 19) return std::nullopt;
  return scale(std::string_view(lower).substr(0, e), power(10, *exponent));
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  std::string lower = lower_case(trim(text));
  if (lower.ends_with('b')) lower.resize(lower.size() - (lower.ends_with("ib") ? 2 : 1));
  return with_prefix(trim(lower), 1024);
}

std::string with_commas(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string short_count(uint64_t count) {
  if (count < 1'000'000) return with_commas(count);
  auto value = static_cast<double>(count) / 1e6;
  const char* unit = "MGTPE";
  for (; value >= 999.5; value /= 1000) ++unit;
  return fmt::format("{} {}", three_digits(value), *unit);
}

std::string short_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; value >= 1024; value /= 1024) ++unit;
  std::string digits = three_digits(value);
  if (digits.find('.') != digits.npos) {
    digits.erase(digits.find_last_not_of('0') + 1);
    if (digits.back() == '.') digits.pop_back();
  }
  return fmt::format("{} {}iB", digits, *unit);
}

std::string percent(uint64_t part, uint64_t whole) {
  if (part == 0 || whole == 0) return "0%";
  if (part == whole) return "100%";
  const double share = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  if (share < 0.01) return "<0.01%";
  if (share > 99.9 && part < whole) return ">99.9%";
  return fmt::format("{:.{}f}%", share, share < 0.995 ? 2 : 1);
}

std::string counted(uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : plural);
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) out += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    out += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string real_number(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_not_of("-0123456789") == text.npos ? text + ".0" : text;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kMost = 48;
  return "'" + printable(text.substr(0, kMost)) + (text.size() > kMost ? "...'" : "'");
}

std::string shell_words(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 ||
           std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::string out;
  for (const std::string& word : words) {
    if (!out.empty()) out += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      out += word;
      continue;
    }
    out += '\'';
    for (const char c : word) out += c == '\'' ? "'\\''" : std::string(1, c);
    out += '\'';
  }
  return out;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != text.npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string short_time(uint64_t nanoseconds) {
  auto value = static_cast<double>(nanoseconds);
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return value < 999.5 ? fmt::format("{:.3g} s", value) : with_commas(std::llround(value)) + " s";
}

std::string duration(double nanoseconds) {
  for (const auto& [unit, size] :
       {std::pair("s", 1e9), std::pair("ms", 1e6), std::pair("us", 1e3)}) {
    if (nanoseconds >= size) return fmt::format("{:.3f} {}", nanoseconds / size, unit);
  }
  return fmt::format("{:.0f} ns", nanoseconds);
}

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes)
    digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return digits;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return out;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace footfall
