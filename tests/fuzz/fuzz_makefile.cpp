// The Makefile parser, and the hiding of credentials. What follows a form feed is a second file,
// "a", for the first to include.
#include <cstdlib>
#include <string>
#include <vector>

#include "base/text.h"
#include "metadata/credentials.h"
#include "metadata/made_up_files.h"
#include "metadata/make/makefile.h"

namespace {

// The input is one text, and also a command whose words are its lines.
void check_hiding_is_idempotent(const std::string& text) {
  using footfall::hide_credentials;
  const std::string shown = hide_credentials("", text);
  if (hide_credentials("", shown) != shown) std::abort();

  const std::vector<std::string_view> lines = footfall::split(text, '\n');
  const auto command = hide_credentials(std::vector<std::string>(lines.begin(), lines.end()));
  if (command.size() != lines.size() || hide_credentials(command) != command) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  const std::string text(data, size);
  const size_t cut = std::min(text.find('\f'), size);
  const MadeUpFiles files({{"Makefile", text.substr(0, cut)}, {"a", text.substr(cut)}});
  check_hiding_is_idempotent(text);
  try {
    const make::Makefile parsed = make::parse_makefile(files, "Makefile", EnvironmentPolicy::kSafe);
    for (const auto& row : parsed.targets) row.second.merged();
  } catch (const Error&) {
    return 0;  // it is not text
  }
  return 0;
}
