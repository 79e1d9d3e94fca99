// Every kind of loss. docs/reports.md says what each means, and a test holds its table to this one.
#pragma once

#include <array>
#include <string_view>

namespace footfall {

enum class Severity {
  kDetail,    // Every access and sample is there, but something about it is guessed or unknown.
  kRegions,   // Only the counts of regions may be wrong.
  kFiltered,  // The tracer was told to keep only a part, so two such traces can still be compared.
  kMissing,   // Accesses, samples or events may be missing.
};

struct LossRow {
  std::string_view name;
  Severity severity;
  std::string_view advice;
};

inline constexpr auto kLossTable = std::to_array<LossRow>({
    {"estimate", Severity::kMissing, "Leave out --estimate for exact counts"},
    {"missing-rank", Severity::kMissing, "Name every rank's file"},
    {"failed-rank", Severity::kMissing, "Mend that rank's failure"},
    {"mixed-jobs", Severity::kMissing, "Name only one job's files"},
    {"interrupted", Severity::kMissing, "Let the program end, or use --limit"},
    {"still-running", Severity::kMissing, "Have the program wait for its children"},
    {"untraced-program", Severity::kMissing, "Avoid the cause that is named"},
    {"avx512", Severity::kMissing, "Use --engine native"},
    {"unsupported-instruction", Severity::kMissing, "Build for an older processor"},
    {"unsupported-syscall", Severity::kMissing, "Use --engine native"},
    {"address-space", Severity::kMissing, "Use --engine native"},
    {"recorder-failure", Severity::kMissing, "Mend the cause that is named"},
    {"unended-region", Severity::kRegions, "End each region in the thread that began it"},
    {"unmatched-marker", Severity::kRegions, "Check the markers' names"},
    {"unwatched-regions", Severity::kRegions, "Watch the whole run, or use --start-paused"},
    {"unlike-run", Severity::kMissing, "Make the runs independent"},
    {"lost-samples", Severity::kMissing, "Lower --frequency or --stack-bytes"},
    {"throttled", Severity::kMissing, "Lower --frequency"},
    {"multiplexed", Severity::kMissing, "Read fewer counters"},
    {"unsampled", Severity::kMissing, "Lower --period"},
    {"cut-stack", Severity::kDetail, "Raise --stack-bytes, or keep unwinding tables"},
    {"unnamed-code", Severity::kDetail, "Name it with --elf"},
    {"unread-debug-info", Severity::kDetail,
     "Put that file back, or name its folder with --search-path"},
    {"guessed-binary", Severity::kDetail, "Name the right one with --elf"},
    {"guessed-leaf", Severity::kDetail, "Choose with --leaf-addresses"},
    {"uncounted-sample", Severity::kMissing, "Export the table of contents too"},
    {"missing-return", Severity::kMissing, "Do not trust that function's time"},
    {"lost-events", Severity::kMissing, "Trace less, or give the tracer larger buffers"},
    {"unaligned-trace", Severity::kMissing, "Align it with --clock-offset"},
    {"slowed", Severity::kMissing, "Instrument fewer functions"},
    {"unread-trace", Severity::kMissing, "Decode that with perf"},
    {"lost-trace", Severity::kMissing, "Trace less with --filter"},
    {"trace-overflow", Severity::kMissing, "Ask for fewer timing packets"},
    {"missing-code", Severity::kMissing, "Name the binary with --elf"},
    {"decode-error", Severity::kMissing, "Name the build that ran with --elf"},
    {"bad-packet", Severity::kMissing, "Copy or record the trace again"},
    {"guessed-process", Severity::kDetail, "Record with the sideband"},
    {"guessed-stack", Severity::kDetail, "Do not trust the totals of outer calls"},
    {"cut-file", Severity::kMissing, "Copy or record it again"},
    {"damaged-chunk", Severity::kMissing, "Copy or record it again"},
    {"lost-accesses", Severity::kMissing, "Copy or record it again"},
    {"bad-line", Severity::kMissing, "Mend or remove the line"},
    {"guessed-radix", Severity::kDetail, "Choose with --input-format"},
    {"guessed-operation", Severity::kDetail, "Write its kind as R or W"},
    {"guessed-size", Severity::kDetail, "Fill in the sizes"},
    {"bad-timestamp", Severity::kDetail, "Mend the cell"},
    {"bad-value", Severity::kDetail, "Mend the cell"},
    {"damaged-record", Severity::kMissing, "Copy or record it again"},
    {"unknown-field", Severity::kDetail, "Check that it is the intended kind of file"},
    {"unknown-version", Severity::kMissing, "Use a later footfall"},
    {"skipped-file", Severity::kMissing, "Report on it alone"},
    {"cache-filtered", Severity::kFiltered, "Trace without the filter"},
    {"sampled-trace", Severity::kFiltered, "Trace the whole run"},
    {"cut-addresses", Severity::kDetail, "Use a 64-bit tracer"},
    {"ignored-flush", Severity::kDetail, "Report on each part between flushes"},
    {"merged-processes", Severity::kDetail, "Choose one with --pid"},
});

// The name of a row. A name that the table lacks does not compile.
struct LossKind {
  consteval LossKind(const char* wanted) : name(wanted) {  // NOLINT(google-explicit-constructor)
    for (size_t row = 0; kLossTable.at(row).name != name;) ++row;
  }

  std::string_view name;
};

}  // namespace footfall
