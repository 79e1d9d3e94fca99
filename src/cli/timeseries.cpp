#include "cli/file_command.h"

namespace footfall::cli {

namespace {

class TimeseriesCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {"timeseries", "List or summarise working-set windows", "[options] INPUT...",
            "  footfall timeseries timeseries_123.pb\n"
            "  footfall timeseries timeseries_123.pb --format csv -o windows.csv\n"
            "  footfall timeseries app.ffr --window-refs 100k --format json\n"
            "\nA stored time series is listed as it is; any other input is cut into windows."};
  }

  void add_options(OptionSet& options) override {
    add_listing_options(options, listing_);
    add_source_options(options);
    add_window_options(options, windows_);
    options.add(line_size_option(kWindowOptions, analysis().memory, analysis().input));
  }

 private:
  void work(TraceSources& sources) override {
    check_listing(listing_);
    OutputFile file = open_output(sources, listing_.format == ListingFormat::kCsv);
    list_windows(sources, listing_, windows_, file);
    file.commit();
  }

  Listing listing_;
  WindowOptions windows_;
};

}  // namespace

std::unique_ptr<Command> make_timeseries_command() { return std::make_unique<TimeseriesCommand>(); }

}  // namespace footfall::cli
