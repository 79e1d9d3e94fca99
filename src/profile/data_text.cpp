#include "profile/data_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "profile/data_source.h"
#include "profile/labels.h"

namespace footfall {

namespace {

constexpr size_t kObjectsShown = 10;
constexpr size_t kAccessorsShown = 5;
constexpr size_t kCacheLinesShown = 3;
constexpr size_t kLineAccessesShown = 8;

std::string mean_latency(uint64_t latency, uint64_t samples) {
  if (latency == 0 || samples == 0) return "-";
  return with_commas(latency / samples + (latency % samples >= (samples + 1) / 2 ? 1 : 0));
}

class DataText {
 public:
  DataText(const ProfileReport& profile, const TextStyle& style)
      : profile_(profile),
        style_(style),
        whole_(profile.whole.accesses),
        has_latency_(whole_.all.latency > 0),
        has_levels_(whole_.levels.size() > (whole_.levels.contains(kUnknownLevel) ? 1U : 0U)),
        has_processes_(std::ranges::any_of(profile.threads, [&](const ProfileThread& row) {
          return row.thread.pid != profile.threads[0].thread.pid;
        })) {}

  std::string all() const {
    std::string out;
    for (const std::string& part :
         {totals(), levels(), objects(), functions(), source_lines(), cache_lines()})
      out += (out.empty() || part.empty() ? "" : "\n") + part;
    return out;
  }

 private:
  using Cells = std::vector<std::string>;

  // Shares are of the latency, or of the weight where no latency was measured.
  uint64_t cost_of(const SelfWeight& self) const {
    return has_latency_ ? self.accesses.all.latency : self.weight;
  }

  std::string totals() const {
    Cells parts;
    for (const auto& [count, noun] :
         {std::pair(whole_.loads, "load"), std::pair(whole_.stores, "store")}) {
      if (count > 0) parts.push_back(counted(count, noun));
    }
    std::string text = fmt::format("{}", fmt::join(parts, " and "));
    if (has_latency_) {
      const LatencySum& all = whole_.all;
      text +=
          fmt::format("{}{} of latency, {} on average{}", text.empty() ? "" : "; ",
                      counted(all.latency, "cycle"), mean_latency(all.latency, all.with_latency),
                      all.with_latency < all.samples
                          ? " in the " + counted(all.with_latency, "sample") + " with a latency"
                          : "");
    }
    if (text.empty()) return "";
    if (whole_.tlb_misses > 0) text += "; " + with_commas(whole_.tlb_misses) + " missed the TLB";
    if (whole_.locked > 0) text += "; " + with_commas(whole_.locked) + " locked";
    return wrap(text, style_.width);
  }

  std::string levels() const {
    if (!has_levels_) return "";
    std::vector<Cells> rows = {{"Served by", "Samples", has_latency_ ? "Latency" : "Share"}};
    if (has_latency_) rows[0].emplace_back("Mean");
    for (const auto& [name, sum] : whole_.costliest_levels()) {
      rows.push_back({name, with_commas(sum.samples),
                      has_latency_ ? percent(sum.latency, whole_.all.latency)
                                   : percent(sum.samples, whole_.all.samples)});
      if (has_latency_) rows.back().push_back(mean_latency(sum.latency, sum.with_latency));
    }
    return table(rows, style_);
  }

  Cells cells_of(const std::string& label, const SelfWeight& self) const {
    const AccessSums& sums = self.accesses;
    Cells cells = {label, with_commas(self.samples),
                   percent(cost_of(self), cost_of(profile_.whole))};
    if (has_latency_) cells.push_back(mean_latency(sums.all.latency, sums.all.with_latency));
    if (has_levels_) cells.push_back(fit(sums.costliest_levels().at(0).first, 20));
    return cells;
  }

  // Prints a row for each of the costliest few entries, and one row that sums the rest.
  template <class Row, class Label>
  std::string cost_table(const std::string& title, const std::vector<Row>& all, size_t usual,
                         Label label) const {
    std::vector<const Row*> order;
    for (const Row& row : all) {
      if (row.self.samples > 0) order.push_back(&row);
    }
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](const Row* row) { return cost_of(row->self); });
    std::vector<Cells> rows = {{title, "Samples", has_latency_ ? "Latency" : "Share"}};
    if (has_latency_) rows[0].emplace_back("Mean");
    if (has_levels_) rows[0].emplace_back("Main level");
    const size_t shown = std::min(order.size(), style_.top.value_or(usual));
    SelfWeight rest;
    for (size_t i = 0; i < order.size(); ++i) {
      if (i < shown) rows.push_back(cells_of(label(*order[i]), order[i]->self));
      if (i >= shown) rest.add(order[i]->self);
    }
    if (shown < order.size())
      rows.push_back(cells_of(counted(order.size() - shown, "other"), rest));
    return table(rows, style_);
  }

