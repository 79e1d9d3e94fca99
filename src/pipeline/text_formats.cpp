#include "pipeline/text_formats.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/din/dialect.h"
#include "formats/dramsim/dialect.h"
#include "formats/lackey/dialect.h"
#include "formats/memsys/series_csv.h"
#include "formats/pinatrace/dialect.h"
#include "formats/ramulator/dialect.h"
#include "formats/text/reader.h"

namespace footfall {

namespace {

using enum InputFormat;

struct KnownDialect {
  InputFormat format;
  text::MakeDialect make;
};

// Of two that fit alike, the earlier wins.
constexpr std::array kDialects = {KnownDialect{kLackey, lackey::make_dialect},
                                  KnownDialect{kDin, din::make_dialect},
                                  KnownDialect{kPinatrace, pinatrace::make_dialect},
                                  KnownDialect{kRamulator, ramulator::make_dialect},
                                  KnownDialect{kDramsim, dramsim::make_dialect}};

text::Sample sample_of(LineReader& lines) {
  return split(lines.look_ahead(text::kSampleBytes), lines.separator());
}

// Enough to judge by, not counting blank lines and comments.
text::Sample first_lines(const text::Sample& sample) {
  constexpr size_t kLines = 256;
  text::Sample lines;
  size_t counted = 0;
  for (auto line = sample.begin(); line != sample.end() && counted < kLines; ++line) {
    const std::string_view text = trim(*line);
    if (text.empty()) continue;
    lines.push_back(*line);
    counted += text.starts_with('#') ? 0 : 1;
  }
  return lines;
}

struct Candidate {
  InputFormat format;
  text::Fit fit;

  bool is_typical() const { return 2 * fit.typical > fit.taken; }
  auto rank() const { return std::pair(fit.taken, is_typical()); }
  std::string name() const { return std::string(kInputFormatNames[static_cast<size_t>(format)]); }
};

}  // namespace

InputFormat text_format_of(LineReader& lines, bool needs_operations, Losses& losses) {
  const text::Sample sample = sample_of(lines);
  const text::Sample first = first_lines(sample);
  if (memsys::is_series_csv(first)) return kSeriesCsv;
  if (std::ranges::any_of(sample, lackey::is_title)) return kLackey;

  std::optional<text::Layout> table;
  try {
    table = text::find_layout(first, needs_operations);
  } catch (const BadData&) {
    return kText;  // whose reader says what is wrong with the header
  }
  if (table && !table->header.empty() && table->accesses > 0) return kText;

  std::vector<Candidate> candidates;
  candidates.reserve(kDialects.size());
  for (const KnownDialect& known : kDialects) {
    const text::Fit fit = text::fit_of(*known.make(sample), first);
    // A few lines of anything may happen to fit, but a lackey log can hold much of the program's
    // own output.
    if (fit.taken > 0 &&
        (3 * fit.taken >= fit.refused || (known.format == kLackey && fit.typical > 1))) {
      candidates.push_back({known.format, fit});
    }
  }
  std::ranges::stable_sort(candidates, std::greater<>(), &Candidate::rank);
  if (candidates.empty()) return kText;
  const Candidate& best = candidates[0];
  if (table && std::pair(table->accesses, false) >= best.rank()) return kText;

  if (candidates.size() > 1 && candidates[1].rank() == best.rank()) {
    losses.add("guessed-format", lines.name() + ": its lines fit both " + best.name() + " and " +
                                     candidates[1].name() + ", and were read as " + best.name() +
                                     "; say which with --input-format");
  }
  return best.format;
}

void read_text_trace(LineReader& lines, InputFormat format, const Import& import) {
  const auto* const known = std::ranges::find(kDialects, format, &KnownDialect::format);
  if (known != kDialects.end())
    return text::read_dialect(lines, *known->make(sample_of(lines)), import);
  std::optional<text::Radix> radix;
  if (format != kText) radix = format == kTextHex ? text::Radix::kHex : text::Radix::kDecimal;
  text::read(lines, radix, import);
}

}  // namespace footfall
