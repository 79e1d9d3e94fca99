#include "profile/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "profile/data_text.h"
#include "profile/labels.h"

namespace footfall {

namespace {

constexpr size_t kFunctionsShown = 12;
constexpr size_t kPlacesShown = 5;
constexpr size_t kCallersShown = 3;

using TextRows = std::vector<std::vector<std::string>>;

class ProfileText {
 public:
  ProfileText(const ProfileReport& profile, const TextStyle& style)
      : profile_(profile), style_(style) {}

  std::string all() const {
    std::string out = headline();
    for (const AnnotatedFunction& function : profile_.annotated) out += "\n" + annotation(function);
    if (profile_.functions.empty() || !profile_.annotated.empty()) return out;
    for (const std::string& part : {data_text(profile_, style_), functions(), counters(), calls(),
                                    inlined(), lines(), addresses(), threads()})
      out += part.empty() ? "" : "\n" + part;
    const Function& top = profile_.functions[0].function;
    if (!top.name.starts_with("[0x")) return out;
    return out + "\n" +
           wrap("For names and source lines, build " + printable(base_name(top.module)) +
                    " with -g or install its debug symbols.",
                style_.width);
  }

 private:
  std::string share(uint64_t weight) const { return percent(weight, profile_.whole.weight); }
  std::string name_of(uint32_t row) const {
    return brief_label(label_of(profile_.functions[row].function));
  }
  size_t shown(size_t all, size_t usual) const { return std::min(all, style_.top.value_or(usual)); }

  std::string headline() const {
    const SampledEvent& event = profile_.event;
    std::set<uint32_t> pids;
    std::set<uint64_t> tids;
    for (const ProfileThread& row : profile_.threads) {
      if (row.self.samples == 0) continue;
      pids.insert(row.thread.pid);
      tids.insert(row.thread.tid);
    }
    std::string text = counted(profile_.whole.samples, "sample") + " of " + event.name;
    if (event.unit != "samples")
      text += ": " + short_weight(profile_.whole.weight, event.unit) +
              (event.unit == "ns" ? "" : " " + event.unit);
    text += "; " + (pids.size() > 1 ? counted(pids.size(), "process") + ", " : "") +
            counted(tids.size(), "thread");
    std::string out = wrap(printable(text), style_.width);
    std::vector<std::string> others;
    for (const StackWeights::EventTotal& other : profile_.all_events) {
      if (other.name != event.name && other.samples > 0)
        others.push_back(fmt::format("{} ({})", other.name, with_commas(other.samples)));
    }
    if (others.empty()) return out;
    return out +
           wrap(printable(fmt::format("--event shows the samples of {}", fmt::join(others, ", "))),
                style_.width);
  }

  // Prints a row for each of the first few entries, and one row that sums the rest.
  template <class Row, class Label, class Extra>
  std::string self_table(TextRows rows, const std::vector<Row>& all, size_t usual, Label label,
                         Extra extra) const {
    SelfWeight rest;
    size_t others = 0;
    for (const Row& row : all) {
      if (row.self.weight == 0 && row.self.samples == 0) continue;
      if (rows.size() <= shown(all.size(), usual)) {
        rows.push_back({label(row), with_commas(row.self.samples), share(row.self.weight)});
        extra(row, rows.back());
        continue;
      }
      ++others;
      rest.samples += row.self.samples;
      rest.weight += row.self.weight;
    }
    if (others > 0)
      rows.push_back({counted(others, "other"), with_commas(rest.samples), share(rest.weight)});
    return table(rows, style_);
  }

  bool has_stacks() const {
    return std::ranges::any_of(profile_.functions,
                               [](const auto& row) { return !row.callers.empty(); });
  }

  std::string functions() const {
    const bool has_totals = has_stacks();
    TextRows rows = {{"Functions", "Samples", "Self"}};
    if (has_totals) rows[0].emplace_back("Total");
    rows[0].emplace_back("Module");
    return self_table(
        rows, profile_.functions, kFunctionsShown,
        [](const ProfileFunction& row) {
          return row.function.name.empty() ? "[no symbol]" : brief_label(row.function.name);
        },
        [&](const ProfileFunction& row, std::vector<std::string>& cells) {
          if (has_totals) cells.push_back(share(row.total));
          cells.push_back(fit(base_name(row.function.module), 20));
        });
  }

