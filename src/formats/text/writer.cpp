#include "formats/text/writer.h"

namespace footfall::text {

namespace {

constexpr size_t kMaxRowBytes = 96;

// Copied whole, so that nothing branches on which it is.
struct Words {
  char text[15];
  uint8_t size;
};
constexpr Words kWords[2][2] = {{{",READ,HIT\r\n", 11}, {",READ,MISS\r\n", 12}},
                                {{",WRITE,HIT\r\n", 12}, {",WRITE,MISS\r\n", 13}}};

}  // namespace

void CsvWriter::write_header() {
  file_.write("timestamp,thread_id,address,mem_op,hit_miss");
  if (has_sizes_) file_.write(",size");
  if (has_instructions_) file_.write(",instruction_address");
  file_.write("\r\n");
}

void CsvWriter::begin(const ImageInfo& image) {
  if (images() > 1) return;
  has_sizes_ = keeps_all_ && image.has_sizes;
  has_instructions_ = keeps_all_ && image.has_instruction_addresses;
  write_header();
}

void CsvWriter::finish() {
  if (images() == 0) write_header();
}

void CsvWriter::take(const AccessBatch& whole) {
  // Copies, which the stores of text cannot be taken to change.
  const AccessBatch batch = whole;
  ClockPrinter clock = clock_;
  const bool has_more = has_sizes_ || has_instructions_;

  char thread_text[16 + kDigitSlack];
  const size_t thread_size =
      put_text(put_decimal(put_text(thread_text, ","), batch.thread), ",0x") - thread_text;

  char* out = file_.room(batch.size() * kMaxRowBytes + kDigitSlack);
  for (size_t i = 0; i < batch.size(); ++i) {
    out = clock.put(out, batch.time_at(i));
    if (batch.threads.empty()) {
      std::memcpy(out, thread_text, 16);
      out += thread_size;
    } else {
      out = put_text(put_decimal(put_text(out, ","), batch.threads[i]), ",0x");
    }
    out = put_hex(out, batch.addresses[i]);
    const Words& words = kWords[is_write(batch.sites[i]) ? 1 : 0][batch.misses[i] ? 1 : 0];
    std::memcpy(out, &words, sizeof words);
    out += words.size;
    if (has_more) {
      const Site& site = catalog_.site(batch.sites[i]);
      out -= 2;
      if (has_sizes_) out = put_decimal(put_text(out, ","), site.size);
      if (has_instructions_) out = put_hex(put_text(out, ",0x"), site.instruction_address);
      out = put_text(out, "\r\n");
    }
  }
  file_.advance_to(out);
  clock_ = clock;
}

}  // namespace footfall::text
