#include "formats/ffr/importer.h"

#include "base/error.h"
#include "formats/ffr/reader.h"
#include "formats/pt/importer.h"
#include "formats/pt/perf_trace.h"

namespace footfall::ffr {

namespace {

struct DroppedSamples final : SampleSink {
  void add(const Sample& /*sample*/) override {}
};

// A recording of accesses holds nothing else, so a long one need not be read to see that an option
// is for something else.
void refuse_unused_options_early(const Input& input, const ImportContext& context) {
  const InputState& state = context.state;
  if (state.refuses_unused_options && state.paths == std::vector{input.name()} &&
      context.destination.accesses)
    context.options.refuse_unused_options({Use::kAccesses, Use::kCaches});
}

}  // namespace

void import_recording(Input& input, ImportContext& context) {
  InputState& state = context.state;
  const ReadControl& control = context.control;
  const bool is_first = state.formats.empty();
  RunMetadata later;
  RunMetadata& metadata = is_first ? state.metadata : later;
  const auto take_metadata = [&](std::string_view json) {
    try {
      if (!json.empty()) metadata = parse_metadata(json);
    } catch (const BadData& error) {
      state.losses.add_once("damaged-chunk", input.name() + ": " + error.what());
    }
  };
  std::vector<uint32_t> pids;
  std::deque<AccessImageEditor> access_editors;
  std::deque<ExecutionImageEditor> execution_editors;
  const auto hiding = [&](ExecutionConsumer& next) -> ExecutionConsumer& {
    return execution_editors.emplace_back(credential_hider(metadata.shows_credentials, pids), next);
  };
  Consumers consumers{[&](std::string_view json) -> ExecutionConsumer& {
                        take_metadata(json);
                        ExecutionConsumer& next = context.executions(input.name());
                        refuse_unused_options_early(input, context);
                        return hiding(next);
                      },
                      [&](std::string_view json) -> AccessConsumer& {
                        take_metadata(json);
                        AccessConsumer& next = context.accesses(input.name());
                        return access_editors.emplace_back(
                            credential_hider(metadata.shows_credentials, pids), next);
                      },
                      control.has_enough};
  DroppedSamples dropped_samples;
  SampleCatalog dropped_catalog(state.catalog);
  bool has_given = false;
  bool has_timeline = false;
  if (!context.wants_only_timeline()) {
    consumers.samples = [&] {
      has_given = true;
      return std::pair<SampleCatalog&, SampleSink&>(state.sample_catalog,
                                                    context.samples(input.name()));
    };
  } else if (context.destination.accesses) {
    consumers.samples = [&] {
      context.warn_of_dropped_profile(input.name());
      return std::pair<SampleCatalog&, SampleSink&>(dropped_catalog, dropped_samples);
    };
  }
  consumers.timeline = [&] {
    TimelineSink* const sink = context.spare_timeline(input.name(), true);
    has_timeline = true;
    has_given |= sink != nullptr;
    return sink;
  };
  consumers.branches = [&](std::string_view json) -> ExecutionConsumer& {
    take_metadata(json);
    return hiding(context.branches(input.name()));
  };
  pt::PerfTrace collector(input.name(), state.losses);
  perf::Header header;
  FlowChoice choice;
  consumers.hardware_trace = [&](const TracePart& part) {
    if (!context.destination.packets) context.branches(input.name());
    choice = part.choice;
    collector.read_records(part.preamble, part.records, header);
  };
  take_metadata(ffr::read(input, state.catalog, consumers, state.losses,
                          {control.part, control.pool, control.decodes_ahead}));
  if (pt::Trace* trace = collector.finish(header)) {
    trace->choice = choice;
    const auto kernel = header.build_ids.find("[kernel.kallsyms]");
    trace->is_of_running_kernel =
        kernel != header.build_ids.end() && is_same_build(kernel->second, build_id_of_kernel());
    pt::import_trace(*trace, context);
  }
  if (has_timeline && !has_given) context.timeline(input.name());  // which says why not
  if (!metadata.exits)
    state.pids_without_exits.insert(state.pids_without_exits.end(), pids.begin(), pids.end());
  if (!is_first) state.metadata.add_later_input(metadata);
  if (control.after_recording) control.after_recording(input.name(), metadata);
}

}  // namespace footfall::ffr
