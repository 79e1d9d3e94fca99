#pragma once

#include <array>
#include <string_view>

#include "base/output.h"
#include "pipeline/feeds.h"

namespace footfall {

enum class OutputFormat {
  kMemtrace,
  kTimeseries,
  kPatternConfig,
  kCsv,
  kDin,
  kRecording,
  kCallgrind,
  kFolded,
  kPprof,
  kSpeedscope,
  kPerfetto,
  kChrome,
  kCtf,
};
constexpr std::array<std::string_view, 13> kOutputFormatNames = {
    "memtrace", "timeseries", "patternconfig", "csv",      "din",    "ffr", "callgrind",
    "folded",   "pprof",      "speedscope",    "perfetto", "chrome", "ctf"};

// Each leaves what was lost in `sources`. The first is for CTF alone, which is a folder. The second
// writes the pattern config of one cache, or of "dram".
void convert_to_ctf(Sources& sources, const std::string& path);
void convert_to_level(Sources& sources, std::string_view level, OutputFile& file);
void convert(Sources& sources, OutputFormat format, const WindowOptions& windows, OutputFile& file);

}  // namespace footfall
