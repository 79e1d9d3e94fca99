#include "render/memory_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/memory/process_sums.h"
#include "base/text.h"
#include "model/function_name.h"
#include "render/counters.h"
#include "render/text_charts.h"
#include "render/text_layout.h"

namespace footfall {

namespace {

constexpr size_t kDefaultRows = 4;
constexpr size_t kFindingsShown = 3;

using Rows = std::vector<std::vector<std::string>>;

std::string totals(const MemoryReport& memory, const TextStyle& style) {
  const Totals& all = memory.totals;
  std::string who = counted(memory.threads.size(), "thread");
  if (memory.processes.size() > 1) {
    // A thread that execs has a row for each program.
    std::set<std::pair<uint32_t, ThreadId>> tids;
    for (const ThreadReport& thread : memory.threads) tids.emplace(thread.input, thread.tid);
    who = processes_in_words(memory) + (memory.threads.size() > memory.processes.size()
                                            ? ", " + counted(tids.size(), "thread")
                                            : "");
  }
  const std::string instructions =
      memory.has_instructions ? short_count(all.instructions) + " instructions, " : "";
  return wrap(fmt::format("{}{} reads, {} writes; {} touched; {}", instructions,
                          short_count(all.reads), short_count(all.writes),
                          short_bytes(all.footprint_lines * memory.line_bytes), who),
              style.width);
}

// Any other kind, a later release's too, may mean that accesses are missing.
bool keeps_every_access(const Loss& loss) {
  const auto kinds = split(
      "bad-timestamp bad-value cut-addresses cut-stack ignored-flush merged-processes "
      "unended-region unknown-field unmatched-marker unnamed-code",
      ' ');
  return loss.kind.starts_with("guessed-") || std::ranges::count(kinds, loss.kind) > 0;
}

// Why the accesses may not be all that the program was meant to make, as a clause.
std::optional<std::string> why_cut_short(const Report& report) {
  const auto loss = std::ranges::find_if_not(report.losses, keeps_every_access);
  if (loss != report.losses.end())
    return fmt::format("accesses may be missing ({})", printable(loss->kind));
  const RunMetadata& metadata = report.metadata;
  if (const int status = metadata.exit_status.value_or(0); status != 0)
    return fmt::format("the program ended with status {}", status);
  if (!metadata.crashes.empty()) return printable(metadata.crashes[0]);
  return failed_child(metadata);
}

std::string no_findings(const Report& report) {
  if (const std::optional<std::string> reason = why_cut_short(report)) {
    return fmt::format("Nothing stands out so far, but this may not be the whole run: {}.",
                       *reason);
  }
  if (!report.metadata.selection.empty())
    return "Nothing stands out in this part of the run. The rest was not judged.";
  return "No findings: no one line or object stands out as a fault.";
}

std::string findings(const Report& report, const std::vector<Finding>& all,
                     const TextStyle& style) {
  if (all.empty()) return wrap(no_findings(report), style.width);
  const size_t shown = std::min(all.size(), style.top.value_or(kFindingsShown));
  std::string out =
      bold(shown < all.size() ? fmt::format("Findings: the worst {} of {}", shown, all.size())
                              : "Findings",
           style) +
      "\n";
  if (const std::optional<std::string> reason = why_cut_short(report))
    out += wrap(fmt::format("This may not be the whole run: {}.", *reason), style.width);
  for (size_t i = 0; i < shown; ++i) {
    out += wrap(fmt::format("{}. [{}] {}", i + 1, name_of(all[i].kind), printable(all[i].message)),
                style.width);
  }
  return out;
}

std::string caches(const MemoryReport& memory, const std::optional<Explanation>& explanation,
                   const TextStyle& style) {
  Rows rows = {{"Simulated caches", "Lookups", "Misses", "Miss rate", "Write-backs"}};
  const auto add = [&](const CacheReport& cache, const std::string& shape, std::string writebacks) {
    rows.push_back({fmt::format("{:<4}", cache.shape.name + " ") + shape,
                    short_count(cache.accesses), short_count(cache.misses()),
                    percent(cache.misses(), cache.accesses), std::move(writebacks)});
  };
  for (const CacheReport& cache : memory.caches) {
    const bool is_shared = cache.shape.shared && memory.threads.size() > memory.processes.size();
    add(cache,
        fmt::format("{}, {}-way{}", short_bytes(cache.shape.size_bytes), cache.shape.ways,
                    is_shared ? ", shared" : ""),
        short_count(cache.writebacks));
  }
  add(memory.tlb,
      fmt::format("{} pages of {}", with_commas(memory.tlb_shape.entries),
                  short_bytes(memory.tlb_shape.page_bytes)),
      "-");
  if (!explanation) return table(rows, style);
  rows[0].insert(rows[0].end() - 1, {"Cold", "Conflict"});
  for (size_t i = 0; i < memory.caches.size(); ++i) {
    const MissCauses& causes = explanation->whole.causes[i];
    const uint64_t misses = memory.caches[i].misses();
    rows[i + 1].insert(rows[i + 1].end() - 1,
                       {percent(causes.cold, misses), percent(causes.conflict, misses)});
  }
  rows.back().insert(rows.back().end(), {"-", "-"});
  // Write-backs make room.
  for (std::vector<std::string>& row : rows)
    row.resize(style.width < 96 ? row.size() - 1 : row.size());
  return table(rows, style);
}

std::string with_if_room(const std::string& name, const std::string& more) {
  return name.size() + more.size() > kBriefNameBytes ? name : name + more;
}

std::string label(const FunctionReport& row) {
  if (!row.name.empty())
    return with_if_room(brief_name(row.name), fmt::format(" ({})", base_name(row.module)));
  return row.module.empty() ? "[unknown]" : fmt::format("[no symbol] ({})", base_name(row.module));
}

std::string label(const LineReport& row) {
  if (row.file.empty()) return "[no line information]";
  const std::string place = fmt::format("{}:{}", base_name(row.file), row.line);
  return with_if_room(place, " " + brief_name(row.function));
}

std::string label(const InstructionReport& row) {
  return row.address == 0 ? "[unknown]" : fmt::format("{:#x}", row.address);
}

std::string label(const ObjectReport& row) {
  const ObjectKind kind = row.identity.kind;
  if (kind == ObjectKind::kUnknown) return row.name;
  const std::string name = kind == ObjectKind::kMapping  ? std::string(base_name(row.name))
                           : kind == ObjectKind::kGlobal ? brief_name(row.name)
                                                         : row.name;
  const std::string size =
      kind == ObjectKind::kStack ? "" : ", " + short_bytes(row.size.peak_bytes);
  return with_if_room(fmt::format("{} {}", name_of(kind), name), size);
}

template <class Row>
const Cost& cost_of(const Row& row) {
  if constexpr (std::is_same_v<Row, ObjectReport>) {
    return row.caused.cost;
  } else {
    return row.cost;
  }
}

template <class Row>
std::string places(std::string heading, const std::vector<Row>& all, const MemoryReport& memory,
                   const TextStyle& style) {
  Rows rows = {{std::move(heading), "Accesses"}};
  for (const CacheReport& cache : memory.caches) rows[0].push_back(cache.shape.name + " misses");
  const auto add = [&](std::string name, const Cost& cost) {
    rows.push_back({std::move(name), short_count(cost.reads + cost.writes)});
    for (const uint64_t misses : cost.misses) rows.back().push_back(short_count(misses));
  };

  size_t shown = std::min(all.size(), style.top.value_or(kDefaultRows));
  if (!style.top && shown + 1 == all.size()) ++shown;
  Cost rest{0, 0, std::vector<uint64_t>(memory.caches.size()), 0};
  for (size_t i = 0; i < all.size(); ++i) {
    if (i < shown) {
      add(label(all[i]), cost_of(all[i]));
      continue;
    }
    rest.reads += cost_of(all[i]).reads;
    rest.writes += cost_of(all[i]).writes;
    for (size_t level = 0; level < rest.misses.size(); ++level)
      rest.misses[level] += cost_of(all[i]).misses[level];
  }
  if (shown < all.size()) add(counted(all.size() - shown, "other"), rest);
  return table(rows, style);
}

std::string advice(const MemoryReport& memory, const TextStyle& style) {
  const FunctionReport& worst = memory.functions[0];
  if (!worst.file.empty() || worst.module.empty() || worst.module.starts_with('[')) return "";
  return wrap(
      fmt::format("For {}source lines, build {} with -g or install its debug symbols.",
                  worst.name.empty() ? "names and " : "", printable(base_name(worst.module))),
      style.width);
}

}  // namespace

std::string memory_section(const Report& report, const MemoryReport& memory,
                           const TextStyle& style) {
  const std::optional<Explanation>& explanation = report.explanation;
  if (memory.totals.accesses() == 0) return "No accesses were counted.\n";
  const std::optional<std::string> sums = note_on_sums(memory);
  std::string out =
      totals(memory, style) + (sums ? wrap(*sums, style.width) : "") + "\n" +
      (explanation ? findings(report, explanation->findings, style) + "\n" : "") +
      caches(memory, explanation, style) + "\n" +
      (report.regions.empty() ? ""
                              : simulated_regions_table(report.regions, memory, style) + "\n") +
      working_set_chart(memory, style) + miss_curve_chart(memory, style);
  if (!memory.instructions.empty()) {
    out += "\n" + places("Instructions that miss most", memory.instructions, memory, style);
  }
  if (std::ranges::all_of(memory.functions, &std::string::empty, &FunctionReport::module))
    return out;
  if (explanation)
    out += "\n" + places("Data that misses most", explanation->objects, memory, style);
  out += "\n" + places("Functions that miss most", memory.functions, memory, style);
  if (!std::ranges::all_of(memory.lines, &std::string::empty, &LineReport::file)) {
    out += "\n" + places("Lines that miss most", memory.lines, memory, style);
  }
  return out + advice(memory, style);
}

std::string estimate_section(const EstimateReport& estimate, const TextStyle& style) {
  if (estimate.touches == 0) return "No accesses were counted.\n";
  std::string out =
      wrap(fmt::format("{} reads, {} writes; about {} touched, from a sample of {}% of the lines",
                       short_count(estimate.reads), short_count(estimate.writes),
                       short_bytes(estimate.footprint_lines * estimate.line_bytes),
                       fmt::format("{:g}", 100 * estimate.rate)),
           style.width);
  Rows rows = {{"An ideal cache as large as", "Estimated misses", "Standard error", "Miss rate"}};
  for (const CacheShape& cache : estimate.caches) {
    const std::string name = cache.name + " " + short_bytes(cache.size_bytes);
    const auto point = std::ranges::find(
        estimate.miss_curve, cache.size_bytes / estimate.line_bytes, &EstimateReport::Point::lines);
    if (point == estimate.miss_curve.end()) {
      rows.push_back({name, "raise the rate", "-", "-"});
    } else {
      rows.push_back({name, short_count(point->misses), short_count(point->standard_error),
                      percent(point->misses, estimate.touches)});
    }
  }
  return out + "\n" + table(rows, style) + "\n" + miss_curve_chart(estimate, style);
}

}  // namespace footfall
