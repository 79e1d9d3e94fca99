#include "memory/findings/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <numeric>
#include <set>
#include <string_view>

#include "base/text.h"
#include "memory/findings/call_paths.h"
#include "memory/findings/fault_list.h"
#include "memory/findings/layout_advice.h"
#include "memory/findings/messages.h"
#include "memory/findings/spinning.h"
#include "memory/findings/type_counts.h"
#include "model/function_name.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

constexpr uint64_t kLeastHotShare = 1000;  // 1/N of the accesses, the stall or a level's misses
constexpr uint64_t kLeastHotCount = 100;

std::string display_name(const ObjectName& object) {
  if (object.kind == ObjectKind::kUnknown) return "[unknown]";
  if (object.kind == ObjectKind::kGlobal && object.name.starts_with('[')) {
    return fmt::format("{} ({})", object.name, base_name(object.module));
  }
  if (object.has_no_site() && !object.type.empty())
    return object.name + " " + brief_type_name(object.type);
  if (object.kind != ObjectKind::kHeap || object.module.empty()) return object.name;
  const std::string site =
      object.file.empty()
          ? short_place({object.name, object.module, "", 0, object.offset})
          : fmt::format("{} ({}:{})", brief_name(object.name), base_name(object.file), object.line);
  return object.block == 0 ? site : fmt::format("{} in {}", block_in_words(object), site);
}

// Other tables refer to an object by its name, so those of one site get their variable or type too.
void tell_apart(std::vector<ObjectReport>& objects) {
  for (const bool by_type : {false, true}) {
    std::map<std::string, size_t> counts;
    for (const ObjectReport& object : objects) ++counts[object.name];
    for (ObjectReport& object : objects) {
      const std::string more = by_type ? brief_type_name(object.type) : object.identity.variable;
      if (counts[object.name] > 1 && !more.empty() && object.identity.kind == ObjectKind::kHeap)
        object.name += " " + more;
    }
  }
}

std::vector<CurvePoint> curve_of(const ObjectCounts& object) {
  std::vector<CurvePoint> curve;
  uint64_t misses = std::accumulate(object.reuses.begin() + 1, object.reuses.end(), uint64_t{0});
  for (size_t octave = 0; curve.empty() || curve.back().misses > object.reuses.back(); ++octave) {
    curve.push_back({uint64_t{1} << (octave + ObjectCounts::kLeastCurveBits), misses});
    misses -= object.reuses[octave + 1];
  }
  return curve;
}

class Explainer {
 public:
  Explainer(const MemoryReport& memory, const Catalog& catalog, const Context& context,
            const MemoryCounts& all, const CountTable& paths, const CauseCounts& counts)
      : sites_(all.sites),
        paths_(paths),
        memory_(memory),
        images_(all.accesses.images),
        catalog_(catalog),
        context_(context),
        counts_(counts),
        line_parts_(memory.cache_line_bytes >> part_shift(memory.cache_line_bytes)),
        has_sizes_(std::ranges::all_of(images_, &ImageInfo::has_sizes)) {}

  Explanation explain() {
    add_objects();
    explain_types(catalog_, context_.objects, sites_, object_rows_, out_);
    tell_apart(out_.objects);
    add_hot_instructions();
    add_findings();
    explain_spinning(counts_.spinning, catalog_, memory_.totals, out_);
    add_heat_map();
    add_notes_on_time();
    explain_calls(catalog_, context_.calls, paths_, out_);
    return std::move(out_);
  }

 private:
  CountsWithLineUse with_line_use(CountRow cost) const {
    const uint64_t fetched = cost.misses(0) * line_parts_;
    const double use = static_cast<double>(cost.at("used_parts")) /
                       static_cast<double>(std::max<uint64_t>(fetched, 1));
    return {std::move(cost), fetched > 0 && has_sizes_ ? std::optional(use) : std::nullopt};
  }

  CodePlace place_of(const Place& place) const {
    const Function& function = catalog_.function(place.function);
    const SourceLine& line = catalog_.source_line(place.line);
    return {function.name, function.module, line.file, line.line};
  }

  CodePlace place_of(SiteId id) const {
    CodePlace place = place_of(catalog_.site(id).place);
    place.offset = catalog_.site(id).instruction_address - catalog_.site(id).module_start;
    return place;
  }

  CodePlace user_place_of(SiteId id) const {
    const Site& site = catalog_.site(id);
    const bool is_called = site.caller != Place{};
    CodePlace place = is_called ? place_of(site.caller) : place_of(id);
    const Function& library = catalog_.function(is_called ? site.place.function : site.inlined);
    place.library_function = library.name;
    place.library_module = is_called ? library.module : "";
    return place;
  }

