#include <fmt/format.h>

#include <array>
#include <map>

#include "memory/report/json.h"
#include "memory/report/layouts.h"
#include "memory/report/process_sums.h"

namespace footfall {

namespace {

Json place_json(const CodePlace& place, Json object = Json::object()) {
  object["function"] = or_unknown(place.function);
  object["module"] = place.module;
  object["file"] = or_unknown(place.file);
  object["line"] = place.line;
  if (place.offset != 0) object["offset"] = fmt::format("{:#x}", place.offset);
  if (!place.library_function.empty()) object["library_function"] = place.library_function;
  return object;
}

Json causes_json(const CountRow& cost, size_t level, bool has_gaps) {
  const uint64_t unclassified = cost.at("unclassified_misses", level);
  Json causes = {{"cold", cost.at("cold_misses", level)},
                 {"capacity", cost.capacity_misses(level) - unclassified},
                 {"conflict", cost.at("conflict_misses", level)},
                 {"coherence", cost.at("coherence_misses", level)}};
  if (has_gaps) causes["unclassified"] = unclassified;
  return causes;
}

Json spin_json(const SpinReport& loop) {
  Json row = place_json(loop.place);
  row["instructions"] = loop.counts.instructions;
  row["reads"] = loop.counts.reads;
  row["writes"] = loop.counts.writes;
  return row;
}

class ExplanationTree {
 public:
  ExplanationTree(const MemoryReport& memory, const Explanation& explanation,
                  std::optional<size_t> top)
      : memory_(memory), explanation_(explanation), top_(top) {}

  void add_to(Json& out) const {
    for (size_t i = 0; i < memory_.caches.size(); ++i)
      out["caches"][i]["causes"] = causes_json(explanation_.whole.cost, i, has_gaps());
    out["line_use"] = or_null(explanation_.whole.line_use);
    out["notes"] = explanation_.notes;
    if (const std::optional<std::string> sums = note_on_sums(memory_))
      out["notes"].push_back(*sums);
    out["findings"] = list(
        explanation_.findings, [this](auto& row) { return finding(row); }, top_);
    out["objects"] = list(
        explanation_.objects, [this](auto& row) { return object(row); }, top_);
    out["types"] = list(
        explanation_.types, [this](auto& row) { return type_json(row, explanation_, memory_); },
        top_);
    out["hot_instructions"] = list(
        explanation_.hot_instructions, [this](auto& row) { return instruction(row); }, top_);
    out["false_sharing"] = list(
        explanation_.sharing, [this](auto& row) { return sharing(row); }, top_);
    out["spinning"] = list(explanation_.spinning, spin_json, top_);
    add_inclusive_costs(out["functions"]);
    // The call paths form a tree, so they are omitted rather than truncated.
    if (top_) return;
    out["call_paths"] = list(explanation_.call_paths, [this](const CallPath& path) {
      return with_counts({{"depth", path.depth},
                          {"function", or_unknown(path.function.name)},
                          {"module", path.function.module}},
                         path.inclusive, memory_);
    });
  }

 private:
  bool has_gaps() const { return memory_.counts.at("unclassified_misses") > 0; }

  Json with_causes(Json object, const CountsWithLineUse& caused) const {
    object = with_counts(std::move(object), caused.cost, memory_);
    Json& causes = object["causes"];
    for (size_t i = 0; i < caused.cost.levels(); ++i)
      causes[memory_.caches[i].shape.name] = causes_json(caused.cost, i, has_gaps());
    object["line_use"] = or_null(caused.line_use);
    return object;
  }

  Json on_object(const CodePlace& place, size_t object, Json start = Json::object()) const {
    Json row = place_json(place, std::move(start));
    row["object"] = explanation_.objects[object].name;
    return row;
  }

