// From an address in a traced process to its function.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "model/samples.h"
#include "model/timeline.h"

namespace footfall {

// The name at one of the binary's own addresses, or "". A binary with no path is any that the user
// has named.
using NameFinder = std::function<std::string(const Binary& binary, uint64_t address)>;

class CodeNames {
 public:
  // A host, and a pid or 0 if that is unknown.
  using Process = std::pair<uint32_t, uint32_t>;

  explicit CodeNames(NameFinder find) : find_(std::move(find)) {}

  // A kCode or a kBuildId.
  void add(Process process, const TimelineEvent& event);
  void fork(Process child, Process parent);
  void exec(Process process) { spaces_.erase(process); }

  // Of a kCall. Code with no name goes by its place. Equal functions have one number, from 0.
  uint32_t number_of(Process process, const TimelineEvent& call);
  const Function& function(uint32_t number) const { return functions_[number]; }

  bool has_unplaced_code() const { return has_unplaced_code_; }

 private:
  struct Loaded {
    uint64_t bytes;
    bool is_relocated;
    Binary binary;
  };

  struct Space {
    std::map<uint64_t, Loaded> files;
    std::unordered_map<uint64_t, uint32_t> known;
  };

  Function look_up(const Space& space, uint64_t address);

  NameFinder find_;
  std::map<Process, Space> spaces_;
  std::map<std::pair<std::string, std::string>, uint32_t> numbers_;
  std::vector<Function> functions_;
  bool has_unplaced_code_ = false;
};

}  // namespace footfall