  void add_objects() {
    struct Parts {
      CountRow cost;
      std::vector<ObjectReport::User> users;
    };
    std::map<ObjectId, Parts> objects;
    const auto object_and_place = [&](SiteId id) {
      return std::pair(catalog_.site(id).object, catalog_.site(id).place);
    };
    for (auto& [key, cost] : sites_.group_by(object_and_place)) {
      objects[key.first].cost.merge(cost);
      objects[key.first].users.push_back({place_of(key.second), std::move(cost)});
    }
    out_.whole = with_line_use(memory_.counts);
    std::vector<std::pair<ObjectReport, ObjectId>> rows;
    bool has_found_memory = false;
    for (auto& [id, parts] : objects) {
      const ObjectName& identity = context_.objects.name(id);
      ObjectReport row{identity,
                       display_name(identity),
                       id != 0 ? context_.objects.size(id) : ObjectSize{},
                       with_line_use(std::move(parts.cost)),
                       counts_.objects[id].footprint_lines,
                       memory_.bursts ? std::vector<CurvePoint>() : curve_of(counts_.objects[id]),
                       std::move(parts.users)};
      sort_by_cost(row.users, &ObjectReport::User::cost, &ObjectReport::User::place);
      rows.emplace_back(std::move(row), id);
      has_found_memory |= identity.has_no_site() && identity.name != kUnnamedMapping;
      if (identity.name != kUnwatchedHeap) continue;
      out_.notes.emplace_back(
          "heap sites are unavailable for a program that has no symbol for malloc, as when it is "
          "static and stripped; its whole heap is [heap]");
    }
    sort_by_cost(
        rows, [](const auto& row) -> const CountRow& { return row.first.caused.cost; },
        [](const auto& row) -> const ObjectName& { return row.first.identity; });
    for (auto& [row, id] : rows) {
      object_rows_[id] = out_.objects.size();
      out_.objects.push_back(std::move(row));
    }
    if (has_found_memory) {
      out_.notes.emplace_back(
          "memory that was allocated before footfall attached, or that it skipped in a busy "
          "allocator, has no site; it is named by its mapping, and by the type through which the "
          "code reaches it");
    }
    note_presumed_outcomes();
    if (context_.objects.is_full())
      out_.notes.emplace_back("there are too many objects to keep; the rest are [unknown]");
    if (context_.has_uncharged_sites) {
      out_.notes.emplace_back(
          "too many lines call the standard library to keep them all apart; some of its costs "
          "stay on its own lines");
    }
  }

  // A sample always presumes a little, and its stalls have margins. Its counts have none.
  void note_presumed_outcomes() {
    const uint64_t misses_for_each_doubt = memory_.bursts ? 2 : 20;
    const size_t last = memory_.caches.size() - 1;
    const uint64_t doubtful = memory_.counts.at("doubtful_outcomes", last) / kWholeDoubt;
    if (doubtful < kLeastHotCount || doubtful * misses_for_each_doubt < memory_.counts.misses(last))
      return;
    const std::string& name = memory_.caches[last].shape.name;
    out_.notes.push_back(
        memory_.bursts
            ? fmt::format(
                  "what {} held before each burst is unknown, so its misses may be off by "
                  "about {}; an exact run of a part, with --delay and --duration, would tell",
                  name, with_commas(doubtful))
            : fmt::format("what {} held when the watching began is unknown, so its misses may be "
                          "off by about {}; a longer watching makes that matter less",
                          name, with_commas(doubtful)));
  }

  bool is_hot(const CountRow& cost) const {
    const auto is_significant = [](uint64_t part, uint64_t whole) {
      return part >= kLeastHotCount && part >= whole / kLeastHotShare;
    };
    for (size_t i = 0; i < cost.levels(); ++i) {
      if (is_significant(cost.misses(i), memory_.caches[i].misses())) return true;
    }
    return is_significant(cost.accesses(), memory_.totals.accesses()) ||
           ((cost.accesses() >= kLeastHotCount || (memory_.bursts && cost.at("page_faults") > 0)) &&
            is_significant(cost.at("stall_ns"), memory_.counts.at("stall_ns")));
  }

  InstructionFacts facts_at(uint64_t address, std::string_view module) const {
    InstructionFacts facts;
    const auto& all = context_.code.instructions;
    for (auto next = all.lower_bound({address, {}});
         next != all.end() && next->first.first == address; ++next) {
      if (catalog_.function(next->first.second).module == module) facts.add(next->second);
    }
    return facts;
  }

