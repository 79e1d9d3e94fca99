#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  footfall::test::analyse({data, size}, "xctrace");
  return 0;
}
