#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/file_command.h"
#include "cli/viewer.h"

namespace footfall::cli {

namespace {

const std::vector<std::string_view> kFormatNames = {"png", "svg", "pdf"};

class PlotCommand final : public FileCommand {
 public:
  CommandInfo info() const override {
    return {"plot", "Draw reads, writes and the working set over time", "[options] INPUT...",
            "  footfall plot timeseries_123.pb\n"
            "  footfall plot timeseries_123.pb --thread 124 -o thread.pdf\n"
            "  footfall plot app.ffr --window-refs 100k -o app.svg\n"
            "\nWithout -o, it writes plot_NAME.png, after the input's name, and opens that if\n"
            "there is a display."};
  }

  void add_options(OptionSet& options) override {
    options.add(output_option("Write a .png, .svg or .pdf file"));
    options.add(choice_option<size_t>({"Output", "--format", "png|svg|pdf",
                                       "The format of an output whose name has no known suffix"},
                                      kFormatNames, format_));
    add_source_options(options);
    add_window_options(options, windows_);
    options.add(line_size_option(kWindowOptions, analysis().memory, analysis().input));
  }

 private:
  ImageFormat format_of(const std::string& path) const {
    const std::string suffix = suffix_of(path);
    const auto named =
        std::ranges::find(kFormatNames, suffix.substr(std::min<size_t>(suffix.size(), 1)));
    if (named != kFormatNames.end()) {
      if (format_ && kFormatNames[*format_] != *named)
        throw UsageError("--format would have no effect: the suffix of " + path +
                         " asks for another format");
      return static_cast<ImageFormat>(named - kFormatNames.begin());
    }
    if (!format_ && !suffix.empty()) {
      throw UsageError(path + ": no figure format goes with '" + suffix +
                       "'; use .png, .svg or .pdf");
    }
    return static_cast<ImageFormat>(format_.value_or(0));
  }

  void work(TraceSources& sources) override {
    const std::string suffix = "." + std::string(kFormatNames[format_.value_or(0)]);
    const std::string path = output().value_or(named_after_input("plot", sources, suffix));
    const ImageFormat format = format_of(checked(path, sources));
    if (format != ImageFormat::kSvg) refuse_terminal(path, "a figure");
    replace_file(path, plot_windows(sources, windows_, format));
    if (output()) return;
    const std::string obstacle = open_in_viewer(path);
    say("wrote " + shell_words({path}) + (obstacle.empty() ? "" : " (" + obstacle + ")"));
  }

  std::optional<size_t> format_;
  WindowOptions windows_;
};

}  // namespace

std::unique_ptr<Command> make_plot_command() { return std::make_unique<PlotCommand>(); }

}  // namespace footfall::cli