  SiteEvidence evidence_of(const SiteCounts& counts) const {
    const Site& site = catalog_.site(counts.site);
    SiteEvidence evidence;
    evidence.place = place_of(counts.site);
    evidence.user_place = user_place_of(counts.site);
    evidence.operand = {site.instruction_address, site.size};
    evidence.is_write = is_write(counts.site);
    evidence.object = object_rows_.at(site.object);
    evidence.caused = with_line_use(counts.counts);
    evidence.place_misses = counts.place_misses;
    const uint32_t parts_each = std::max(site.size >> part_shift(memory_.cache_line_bytes), 1U);
    evidence.fetched_share =
        std::popcount(counts.steps.parts) * parts_each / static_cast<double>(line_parts_);
    // A site without an address stands for all the instructions of a trace together.
    if (evidence.place.offset == 0) return evidence;
    evidence.steps = counts.steps;
    evidence.access_bytes = site.size;
    evidence.dependence = facts_at(site.instruction_address, evidence.place.module);
    return evidence;
  }

  void classify_and_sort(std::vector<SiteEvidence>& all) const {
    classify(all, memory_.cache_line_bytes);
    sort_by_cost(
        all, [](const SiteEvidence& site) -> const CountRow& { return site.caused.cost; },
        [](const SiteEvidence& site) {
          return std::tie(site.place, site.object, site.is_write, site.operand, site.user_place);
        });
  }

  void add_hot_instructions() {
    std::vector<SiteEvidence> all;
    const uint64_t many_accesses =
        std::max(kLeastHotCount, memory_.totals.accesses() / kLeastHotShare);
    // An operand's sites for several fields, or for several of the user's lines, are one row.
    const auto operand_of = [this](SiteId id) {
      const Site& site = catalog_.site(id);
      return std::tuple(site.instruction_address, site.place, site.size, site.object,
                        site.module_start, is_write(id));
    };
    // Most instructions have too little on all of their objects together.
    const std::vector<SiteId> busy = sites_.busy_rows();
    const auto is_slight = [&](const std::array<uint64_t, 3>& sums) {
      return sums[0] < kLeastHotCount &&
             sums[1] <= memory_.counts.at("stall_ns") / kLeastHotShare && sums[2] < many_accesses;
    };
    const auto add_site = [this](SiteId id, std::array<uint64_t, 3>& sums) {
      sums[0] += sites_.at(id, "misses");
      sums[1] += sites_.at(id, "stall_ns");
      sums[2] += sites_.at(id, "reads") + sites_.at(id, "writes");
    };
    boost::unordered_flat_map<uint64_t, std::array<uint64_t, 3>> by_address;
    for (const SiteId id : busy) add_site(id, by_address[catalog_.site(id).instruction_address]);
    std::vector<std::pair<decltype(operand_of(0)), SiteId>> operands;
    for (const SiteId id : busy) {
      if (!is_slight(by_address[catalog_.site(id).instruction_address]))
        operands.emplace_back(operand_of(id), id);
    }
    std::ranges::sort(operands);
    for (auto first = operands.begin(), end = first; first != operands.end(); first = end) {
      std::array<uint64_t, 3> sums{};
      for (; end != operands.end() && end->first == first->first; ++end)
        add_site(end->second, sums);
      if (is_slight(sums)) continue;
      SiteCounts whole{first->second, CountRow()};
      for (auto one = first; one != end; ++one) {
        if (const auto steps = counts_.steps.find(catalog_.without_fields(one->second));
            steps != counts_.steps.end())
          whole.steps = std::max(whole.steps, steps->second);
        sites_.merge_into(whole.counts, one->second);
      }
      all.push_back(evidence_of(whole));
    }
    classify_and_sort(all);
    for (const SiteEvidence& site : all) {
      if (is_hot(site.caused.cost)) out_.hot_instructions.push_back(site);
    }
  }

  void add_sharing(std::span<const Contention> contentions, ProcessEvidence& process,
                   std::map<SiteId, SharingReport>& rows) const {
    std::map<SiteId, std::set<uint64_t>> lines;
    for (const Contention& contention : contentions) {
      const Site& own = catalog_.site(contention.site);
      const Site& rival = catalog_.site(contention.rival);
      const SiteId whole = catalog_.without_fields(contention.site);
      SharingReport& row = rows[whole];
      row = {place_of(contention.site), object_rows_.at(catalog_.site(contention.site).object),
             row.contended_writes + contention.writes, row.lines,
             std::max(row.threads, contention.parties)};
      lines[whole].insert(contention.lines.begin(), contention.lines.end());
      process.sharing.push_back({row.place, row.object, user_place_of(contention.rival), contention,
                                 user_place_of(contention.site)});
      if (own.object == rival.object) process.sharing.back().fields = {own.fields, rival.fields};
    }
    for (const auto& [site, own] : lines) rows[site].lines += own.size();
  }

