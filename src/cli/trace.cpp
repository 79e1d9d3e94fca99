
#include "base/error.h"
#include "cli/file_command.h"

namespace footfall::cli {

namespace {

class TraceCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {"trace", "List or summarise memory accesses", "[options] INPUT...",
            "  footfall trace memtrace_123.pb\n"
            "  footfall trace memtrace_123.pb --format csv --limit 10000 -o trace.csv\n"
            "  footfall trace app.ffr --format json --thread 124 --cache L1=32K:8\n"
            "\nThe column hit_miss says whether the access hit in the first simulated cache.\n"
            "If the input has such a column, that is shown instead, unless you give --cache."};
  }

  void add_options(OptionSet& options) override {
    add_listing_options(options, listing_);
    add_source_options(options);
    add_cache_options(options, analysis().memory, analysis().input);
    Option& limit = options["--limit"];
    limit.help = "List at most N accesses in all, after the filters; 0 means no limit";
    limit.take = [this](const std::string& value) {
      limit_ = count_of("--limit", value);
      if (limit_ == 0) limit_ = kNoLimit;
    };
  }

 private:
  void work(TraceSources& sources) override {
    check_listing(listing_);
    if (listing_.format == ListingFormat::kSummary &&
        (sources.memory.caches || sources.memory.line_size))
      throw UsageError("--cache and --line-size would have no effect: a summary has no hit_miss");
    OutputFile file = open_output(sources, listing_.format == ListingFormat::kCsv);
    list_accesses(sources, listing_, limit_, file);
    file.commit();
  }

  Listing listing_;
  uint64_t limit_ = kNoLimit;
};

}  // namespace

std::unique_ptr<Command> make_trace_command() { return std::make_unique<TraceCommand>(); }

}  // namespace footfall::cli
