#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const bool is_trace_dat = size > 0 && data[0] == '\x17';
  footfall::test::analyse({data, size}, is_trace_dat ? "trace-dat" : "perf");
  return 0;
}
