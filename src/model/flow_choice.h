// The part of a program's control flow that the user wants traced.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace footfall {

// Offsets in a file, wherever that is mapped; or with no path, addresses.
struct CodeRange {
  std::string path;
  uint64_t first = 0;
  uint64_t last = 0;
  bool operator==(const CodeRange&) const = default;
};

struct FlowChoice {
  std::optional<std::string> command;  // a program's name
  std::vector<CodeRange> kept;         // if there are any, all else is left out
  std::vector<CodeRange> final;        // a process that gets to one of these is traced no further
  // Each time that a process gets to one of these, its tracing is switched on, or off.
  std::optional<CodeRange> start;
  std::optional<CodeRange> stop;

  bool has_ranges() const { return !kept.empty() || !final.empty() || start || stop; }
  bool is_everything() const { return !command && !has_ranges(); }
};

}  // namespace footfall