  // Also builds the false-sharing table, since sharing too is judged per process.
  void add_findings() {
    std::vector<size_t> process_rows(images_.size());
    for (size_t i = 0; i < memory_.processes.size(); ++i)
      process_rows[memory_.processes[i].image_index] = i;
    std::map<SiteId, SharingReport> sharing;
    FaultList faults(memory_, out_.objects);
    for (const ProcessCounts& counts : counts_.processes) {
      ProcessEvidence process{
          process_rows[counts.image], counts.misses, {}, {}, {}, counts.spinning, counts.stall_ns};
      for (const SiteCounts& site : counts.sites) process.sites.push_back(evidence_of(site));
      classify_and_sort(process.sites);
      for (const auto& [id, object] : counts.objects)
        process.objects[object_rows_.at(id)] = {object.footprint_lines, curve_of(object)};
      add_sharing(counts.contentions, process, sharing);
      faults.add(process);
    }

    for (auto& [site, row] : sharing) out_.sharing.push_back(std::move(row));
    std::ranges::sort(out_.sharing, [](const SharingReport& a, const SharingReport& b) {
      return std::tie(b.contended_writes, a.place, a.object, a.lines, a.threads) <
             std::tie(a.contended_writes, b.place, b.object, b.lines, b.threads);
    });
    const UserCallerFinder callers(catalog_, context_.calls, paths_);
    const LayoutAdviser layouts(catalog_, sites_, object_rows_, out_, memory_.cache_line_bytes);
    for (Fault& fault : faults.take()) {
      layouts.advise(fault);
      fault.message = describe(fault, memory_, out_.objects, callers);
      out_.findings.push_back(fault);
    }
  }

  void add_notes_on_time() {
    if (memory_.time && !memory_.time->has_code && memory_.totals.accesses() > 0) {
      out_.notes.emplace_back(
          "the trace has no code, so its stalls assume that no miss depends on another, and its "
          "gains assume a usual time between accesses; pointer chasing costs far more than this "
          "report says");
    }
    if (context_.code.prefetches_without_address * kLeastHotShare > context_.code.sampled_places) {
      out_.notes.emplace_back(
          "the recording lacks the addresses of the program's own prefetches, so the stalls ignore "
          "them; the native engine records them");
    }
  }

  void add_heat_map() {
    const HeatGrid& grid = counts_.heat;
    if (grid.rows.empty()) return;
    HeatMap& map = out_.heat_map;
    map = {images_[counts_.heat_image].pid,
           uint64_t{memory_.cache_line_bytes} << grid.row_shift,
           uint64_t{1} << grid.column_shift,
           {}};
    for (size_t i = 0; i < grid.rows.size(); ++i) {
      const HeatGrid::Row& from = grid.rows[i];
      HeatMap::Row& row = map.rows.emplace_back();
      row.address = from.number * map.row_bytes;
      for (const auto& column : grid.columns) row.misses.push_back(column[i]);
      // The vote proves a majority only if the lead is at least half of the votes.
      if (from.leader != 0 && 2 * from.lead >= from.votes) {
        row.object = out_.objects[object_rows_.at(from.leader)].name;
      }
    }
    std::ranges::sort(map.rows, {}, &HeatMap::Row::address);
  }

  const CountTable& sites_;
  const CountTable& paths_;
  const MemoryReport& memory_;
  const std::vector<ImageInfo>& images_;
  const Catalog& catalog_;
  const Context& context_;
  const CauseCounts& counts_;
  uint32_t line_parts_;
  bool has_sizes_;
  std::map<ObjectId, size_t> object_rows_;
  Explanation out_;
};

}  // namespace

std::string block_in_words(const ObjectName& object) {
  return fmt::format("{} block {}", short_bytes(object.block_bytes), object.block);
}

std::string short_place(const CodePlace& place) {
  // Clang gives line 0 to an instruction that it has made from several lines.
  if (!place.file.empty() && place.line == 0)
    return fmt::format("code with no line number in {}", base_name(place.file));
  if (!place.file.empty()) return fmt::format("{}:{}", base_name(place.file), place.line);
  if (place.module.empty())
    return place.offset != 0 ? fmt::format("the instruction at {:#x}", place.offset) : "the trace";
  const std::string code = fmt::format("{}+{:#x}", base_name(place.module), place.offset);
  return place.function.empty() ? code : fmt::format("{} ({})", brief_name(place.function), code);
}

Explanation explain(const MemoryReport& memory, const Catalog& catalog, const Context& context,
                    const MemoryCounts& counts, const CountTable& paths,
                    const CauseCounts& causes) {
  return Explainer(memory, catalog, context, counts, paths, causes).explain();
}

}  // namespace footfall
