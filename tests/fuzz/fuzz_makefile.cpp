// The Makefile parser. What follows a form feed is a second file, "a", for the first to include.
#include "metadata/credentials.h"
#include "metadata/made_up_files.h"
#include "metadata/make/makefile.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  const std::string text(data, size);
  const size_t cut = std::min(text.find('\f'), size);
  const MadeUpFiles files({{"Makefile", text.substr(0, cut)}, {"a", text.substr(cut)}});
  hide_credentials("", text);
  try {
    const make::Makefile parsed = make::parse_makefile(files, "Makefile", EnvironmentPolicy::kSafe);
    for (const auto& row : parsed.targets) row.second.merged();
  } catch (const Error&) {
    return 0;  // it is not text
  }
  return 0;
}
