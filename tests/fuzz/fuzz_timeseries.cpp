// A stored time series: the bytes as one sample, as what follows a sound one, and as CSV rows.
#include "fuzz/analyse.h"
#include "support/foreign_traces.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall::test;
  const std::string bytes(data, size);
  const std::string start =
      bytes_field(1, bytes_field(1, "fuzz")) + bytes_field(2, varint_field(3, 5));
  list_series(start + bytes_field(2, bytes));
  list_series(framed_message(start) + bytes);
  list_series(
      "window_number,thread_id,read_count,write_count,total_refs,wss_exact,wss_approx,timestamp\n" +
      bytes);
  return 0;
}