  // Splits the columns over as many tables as are needed to fit the width.
  std::string counters() const {
    constexpr size_t kNameWidth = 28;
    std::vector<std::pair<std::string, const SelfWeight*>> selves = {{"All", &profile_.whole}};
    for (size_t i = 0; i < profile_.functions.size(); ++i) {
      const ProfileFunction& row = profile_.functions[i];
      if ((i < style_.top.value_or(kFunctionsShown) && row.self.weight > 0) ||
          row.function.name == kNotSampled)
        selves.emplace_back(name_of(i), &row.self);
    }
    TextRows columns;
    for (size_t i = 0; i < profile_.event.counters.size(); ++i) {
      const std::string& name = profile_.event.counters[i];
      columns.push_back({fit(name, 40)});
      for (const auto& [label, self] : selves)
        columns.back().push_back(short_weight(self->counters[i], is_time(name) ? "ns" : ""));
    }
    for (const Derived& ratio : ratios_of(profile_.whole, profile_.event)) {
      columns.push_back({ratio.event});
      for (const auto& [label, self] : selves) {
        const std::vector<Derived> own = ratios_of(*self, profile_.event);
        const auto found = std::ranges::find(own, ratio.key, &Derived::key);
        columns.back().push_back(found != own.end() ? found->text : "-");
      }
    }
    std::string out;
    for (size_t next = 0; next < columns.size();) {
      TextRows rows = {{"Counters, without callees"}};
      for (const auto& [label, self] : selves) rows.push_back({label});
      for (size_t width = kNameWidth; next < columns.size(); ++next) {
        width += 2 + std::ranges::max(columns[next], {}, &std::string::size).size();
        if (width > style_.width && rows[0].size() > 1) break;
        for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(columns[next][i]);
      }
      out += (out.empty() ? "" : "\n") + table(rows, style_);
    }
    return out;
  }

  std::string calls() const {
    if (!has_stacks()) return "";
    TextRows rows = {{"Callers and callees", "Total"}};
    const auto add = [&](const char* lead, const std::vector<ProfileFunction::Call>& all) {
      for (const ProfileFunction::Call& call :
           std::span(all).first(shown(all.size(), kCallersShown))) {
        if (style_.top || call.weight >= all[0].weight / 20)
          rows.push_back({lead + name_of(call.function), share(call.weight)});
      }
    };
    for (size_t i = 0; i < shown(profile_.functions.size(), kCallersShown); ++i) {
      const ProfileFunction& row = profile_.functions[i];
      if (!style_.top && row.self.weight <= profile_.whole.weight / 100) break;
      if (row.function.name.empty()) continue;
      rows.push_back({name_of(i), share(row.total)});
      add("  called by ", row.callers);
      add("  calls ", row.callees);
    }
    return rows.size() > 1 ? table(rows, style_) : "";
  }

  std::string inlined() const {
    TextRows rows = {{"Inlined code", "Self", "Total"}};
    for (const InlinedFunction& row :
         std::span(profile_.inlined).first(shown(profile_.inlined.size(), kPlacesShown))) {
      if (!style_.top && row.self <= profile_.whole.weight / 100) break;
      rows.push_back({brief_label(label_of(row.function)) + " in " + name_of(row.holder),
                      share(row.self), share(row.total)});
    }
    return rows.size() > 1 ? table(rows, style_) : "";
  }

  std::string lines() const {
    if (profile_.lines[0].line.line == 0 &&
        profile_.lines[0].self.weight > profile_.whole.weight / 2)
      return "";
    if (std::ranges::all_of(profile_.lines,
                            [](const ProfileSourceLine& row) { return row.line.line == 0; }))
      return "";
    const auto label = [&](const ProfileSourceLine& row) {
      return label_of(row.line, name_of(row.function));
    };
    return self_table({{"Lines", "Samples", "Self"}}, profile_.lines, kPlacesShown, label,
                      [](const auto&, auto&) {});
  }

