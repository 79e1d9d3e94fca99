#include "formats/memsys/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::memsys {

namespace {

struct Key {
  std::string_view name;
  uint64_t Config::*number = nullptr;
  uint64_t least = 0;
  uint64_t most = UINT64_MAX;
  bool Config::*flag = nullptr;
  std::string Config::*text = nullptr;
};

constexpr std::array kKeys = {
    Key{"cache_line_size", &Config::cache_line_size, 1, 4096},
    Key{"hll_bits", &Config::hll_bits, 4, 16},
    Key{"sample_hll_bits", &Config::sample_hll_bits, 4, 16},
    Key{"sample_window_refs", &Config::sample_window_refs, 1, UINT32_MAX},
    Key{"max_mem_refs", &Config::max_mem_refs},
    Key{"instruction_threshold", &Config::instruction_threshold, 0},
    Key{.name = "enable_trace", .flag = &Config::enable_trace},
    Key{.name = "wss_stat_tracking", .flag = &Config::wss_stat_tracking},
    Key{.name = "wss_exact_tracking", .flag = &Config::wss_exact_tracking},
    Key{.name = "wss_hll_tracking", .flag = &Config::wss_hll_tracking},
    Key{.name = "enable_instruction_threshold", .flag = &Config::enable_instruction_threshold},
    Key{.name = "pb_trace_output", .text = &Config::pb_trace_output},
    Key{.name = "pb_timeseries_output", .text = &Config::pb_timeseries_output}};

// Up to a comment, which starts a word.
std::string_view without_comment(std::string_view text) {
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_word = i == 0 || text[i - 1] == ' ' || text[i - 1] == '\t';
    if (quote == 0 && starts_word && (text[i] == '#' || text[i] == ';')) return text.substr(0, i);
    if (text[i] == quote) {
      quote = 0;
    } else if (quote == 0 && text[i] == '"') {
      quote = text[i];
    }
  }
  return text;
}

// Trimmed, without quotes around it, and without the empty cells that a spreadsheet adds.
std::string_view bare(std::string_view text) {
  text = text::trim_cell(text.substr(0, text.find_last_not_of(",; \t") + 1));
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') &&
                         text.find(text[0], 1) == text.size() - 1;
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// "1,000" and "2.000" may be a thousand or a fraction, and "1.23457E+11" has lost its digits.
std::optional<uint64_t> parse_number(std::string_view value) {
  if (value.find_first_of(".,") != value.npos) return text::parse_decimal(value);
  std::string count(value);
  if (const size_t plus = lower_case(count).find("e+"); plus != count.npos)
    count.erase(plus + 1, 1);
  return parse_count(count);
}

// Returns what the value should have been, or nothing.
std::string assign(const Key& key, std::string_view value, Config& config) {
  if (key.text != nullptr) {
    config.*key.text = value;
    return value.empty() || value.find('\0') != value.npos ? "the start of a file's name" : "";
  }
  if (key.flag != nullptr) {
    const std::string word = lower_case(value);
    config.*key.flag = word == "true" || word == "1" || word == "yes" || word == "on";
    const bool is_off = word == "false" || word == "0" || word == "no" || word == "off";
    return config.*key.flag || is_off ? "" : "true or false";
  }
  const std::optional<uint64_t> number = parse_number(value);
  config.*key.number = number.value_or(0);
  if (key.number == &Config::cache_line_size && !std::has_single_bit(config.cache_line_size)) {
    return "a power of two";
  }
  if (!number) return "a whole number, in digits alone";
  if (*number >= key.least && *number <= key.most) return "";
  return fmt::format("a number from {} to {}", key.least, key.most);
}

}  // namespace

Config read_config(Input& input, const std::function<void(const std::string&)>& warn) {
  Config config;
  std::map<std::string_view, uint64_t> set_at;
  std::vector<std::string> warnings;
  LineReader lines(input);
  for (std::string_view whole; lines.next(whole);) {
    const std::string_view line = bare(without_comment(bare(whole)));
    if (line.empty() || line == "\x1a") continue;
    if (line.find('\0') != line.npos || lines.was_cut()) {
      throw Error(lines.place() + ": expected a line of key=value, found " + excerpt(line));
    }
    // Other separators count only after a known key, since a title may hold them too.
    const size_t separator = std::min(line.find('='), line.size());
    const auto key_before = [&](size_t end) {
      return std::ranges::find(kKeys, text::plain_name(line.substr(0, end)),
                               [](const Key& key) { return text::plain_name(key.name); });
    };
    size_t end = separator;
    if (end == line.size()) end = std::min(line.find_first_of(":,; \t"), end);
    const auto* const key = key_before(end);
    if (key == kKeys.end()) {
      warnings.push_back(separator < line.size()
                             ? fmt::format("{}: unknown key {}, which is ignored", lines.place(),
                                           excerpt(bare(line.substr(0, end))))
                             : fmt::format("{}: passed over {}, which is not key=value",
                                           lines.place(), excerpt(line)));
      continue;
    }
    const std::string_view value = bare(line.substr(std::min(end + 1, line.size())));
    if (const std::string expected = assign(*key, value, config); !expected.empty()) {
      throw Error(fmt::format("{}: {} must be {}, and is {}", lines.place(), key->name, expected,
                              excerpt(value)));
    }
    if (const uint64_t earlier = std::exchange(set_at[key->name], lines.number()); earlier != 0) {
      warnings.push_back(fmt::format("{}: {} was set in line {} too; this later value is used",
                                     lines.place(), key->name, earlier));
    }
  }
  if (!input.damage().empty()) throw Error(input.name() + ": " + input.damage());
  if (config.enable_instruction_threshold && config.instruction_threshold == 0) {
    throw Error(input.name() + ": instruction_threshold is enabled, and is 0");
  }
  constexpr size_t kMostWarnings = 20;
  if (warnings.size() > kMostWarnings && set_at.empty()) {
    throw Error(warnings[0] + "; no line sets a key, so this is not a profiler's configuration");
  }
  for (const std::string& warning : warnings) warn(warning);
  return config;
}

}  // namespace footfall::memsys
