#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/input.h"
#include "model/execution.h"
#include "model/losses.h"

namespace footfall::ffr {

// By its magic number, or by a sync word if that is damaged.
bool is_recording(std::string_view head);

// Given the metadata from the start of the file, or "" if that is lost; called once, before the
// first image.
using BeginRecording = std::function<ExecutionConsumer&(std::string_view metadata)>;

// Gives every sound chunk to the consumer, and notes the rest as losses, along with those that the
// recording itself had. Returns the latest metadata. Throws if a cut file has no accesses.
std::string read(Input& input, Catalog& catalog, const BeginRecording& begin, Losses& losses);

}  // namespace footfall::ffr
