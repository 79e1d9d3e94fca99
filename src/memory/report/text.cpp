#include "memory/report/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "counters/text.h"
#include "memory/findings/explanation.h"
#include "memory/report/bursts.h"
#include "memory/report/layouts.h"
#include "memory/report/process_sums.h"
#include "memory/report/text_charts.h"
#include "memory/report/text_paths.h"
#include "memory/report/time_summary.h"
#include "model/function_name.h"

namespace footfall {

namespace {

constexpr size_t kDefaultRows = 4;
constexpr size_t kCostColumns = 50;  // about what the figures of a row take
constexpr size_t kFindingsShown = 3;
constexpr uint64_t kLeastLibraryShare = 4;  // 1/N of a line's stall

using Rows = std::vector<std::vector<std::string>>;

std::string totals(const MemoryReport& memory, const TextStyle& style) {
  const Totals& all = memory.totals;
  std::string who = counted(memory.thread_count, "thread");
  if (memory.processes.size() > 1) {
    // A thread that execs has a row for each program.
    std::set<std::pair<uint32_t, ThreadId>> tids;
    uint64_t summed = 0;
    for (const ThreadReport& thread : memory.threads) {
      summed += thread.summed_threads;
      if (thread.summed_threads == 0) tids.emplace(thread.input, thread.tid);
    }
    who = processes_in_words(memory) + (memory.threads.size() > memory.processes.size()
                                            ? ", " + counted(tids.size() + summed, "thread")
                                            : "");
  }
  const std::string instructions =
      memory.has_instructions ? short_count(all.instructions) + " instructions, " : "";
  return wrap(fmt::format("{}{} reads, {} writes; {} touched; {}", instructions,
                          short_count(all.reads), short_count(all.writes),
                          short_bytes(all.footprint_lines * memory.cache_line_bytes), who),
              style.width);
}

// Returns a clause that says why the run may be incomplete, if there is a reason.
std::optional<std::string> why_cut_short(const Report& report) {
  const auto loss = std::ranges::find_if(
      report.losses, [](const Loss& one) { return one.severity() >= Severity::kFiltered; });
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
  if (report.metadata.bursts) return "Nothing stands out in the bursts.";
  if (!report.metadata.selection.empty())
    return "Nothing stands out in this part of the run. The rest was not judged.";
  return "No findings: nothing was found whose cure would gain 3% or more.";
}

// The digits are cut, not rounded, so that no more is promised than was predicted.
std::string times_as_fast(double gain) {
  const int digits = gain < 2 ? 2 : gain < 10 ? 1 : 0;
  const double scale = std::pow(10, digits);
  return fmt::format("{:.{}f}", std::floor(gain * scale + 1e-6) / scale, digits);
}

std::string stall_in_words(uint64_t stall_ns, const MemoryReport& memory) {
  if (!memory.bursts || !memory.time) return short_time(stall_ns);
  return percent(stall_ns, memory.time->whole_ns()) + " of the bursts' time";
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
    const Finding& one = all[i];
    out +=
        wrap(fmt::format("{}. [{}] {} It stalls for {}; the cure would make {} {} to {} "
                         "times as fast.",
                         i + 1, name_of(one.kind), printable(one.message),
                         stall_in_words(one.stall_ns, report.get<MemoryReport>()),
                         report.metadata.selection.empty() || report.metadata.bursts ? "the program"
                                                                                     : "this part",
                         times_as_fast(one.gain.low), times_as_fast(one.gain.high)),
             style.width);
    // A command is not wrapped, so that it can be copied.
    if (!one.what_if.empty())
      out += "  To try it: " + printable(what_if_command(report, one.what_if)) + "\n";
  }
  return out;
}

std::string caches(const MemoryReport& memory, const Explanation* explanation,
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
        memory.bursts && &cache == &memory.caches.back() ? "-" : short_count(cache.writebacks));
  }
  if (const std::optional<CacheReport>& cache = memory.instruction_cache)
    add(*cache, fmt::format("{}, {}-way", short_bytes(cache->shape.size_bytes), cache->shape.ways),
        "-");
  add(memory.tlb,
      fmt::format("{} pages of {}", with_commas(memory.tlb_shape.entries),
                  memory.huge_pages == HugePagePolicy::kAlways
                      ? "any size"
                      : short_bytes(memory.tlb_shape.page_bytes)),
      "-");
  if (explanation == nullptr) return table(rows, style);
  const CountRow& cost = explanation->whole.cost;
  const auto add_cause = [&](const char* title, Metric metric) {
    rows[0].insert(rows[0].end() - 1, title);
    for (size_t i = 0; i + 1 < rows.size(); ++i) {
      rows[i + 1].insert(rows[i + 1].end() - 1, i < memory.caches.size()
                                                    ? percent(cost.at(metric, i), cost.misses(i))
                                                    : "-");
    }
  };
  const bool has_gaps = cost.at("unclassified_misses") > 0;
  if (!has_gaps || cost.at("cold_misses") > 0) add_cause("Cold", "cold_misses");
  if (has_gaps) add_cause("Unclassified", "unclassified_misses");
  add_cause("Conflict", "conflict_misses");
  bool has_coherence = false;
  for (size_t i = 0; i < memory.caches.size(); ++i)
    has_coherence |= cost.at("coherence_misses", i) > 0;
  if (has_coherence) add_cause("Coherence", "coherence_misses");
  // On a narrow terminal, the write-backs column is dropped to make room.
  for (std::vector<std::string>& row : rows)
    row.resize(style.width < (has_coherence ? 107U : 96U) + (has_gaps ? 8U : 0U) ? row.size() - 1
                                                                                 : row.size());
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

