// The checks that an output's name passes before any work starts.
#pragma once

#include <string>
#include <vector>

#include "base/output.h"

namespace footfall {

// Throws unless each of `outputs` can be written, is given once, is none of `inputs`, and would
// not overwrite a recording or another tool's trace.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// The same for a new recording, which keeps a file that has its name as NAME.old. `others` are the
// command's inputs and its other outputs.
void check_recording_output(const std::string& path, const std::vector<std::string>& others);

// The same for a trace in CSV or din. It may take the name of another, which may be an earlier
// result or the only copy of a trace; the mode that is returned then keeps that one as NAME.old.
OutputFile::Mode check_text_trace_output(const std::string& path,
                                         const std::vector<std::string>& inputs);

// The same for a conversion, which may take the name of a recording only of its own format.
void check_converted_recording(const std::string& path, std::string_view format,
                               const std::vector<std::string>& inputs);

}  // namespace footfall
