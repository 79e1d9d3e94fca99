// The numbers of perf's records, which are in the byte order of the machine that made them.
#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace footfall::perf {

// 64-bit numbers inside a record.
class Words {
 public:
  Words() = default;
  Words(std::string_view bytes, bool is_swapped) : bytes_(bytes), is_swapped_(is_swapped) {}

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size() / sizeof(uint64_t); }
  uint64_t operator[](size_t i) const {
    uint64_t word = 0;
    std::memcpy(&word, &bytes_[i * sizeof word], sizeof word);
    return is_swapped_ ? __builtin_bswap64(word) : word;
  }

 private:
  std::string_view bytes_;
  bool is_swapped_ = false;
};

// Every method throws BadData.
class Fields : public ByteReader {
 public:
  Fields(std::string_view bytes, bool is_swapped) : ByteReader(bytes), is_swapped_(is_swapped) {}

  uint16_t u16() { return is_swapped_ ? __builtin_bswap16(fixed<uint16_t>()) : fixed<uint16_t>(); }
  uint32_t u32() { return is_swapped_ ? __builtin_bswap32(fixed<uint32_t>()) : fixed<uint32_t>(); }
  uint64_t u64() { return is_swapped_ ? __builtin_bswap64(fixed<uint64_t>()) : fixed<uint64_t>(); }

  // So many groups of words.
  Words words(uint64_t count, size_t each = 1) {
    return {bytes(std::min<uint64_t>(count, UINT32_MAX) * each * sizeof(uint64_t)), is_swapped_};
  }

  // The text at the start of so many bytes, which zeros fill up.
  std::string_view padded_text(uint64_t count) {
    const std::string_view all = bytes(count);
    return all.substr(0, all.find('\0'));
  }
  std::string_view last_text() { return padded_text(rest().size()); }
  std::string_view sized_text() { return padded_text(u32()); }

  bool is_swapped() const { return is_swapped_; }

 private:
  bool is_swapped_;
};

struct RecordHeader {
  static constexpr size_t kBytes = 8;

  explicit RecordHeader(Fields& fields)
      : type(fields.u32()), misc(fields.u16()), size(fields.u16()) {}

  uint32_t type;
  uint16_t misc;
  uint16_t size;  // with the header
};

}  // namespace footfall::perf
