#pragma once

#include <optional>
#include <vector>

#include "base/output.h"
#include "base/scratch_file.h"
#include "compat/reuses.h"
#include "memory/core/flat_map.h"

namespace footfall {

// Lists the reuse distances of each reused address, in address order: "0x7f00: [5, 12, 3]". Nothing
// can be printed before the trace has ended, so data that outgrows memory is spilled to disk as
// sorted runs, which are merged at the end.
class ReuseListing final : public ReuseSink {
 public:
  explicit ReuseListing(size_t most_held = 4 << 20) : most_held_(most_held) {}

  void accept(std::span<const uint64_t> addresses, std::span<const uint32_t> distances) override;

  // Returns the number of addresses.
  uint64_t write(OutputFile& file);

 private:
  struct Group {
    uint64_t address;
    uint32_t reuses;
    uint32_t number;
  };
  struct Held {
    uint32_t group;
    uint32_t distance;
  };
  class RunReader;

  // Empties the buffer, calling `use` with each address, in order, and its distances as text.
  template <class Use>
  void drain(Use use);
  void spill();
  // For each group on disk, in address order, calls `use` with the reader that is at that group.
  template <class Use>
  void merge(const ScratchFile& scratch, Use use);

  size_t most_held_;
  FlatMap<uint64_t, 60> numbers_;  // address to index in groups_, plus 1
  std::vector<Group> groups_;
  std::vector<Held> held_;
  std::vector<uint32_t> sorted_;
  std::optional<ScratchFile> scratch_;
  std::vector<uint64_t> run_ends_;
};

// Writes CSV: a row for each distance that occurs, then a row for the touches with no distance.
void write_histogram(const DistanceCounts& counts, std::string_view last_name, uint64_t last_count,
                     OutputFile& file);

}  // namespace footfall
