// The small parsers: option values, function names, the environment, stored metadata and the
// profiler's configuration.
#include "base/error.h"
#include "base/text.h"
#include "formats/memsys/config.h"
#include "memory/core/config.h"
#include "memory/options.h"
#include "metadata/run_metadata.h"
#include "model/function_name.h"
#include "selection/function_matcher.h"

namespace {

template <class Parse>
void attempt(Parse parse) {
  try {
    parse();
  } catch (const footfall::Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  const std::string text(data, size);
  parse_count(text);
  printable(text);
  names_function("f", text);
  const std::array<const char*, 2> environment = {text.c_str(), nullptr};
  filter_environment(environment.data(), EnvironmentPolicy::kSafe);
  attempt([&] { MemoryConfig{64, parse_caches(text), {}}.check(); });
  attempt([&] { parse_tlb(text); });
  attempt([&] { memory_config({}, parse_metadata(text).machine.value_or(Machine{}), {}); });
  attempt([&] {
    Input input = Input::from_memory("fuzz", text);
    memsys::read_config(input, [](const std::string&) {});
  });
  return 0;
}
