#include <fmt/format.h>

#include "render/json_tree.h"
#include "render/profile_words.h"

namespace footfall {

namespace {

std::string address_json(uint64_t address) { return fmt::format("{:#x}", address); }

Json with_self(Json row, const SelfWeight& self, const SampledEvent& event) {
  row["samples"] = self.samples;
  row["self"] = self.weight;
  for (size_t i = 0; i < self.counters.size(); ++i)
    row["counters"][event.counters[i]] = self.counters[i];
  for (const Derived& ratio : ratios_of(self, event)) row["derived"][ratio.key] = ratio.value;
  return row;
}

}  // namespace

Json profile_json(const ProfileReport& profile, std::optional<size_t> top) {
  const SampledEvent& event = profile.event;
  const auto name_of = [&](uint32_t row) {
    return or_unknown(profile.functions[row].function.name);
  };
  const auto call_json = [&](const ProfileFunction::Call& call) {
    return Json{{"name", name_of(call.function)},
                {"module", profile.functions[call.function].function.module},
                {"weight", call.weight}};
  };
  uint64_t samples = 0;
  for (const StackWeights::EventTotal& one : profile.all_events) samples += one.samples;
  Json out = {{"samples", samples},
              {"event", event.name},
              {"total_weight", profile.whole.weight},
              {"weight_unit", event.unit},
              {"user_only", event.is_user_only},
              {"corrected_leaves", profile.corrected_leaves},
              {"notes", profile.notes},
              {"events", list(profile.all_events,
                              [](const StackWeights::EventTotal& one) {
                                return Json{{"name", one.name},
                                            {"samples", one.samples},
                                            {"total_weight", one.weight},
                                            {"weight_unit", one.unit}};
                              })},
              {"counters", Json::array()}};
  for (size_t i = 0; i < event.counters.size(); ++i)
    out["counters"].push_back({{"name", event.counters[i]}, {"total", profile.whole.counters[i]}});
  out["functions"] = list(
      profile.functions,
      [&](const ProfileFunction& row) {
        const Function& function = row.function;
        Json json = with_self({{"name", or_unknown(function.name)},
                               {"module", function.module},
                               {"file", function.file}},
                              row.self, event);
        json["total"] = row.total;
        json["callers"] = list(row.callers, call_json, top);
        json["callees"] = list(row.callees, call_json, top);
        return json;
      },
      top);
  out["inlined"] = list(
      profile.inlined,
      [&](const InlinedFunction& row) {
        return Json{{"name", or_unknown(row.function.name)},
                    {"function", name_of(row.holder)},
                    {"self", row.self},
                    {"total", row.total}};
      },
      top);
  out["lines"] = list(
      profile.lines,
      [&](const ProfileLine& row) {
        return with_self({{"file", or_unknown(row.line.file)},
                          {"line", row.line.line},
                          {"function", name_of(row.function)}},
                         row.self, event);
      },
      top);
  out["addresses"] = list(
      profile.addresses,
      [&](const ProfileAddress& row) {
        return Json{{"address", address_json(row.address)},
                    {"raw_address", address_json(row.raw_address)},
                    {"function", name_of(row.function)},
                    {"self", row.self}};
      },
      top);
  out["threads"] = list(
      profile.threads,
      [&](const ProfileThread& row) {
        return with_self(
            {{"pid", row.thread.pid}, {"tid", row.thread.tid}, {"name", row.thread.name}}, row.self,
            event);
      },
      top);
  if (profile.annotated.empty()) return out;
  out["annotated"] = list(profile.annotated, [&](const AnnotatedFunction& function) {
    return Json{
        {"name", name_of(function.function)},
        {"module", profile.functions[function.function].function.module},
        {"instructions", list(function.instructions, [](const AnnotatedFunction::Instruction& one) {
           return Json{{"address", address_json(one.address)},
                       {"text", one.text},
                       {"file", one.line.file},
                       {"line", one.line.line},
                       {"source", one.source},
                       {"self", one.self}};
         })}};
  });
  return out;
}

}  // namespace footfall