std::string label(const SourceLineReport& row) {
  if (row.file.empty()) return "[no line information]";
  const std::string place = fmt::format("{}:{}", base_name(row.file), row.line);
  if (row.functions.size() > 1)
    return with_if_room(place, " in " + counted(row.functions.size(), "function"));
  return with_if_room(place, " " + brief_name(row.function));
}

std::string label(const InstructionReport& row) {
  return row.address == 0 ? "[unknown]" : fmt::format("{:#x}", row.address);
}

std::string label(const ObjectReport& row, size_t room) {
  const ObjectKind kind = row.identity.kind;
  if (kind == ObjectKind::kUnknown) return row.name;
  const ObjectName& identity = row.identity;
  std::string text = fmt::format("{} {}", name_of(kind),
                                 kind == ObjectKind::kMapping  ? std::string(base_name(row.name))
                                 : kind == ObjectKind::kGlobal ? brief_name(row.name)
                                                               : row.name);
  if (kind == ObjectKind::kHeap && !row.variable.empty() && identity.block == 0)
    text = fmt::format("{} ({}:{})", row.variable, base_name(identity.file), identity.line);
  if (kind == ObjectKind::kStack || identity.block != 0 || row.size.peak_bytes == 0) return text;
  const std::string size = ", " + short_bytes(row.size.peak_bytes);
  for (const std::string& more :
       {row.type.empty() ? size : size + " of " + brief_type_name(row.type), size}) {
    if (text.size() + more.size() <= room) return text + more;
  }
  return text;
}

template <class Row>
const CountRow& cost_of(const Row& row) {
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
  if (memory.time) rows[0].insert(rows[0].begin() + 1, "Stall");
  // One heading says what they all count, which leaves more room for names.
  for (const CacheReport& cache : memory.caches)
    rows[0].push_back(cache.shape.name + (memory.time && rows[0].size() > 3 ? "" : " misses"));
  const bool has_fetches = !all.empty() && cost_of(all[0]).width("instruction_misses") > 0;
  if (has_fetches) rows[0].emplace_back("L1I misses");
  const auto add = [&](std::string name, const CountRow& cost) {
    rows.push_back({std::move(name), short_count(cost.accesses())});
    if (const std::optional<StallShare> share = stall_share(cost, memory)) {
      rows.back().insert(
          rows.back().begin() + 1,
          fmt::format("{:.0f}% +-{:.0f}", 100 * share->share, std::ceil(100 * share->margin)));
    } else if (memory.time) {
      rows.back().insert(rows.back().begin() + 1, short_time(cost.at("stall_ns")));
    }
    for (size_t i = 0; i < memory.caches.size(); ++i)
      rows.back().push_back(short_count(cost.misses(i)));
    if (has_fetches) rows.back().push_back(short_count(cost.at("instruction_misses")));
  };

  size_t shown = std::min(all.size(), style.top.value_or(kDefaultRows));
  if (!style.top && shown + 1 == all.size()) ++shown;
  CountRow rest;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i >= shown) {
      rest.merge(cost_of(all[i]));
    } else if constexpr (std::is_same_v<Row, ObjectReport>) {
      add(label(all[i], style.width - std::min(style.width, kCostColumns)), cost_of(all[i]));
    } else {
      add(label(all[i]), cost_of(all[i]));
    }
    if constexpr (std::is_same_v<Row, SourceLineReport>) {
      const auto* const part =
          i < shown && !all[i].library.empty() ? all[i].library.data() : nullptr;
      if (part != nullptr &&
          part->cost.at("stall_ns") * kLeastLibraryShare > all[i].cost.at("stall_ns"))
        add("  in " + (part->function.empty() ? "[no symbol]" : brief_name(part->function)),
            part->cost);
    }
  }
  if (shown < all.size()) add(counted(all.size() - shown, "other"), rest);
  return table(rows, style);
}

