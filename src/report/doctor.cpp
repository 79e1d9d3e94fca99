#include "report/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/text.h"
#include "output/json_tree.h"

namespace footfall {

namespace {

// Wraps `text` with a hanging indent: the first line follows `lead`, and the rest align with it.
std::string hanging(const std::string& lead, std::string_view text, size_t width) {
  std::string out;
  const std::string lines = wrap(printable(text), width - lead.size());
  for (const std::string_view line : split(trim(lines), '\n'))
    out.append(out.empty() ? lead : std::string(lead.size(), ' ')).append(trim(line)).append("\n");
  return out;
}

}  // namespace

std::string render_text(const std::vector<Capability>& abilities, const TextStyle& style) {
  std::string out = bold(fmt::format("{:<31}{}", "This machine and user", "Works"), style) + "\n";
  for (const Capability& ability : abilities) {
    out += fmt::format("  {:<29}{}\n", ability.title, ability.works ? "yes" : "no");
    if (!ability.detail.empty()) out += hanging("      ", ability.detail, style.width);
  }
  return out;
}

std::string render_json(const std::vector<Capability>& abilities) {
  return pretty_print(
      {{"schema", kSchema},
       {"abilities", list(abilities, [](const Capability& ability) {
          return Json{{"name", ability.key}, {"works", ability.works}, {"detail", ability.detail}};
        })}});
}

std::string render_text(const MachineCosts& costs, const TextStyle& style) {
  const auto ns = [](double value) { return fmt::format("{:g}", value); };
  std::vector<std::vector<std::string>> lines = {
      {"Nanoseconds for a line from", "Latency", "Scattered", "Stream", "Write-back"}};
  const auto add = [&](std::string name, const LevelCosts& level) {
    lines.push_back({std::move(name), ns(level.latency_ns), ns(level.scattered_ns),
                     ns(level.stream_ns), ns(level.writeback_ns)});
  };
  for (const LevelCosts& cache : costs.caches) {
    add(fmt::format("L{} {}{}", lines.size(), short_bytes(cache.size_bytes),
                    cache.usable_bytes < cache.size_bytes
                        ? fmt::format(", {} usable", short_bytes(cache.usable_bytes))
                        : ""),
        cache);
  }
  add("Memory", costs.memory);
  return table(lines, style) + "\n" +
         table({{"Other costs", "Nanoseconds"},
                {fmt::format("A cycle, with up to {:.1f} instructions", costs.issue_width),
                 ns(costs.cycle_ns)},
                {"A mispredicted branch", ns(costs.misprediction_ns)},
                {"A page walk for a cached line", ns(costs.near_walk.latency_ns)},
                {"A page walk for a line in memory", ns(costs.far_walk.latency_ns)},
                {"A page fault", ns(costs.page_fault_ns)},
                {"Moving a line from one core to another", ns(costs.transfer_ns)}},
               style);
}

std::string render_text(const EventCatalog& listing, const TextStyle& style) {
  constexpr std::pair<const char*, const char*> kKinds[] = {
      {"hardware", "Hardware"},
      {"cache", "Caches"},
      {"software", "Software"},
      {"pmu", "Named by a PMU"},
      {"model", "This processor's own, from libpfm4 (not tried)"},
      {"simulated", "Simulated, in regions and spans under `footfall run`"}};
  std::string out;
  for (const auto& [kind, title] : kKinds) {
    std::vector<std::string_view> names;
    std::map<std::string_view, std::vector<std::string_view>> missing;  // by reason
    for (const EventCatalog::Event& event : listing.events) {
      if (event.kind == kind)
        (event.is_available ? names : missing[event.note]).push_back(event.name);
    }
    if (names.empty() && missing.empty()) continue;
    out += bold(title, style) + "\n";
    for (const std::string_view name : names) out += "  " + printable(name) + "\n";
    for (const auto& [reason, all] : missing) {
      const std::string which = names.empty() && missing.size() == 1
                                    ? "None"
                                    : fmt::format("Not {}", fmt::join(all, ", "));
      out += hanging("  ", fmt::format("{}: {}", which, reason), style.width);
    }
    out += "\n";
  }
  return out +
         wrap(
             "Also raw codes (r01c2), a PMU's fields (cpu/event=0xc2,umask=1/) and tracepoints "
             "(sched:sched_switch). End a name with :u or :k for one mode.",
             style.width);
}

std::string render_json(const EventCatalog& listing) {
  return pretty_print(
      {{"schema", kSchema}, {"events", list(listing.events, [](const EventCatalog::Event& event) {
                               return Json{{"name", event.name},
                                           {"kind", event.kind},
                                           {"available", event.is_available},
                                           {"note", event.note}};
                             })}});
}

}  // namespace footfall
