// A stack as one text, which is how timeline events carry it. It has a line for each frame,
// outermost first. The innermost frame of the user's own code is followed by a tab, and then by its
// source line as FILE:NUMBER if that is known.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/runtime_code.h"
#include "model/samples.h"

namespace footfall {

struct ParsedStack {
  std::vector<std::string_view> frames;
  std::string_view own_function;
  std::string_view file;
  uint32_t line = 0;
};

ParsedStack parse_stack_text(std::string_view text);

// Writes the texts of a catalog's stacks, and remembers them.
class StackTexts {
 public:
  // A sample has no source line, which would multiply the distinct texts. A wait or a wake-up has
  // no frames of the kernel, which are always those of its scheduler.
  enum class Purpose : uint8_t { kSamples, kWaits };

  StackTexts(const SampleCatalog& catalog, Purpose purpose)
      : catalog_(catalog), origins_(catalog.names()), purpose_(purpose) {}

  // The result lasts until the next call.
  std::string_view of(StackId stack);

 private:
  std::string write(StackId stack);

  const SampleCatalog& catalog_;
  CodeOrigins origins_;
  Purpose purpose_;
  std::unordered_map<StackId, std::string> texts_;
};

}  // namespace footfall
