// Resolves code addresses, by tracking the mappings of each process and of the kernel.
#pragma once

#include <memory>

#include "formats/perf/header.h"
#include "model/losses.h"
#include "symbols/binary_finder.h"

namespace footfall {

class CodeMap {
 public:
  enum class Role : uint8_t {
    kLeaf,
    kInterrupted,  // an exact instruction address, in an outer frame
    kReturn,       // a return address, just after the call
  };

  struct Spot {
    LocationId location = 0;
    bool is_mapped = false;
    bool has_sought_rule = false;
    const FrameRule* rule = nullptr;
    bool has_sought_tail_call = false;
    std::optional<LocationId> tail_call{};
  };

  // `is_live` means that the processes are running on this machine.
  CodeMap(const perf::Header& header, bool is_live, const BinaryPlaces& places,
          SampleCatalog& catalog, Losses& losses);
  ~CodeMap();

  void map(const perf::Mapping& mapping);
  void fork(uint32_t pid, uint32_t parent_pid);
  void exec(uint32_t pid);
  void exit(uint32_t pid);

  // Records a loss for binaries that were not found, or may have been replaced.
  void finish();

  Spot in_process(uint32_t pid, uint64_t address, Role role, bool wants_rule);
  // For a stack that was copied without its rbp. See frame_pointer_distance().
  std::optional<uint64_t> distance_to_frame_pointer(uint32_t pid, uint64_t address, Role role);
  // The function that the call before a return address entered, if that is not the function of
  // `callee`. It has then left by a tail call, and has no frame on the stack.
  std::optional<LocationId> tail_caller(uint32_t pid, uint64_t return_address, LocationId callee);
  LocationId in_kernel(uint64_t address, Role role);
  // For a hypervisor or a guest, whose code has no names.
  LocationId elsewhere(std::string_view module, uint64_t address);
  // The binary whose code is mapped at an address; null if it is not at hand.
  Module* module_at(uint32_t pid, uint64_t address);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace footfall
