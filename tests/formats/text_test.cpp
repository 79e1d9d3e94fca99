#include <gtest/gtest.h>

#include <charconv>

#include "base/error.h"
#include "formats/text/reader.h"
#include "formats/text/scanner.h"
#include "support/dice.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

using Trace = std::vector<PlainAccess>;

struct TextReading {
  Trace accesses;
  std::vector<Loss> losses;
  std::string notes;
};

// The input arrives a few bytes at a time, so that every boundary falls somewhere awkward.
TextReading read_text(std::string_view text, std::optional<text::Radix> radix = {}) {
  const size_t step = text.size() < 1000 ? 3 : 50'000;
  Input input("t.csv", [&](char* buffer, size_t /*capacity*/) {
    const size_t count = text.copy(buffer, step);
    text.remove_prefix(count);
    return count;
  });
  Catalog catalog;
  AccessLog log(catalog);
  Losses losses;
  std::string notes;
  LineReader lines(input);
  const auto notify = [&](const std::string& note) { notes += note; };
  text::read(lines, radix, {catalog, log, losses, notify, /*needs_details=*/false});
  return {log.accesses.at(0), losses.list(), notes};
}

std::string error_of(std::string_view text) {
  try {
    read_text(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string utf16(std::string_view text, bool big_endian) {
  std::string wide;
  for (const char c : text) wide += big_endian ? std::string{0, c} : std::string{c, 0};
  return wide;
}

TEST(TextTrace, ReadsTheSameHoweverItIsSaved) {
  const std::string clean = "1,0x7f00,R,8\n2,0x10,W,4\n";
  const std::vector<std::string> spellings = {
      clean,
      "1 0x7f00 R 8\n2  0x10\tW 4",
      "1;0x7F00;read;8\r\n2;0X10;WRITE;4\r\n",
      "1\t0x0x7f00\tL\t8\r2\t0x0x10\tS\t4\r",
      "\xef\xbb\xbf\"1\",\"0x7f00\",\"0\",\"8\"\n\n,,,\n'2', '0x10' ,1,4.0,\n",
      "\xff\xfe" + utf16(clean, false),
      "\xfe\xff" + utf16(clean, true),
      utf16(clean, false),
      "# made by hand\n1.5,0x7f00,R,8 # first\n1.3E+16,0x10,W,4\n",
      "#N/A,0x7f00,R,8\n#REF!,0x10,W,4\n",
      "1,32512,R,8\n2,16,W,4\n",
      "1,7f00,R,8\n2,10,W,4\n",
      "Size (bytes),OP,note,Address\n8,R,\"a, b\",0x7f00\n4,W,,0x10\n",
      "# op addr size\nR 0x7f00 8\nW 0x10 4\n",
      "time,addr,op,size\n1,0x7f00,R,8\ntime,addr,op,size\n2,0x10,W,4\n",
      "My trace\nexported today\n\ntime,addr,op,size\n" + clean};
  for (const std::string& text : spellings) {
    const TextReading reading = read_text(text);
    EXPECT_EQ(reading.accesses, (Trace{{0, 0x7f00, 8, false}, {0, 0x10, 4, true}})) << text;
    EXPECT_TRUE(reading.losses.empty()) << text;
  }
}

TEST(TextTrace, ScansNumbersAlikeWithAndWithoutVectors) {
  Dice dice(1);
  for (int i = 0; i < 100'000; ++i) {
    const std::string_view letters = dice.one_in(2) ? "0123456789" : "0123456789abcdefABCDEF";
    std::string text(24 + Input::kSlack, '1');
    for (size_t k = 0; k < 24; ++k) {
      text[k] =
          dice.one_in(20) ? static_cast<char>(dice.any()) : letters[dice.below(letters.size())];
    }
    const std::string_view line(text.data(), dice.below(24));
    for (const int radix : {10, 16}) {
      text::Scanner scanner(line, true);
      if (scanner.has_hex_prefix()) continue;
      uint64_t value = 0;
      uint64_t expected = 0;
      const auto [stop, error] = std::from_chars(line.begin(), line.end(), expected, radix);
      const bool is_number = error == std::errc{} && stop - line.begin() <= (radix == 10 ? 20 : 16);
      ASSERT_EQ(radix == 10 ? scanner.decimal(value) : scanner.hex(value), is_number) << line;
      ASSERT_EQ(value, is_number ? expected : 0) << line;
      ASSERT_EQ(scanner.rest().data(), is_number ? stop : line.data()) << line;
    }
  }
}

TEST(TextTrace, GoesByTheHeaderForThreadsAndMissingSizes) {
  EXPECT_EQ(
      read_text("timestamp,thread_id,address,mem_op,hit_miss\n1,7,0x40,READ,MISS\n2,9,0x80,M,HIT\n")
          .accesses,
      (Trace{{7, 0x40, 1, false}, {9, 0x80, 1, false}, {9, 0x80, 1, true}}));
}

TEST(TextTrace, NamesEveryLineThatItDoesNotTake) {
  const TextReading reading = read_text(
      "A "
      "title\n1,0x7f00,Q,8\n2,0x40,R,8\n3,1.4E+14,R,8\n4,0x80,R,0\n5,0x80,R\n6,0x1ffffffffffffffff,"
      "R,1\n" +
      std::string(100'000, 'x') + "\n7,0xc0,W,1,2\n8,0xc0,W,1\n");
  EXPECT_EQ(reading.accesses, (Trace{{0, 0x40, 8, false}, {0, 0xc0, 1, true}}));
  EXPECT_EQ(reading.notes, "t.csv:1: passed over the title 'A title'");
  const std::vector<std::string> starts = {
      "t.csv:2: expected R or W",           "t.csv:4: the address '1.4E+14' has been rounded",
      "t.csv:5: expected a size",           "t.csv:6: expected 4 values, found 3",
      "t.csv:7: expected an address",       "t.csv:8: the line is longer",
      "t.csv:9: expected 4 values, found 5"};
  ASSERT_EQ(reading.losses.size(), starts.size());
  for (size_t i = 0; i < starts.size(); ++i) {
    EXPECT_TRUE(reading.losses[i].detail.starts_with(starts[i])) << reading.losses[i].detail;
  }
}

TEST(TextTrace, NeverGuessesTheRadixSilently) {
  EXPECT_EQ(read_text("1,0x40,R,1\n2,100,R,1\n").losses.at(0).kind, "guessed-radix");
  EXPECT_EQ(read_text("1,0x40,R,1\n2,100,R,1\n", text::Radix::kDecimal).accesses.at(1).address,
            100U);

  std::string late_letters;
  while (late_letters.size() < 1'200'000) late_letters += "1,4010,R,8\n";
  late_letters += "1,40a0,R,8\n";
  EXPECT_NE(error_of(late_letters).find("--input-format text-hex"), std::string::npos);
  EXPECT_EQ(read_text(late_letters, text::Radix::kHex).accesses.at(0).address, 0x4010U);
}

TEST(TextTrace, WithNothingReadableIsAnErrorThatSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "empty"},
      {"addr,op\n", "a header, but no accesses"},
      {"addr,op,addr\n1,R,2\n", "two columns named 'addr'"},
      {"1,1.4E+14,R,8\n", "t.csv:1: the address '1.4E+14' has been rounded"},
      {"\n\177ELF\2\1", "t.csv:2: expected a footfall recording, another tool's"},
      {"0x4005d0: R 0x7ffc 8\n", "found '0x4005d0: R 0x7ffc 8'"}};
  for (const auto& [text, message] : cases) {
    EXPECT_NE(error_of(text).find(message), std::string::npos) << error_of(text);
  }
}

}  // namespace
}  // namespace footfall::test
