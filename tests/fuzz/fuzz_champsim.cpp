#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  for (const auto format : {"champsim", "champsim-cloudsuite"})
    footfall::test::fuzz_importer({data, size}, format);
  return 0;
}
