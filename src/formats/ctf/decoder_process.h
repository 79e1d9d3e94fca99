// Runs footfall-ctf as a child process. Any thread may do so, and no state of the caller's process,
// such as a signal handler or a variable, is changed.
#pragma once

#include <functional>
#include <string>

#include "formats/ctf/protocol.h"

namespace footfall::ctf {

struct Outcome {
  bool reads_ctf2 = false;
  bool has_opened = false;  // the metadata and the headers of all packets were sound
  std::string problem{};    // empty if the task was finished
};

// Gives each record of the task itself to `take`, which must read what follows the record. Throws
// if the decoder cannot run at all, or is interrupted.
Outcome run_decoder(const Request& request, const std::function<void(Record, ByteReader&)>& take);

}  // namespace footfall::ctf
