// Maps an address in a traced process to its function.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "model/samples.h"
#include "model/timeline.h"

namespace footfall {

// Returns the function name at a link-time address of the binary, or "". A binary with no path
// stands for any of the binaries that the user has named.
using NameFinder = std::function<std::string(const Binary& binary, uint64_t address)>;

class CodeNames {
 public:
  // A host, and a pid or 0 if that is unknown.
  using Process = std::pair<uint32_t, uint32_t>;

  explicit CodeNames(NameFinder find) : find_(std::move(find)) {}

  // `event` is a kCode or a kBuildId.
  void add(Process process, const TimelineEvent& event);
  void fork(Process child, Process parent);
  void exec(Process process) { spaces_.erase(process); }

  // Numbers a kCall's function, from 0. Equal functions share a number. Unnamed code is named by
  // its address.
  uint32_t number_of(Process process, const TimelineEvent& call);
  const Function& function(uint32_t number) const { return functions_[number]; }

  bool has_unmapped_code() const { return has_unplaced_code_; }

 private:
  struct Mapping {
    uint64_t bytes;
    bool is_relocated;
    Binary binary;
  };

  struct AddressSpace {
    std::map<uint64_t, Mapping> files;
    std::unordered_map<uint64_t, uint32_t> known;
  };

  Function look_up(const AddressSpace& space, uint64_t address);

  NameFinder find_;
  std::map<Process, AddressSpace> spaces_;
  std::map<std::pair<std::string, std::string>, uint32_t> numbers_;
  std::vector<Function> functions_;
  bool has_unplaced_code_ = false;
};

}  // namespace footfall
