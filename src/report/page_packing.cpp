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

// Inside a script element, only "</" and "<!" can start anything that is not text.
void append_as_json(const Json& value, std::string& out) {
  for (const char c : value.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if ((c == '/' || c == '!') && out.ends_with('<')) out.replace(out.size() - 1, 1, "\\u003c");
    out += c;
  }
}

// It writes the text as it goes, since a second tree of the data would take longer than the first.
class PagePacker {
 public:
  explicit PagePacker(size_t text_bytes) : text_bytes_(text_bytes) {}

  std::string pack(const Json& data, const Json& attachments) {
    out_ = "{";
    write_members(data, attachments);
    begin_member("$strings");
    append_as_json(strings_, out_);
    begin_member("$shapes");
    append_as_json(shapes_, out_);
    return std::move(out_) + '}';
  }

 private:
  void begin_item() {
    if (!out_.ends_with('{') && !out_.ends_with('[')) out_ += ',';
  }

  void begin_member(const std::string& key) {
    begin_item();
    append_as_json(key, out_);
    out_ += ':';
  }

  // The members of `more` take the place of the object's own, unless both are objects.
  void write_members(const Json& object, const Json& more) {
    for (const auto& [key, value] : object.items()) {
      begin_member(key);
      const auto other = more.find(key);
      if (other != more.end() && other->is_object() && value.is_object()) {
        write_object(value, *other);
      } else {
        write(other != more.end() ? *other : value, false);
      }
    }
    for (const auto& [key, value] : more.items()) {
      if (object.contains(key)) continue;
      begin_member(key);
      write(value, false);
    }
  }

  void write_object(const Json& object, const Json& more) {
    out_ += '{';
    write_members(object, more);
    out_ += '}';
  }

  void write(const Json& value, bool is_packed) {
    if (value.is_number_unsigned()) return write_number(value.get<uint64_t>(), 10);
    if (value.is_string())
      return write_text(clipped(value.get_ref<const std::string&>()), is_packed);
    if (value.is_binary()) return write_text(in_base64(value.get_binary()), is_packed);
    if (!value.is_structured()) return append_as_json(value, out_);
    if (value.is_object() && !is_packed) return write_object(value, Json());
    if (is_packed || value.size() < kLeastPackedRows || !value.front().is_object())
      return write_list(value, is_packed);
    out_ += R"({"$packed":)";
    write_list(value, true);
    out_ += '}';
  }

  void write_list(const Json& value, bool is_packed) {
    out_ += '[';
    if (is_packed) write_number(value.is_object() ? shape_of(value) : 0, 10);
    const bool is_too_long =
        value.is_array() && value.size() > kMostTextsInList && value.front().is_string();
    for (size_t count = 0; const Json& item : value) {
      begin_item();
      if (is_too_long && count++ == kMostTextsInList) {
        write_text(fmt::format("[{} more did not fit in the page]",
                               with_commas(value.size() - kMostTextsInList)),
                   is_packed);
        break;
      }
      write(item, is_packed);
    }
    out_ += ']';
  }

  void write_number(uint64_t number, int base) {
    std::array<char, 20> digits{};
    out_.append(digits.data(),
                std::to_chars(digits.data(), digits.data() + digits.size(), number, base).ptr);
  }

  void write_text(const std::string& words, bool is_packed) {
    if (!is_packed) return append_as_json(words, out_);
    const auto [found, is_new] = string_numbers_.try_emplace(words, strings_.size());
    if (is_new) strings_.push_back(words);
    out_ += '"';
    write_number(found->second, 36);
    out_ += '"';
  }

  size_t shape_of(const Json& object) {
    keys_.clear();
    for (auto item = object.begin(); item != object.end(); ++item) keys_.emplace_back(item.key());
    const auto [found, is_new] = shape_numbers_.try_emplace(keys_, shape_numbers_.size() + 1);
    if (is_new) shapes_.push_back(keys_);
    return found->second;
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
  std::string out_;
  std::vector<std::string_view> keys_;  // of the object whose shape was last looked for
  Json strings_ = Json::array();
  Json shapes_ = Json::array();
  std::unordered_map<std::string, size_t> string_numbers_;
  std::map<std::vector<std::string_view>, size_t> shape_numbers_;
  std::unordered_map<std::string_view, std::string> clips_;
  std::unordered_map<std::string, size_t> clip_counts_;
};

}  // namespace

std::string pack_page_data(const Json& data, const Json& attachments, size_t text_bytes) {
  return PagePacker(text_bytes).pack(data, attachments);
}

}  // namespace footfall