  // Addresses are shown only if the hottest function has no name.
  std::string addresses() const {
    if (!profile_.functions[0].function.name.empty()) return "";
    TextRows rows = {{"Addresses", "Self"}};
    for (const ProfileAddress& row :
         std::span(profile_.addresses).first(shown(profile_.addresses.size(), kPlacesShown))) {
      rows.push_back(
          {row.binary != 0
               ? fmt::format("{}+{:#x}", base_name(profile_.binaries[row.binary].path), row.offset)
           : row.address != 0 ? fmt::format("{:#x} {}", row.address, name_of(row.function))
                              : "[no stack]",
           share(row.self)});
    }
    return table(rows, style_);
  }

  std::string threads() const {
    if (profile_.threads.size() < 2 || profile_.threads[1].self.weight == 0) return "";
    return self_table(
        {{"Threads", "Samples", "Self", "Process", "Thread"}}, profile_.threads, kPlacesShown,
        [](const ProfileThread& row) {
          return row.thread.name.empty() ? "[unknown]" : row.thread.name;
        },
        [](const ProfileThread& row, std::vector<std::string>& cells) {
          cells.insert(cells.end(),
                       {std::to_string(row.thread.pid), std::to_string(row.thread.tid)});
        });
  }

  std::string annotation(const AnnotatedFunction& annotated) const {
    constexpr size_t kShownWhole = 24;
    constexpr size_t kAround = 3;
    const ProfileFunction& row = profile_.functions[annotated.function];
    const auto& all = annotated.instructions;
    std::vector<bool> is_shown(all.size(), all.size() <= kShownWhole);
    uint64_t hottest = 0;
    for (const auto& instruction : all) hottest = std::max(hottest, instruction.self);
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].self <= std::min(row.self.weight / 200, hottest / 2)) continue;
      for (size_t near = i - std::min(i, kAround); near < std::min(all.size(), i + kAround + 1);
           ++near)
        is_shown[near] = true;
    }
    std::string out =
        bold(fit(label_of(row.function), style_.width), style_) + "\n" +
        wrap(printable(fmt::format(
                 "{} of the profile, in {}. Shares below are of that.", share(row.self.weight),
                 row.function.module.empty() ? "no known file" : row.function.module)),
             style_.width);
    const SourceLine* line = nullptr;
    for (size_t i = 0; i < all.size(); ++i) {
      if (!is_shown[i]) {
        if (i == 0 || is_shown[i - 1]) out += "  ...\n";
        line = nullptr;
        continue;
      }
      if (all[i].line.line != 0 && (line == nullptr || *line != all[i].line)) {
        out += fit(trim(fmt::format("{}:{}  {}", base_name(all[i].line.file), all[i].line.line,
                                    trim(all[i].source))),
                   style_.width) +
               "\n";
      }
      line = &all[i].line;
      out += fmt::format("{:>8}  {:>8x}{}{}\n",
                         all[i].self > 0 ? percent(all[i].self, row.self.weight) : "",
                         all[i].address, all[i].text.empty() ? "" : "  ", all[i].text);
    }
    return out;
  }

  const ProfileReport& profile_;
  const TextStyle& style_;
};

}  // namespace

std::string profile_text(const ProfileReport& profile, const TextStyle& style) {
  return ProfileText(profile, style).all();
}

std::string export_advice_text(const std::vector<ExportAdvice>& tables, const TextStyle& style) {
  std::string out = wrap(
      "It lists an Instruments trace's tables, and holds no samples. Export one, "
      "and give both files to footfall report.",
      style.width);
  for (const bool has_samples : {true, false}) {
    if (std::ranges::count(tables, has_samples, &ExportAdvice::has_samples) == 0) continue;
    out += "\n" + bold(has_samples ? "Tables that footfall reads" : "Other tables", style) + "\n";
    for (const ExportAdvice& table : tables) {
      if (table.has_samples == has_samples)
        out += "  " + printable(table.schema) + "\n    " + table.command + "\n";
    }
  }
  return out;
}

}  // namespace footfall
