#include "base/error.h"
#include "base/text.h"
#include "cli/file_command.h"

namespace footfall::cli {

namespace {

class ReuseCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {"reuse", "List the reuse distances of each address", "[options] INPUT...",
            "  footfall reuse trace.csv                      # writes reuse_trace.txt\n"
            "  footfall reuse memtrace_123.pb --window-size 1000 -o -\n"
            "  footfall reuse app.ffr --line-size 64 --histogram\n"
            "\nA reuse distance is the number of other distinct addresses that are used between\n"
            "two uses of an address. A long listing needs room in TMPDIR (default: /var/tmp)."};
  }

  void add_options(OptionSet& options) override {
    analysis().input.needs_operations = false;
    options.add(
        output_option("Write the listing here (default: reuse_NAME.txt, after the input's name)"));
    options.add(flag_option(
        {"Output", "--histogram", "", "Print a count for each distance instead, as CSV"},
        as_histogram_));
    add_source_options(options);
    options.add({"Reuse", "--window-size", "N",
                 "List only the reuses within N accesses (default: -1, which lists all)",
                 [this](const std::string& value) { take_window(value); }});
    options.add(line_size_option("Reuse", analysis().memory, analysis().input)).help =
        "Count reuses of cache lines of this size, and not of exact addresses";
  }

 private:
  void take_window(const std::string& value) {
    window_ = parse_count(value);
    if (value != "-1" && window_.value_or(0) == 0) {
      throw UsageError("--window-size: " + excerpt(value) +
                       " is neither a positive number nor -1, for no window");
    }
  }

  void work(TraceSources& sources) override {
    const std::string path =
        output().value_or(as_histogram_ ? "-" : named_after_input("reuse", sources, ".txt"));
    OutputFile file(checked(path, sources));
    const ReuseCounts counts = list_reuses(sources, window_, as_histogram_, file);
    file.commit();
    if (path == "-") return;
    tell(counted(counts.reuses, "reuse") + " in " +
         counted(counts.touches, sources.memory.line_size ? "touch" : "access") + "; wrote " +
         shell_words({path}));
  }

  std::optional<uint64_t> window_;
  bool as_histogram_ = false;
};

}  // namespace

std::unique_ptr<Command> make_reuse_command() { return std::make_unique<ReuseCommand>(); }

}  // namespace footfall::cli
