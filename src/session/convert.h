#pragma once

#include "base/output.h"
#include "compat/feeds.h"
#include "session/analysis.h"

namespace footfall {

struct Conversion {
  TraceSources& sources;
  const AnalysisOptions& options;
  WindowOptions windows{};
  std::optional<std::string> level{};  // for a pattern config: a cache's name, or "dram"
};

// A format that `convert` writes. Each leaves what was lost in the sources.
struct Exporter {
  enum Kind : uint8_t { kText, kTextTrace, kBinary, kRecording, kFolder };

  std::string_view name;  // A recording's is also that of its importer.
  Kind kind;
  void (*write)(const Conversion&, OutputFile&);
};

std::span<const Exporter> exporters();

// CTF is a folder, so its row's function only refuses a stream.
void convert_to_ctf(Sources& sources, const std::string& path);

}  // namespace footfall
