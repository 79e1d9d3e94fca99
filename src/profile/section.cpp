#include <fmt/format.h>

#include "base/text.h"
#include "output/json_tree.h"
#include "profile/data_json.h"
#include "profile/labels.h"
#include "profile/page_data.h"
#include "profile/section.h"
#include "profile/text.h"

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

Json profile_json(const ProfileReport& profile, std::optional<size_t> top) {
  const SampledEvent& event = profile.event;
  const auto name_of = [&](uint32_t row) {
    return or_unknown(profile.functions[row].function.name);
  };
  const auto with_figures = [&](Json row, const SelfWeight& self) {
    row = with_self(std::move(row), self, event);
    return profile.data.empty() ? row : with_accesses(std::move(row), self.accesses);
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
                                Json json{{"name", one.name},
                                          {"samples", one.samples},
                                          {"total_weight", one.weight},
                                          {"weight_unit", one.unit}};
                                if (one.latency) json["latency"] = *one.latency;
                                return json;
                              })},
              {"counters", Json::array()}};
  for (size_t i = 0; i < event.counters.size(); ++i)
    out["counters"].push_back({{"name", event.counters[i]}, {"total", profile.whole.counters[i]}});
  out["functions"] = list(
      profile.functions,
      [&](const ProfileFunction& row) {
        const Function& function = row.function;
        Json json = with_figures({{"name", or_unknown(function.name)},
                                  {"module", function.module},
                                  {"file", function.file}},
                                 row.self);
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
      [&](const ProfileSourceLine& row) {
        return with_figures({{"file", or_unknown(row.line.file)},
                             {"line", row.line.line},
                             {"function", name_of(row.function)}},
                            row.self);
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
  add_data_json(profile, top, out);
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

std::vector<std::string> profile_notes(const Report& report) {
  const auto& profile = report.get<ProfileReport>();
  std::vector<std::string> notes(profile.notes.size());
  std::ranges::transform(profile.notes, notes.begin(), printable);
  if (profile.event.is_user_only)
    notes.emplace_back(
        "Only user mode was sampled, so time and events in the kernel are left out.");
  if (profile.corrected_leaves > 0) {
    notes.push_back("Instruments gave the leaf address of " +
                    counted(profile.corrected_leaves, "sample") +
                    " one byte too high; those are corrected.");
  }
  return notes;
}

void add_export_advice(const Report& report, const JsonStyle& /*style*/, Json& root) {
  root["xctrace_tables"] =
      list(report.get<std::vector<ExportAdvice>>(), [](const ExportAdvice& table) {
        return Json{{"schema", table.schema},
                    {"has_samples", table.has_samples},
                    {"command", table.command}};
      });
}

}  // namespace

const Section kProfileSection{
    .title = "Profile",
    .is_in = has_result<ProfileReport>,
    .text = [](const Report& report,
               const TextStyle& style) { return profile_text(report.get<ProfileReport>(), style); },
    .add_json =
        [](const Report& report, const JsonStyle& style, Json& root) {
          root["profile"] = profile_json(report.get<ProfileReport>(), style.top);
        },
    .adapt_for_page = adapt_profile_for_page,
    .page_attachment = profile_page_attachment,
    .notes = profile_notes};

const Section kExportAdviceSection{.title = "Contents",
                                   .is_in = has_result<std::vector<ExportAdvice>>,
                                   .text =
                                       [](const Report& report, const TextStyle& style) {
                                         return export_advice_text(
                                             report.get<std::vector<ExportAdvice>>(), style);
                                       },
                                   .add_json = add_export_advice};

}  // namespace footfall
