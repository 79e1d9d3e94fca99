#include "fuzz/analyse.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using enum footfall::InputFormat;
  for (const auto format : {kChampSim, kCloudSuite})
    footfall::test::fuzz_importer({data, size}, format);
  return 0;
}
