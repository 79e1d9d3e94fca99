// From the files that a user names to batches: unpacking, recognising, reading and selecting.
#pragma once

#include "formats/common/import_context.h"

namespace footfall {

// The inputs are one whole in which each has its own address spaces, but for the threads of a
// drmemtrace. Reading throws if one has nothing readable.
class Sources {
 public:
  Sources(std::vector<std::string> paths, const InputOptions& options)
      : state_{std::move(paths), options} {}
  // For bytes that are in no file.
  Sources(Input input, const InputOptions& options)
      : state_{{input.name()}, options}, input_(std::move(input)) {}

  // Call it once.
  void read(const Destination& destination, const ReadControl& control = {});

  bool is_of_files() const { return !input_; }
  const std::vector<std::string>& paths() const { return state_.paths; }
  const InputOptions& options() const { return state_.options; }
  Catalog& catalog() { return state_.catalog; }
  SampleCatalog& sample_catalog() { return state_.sample_catalog; }
  Losses& losses() { return state_.losses; }
  InputState& state() { return state_; }

  // The first input's, with this selection added.
  RunMetadata metadata() const;

 private:
  InputState state_;
  std::optional<Input> input_;
};

}  // namespace footfall
