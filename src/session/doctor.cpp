#include "session/doctor.h"

#include "capture/perf/probes.h"
#include "capture/timeline/capture.h"
#include "memory/core/report.h"
#include "memory/regions/simulated.h"
#include "recorders/recorders.h"

namespace footfall {

namespace {

Capability probe_recorder() {
  Capability ability{"memory_recording", "Memory recording", false, ""};
  RunRequest request;
  request.command = {"/bin/sh", "-c", ":"};
  request.analyse = request.memory.is_basic = true;
  request.input.warn = [&](const std::string& text) { ability.detail = text; };
  try {
    Run run(request);
    const RunOutcome outcome = record(run);
    const Report& report = outcome.report;
    ability.works = run.wait_for_exit() == 0 && !outcome.failed &&
                    report.get<MemoryReport>().totals.accesses() > 0;
    if (!ability.works)
      ability.detail =
          report.losses.empty() ? "a trial on /bin/sh failed" : report.losses[0].detail;
  } catch (const Error& error) {
    ability.detail = error.what();
  }
  return ability;
}

}  // namespace

std::vector<Capability> examine_machine() {
  std::vector<Capability> abilities = probe_perf_events();
  abilities.insert(abilities.begin(), probe_recorder());
  for (Capability& ability : probe_timeline()) abilities.push_back(std::move(ability));
  return abilities;
}

EventCatalog list_all_events() {
  EventCatalog listing = list_events();
  for (const std::string& name : simulated_events(memory_config({}, this_machine(), {})))
    listing.events.push_back({name, "simulated", true, ""});
  return listing;
}

}  // namespace footfall
