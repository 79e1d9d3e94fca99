#include "formats/registry/text_detection.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "formats/lackey/dialect.h"
#include "formats/memsys/series_csv.h"
#include "formats/text/header.h"
#include "formats/text/reader.h"
#include "formats/text/unread.h"

namespace footfall {

namespace {

constexpr std::string_view kHeaderAdvice =
    "a table needs a header that names its columns, such as addr, op and size";

text::Sample sample_of(LineReader& lines) {
  return split(lines.look_ahead(text::kSampleBytes), lines.separator());
}

// Enough to judge by, not counting blank lines and comments.
text::Sample first_lines(const text::Sample& sample) {
  constexpr size_t kLines = 256;
  auto end = sample.begin();
  for (size_t counted = 0; end != sample.end() && counted < kLines; ++end) {
    const std::string_view text = trim(*end);
    counted += text.empty() || text.starts_with('#') ? 0 : 1;
  }
  return {sample.begin(), end};
}

// A format that some of the lines fit.
struct Candidate {
  const Importer* importer;
  text::Fit fit;
  std::string doubt{};                   // empty if there is evidence for it
  std::optional<size_t> other_header{};  // the index of a line that names other columns

  bool is_proved() const { return doubt.empty() && !other_header; }
  auto rank() const { return std::pair(fit.taken, is_proved()); }
  std::string_view name() const { return importer->name; }
};

// A few damaged lines may outnumber the sound ones of a short file.
std::string doubt_of_misfits(const text::Fit& fit) {
  constexpr size_t kFewLines = 8;
  if (fit.refused < kFewLines || fit.taken >= fit.refused) return {};
  return fmt::format("only {} of the first {} fit", fit.taken, fit.taken + fit.refused);
}

Candidate table_candidate(const text::Layout& table, const text::Sample& lines) {
  const text::Fit fit{.taken = table.accesses, .refused = table.misfits};
  Candidate candidate{&importer_named("text"), fit, doubt_of_misfits(fit)};
  if (!table.header.empty()) return candidate;
  if (!table.doubt.empty()) candidate.doubt = table.doubt;
  candidate.other_header = text::find_other_header(lines, table.first_line - 1, "");
  return candidate;
}

std::optional<Candidate> dialect_candidate(const Importer& known, const text::Sample& sample,
                                           const text::Sample& lines, bool needs_operations) {
  const std::unique_ptr<text::Dialect> dialect = known.dialect(sample);
  const text::Fit fit = text::fit_of(*dialect, lines);
  // The log of lackey or Pin can hold much of the program's own output.
  if (dialect->is_unmistakable() && fit.taken > 1) return Candidate{&known, fit};
  // A few lines of anything may happen to fit.
  if (fit.taken == 0 || 3 * fit.taken < fit.refused + fit.titles) return std::nullopt;
  Candidate candidate{&known, fit, doubt_of_misfits(fit),
                      text::find_other_header(lines, fit.first_taken, dialect->column_names())};
  if (!dialect->doubt().empty()) candidate.doubt = dialect->doubt();
  if (candidate.doubt.empty() && needs_operations && !dialect->has_operations())
    candidate.doubt = "no line tells a read from a write";
  return candidate;
}

// Din is the one text format with a suffix of its own. A compressor's suffix may follow it.
bool is_named_as_din(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  return name.ends_with(".din") || name.find(".din.") != name.npos;
}

// `candidates` are in the order of their rank.
[[noreturn]] void refuse_unproved(const std::string& name, const text::Sample& sample,
                                  const std::vector<Candidate>& candidates) {
  const Candidate& best = candidates[0];
  if (best.other_header) {
    const std::string otherwise =
        best.doubt.empty()
            ? fmt::format("if the line is only a title, use --input-format {}", best.name())
            : "for another tool's format, see --input-format";
    throw UnknownFormat(fmt::format(
        "{}:{}: the header {} names other columns than footfall knows; call the address addr, and "
        "the column for read or write op; {}",
        name, *best.other_header + 1, excerpt(trim(sample[*best.other_header])), otherwise));
  }
  std::string message = name + ": its lines do not show which format it is in";
  for (const Candidate& candidate : candidates) {
    if (candidate.fit.taken < best.fit.taken || candidate.doubt.empty()) continue;
    message +=
        fmt::format("; --input-format {} reads them, but {}", candidate.name(), candidate.doubt);
  }
  throw UnknownFormat(fmt::format("{}; {}", message, kHeaderAdvice));
}

}  // namespace

const Importer& detect_text_format(LineReader& lines, bool needs_operations) {
  if (const auto refusal = text::refusal_of_binary(lines.look_ahead(text::kSampleBytes)))
    throw UnknownFormat(lines.name() + " " + *refusal);
  const text::Sample sample = sample_of(lines);
  const text::Sample first = first_lines(sample);
  if (memsys::is_series_csv(first)) return importer_named("");
  if (std::ranges::any_of(sample, lackey::is_title)) return importer_named("lackey");

  std::vector<Candidate> candidates;
  // Says whether the lines have a header that the table's reader will take, or explain.
  const auto try_table = [&](const text::Sample& judged) {
    try {
      const std::optional<text::Layout> table = text::find_layout(judged, needs_operations);
      if (!table || table->accesses == 0) return false;
      return candidates.emplace_back(table_candidate(*table, judged)).is_proved() &&
             !table->header.empty();
    } catch (const BadData&) {
      return true;
    }
  };
  if (try_table(first)) return importer_named("text");
  // Where two dialects have evidence for the same lines, they read them alike.
  for (const Importer& known : importers()) {
    if (known.dialect == nullptr) continue;
    if (auto candidate = dialect_candidate(known, sample, first, needs_operations))
      candidates.push_back(std::move(*candidate));
  }
  std::ranges::stable_sort(candidates, std::greater<>(), &Candidate::rank);
  // A looser format may also take the damaged lines of the right one.
  const auto proved = std::ranges::find_if(candidates, &Candidate::is_proved);
  if (proved != candidates.end() && 8 * proved->fit.taken >= 7 * candidates[0].fit.taken)
    return *proved->importer;
  if (const auto refusal = text::refusal_of_text(first))
    throw UnknownFormat(lines.name() + " " + *refusal);
  const auto din = std::ranges::find(candidates, "din", &Candidate::name);
  if (din != candidates.end() && is_named_as_din(lines.name()) && !din->other_header &&
      doubt_of_misfits(din->fit).empty())
    return importer_named("din");

  // A table may come after a long preamble. If there is none, its reader says what it expected.
  if (candidates.empty() && (try_table(sample) || candidates.empty() || candidates[0].is_proved()))
    return importer_named("text");
  refuse_unproved(lines.name(), sample, candidates);
}

bool has_table(LineReader& lines) {
  const std::optional<text::Layout> table = text::find_layout(sample_of(lines), true);
  return table && table->accesses > 0;
}

void read_text(LineReader& lines, const Importer& importer, ImportContext& context) {
  if (importer.dialect == nullptr) return importer.read_lines(lines, context);
  const Import import = context.import_for(lines.name());
  text::read_dialect(lines, *importer.dialect(sample_of(lines)), import);
}

}  // namespace footfall
