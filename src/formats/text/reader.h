// Text traces: one access a line, as `timestamp,addr,op,size` or under a header that names the
// columns. docs/inputs.md lists the spellings.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/input.h"
#include "formats/text/layout.h"
#include "model/accesses.h"
#include "model/losses.h"

namespace footfall::text {

struct ReadOptions {
  std::optional<Radix> radix;  // of addresses without 0x; otherwise the file shows it
  // Told of lines that were passed over because they are plainly not accesses, such as titles.
  std::function<void(const std::string&)> notify;
};

// A line that should be an access and is not is a loss. Throws if no line is one.
void read(Input& input, const ReadOptions& options, Catalog& catalog, AccessConsumer& consumer,
          Losses& losses);

}  // namespace footfall::text
