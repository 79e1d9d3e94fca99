#include "session/outputs.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/ranges.h>
#include "base/error.h"
#include "base/output.h"
#include "base/progress.h"
#include "base/text.h"
#include "memory/core/report.h"
#include "memory/locality/estimate.h"
#include "metadata/rank.h"
#include "profile/report.h"
#include "report/sections.h"
#include "report/writers.h"

namespace footfall {

namespace {

constexpr int kNoTerminal = -1;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string value = lower_case(variable(name));
    if (!value.empty()) return value.find("utf") != value.npos;
  }
  return false;
}

// mpirun gives a rank a terminal, wherever its own output goes.
bool is_watched(int fd) {
  return ::isatty(fd) == 1 && !rank_in(FileOwner::this_process().environment);
}

TextStyle style_for(int fd, std::optional<size_t> top) {
  TextStyle style{.top = top, .unicode = locale_is_utf8()};
  if (!is_watched(fd)) return style;
  style.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (winsize size{}; ::ioctl(fd, TIOCGWINSZ, &size) == 0) {
    style.width = std::clamp<size_t>(size.ws_col, 80, 120);
  }
  return style;
}

std::string render_as(ReportFormat format, const Report& report, const TextStyle& style) {
  if (format == ReportFormat::kHtml) return render_html(report, style.top);
  return format == ReportFormat::kJson ? render_json(report, style.top)
                                       : render_text(report, style);
}

void warn_if_empty(const Report& report) {
  const auto* memory = report.find<MemoryReport>();
  const auto* estimate = report.find<EstimateReport>();
  const auto* profile = report.find<ProfileReport>();
  if ((memory != nullptr && memory->totals.accesses() == 0) ||
      (estimate != nullptr && estimate->touches == 0))
    say("warning: no accesses were counted");
  if (profile != nullptr && profile->whole.samples == 0) say("warning: there are no samples");
}

}  // namespace

std::string suffix_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

std::string own_output(const std::string& pattern) {
  return own_file_name(pattern, FileOwner::this_process(), false);
}

bool is_terminal(const std::string& path) { return path == "-" && ::isatty(STDOUT_FILENO) == 1; }

void refuse_terminal(const std::string& path, const std::string& what) {
  if (is_terminal(path)) {
    throw UsageError(what + " is binary, and standard output is a terminal; name a file with -o");
  }
}

bool is_recording_path(const std::string& path) { return suffix_of(path) == ".ffr"; }

Option Outputs::format_option(const std::vector<std::string_view>& formats) {
  return choice_option<ReportFormat>(
      {"Output", "--format", fmt::format("{}", fmt::join(formats, "|")),
       "The format of an output whose name has no known suffix"},
      formats, format);
}

Option Outputs::top_option(std::string help) {
  return count_option({"Output", "--top", "N", std::move(help)}, top);
}

void Outputs::add_strictness_options(OptionSet& options) {
  options.add(flag_option(
      {"Output", "-q,--quiet", "", "Print only warnings and errors on standard error"}, quiet));
  options.add(flag_option(
      {"Output", "--strict", "", "Fail if anything was dropped, cut or guessed"}, strict));
}

void Outputs::connect_to_terminal(InputOptions& input) const {
  input.show_progress = !quiet;
  input.warn = [](const std::string& text) { say("warning: " + text); };
}

bool Outputs::has_json() const {
  return std::ranges::any_of(
      paths, [this](const std::string& path) { return format_of(path) == ReportFormat::kJson; });
}

void Outputs::write(const Report& report, const std::string& path) const {
  replace_file(path, render_as(format_of(path), report, style_of(path)));
}

ReportFormat Outputs::format_of(const std::string& path) const {
  const std::string suffix = suffix_of(path);
  if (suffix == ".json") return ReportFormat::kJson;
  if (suffix == ".html" || suffix == ".htm") return ReportFormat::kHtml;
  if (suffix == ".txt" || suffix == ".text") return ReportFormat::kText;
  if (suffix == ".ffr")
    throw UsageError(path + ": only `run`, `record` and `convert` write recordings");
  if (format || suffix.empty() || suffix == ".log" || suffix == ".out")
    return format.value_or(ReportFormat::kText);
  throw UsageError(path + ": no report format goes with '" + suffix +
                   "'; use .txt, .json or .html, or give --format");
}

void Outputs::check_formats(const std::vector<std::string>& written,
                            std::optional<ReportFormat> on_standard_error) const {
  bool is_obeyed = !format || format == on_standard_error;
  for (const std::string& path : written) is_obeyed |= format_of(path) == format;
  if (is_obeyed) return;
  throw UsageError(written.empty()
                       ? "--format would have no effect: with --quiet, no report is shown"
                       : "--format would have no effect: the suffix of " + written[0] +
                             " asks for another format");
}

TextStyle Outputs::style_of(const std::string& path) const {
  return style_for(path == "-" ? STDOUT_FILENO : kNoTerminal, top);
}

std::optional<ReportFormat> Outputs::format_on_standard_error() const {
  const auto takes_its_place = [this](const std::string& path) {
    return path == "-" || format_of(path) == ReportFormat::kText;
  };
  if (quiet || std::ranges::any_of(paths, takes_its_place)) return std::nullopt;
  return paths.empty() ? format.value_or(ReportFormat::kText) : ReportFormat::kText;
}

bool Outputs::deliver(const Report& report, std::optional<ReportFormat> on_standard_error) const {
  bool succeeded = true;
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const Error& error) {
      say(error.what());
      succeeded = false;
    }
  };

  bool losses_shown = on_standard_error == ReportFormat::kText;
  if (on_standard_error) {
    attempt([&] {
      write_all(STDERR_FILENO,
                (losses_shown ? "\n" : "") +
                    render_as(*on_standard_error, report, style_for(STDERR_FILENO, top)),
                "standard error");
    });
  }
  for (const std::string& path : paths) {
    const int fd = path == "-" ? STDOUT_FILENO : kNoTerminal;
    losses_shown |= format_of(path) == ReportFormat::kText && is_watched(fd);
    attempt([&] { write(report, path); });
  }
  // JSON on standard error holds the losses, and must stay JSON.
  if (!losses_shown && !on_standard_error) {
    for (const Loss& loss : report.losses) say("warning: " + describe(loss));
    for (const std::string& note : notes_of(report)) say("note: " + note);
    warn_if_empty(report);
  }
  return tolerates(report.losses) && succeeded;
}

bool Outputs::warn_of(const std::vector<Loss>& losses) const {
  for (const Loss& loss : losses) say("warning: " + describe(loss));
  return tolerates(losses);
}

bool Outputs::tolerates(const std::vector<Loss>& losses) const {
  if (!strict || losses.empty()) return true;
  say("failing because of the losses, as --strict asks");
  return false;
}

}  // namespace footfall
