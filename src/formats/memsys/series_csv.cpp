#include "formats/memsys/series_csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::memsys {

namespace {

using Cells = std::vector<std::string_view>;

enum Column { kNumber, kThread, kReads, kWrites, kAccesses, kExact, kEstimate, kTime, kColumns };
constexpr std::array<std::string_view, kColumns> kNames = {
    "window_number", "thread_id", "read_count", "write_count",
    "total_refs",    "wss_exact", "wss_approx", "timestamp"};

struct Header {
  char delimiter;
  size_t cells;
  std::array<size_t, kColumns> places;
};

std::optional<Header> as_header(std::string_view line) {
  Cells cells;
  for (const char delimiter : text::kDelimiters) {
    text::split_cells(line, delimiter, cells);
    if (cells.size() < 2) continue;
    Header header{delimiter, cells.size(), {}};
    for (size_t column = 0; column < kColumns; ++column) {
      header.places[column] =
          std::ranges::find(cells, text::plain_name(kNames[column]), text::plain_name) -
          cells.begin();
    }
    if (header.places[kNumber] < cells.size()) return header;
  }
  return std::nullopt;
}

// Also with a decimal comma.
std::optional<double> parse_real(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end && std::isfinite(value) ? std::optional(value)
                                                                     : std::nullopt;
}

class Reader {
 public:
  Reader(LineReader& lines, Losses& losses) : lines_(lines), losses_(losses) {}

  std::optional<Window> parse(std::string_view line, const Header& header) {
    text::split_cells(line, header.delimiter, cells_);
    if (cells_.empty()) return std::nullopt;
    if (lines_.was_cut() || lines_.broke_off() || cells_.size() > header.cells ||
        cells_.size() <= std::ranges::max(header.places)) {
      return refuse(fmt::format("expected {} values, found {}", header.cells, excerpt(line)));
    }
    std::array<uint64_t, kColumns> values{};
    const std::optional<double> estimate = parse_real(cells_[header.places[kEstimate]]);
    for (size_t column = 0; column < kColumns; ++column) {
      const std::string_view cell = cells_[header.places[column]];
      const std::optional<uint64_t> value = text::parse_decimal(cell);
      values[column] = value.value_or(0);
      if (column == kEstimate ? estimate.has_value()
                              : value && (column != kThread || *value <= UINT32_MAX))
        continue;
      if (as_header(line)) return std::nullopt;
      if (column != kTime) {
        return refuse(
            fmt::format("expected a number for {}, found {}", kNames[column], excerpt(cell)));
      }
      losses_.add("bad-timestamp", lines_.place() + ": " + text::timestamp_fault(cell));
    }
    return Window{values[kNumber],      static_cast<ThreadId>(values[kThread]),
                  values[kReads],       values[kWrites],
                  values[kAccesses],    values[kExact],
                  estimate.value_or(0), values[kTime]};
  }

 private:
  std::nullopt_t refuse(const std::string& fault) {
    losses_.add("bad-line", lines_.place() + ": " + fault);
    return std::nullopt;
  }

  LineReader& lines_;
  Losses& losses_;
  Cells cells_;
};

}  // namespace

bool is_series_csv(const std::vector<std::string_view>& lines) {
  return std::ranges::any_of(lines, [](auto line) { return as_header(line).has_value(); });
}

void read_series_csv(LineReader& lines, WindowSink& sink, Losses& losses) {
  std::optional<Header> header;
  std::string_view line;
  while (!header) {
    if (!lines.next(line))
      throw Error(lines.name() + ": expected a header with window_number, found none");
    header = as_header(line);
  }
  for (size_t column = 0; column < kColumns; ++column) {
    if (header->places[column] < header->cells) continue;
    throw Error(
        fmt::format("{}: this time series has no column {}", lines.place(), kNames[column]));
  }
  const SeriesInfo info{.profiler = "", .command = "", .has_sizes = false};
  sink.begin(info);
  Reader reader(lines, losses);
  while (lines.next(line)) {
    if (const std::optional<Window> window = reader.parse(line, *header)) sink.accept(*window);
  }
  sink.finish(info);
}

void SeriesCsvWriter::begin(const SeriesInfo& /*info*/) {
  for (const std::string_view name : kNames) {
    file_.write(name);
    file_.write(name == kNames.back() ? "\r\n" : ",");
  }
}

void SeriesCsvWriter::accept(const Window& window) {
  file_.write(fmt::format("{},{},{},{},{},{},{},{}\r\n", window.number, window.thread, window.reads,
                          window.writes, window.accesses, window.exact_lines,
                          real_number(window.estimated_lines), window.time));
}

}  // namespace footfall::memsys
