// The reader of Python drivers: tokens, syntax and what it makes of them.
#include "metadata/made_up_files.h"
#include "metadata/python/driver.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  const MadeUpFiles files({{"a_profilers.py", std::string(data, size)}});
  try {
    python::read_driver(files, "a_profilers.py", EnvironmentPolicy::kSafe);
  } catch (const Error&) {
    return 0;  // it is not text
  }
  return 0;
}