  static std::string short_name(const DataObject& object) {
    using enum DataObject::Kind;
    if (object.kind == kVariable) return brief_label(object.name);
    if (object.kind == kFile || object.kind == kShared) return std::string(base_name(object.name));
    return name_of_data(object);
  }

  std::string objects() const {
    if (profile_.data.empty()) return "";
    return cost_table("Data", profile_.data, kObjectsShown, [&](const ProfileData& row) {
      const DataObject& object = row.object;
      std::string label = short_name(object);
      if (!object.module.empty()) label += fmt::format(" ({})", base_name(object.module));
      if (object.kind == DataObject::Kind::kShared) label += ", shared";
      if (object.kind == DataObject::Kind::kAnonymous && object.name.empty())
        label += ", " + short_bytes(object.bytes);
      return has_processes_ && object.pid != 0 ? fmt::format("{}, pid {}", label, object.pid)
                                               : label;
    });
  }

  std::string functions() const {
    if (!has_latency_) return "";
    return cost_table(
        "Functions by latency", profile_.functions, kAccessorsShown,
        [](const ProfileFunction& row) { return brief_label(label_of(row.function)); });
  }

  std::string source_lines() const {
    if (!has_latency_ || std::ranges::all_of(profile_.lines, [](const ProfileSourceLine& row) {
          return row.line.line == 0;
        }))
      return "";
    return cost_table(
        "Lines by latency", profile_.lines, kAccessorsShown, [&](const ProfileSourceLine& row) {
          return label_of(row.line,
                          brief_label(label_of(profile_.functions[row.function].function)));
        });
  }

  static Cells cells_of(const std::string& label, const SharingSums& sums) {
    return {label, with_commas(sums.hitm), mean_latency(sums.latency, sums.hitm),
            with_commas(sums.stores), with_commas(sums.tids.size())};
  }

  void add_accesses(const ContendedLine& line, std::vector<Cells>& rows) const {
    using enum DataObject::Kind;
    std::vector<const ContendedLine::Access*> shown;
    shown.reserve(line.accesses.size());
    for (const ContendedLine::Access& access : line.accesses) shown.push_back(&access);
    std::ranges::stable_sort(shown, std::greater<>(), [](const ContendedLine::Access* access) {
      return access->sums.hitm + access->sums.stores;
    });
    shown.resize(std::min(shown.size(), style_.top.value_or(kLineAccessesShown)));
    std::ranges::sort(shown);
    for (const ContendedLine::Access* access : shown) {
      const std::string function = brief_label(label_of(access->function));
      const std::string byte =
          access->object.kind == kVariable
              ? fmt::format("{}+{}", short_name(access->object), access->object_offset)
              : fmt::format("byte {}", access->offset);
      rows.push_back(cells_of(
          fmt::format("  {} at {}", byte,
                      access->line.line != 0 ? label_of(access->line, function) : function),
          access->sums));
    }
    if (shown.size() < line.accesses.size())
      rows.push_back({"  " + counted(line.accesses.size() - shown.size(), "other")});
  }

  std::string cache_lines() const {
    const std::vector<ContendedLine>& all = profile_.cache_lines;
    if (all.empty()) return "";
    std::vector<Cells> rows = {{"Contended cache lines", "HITM", "Mean", "Stores", "Threads"}};
    const size_t shown = std::min(all.size(), style_.top.value_or(kCacheLinesShown));
    for (const ContendedLine& line : std::span(all).first(shown)) {
      std::string label = fmt::format("{:#x}", line.address);
      const DataObject& object = line.accesses[0].object;
      if (object.kind != DataObject::Kind::kVariable && !object.name.empty())
        label += " in " + short_name(object);
      if (has_processes_ && line.pid != 0) label += fmt::format(", pid {}", line.pid);
      rows.push_back(cells_of(label, line.sums));
      add_accesses(line, rows);
    }
    SharingSums rest;
    for (const ContendedLine& line : std::span(all).subspan(shown)) {
      rest.hitm += line.sums.hitm;
      rest.stores += line.sums.stores;
      rest.latency += line.sums.latency;
      rest.tids.insert(line.sums.tids.begin(), line.sums.tids.end());
    }
    if (shown < all.size()) rows.push_back(cells_of(counted(all.size() - shown, "other"), rest));
    return table(rows, style_) +
           wrap(
               "A HITM took the line from another core's cache. If the threads use different "
               "bytes of a line, that is false sharing: move those bytes apart.",
               style_.width);
  }

  const ProfileReport& profile_;
  const TextStyle& style_;
  const AccessSums& whole_;
  bool has_latency_;
  bool has_levels_;
  bool has_processes_;
};

}  // namespace

std::string data_text(const ProfileReport& profile, const TextStyle& style) {
  return DataText(profile, style).all();
}

}  // namespace footfall
