#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/text.h"
#include "model/function_name.h"
#include "render/report.h"
#include "render/text_charts.h"
#include "render/text_layout.h"

namespace footfall {

namespace {

constexpr size_t kDefaultRows = 5;
constexpr size_t kLongName = 34;

using Rows = std::vector<std::vector<std::string>>;

std::string describe_status(int status) {
  const char* signal = status > 128 ? sigabbrev_np(status - 128) : nullptr;
  if (signal != nullptr) return fmt::format(" (exit status {}: SIG{})", status, signal);
  return status != 0 ? fmt::format(" (exit status {})", status) : "";
}

std::string title(const Report& report, const TextStyle& style) {
  const RunMetadata& metadata = report.metadata;
  const bool one_run = !metadata.command.empty() && report.inputs.size() <= 1;
  const std::string status = describe_status(metadata.exit_status.value_or(0));
  const std::string lead = "Memory report: ";
  std::string out = bold(lead +
                             fit(shell_words(one_run ? metadata.command : report.inputs),
                                 style.width - lead.size() - status.size()) +
                             status,
                         style) +
                    "\n";
  if (!metadata.selection.empty()) {
    out += wrap(printable(fmt::format("Part of the run: {}", fmt::join(metadata.selection, " "))),
                style.width);
  }
  return out;
}

std::string totals(const MemoryReport& memory, const TextStyle& style) {
  const Totals& all = memory.totals;
  std::string who = counted(memory.threads.size(), "thread");
  if (memory.processes.size() > 1) {
    std::set<uint32_t> pids;
    std::set<ThreadId> tids;  // a thread that execs has a row for each program
    for (const ThreadReport& thread : memory.threads) {
      pids.insert(thread.pid);
      tids.insert(thread.tid);
    }
    who = counted(pids.size(), "process") +
          (tids.size() > pids.size() ? ", " + counted(tids.size(), "thread") : "");
  }
  const std::string instructions =
      memory.has_instructions ? short_count(all.instructions) + " instructions, " : "";
  return wrap(fmt::format("{}{} reads, {} writes; {} touched; {}", instructions,
                          short_count(all.reads), short_count(all.writes),
                          short_bytes(all.footprint_lines * memory.line_bytes), who),
              style.width);
}

std::string caches(const MemoryReport& memory, const TextStyle& style) {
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
  return table(rows, style);
}

// A long C++ name loses its parameters, and then its template arguments.
std::string short_name(std::string_view name) {
  if (name.size() > kLongName) name = without_parameters(without_clone_suffix(name));
  return name.size() > kLongName ? without_template_arguments(name) : std::string(name);
}

std::string with_if_room(const std::string& name, const std::string& more) {
  return name.size() + more.size() > kLongName ? name : name + more;
}

std::string label(const FunctionReport& row) {
  if (!row.name.empty())
    return with_if_room(short_name(row.name), fmt::format(" ({})", base_name(row.module)));
  return row.module.empty() ? "[unknown]" : fmt::format("[no symbol] ({})", base_name(row.module));
}

std::string label(const LineReport& row) {
  if (row.file.empty()) return "[no line information]";
  const std::string place = fmt::format("{}:{}", base_name(row.file), row.line);
  return with_if_room(place, " " + short_name(row.function));
}

std::string label(const InstructionReport& row) {
  return row.address == 0 ? "[unknown]" : fmt::format("{:#x}", row.address);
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
      add(label(all[i]), all[i].cost);
      continue;
    }
    rest.reads += all[i].cost.reads;
    rest.writes += all[i].cost.writes;
    for (size_t level = 0; level < rest.misses.size(); ++level)
      rest.misses[level] += all[i].cost.misses[level];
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

std::string memory_section(const MemoryReport& memory, const TextStyle& style) {
  if (memory.totals.accesses() == 0) return "No accesses were counted.\n";
  std::string out = totals(memory, style) + "\n" + caches(memory, style) + "\n" +
                    working_set_chart(memory, style) + miss_curve_chart(memory, style);
  if (!memory.instructions.empty()) {
    out += "\n" + places("Instructions that miss most", memory.instructions, memory, style);
  }
  if (std::ranges::all_of(memory.functions, &std::string::empty, &FunctionReport::module))
    return out;
  out += "\n" + places("Functions that miss most", memory.functions, memory, style);
  if (!std::ranges::all_of(memory.lines, &std::string::empty, &LineReport::file)) {
    out += "\n" + places("Lines that miss most", memory.lines, memory, style);
  }
  return out + advice(memory, style);
}

}  // namespace

std::string describe(const Loss& loss) {
  const bool repeated = loss.count > 1 && loss.kind != "lost-accesses";
  return printable(loss.detail) +
         (repeated ? fmt::format(" ({} times)", with_commas(loss.count)) : "");
}

std::string render_text(const Report& report, const TextStyle& style) {
  std::string out = title(report, style);
  if (report.memory) out += memory_section(*report.memory, style);
  if (!report.losses.empty()) out += "\n";
  for (const Loss& loss : report.losses) out += wrap("Warning: " + describe(loss), style.width);
  return out;
}

}  // namespace footfall
