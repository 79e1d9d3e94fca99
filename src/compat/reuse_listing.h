#pragma once

#include <optional>
#include <vector>

#include "base/output.h"
#include "base/scratch_file.h"
#include "compat/reuses.h"
#include "memory/core/flat_map.h"

namespace footfall {

// "0x7f00: [5, 12, 3]" for each address that was reused, in address order. Nothing can be printed
// before the trace has ended, so what outgrows memory goes to disk as sorted runs, which are merged
// at the end.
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

  // Gives each address that is held, in order, with the text of its distances; and forgets them.
  template <class Use>
  void drain(Use use);
  void spill();
  // Gives the run that has the next group, for each group on disk.
  template <class Use>
  void merge(const ScratchFile& scratch, Use use);

  size_t most_held_;
  FlatMap<uint64_t, 60> numbers_;  // of the groups, each plus 1
  std::vector<Group> groups_;
  std::vector<Held> held_;
  std::vector<uint32_t> sorted_;
  std::optional<ScratchFile> scratch_;
  std::vector<uint64_t> run_ends_;
};

// CSV: each distance that occurs with its count, and last a row for the touches that have none.
void write_histogram(const DistanceCounts& counts, std::string_view last_name, uint64_t last_count,
                     OutputFile& file);

}  // namespace footfall
