// What Valgrind's core prints goes to footfall, not to the program's standard error. This picks
// out the parts that a user needs as they come, since a dump of every thread may follow them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/losses.h"

namespace footfall {

class EngineMessages {
 public:
  // A piece may end anywhere in a line.
  void add(std::string_view piece);

  // Each way in which the program was served differently than the kernel would.
  const Losses& warnings() const { return warnings_; }
  // Why Valgrind gave up, if it did.
  const std::optional<std::string>& failure() const { return failure_; }

 private:
  void read_line(std::string_view content);

  std::string line_;
  Losses warnings_;
  std::optional<std::string> failure_;
  bool failure_goes_on_ = false;  // in the next line
};

}  // namespace footfall
