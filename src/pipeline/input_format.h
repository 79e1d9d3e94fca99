#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace footfall {

enum class InputFormat {
  kRecording,
  kMemtrace,
  kTimeseries,
  kDrmemtrace,
  kChampSim,
  kCloudSuite,
  kPerfData,
  kXctrace,
  kCtf,
  kTraceDat,
  kIntelPt,
  // The rest are lines of text.
  kText,
  kTextHex,
  kTextDecimal,
  kLackey,
  kPinatrace,
  kDin,
  kRamulator,
  kDramsim,
  kGem5,
  kSeriesCsv,
};

// For --input-format, in the order above. A time series in CSV always shows by its header.
constexpr std::array<std::string_view, 20> kInputFormatNames = {
    "ffr",      "memtrace",     "timeseries", "drmemtrace", "champsim", "champsim-cloudsuite",
    "perf",     "xctrace",      "ctf",        "trace-dat",  "pt",       "text",
    "text-hex", "text-decimal", "lackey",     "pinatrace",  "din",      "ramulator",
    "dramsim",  "gem5"};

// Throws UsageError.
InputFormat parse_input_format(std::string_view name);

constexpr bool is_text(InputFormat format) { return format >= InputFormat::kText; }

// How much of an input shows which binary format it is.
constexpr size_t kFormatHeadBytes = 64 << 10;
std::optional<InputFormat> binary_format_of(std::string_view head);

// Whether it starts as a JSON object does, in UTF-8 or UTF-16.
bool is_json(std::string_view head);

}  // namespace footfall
