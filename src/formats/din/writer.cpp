#include "formats/din/writer.h"

#include "base/digits.h"

namespace footfall::din {

void Writer::take(const AccessBatch& batch) {
  constexpr size_t kMaxLineBytes = 20;
  char* out = file_.room(batch.size() * kMaxLineBytes + kDigitSlack);
  for (size_t i = 0; i < batch.size(); ++i) {
    out = put_text(out, is_write(batch.sites[i]) ? "1 " : "0 ");
    out = put_text(put_hex(out, batch.addresses[i]), "\n");
  }
  file_.advance_to(out);
}

}  // namespace footfall::din
