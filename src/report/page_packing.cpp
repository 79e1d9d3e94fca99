#include "report/page_packing.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/text.h"

namespace footfall {

namespace {

constexpr size_t kLeastPackedRows = 64;
constexpr size_t kMostTextsInList = 1024;

std::string in_base64(const std::vector<uint8_t>& bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string out;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    uint32_t bits = 0;
    for (size_t i = at; i < at + 3; ++i) bits = bits << 8 | (i < bytes.size() ? bytes[i] : 0);
    for (size_t i = 0; i < 4; ++i)
      out += at + i <= bytes.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return out;
}

class PagePacker {
 public:
  explicit PagePacker(size_t text_bytes) : text_bytes_(text_bytes) {}

  Json pack(const Json& data, const Json& attachments) {
    Json root = converted(data, false);
    root.update(converted(attachments, false), true);
    root["$strings"] = std::move(strings_);
    root["$shapes"] = std::move(shapes_);
    return root;
  }

 private:
  Json converted(const Json& value, bool is_packed) {
    if (value.is_string()) return text(clipped(value.get_ref<const std::string&>()), is_packed);
    if (value.is_binary()) return text(in_base64(value.get_binary()), is_packed);
    if (!value.is_structured()) return value;
    if (value.is_object() && !is_packed) {
      Json object = Json::object();
      for (auto item = value.begin(); item != value.end(); ++item)
        object[item.key()] = converted(*item, false);
      return object;
    }
    if (!is_packed && value.size() >= kLeastPackedRows && value.front().is_object())
      return {{"$packed", converted(value, true)}};

    Json items = Json::array();
    if (is_packed) items.push_back(value.is_object() ? shape_of(value) : 0);
    const bool is_too_long =
        value.is_array() && value.size() > kMostTextsInList && value.front().is_string();
    for (size_t count = 0; const Json& item : value) {
      if (is_too_long && count++ == kMostTextsInList) break;
      items.push_back(converted(item, is_packed));
    }
    if (is_too_long)
      items.push_back(text(fmt::format("[{} more did not fit in the page]",
                                       with_commas(value.size() - kMostTextsInList)),
                           is_packed));
    return items;
  }

  size_t shape_of(const Json& object) {
    std::vector<std::string_view> keys;
    keys.reserve(object.size());
    for (auto item = object.begin(); item != object.end(); ++item) keys.emplace_back(item.key());
    const auto [found, is_new] = shape_numbers_.try_emplace(keys, shape_numbers_.size() + 1);
    if (is_new) shapes_.push_back(keys);
    return found->second;
  }

  Json text(const std::string& words, bool is_packed) {
    if (!is_packed) return words;
    const auto [found, is_new] = string_numbers_.try_emplace(words, strings_.size());
    if (is_new) strings_.push_back(words);
    std::array<char, 16> digits{};
    return std::string(
        digits.data(),
        std::to_chars(digits.data(), digits.data() + digits.size(), found->second, 36).ptr);
  }

  // The middle goes, because the end of a path is its most useful part. Different texts stay
  // different, since the page tells functions apart by their names.
  const std::string& clipped(const std::string& whole) {
    if (whole.size() <= text_bytes_) return whole;
    std::string& clip = clips_[whole];
    if (!clip.empty()) return clip;
    const auto start_of_letter = [&](size_t at) {
      while (at > 0 && (whole[at] & 0xc0) == 0x80) --at;
      return at;
    };
    const size_t from = start_of_letter(text_bytes_ / 2);
    const size_t to = start_of_letter(whole.size() - text_bytes_ / 2);
    const auto with_mark = [&](const std::string& mark) {
      return fmt::format("{}[{} bytes cut{}]{}", whole.substr(0, from), to - from, mark,
                         whole.substr(to));
    };
    const size_t twins = clip_counts_[with_mark("")]++;
    return clip = with_mark(twins > 0 ? fmt::format(", variant {}", twins + 1) : "");
  }

  size_t text_bytes_;
  Json strings_ = Json::array();
  Json shapes_ = Json::array();
  std::unordered_map<std::string, size_t> string_numbers_;
  std::map<std::vector<std::string_view>, size_t> shape_numbers_;
  std::unordered_map<std::string_view, std::string> clips_;
  std::unordered_map<std::string, size_t> clip_counts_;
};

}  // namespace

std::string pack_page_data(const Json& data, const Json& attachments, size_t text_bytes) {
  const Json root = PagePacker(text_bytes).pack(data, attachments);
  // Inside a script element, only "</" and "<!" can start anything that is not text.
  std::string text;
  for (const char c : root.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if ((c == '/' || c == '!') && text.ends_with('<')) text.replace(text.size() - 1, 1, "\\u003c");
    text += c;
  }
  return text;
}

}  // namespace footfall
