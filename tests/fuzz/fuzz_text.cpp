// Any bytes as an input: recognising, unpacking, decoding and the text reader.
#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  footfall::test::analyse({data, size}, "");
  return 0;
}
