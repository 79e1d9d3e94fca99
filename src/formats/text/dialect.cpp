#include "formats/text/dialect.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::text {

namespace {

using Cells = std::vector<std::string_view>;

// The line with single spaces between its values, where it has other separators or quotes.
std::optional<std::string> respaced(std::string_view line) {
  if (rounded_number_in(line)) return std::nullopt;
  Cells cells;
  split_cells(line, delimiter_in(line), cells);
  std::string joined;
  for (const std::string_view cell : cells) {
    // Blanks separate this line's values, so a comma is part of one: "0 1,000". A whole line in
    // one cell is what a spreadsheet makes of a file that it could not split.
    if (cells.size() > 1 && (cell.empty() || cell.find(' ') != cell.npos)) return std::nullopt;
    joined.append(joined.empty() ? "" : " ").append(cell);
  }
  return joined;
}

Verdict read_words(Scanner&& line, Dialect& dialect, AccessBuilder& builder) {
  line.skip_blanks();
  return line.at_end() ? Verdict::kPassed : dialect.read(line, builder);
}

Verdict read_respaced(std::string_view line, Dialect& dialect, AccessBuilder& builder) {
  const std::optional<std::string> plain = respaced(line);
  return plain ? read_words(Scanner(*plain), dialect, builder) : Verdict::kRefused;
}

[[gnu::always_inline]] inline Verdict read_line(std::string_view line, bool has_slack,
                                                Dialect& dialect, AccessBuilder& builder) {
  const Verdict verdict = read_words(Scanner(line, has_slack), dialect, builder);
  return verdict != Verdict::kRefused ? verdict : read_respaced(line, dialect, builder);
}

ImageInfo image_of(const Dialect& dialect, const std::string& name) {
  ImageInfo image = dialect.image();
  if (image.command.empty()) image.command = {name};
  return image;
}

class Discard final : public FlatConsumer {
  void take(const AccessBatch& /*batch*/) override {}
};

}  // namespace

Fit fit_of(Dialect& dialect, const Sample& lines) {
  Catalog catalog;
  Discard discard;
  Losses losses;
  AccessBuilder builder({catalog, discard, losses}, image_of(dialect, ""));
  Fit fit;
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string_view line = lines[i];
    while (line.ends_with('\r')) line.remove_suffix(1);
    try {
      const Verdict verdict = read_line(line, false, dialect, builder);
      if (verdict == Verdict::kTaken && fit.taken++ == 0) fit.first_taken = i;
      // A number that a spreadsheet has rounded says nothing against the format.
      if (verdict == Verdict::kRefused && !rounded_number_in(line))
        ++(fit.taken == 0 && !holds_an_address(line) ? fit.titles : fit.refused);
    } catch (const BadData&) {
      ++fit.refused;
    }
  }
  return fit;
}

void for_each_row(const Sample& sample, const std::function<void(Scanner)>& use) {
  constexpr size_t kMostRows = 4096;
  size_t rows = 0;
  for (const std::string_view line : sample) {
    const bool is_plain = line.find_first_of(",;|\"'") == line.npos;
    const std::string text(is_plain ? trim(line)
                                    : respaced(trim(line)).value_or(std::string(trim(line))));
    if (const Scanner scanner(text); !scanner.at_end()) {
      use(scanner);
      if (++rows == kMostRows) return;
    }
  }
}

void read_dialect(LineReader& lines, Dialect& dialect, const Import& import) {
  AccessBuilder builder(import, image_of(dialect, lines.name()));
  bool has_events = false;
  std::string first_fault;
  size_t last_length = 0;
  for (std::string_view line; builder.wants_more() && lines.next(line);) {
    const bool is_whole = !lines.was_cut() && !lines.broke_off();
    Verdict verdict = Verdict::kRefused;
    try {
      if (is_whole) verdict = read_line(line, true, dialect, builder);
    } catch (const BadData& error) {
      throw Error(lines.place() + ": " + error.what());
    }
    if (verdict == Verdict::kTaken) [[likely]] {
      if (lines.was_unended() && (line.size() < last_length || lines.ends_with_a_block()))
        import.notify(unended_line_note(lines.place()));
      has_events = true;
      last_length = line.size();
    } else if (verdict == Verdict::kRefused) {
      const std::optional<std::string_view> rounded = rounded_number_in(line);
      const std::string fault =
          lines.place() + ": " +
          (lines.broke_off() ? "the input stops in this line"
           : rounded         ? rounding_fault("number", *rounded)
                     : fmt::format("expected {}, found {}", dialect.form(), excerpt(trim(line))));
      if (first_fault.empty()) first_fault = fault;
      if (!has_events && !rounded && !holds_an_address(line)) {
        import.notify(lines.place() + ": passed over the title " + excerpt(line));
      } else {
        import.losses.add("bad-line", fault);
      }
    }
  }
  builder.finish();
  if (!has_events && builder.wants_more()) {
    throw Error(!first_fault.empty() ? first_fault
                                     : fmt::format("{}: expected lines of {}, and found none",
                                                   lines.name(), dialect.form()));
  }
  dialect.conclude(lines.name(), import);
}

}  // namespace footfall::text
