#include "compat/listing.h"

#include "base/error.h"
#include "base/text.h"
#include "compat/figure.h"
#include "compat/json_listings.h"
#include "compat/reuse_listing.h"
#include "compat/reuses.h"
#include "compat/summary_json.h"
#include "formats/memsys/series_csv.h"
#include "formats/text/writer.h"

namespace footfall {

namespace {

// Warns if the input is a memory trace, since users easily mix up the two kinds of .pb file.
void feed_windows_and_warn(TraceSources& sources, const WindowOptions& options, WindowSink& sink) {
  feed_windows(sources, options, sink);
  if (std::ranges::count(sources.state().formats, "memtrace") == 0 || options.accesses) return;
  sources.options().warn(sources.paths()[0] +
                         " is a memory trace, not a time series, so windows of 2,000 accesses were "
                         "computed from it; --window-refs chooses their size");
}

template <class Writer>
void list_each_access(TraceSources& sources, Writer writer, uint64_t limit) {
  feed_with_misses(sources, writer, limit);
  writer.finish();
  check_flattening(sources, writer);
}

}  // namespace

void list_accesses(TraceSources& sources, const Listing& listing, uint64_t limit,
                   OutputFile& file) {
  if (listing.format == ListingFormat::kJson)
    return list_each_access(sources, EventListing(file, listing.indent), limit);
  if (listing.format == ListingFormat::kCsv) {
    return list_each_access(sources, text::CsvWriter(file, sources.catalog(), false), limit);
  }
  TraceSummariser summariser;
  feed_accesses(sources, summariser, limit, true);
  if (summariser.summary().threads.empty()) warn_of_no_accesses(sources);
  file.write(render_summary(summariser.summary(), listing.indent));
}

void list_windows(TraceSources& sources, const Listing& listing, const WindowOptions& options,
                  OutputFile& file) {
  if (listing.format == ListingFormat::kJson) {
    WindowListing json(file, listing.indent);
    feed_windows_and_warn(sources, {options.accesses, options.hll_bits, true}, json);
  } else if (listing.format == ListingFormat::kCsv) {
    memsys::SeriesCsvWriter csv(file);
    feed_windows_and_warn(sources, options, csv);
  } else {
    SeriesSummary summary;
    feed_windows_and_warn(sources, options, summary);
    file.write(render_summary(summary, listing.indent));
  }
}

std::string plot_windows(TraceSources& sources, const WindowOptions& options, ImageFormat format) {
  SeriesOutline outline;
  feed_windows_and_warn(sources, options, outline);
  if (outline.windows == 0) throw Error(sources.paths()[0] + ": there are no windows to plot");
  return render_figure(outline, std::string(base_name(sources.paths()[0])), format);
}

ReuseCounts list_reuses(TraceSources& sources, std::optional<uint64_t> window, bool as_histogram,
                        OutputFile& file) {
  DistanceCounts histogram;
  ReuseListing listing;
  ReuseFinder finder(sources.catalog(), {sources.memory.line_size, window},
                     as_histogram ? static_cast<ReuseSink&>(histogram) : listing);
  feed_accesses(sources, finder, kNoLimit, false);
  if (finder.touches() == 0) warn_of_no_accesses(sources);
  if (as_histogram) {
    write_histogram(histogram, window ? "cold_or_beyond_window" : "cold",
                    finder.touches() - finder.reuses(), file);
  } else {
    listing.write(file);
  }
  return {finder.touches(), finder.reuses()};
}

}  // namespace footfall