  Json finding(const Finding& found) const {
    Json row = on_object(found.place, found.object, {{"kind", name_of(found.kind)}});
    const bool is_sharing = found.kind == FindingKind::kFalseSharing;
    const std::string unit = is_sharing ? "contended_writes" : "misses";
    row[unit] = found.weight;
    row["stall_ns"] = found.stall_ns;
    row["gain"] = {{"low", found.gain.low}, {"high", found.gain.high}};
    row["message"] = found.message;
    if (!found.fields.empty()) {
      row["type"] = explanation_.objects[found.object].type;
      row["fields"] = found.fields;
    }
    if (!found.what_if.empty()) row["what_if"] = found.what_if;
    row["process"] = found.process;
    row["processes"] = found.processes;
    row["summed_" + unit] = found.summed_weight;
    row["objects"] = list(
        found.objects, [this](size_t object) { return explanation_.objects[object].name; }, top_);
    row["places"] = list(
        found.parts,
        [&](const Finding::Part& part) {
          Json place = place_json(part.place);
          place[is_sharing ? unit : "level_misses"] = part.count;
          place["stall_ns"] = part.stall_ns;
          return place;
        },
        top_);
    if (is_sharing) {
      row["cache_lines"] = found.shared_cache_lines;
      row["threads"] = found.threads;
      row["between_processes"] = found.is_between_processes;
      if (found.reader) row["reader"] = place_json(*found.reader);
      return row;
    }
    row["level"] = memory_.caches[found.level].shape.name;
    row["level_misses"] = found.level_misses;
    row["place_misses"] = found.place_misses;
    row["process_misses"] = found.process_misses;
    row["line_use"] = found.line_use ? Json(*found.line_use) : Json();
    if (!found.strides.empty()) row["strides_bytes"] = found.strides;
    if (found.kind == FindingKind::kCapacity || found.kind == FindingKind::kTlbReach)
      row["footprint_lines"] = found.footprint_lines;
    if (found.kind == FindingKind::kTlbReach) row["page_walks"] = found.events;
    if (found.kind == FindingKind::kAllocationChurn) row["page_faults"] = found.events;
    return row;
  }

  Json object(const ObjectReport& object) const {
    const ObjectName& identity = object.identity;
    const bool is_heap = identity.kind == ObjectKind::kHeap;
    Json row = {{"kind", name_of(identity.kind)}, {"name", object.name}};
    if (is_heap) row["function"] = or_unknown(identity.name);
    row["module"] = identity.module;
    row["file"] = identity.file;
    row["line"] = identity.line;
    if (!object.variable.empty()) row["variable"] = object.variable;
    if (!object.type.empty()) row["type"] = object.type;
    row["bytes"] = is_heap ? object.size.allocated_bytes : object.size.peak_bytes;
    if (is_heap) row["peak_bytes"] = object.size.peak_bytes;
    if (is_heap) row["allocations"] = object.size.allocations;
    row["footprint_lines"] = object.footprint_lines;
    row = with_causes(std::move(row), object.caused);
    if (!memory_.bursts) row["miss_curve"] = curve_json(object.miss_curve);
    row["lines"] = list(
        object.users,
        [this](const ObjectReport::User& user) {
          return with_counts(place_json(user.place), user.cost, memory_);
        },
        top_);
    return row;
  }

  Json instruction(const HotInstruction& hot) const {
    constexpr std::array kPatterns = {"unknown", "constant",        "sequential",
                                      "strided", "pointer-chasing", "irregular"};
    Json row = on_object(hot.place, hot.object);
    row["pattern"] = kPatterns[static_cast<size_t>(hot.pattern)];
    if (hot.pattern == Pattern::kStrided) row["stride_bytes"] = hot.stride_bytes;
    return with_causes(std::move(row), hot.caused);
  }

  Json sharing(const SharingReport& shared) const {
    Json row = on_object(shared.place, shared.object);
    row["contended_writes"] = shared.contended_writes;
    row["cache_lines"] = shared.lines;
    row["threads"] = shared.threads;
    return row;
  }

  void add_inclusive_costs(Json& rows) const {
    std::map<std::array<std::string_view, 3>, const CountRow*> costs;
    for (const FunctionCalls& calls : explanation_.calls) {
      costs[{calls.function.name, calls.function.module, calls.function.file}] = &calls.inclusive;
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      const FunctionReport& function = memory_.functions[i];
      const auto found = costs.find({function.name, function.module, function.file});
      if (found != costs.end())
        rows[i]["inclusive"] = with_counts(Json::object(), *found->second, memory_);
    }
  }

  const MemoryReport& memory_;
  const Explanation& explanation_;
  std::optional<size_t> top_;
};

}  // namespace

void add_explanation(Json& out, const MemoryReport& memory, const Explanation& explanation,
                     std::optional<size_t> top) {
  ExplanationTree(memory, explanation, top).add_to(out);
}

}  // namespace footfall
