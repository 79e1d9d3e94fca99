#include "base/snappy.h"

#include <snappy-c.h>

#include <bit>
#include <boost/crc.hpp>
#include <memory>

#include "base/bytes.h"

namespace footfall {

namespace {

constexpr std::string_view kMagic{"\xff\6\0\0sNaPpY", 10};
constexpr size_t kFrameHeaderBytes = 4;
constexpr size_t kMaxFrameContent = 64 << 10;

// The low two bits of a data frame's type. Frames with no checksum are DynamoRIO's addition.
constexpr uint32_t kIsStored = 1;
constexpr uint32_t kHasNoChecksum = 2;
constexpr uint32_t kLastDataType = 3;
constexpr uint32_t kFirstSkippableType = 0x80;

uint32_t masked_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1edc6f41, 0xffffffff, 0xffffffff, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<uint32_t>(crc32c.checksum()), 15) + 0xa282ead8;
}

class Decoder {
 public:
  explicit Decoder(Input packed) : packed_(std::move(packed)) {}

  const std::string& name() const { return packed_.name(); }

  size_t read(char* buffer, size_t capacity) {
    while (rest_.empty() && !packed_.peek(1).empty()) take_frame();
    if (rest_.empty() && !packed_.damage().empty()) throw Error(packed_.damage());
    const size_t count = rest_.copy(buffer, capacity);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  ByteReader take(size_t count) {
    const std::string_view bytes = packed_.peek(count).substr(0, count);
    if (bytes.size() < count) throw Error("cannot unpack further: the snappy data is cut");
    packed_.skip(count);
    return ByteReader(bytes);
  }

  void take_frame() {
    const auto header = take(kFrameHeaderBytes).fixed<uint32_t>();
    const uint32_t type = header & 0xff;
    ByteReader frame = take(header >> 8);
    if (type >= kFirstSkippableType) return;

    const bool has_checksum = (type & kHasNoChecksum) == 0;
    const uint32_t checksum = has_checksum ? frame.fixed<uint32_t>() : 0;
    std::string_view content = frame.rest();
    bool is_sound = type <= kLastDataType;
    if (is_sound && (type & kIsStored) == 0) {
      size_t size = content_.size();
      is_sound =
          snappy_uncompress(content.data(), content.size(), content_.data(), &size) == SNAPPY_OK;
      content = {content_.data(), size};
    }
    if (!is_sound || (has_checksum && checksum != masked_checksum(content))) {
      throw Error("cannot unpack further: the snappy data is damaged");
    }
    rest_ = content;
  }

  Input packed_;
  std::string content_ = std::string(kMaxFrameContent, '\0');
  std::string_view rest_;
};

}  // namespace

bool is_snappy(std::string_view head) { return head.starts_with(kMagic); }

Input open_snappy(Input packed) {
  auto decoder = std::make_shared<Decoder>(std::move(packed));
  return {decoder->name(),
          [decoder](char* buffer, size_t capacity) { return decoder->read(buffer, capacity); }};
}

}  // namespace footfall
