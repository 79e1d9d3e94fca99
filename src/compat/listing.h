// Implements `trace`, `timeseries`, `plot` and `reuse`. Each reads the sources once, in memory that
// does not grow with their length, and records any data loss in the sources' losses.
#pragma once

#include "base/output.h"
#include "compat/canvas.h"
#include "compat/feeds.h"

namespace footfall {

enum class ListingFormat { kSummary, kJson, kCsv };

struct Listing {
  ListingFormat format = ListingFormat::kSummary;
  size_t indent = 2;
};

// `limit` counts the accesses of all images together.
void list_accesses(TraceSources& sources, const Listing& listing, uint64_t limit, OutputFile& file);

void list_windows(TraceSources& sources, const Listing& listing, const WindowOptions& options,
                  OutputFile& file);

// Throws if there are no windows.
std::string plot_windows(TraceSources& sources, const WindowOptions& options, ImageFormat format);

struct ReuseCounts {
  uint64_t touches = 0;
  uint64_t reuses = 0;
};

ReuseCounts list_reuses(TraceSources& sources, std::optional<uint64_t> window, bool as_histogram,
                        OutputFile& file);

}  // namespace footfall