std::string regions_text(const Report& report, const MemoryReport& memory, const TextStyle& style) {
  const auto* regions = report.find<std::vector<RegionReport>>();
  if (regions == nullptr) return "";
  std::vector<std::string> names;
  names.reserve(memory.caches.size());
  for (const CacheReport& cache : memory.caches) names.push_back(cache.shape.name);
  return simulated_regions_table(*regions, names, memory.cache_line_bytes, style) + "\n";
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

std::string memory_text(const Report& report, const TextStyle& style) {
  const auto& memory = report.get<MemoryReport>();
  const auto* explanation = report.find<Explanation>();
  if (memory.totals.accesses() == 0) return "No accesses were counted.\n";
  const std::optional<std::string> sums = note_on_sums(memory);
  std::string out =
      (memory.bursts ? wrap(bursts_in_words(*memory.bursts), style.width) : "") +
      (memory.time ? wrap(time_in_words(*memory.time, report.metadata), style.width) : "") +
      totals(memory, style) + (sums ? wrap(*sums, style.width) : "") + "\n" +
      what_ifs_text(report, style) +
      (explanation != nullptr ? findings(report, explanation->findings, style) + "\n" : "") +
      caches(memory, explanation, style) + "\n" + regions_text(report, memory, style) +
      (memory.bursts ? "" : working_set_chart(memory, style) + miss_curve_chart(memory, style));
  if (memory.bursts && out.ends_with("\n\n")) out.pop_back();
  const std::string verb = memory.time ? "stall" : "miss";
  if (!memory.instructions.empty()) {
    out += "\n" + places("Instructions that " + verb + " most", memory.instructions, memory, style);
  }
  if (std::ranges::all_of(memory.functions, &std::string::empty, &FunctionReport::module))
    return out;
  if (explanation != nullptr)
    out += "\n" + places("Data that stalls most", explanation->objects, memory, style) +
           layouts_text(*explanation, memory, style);
  out += "\n" + places("Functions that " + verb + " most", memory.functions, memory, style);
  if (!std::ranges::all_of(memory.lines, &std::string::empty, &SourceLineReport::file)) {
    out += "\n" + places("Lines that " + verb + " most", memory.shown_lines(), memory, style);
  }
  if (explanation != nullptr) out += call_paths_text(explanation->call_paths, style);
  return out + advice(memory, style);
}

std::string estimate_text(const Report& report, const TextStyle& style) {
  const auto& estimate = report.get<EstimateReport>();
  if (estimate.touches == 0) return "No accesses were counted.\n";
  std::string out =
      wrap(fmt::format("{} reads, {} writes; about {} touched, from a sample of {}% of the lines",
                       short_count(estimate.reads), short_count(estimate.writes),
                       short_bytes(estimate.footprint_lines * estimate.cache_line_bytes),
                       fmt::format("{:g}", 100 * estimate.rate)),
           style.width);
  Rows rows = {{"An ideal cache as large as", "Estimated misses", "Standard error", "Miss rate"}};
  for (const CacheShape& cache : estimate.caches) {
    const std::string name = cache.name + " " + short_bytes(cache.size_bytes);
    const auto point =
        std::ranges::find(estimate.miss_curve, cache.size_bytes / estimate.cache_line_bytes,
                          &EstimateReport::Point::lines);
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
