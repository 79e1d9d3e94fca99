// simple-pt's files: PREFIX.N with each CPU's bytes, PREFIX.sideband and PREFIX.cpuid.
#pragma once

#include "base/lines.h"
#include "formats/pt/trace.h"
#include "model/losses.h"

namespace footfall::pt {

// These recognise a file by its first bytes.
bool is_stream(std::string_view head);
bool is_sideband(std::string_view head);
bool is_cpu_report(std::string_view head);

// "ptout" for "ptout.3" or "ptout.sideband"; empty if the name is not of that kind.
std::string prefix_of(std::string_view path);
// Returns the path's compression suffix, such as ".gz", or an empty string.
std::string_view compression_suffix_of(std::string_view path);
// Returns the existing PREFIX.N files, sorted by N.
std::vector<std::string> stream_files_of(const std::string& prefix);

// These add a file's contents to the trace, and may be called in any order.
void read_stream(Input& input, Trace& trace);
void read_sideband(LineReader& lines, Trace& trace, Losses& losses);
void read_cpu_report(LineReader& lines, Trace& trace);

// A family of 0 says that the times are those of an instrumented run.
std::string sideband_head(const Processor& processor);
// If `mapping.bytes` and `offset` are 0, the line maps a whole file, as simple-pt itself requires.
std::string sideband_line(uint64_t nanoseconds, uint32_t pid, uint64_t cr3,
                          const CodeMapping& mapping);

}  // namespace footfall::pt
