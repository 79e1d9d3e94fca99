#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  footfall::test::fuzz_importer({data, size}, "memtrace");
  return 0;
}
