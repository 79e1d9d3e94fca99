#include "symbols/source_digests.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <md5.h>

#include <array>

#include "base/bytes.h"
#include "base/error.h"

namespace footfall {

namespace {

using Md5 = std::array<uint8_t, MD5_DIGEST_LENGTH>;

std::string in_hex(const Md5& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

// Passes over a value of one of the forms that DWARF 5 allows in a line table's header.
void skip_form(ByteReader& in, uint64_t form, size_t offset_bytes) {
  switch (form) {
    case DW_FORM_string:
      while (in.fixed<char>() != '\0') continue;
      return;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
      return void(in.bytes(offset_bytes));
    case DW_FORM_udata:
    case DW_FORM_strx:
      return void(in.varint());
    case DW_FORM_block:
      return void(in.text());
    case DW_FORM_data1:
      return void(in.bytes(1));
    case DW_FORM_data2:
      return void(in.bytes(2));
    case DW_FORM_data4:
      return void(in.bytes(4));
    case DW_FORM_data8:
      return void(in.bytes(8));
    default:
      throw BadData("a line table has an unknown form");
  }
}

// Reads the list of folders or that of files, and returns the digests in it.
std::vector<std::string> read_entries(ByteReader& in, size_t offset_bytes) {
  struct Column {
    uint64_t content;
    uint64_t form;
  };
  std::vector<Column> columns(in.fixed<uint8_t>());
  for (Column& column : columns) column = {in.varint(), in.varint()};
  std::vector<std::string> digests;
  for (size_t entries = in.count(); entries > 0; --entries) {
    for (const Column& column : columns) {
      if (column.content == DW_LNCT_MD5 && column.form == DW_FORM_data16) {
        // The GNU assembler writes zeros for a file whose digest it was not told.
        const auto digest = in.fixed<Md5>();
        digests.push_back(digest == Md5{} ? "" : in_hex(digest));
      } else {
        skip_form(in, column.form, offset_bytes);
      }
    }
  }
  return digests;
}

}  // namespace

std::string md5_of(std::string_view bytes) {
  MD5_CTX context;
  MD5Init(&context);
  MD5Update(&context, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  Md5 digest;
  MD5Final(digest.data(), &context);
  return in_hex(digest);
}

std::vector<std::string> digests_in_line_table(std::string_view section, uint64_t offset) {
  try {
    ByteReader in(section);
    in.bytes(offset);
    const size_t offset_bytes = in.fixed<uint32_t>() == UINT32_MAX ? 8 : 4;
    if (offset_bytes == 8) in.bytes(8);  // the length, in 64-bit DWARF
    if (in.fixed<uint16_t>() != 5) return {};
    // The sizes of an address and a segment, the header's length, and five bytes that describe
    // the line program come before the number of its opcodes and their lengths.
    in.bytes(2 + offset_bytes + 5);
    in.bytes(in.fixed<uint8_t>() - 1);
    read_entries(in, offset_bytes);
    return read_entries(in, offset_bytes);
  } catch (const BadData&) {
    return {};
  }
}

}  // namespace footfall
