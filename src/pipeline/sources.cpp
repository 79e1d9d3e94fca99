#include "pipeline/sources.h"

#include <algorithm>
#include <deque>

#include "base/crew.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/champsim/reader.h"
#include "formats/ctf/reader.h"
#include "formats/drmemtrace/reader.h"
#include "formats/ffr/reader.h"
#include "formats/memsys/memtrace.h"
#include "formats/memsys/series_csv.h"
#include "formats/memsys/timeseries.h"
#include "formats/pt/perf_trace.h"
#include "formats/tracedat/reader.h"
#include "pipeline/drmemtrace_inputs.h"
#include "pipeline/image_editors.h"
#include "pipeline/outlets.h"
#include "pipeline/profile_inputs.h"
#include "pipeline/text_formats.h"
#include "pipeline/trace_inputs.h"

namespace footfall {

using enum InputFormat;

class Sources::Reading {
 public:
  Reading(Sources& owner, const Destination& destination)
      : owner_(owner),
        options_(owner.options_),
        destination_(destination),
        outlets_(owner, destination),
        traces_(owner, destination, outlets_),
        progress_(options_.show_progress) {}

  void read_path(const std::string& path) {
    if (destination_.has_enough()) return;
    if (is_folder(path)) return read_folder(path);
    if (!options_.input_format) DrmemtraceInputs::refuse_raw(path);
    // A shell's wildcard names these along with the threads.
    if (owner_.paths_.size() > 1 && drmemtrace::is_companion(path)) return;
    for (const std::string& file : traces_.files_for(path)) read_packed(open(file));
  }

  void read_packed(Input packed) {
    const std::string name = packed.name();
    const size_t before = owner_.formats_.size();
    std::vector<std::string> refusals;
    try {
      for_each_unpacked(std::move(packed), [&](Input& input, bool is_member) {
        if (is_member && (drmemtrace::is_companion(input.name()) || destination_.has_enough()))
          return;
        try {
          if (is_member) DrmemtraceInputs::refuse_raw(input.name());
          read_unpacked(input, is_member);
        } catch (const UnknownFormat& error) {
          if (!is_member) throw;
          refusals.emplace_back(error.what());
        }
      });
    } catch (const BadData& error) {  // an archive that breaks off between its files
      if (owner_.formats_.size() == before) throw;
      owner_.losses_.add("cut-file", error.what());
    }
    if (owner_.formats_.size() == before)
      throw Error(refusals.empty() ? name + " holds no trace" : refusals[0]);
    for (const std::string& refusal : refusals) owner_.losses_.add("skipped-file", refusal);
  }

  void finish() {
    if (std::vector<Input>& threads = threads_.all(); !threads.empty())
      drmemtrace::read(threads, import_for(threads[0]));
    import_xctrace();
    read_ctf();
    traces_.finish(owner_.packet_counts_);
    progress_.clear();
    outlets_.finish();
  }

 private:
  Input open(const std::string& path) {
    return open_file(path,
                     [this, name = std::string(base_name(path))](uint64_t done, uint64_t total) {
                       if (!progress_.due()) return;
                       progress_.show((total > 0 ? percent(done, total) : short_bytes(done)) +
                                      " of " + printable(name));
                     });
  }

  // Last, since all are merged.
  void read_ctf() {
    for (const ctf::Trace& trace : ctf_copies_.kept(owner_.losses_)) ctf_traces_.push_back(trace);
    const TimelineOptions& wanted = options_.timeline;
    const bool has_others = std::ranges::count(owner_.formats_, kCtf) < std::ssize(owner_.formats_);
    if (ctf_traces_.empty() && !wanted.clock_offsets.empty())
      throw UsageError("--clock-offset is for CTF traces alone");
    if (ctf_traces_.empty() && owner_.has_read(kCtf) && !has_others)
      throw Error(owner_.losses_.list().back().detail);
    if (ctf_traces_.empty()) return;
    ctf::read(ctf_traces_, wanted.clock_offsets, outlets_.timeline(ctf_traces_[0].name),
              owner_.losses_);
  }

  void check_folder_format(const std::string& folder, InputFormat format) const {
    if (options_.input_format.value_or(format) == format) return;
    throw UsageError(folder + " is a folder, which can only be read as " +
                     std::string(kInputFormatNames[static_cast<size_t>(format)]) +
                     "; leave out --input-format, or name the files in it");
  }

  void read_folder(const std::string& folder) {
    if (const std::vector<ctf::Trace> traces = ctf::traces_under(folder); !traces.empty()) {
      check_folder_format(folder, kCtf);
      ctf_traces_.insert(ctf_traces_.end(), traces.begin(), traces.end());
      return owner_.formats_.push_back(kCtf);
    }
    std::vector<Input> files;
    for (const std::string& path : perf_files_in(folder)) files.push_back(open(path));
    check_folder_format(folder, files.empty() ? kDrmemtrace : kPerfData);
    if (files.empty()) {
      threads_.add_folder(folder, std::bind_front(&Reading::open, this), owner_.losses_);
      return owner_.formats_.push_back(kDrmemtrace);
    }
    read_perf(files[0], std::span(files).subspan(1));
    owner_.formats_.push_back(kPerfData);
  }

  void read_unpacked(Input& input, bool is_member) {
    const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
    if (head.empty() && !input.damage().empty()) throw Error(input.name() + ": " + input.damage());
    if (options_.input_format ? options_.input_format == kCtf
                              : ctf::is_part_of_trace(input.name(), head)) {
      if (!is_member)
        throw Error(input.name() + " is one file of a CTF trace; name the trace's folder");
      ctf_copies_.keep(input);
      if (!input.damage().empty())
        owner_.losses_.add("cut-file", input.name() + ": " + input.damage());
      return owner_.formats_.push_back(kCtf);
    }
    if ((options_.input_format ? options_.input_format == kIntelPt : !binary_format_of(head)) &&
        traces_.add_companion(input, head))
      return owner_.formats_.push_back(kIntelPt);
    std::optional<InputFormat> format =
        options_.input_format ? options_.input_format : binary_format_of(head);
    if (!format && TraceInputs::is_stream_of_set(input.name())) format = kIntelPt;
    if (!format && is_json(head)) {
      throw UnknownFormat(
          input.name() +
          " is JSON, which holds results and no accesses; `footfall diff` takes reports");
    }
    if (format == kDrmemtrace) {
      threads_.add(input, is_member);
      return owner_.formats_.push_back(kDrmemtrace);
    }
    if (format && !is_text(*format)) {
      read_binary(input, *format);
    } else {
      LineReader lines(input);
      if (!format) format = text_format_of(lines, options_.needs_operations);
      if (format == kSeriesCsv) {
        memsys::read_series_csv(lines, windows_for(input), owner_.losses_);
      } else {
        read_text_trace(lines, *format, import_for(input));
      }
    }
    // Damage that lies beyond what was wanted is no loss.
    if (!input.damage().empty() && input.peek(1).empty()) {
      owner_.losses_.add("cut-file", input.name() + ": after " + counted(input.offset(), "byte") +
                                         ", " + input.damage());
    }
    owner_.formats_.push_back(*format);
  }

  void read_binary(Input& input, InputFormat format) {
    if (format == kRecording) return read_recording(input);
    if (format == kPerfData) return read_perf(input, {});
    if (format == kTraceDat)
      return tracedat::read(input, outlets_.timeline(input.name()), owner_.losses_);
    if (format == kIntelPt) return traces_.add_stream(input);
    if (format == kXctrace) return read_xctrace(input);
    if (format == kTimeseries)
      return memsys::read_timeseries(input, windows_for(input), owner_.losses_);
    if (format == kMemtrace) return memsys::read_memtrace(input, import_for(input));
    champsim::read(
        input, format == kChampSim ? champsim::Variant::kStandard : champsim::Variant::kCloudSuite,
        import_for(input));
  }

  void note_dropped_profile(const std::string& name) {
    if (!destination_.accesses || std::exchange(has_noted_dropped_profile_, true)) return;
    options_.warn(name + ": its profile is left out, since --since and --until cannot narrow that");
  }

  void read_perf(Input& input, std::span<Input> side_files) {
    bool has_timeline = false;
    const auto timeline = [&] {
      has_timeline = true;
      return outlets_.spare_timeline(input.name(), false);
    };
    SampleSink* const samples = outlets_.wants_only_timeline() || outlets_.wants_only_branches()
                                    ? nullptr
                                    : &outlets_.samples(input.name());
    if (outlets_.wants_only_timeline()) note_dropped_profile(input.name());
    bool has_trace = false;
    std::function<void(pt::Trace&)> take_trace;
    if (outlets_.wants_spare_branches()) {
      take_trace = [&](pt::Trace& trace) {
        has_trace = true;
        traces_.read(trace, owner_.packet_counts_);
      };
    }
    RunMetadata metadata =
        read_perf_data(input, side_files, options_.profile.binaries, owner_.sample_catalog_,
                       {samples, timeline, take_trace}, owner_.losses_);
    if (outlets_.wants_only_branches() && !has_trace)
      throw Error(input.name() +
                  " holds no Intel PT; record that with `perf record -e intel_pt//u`");
    if (samples == nullptr && !has_timeline && !has_trace) {
      throw Error(input.name() +
                  " holds no timeline; record one with `perf sched record`, or with `perf record "
                  "--switch-events --sample-cpu`");
    }
    if (owner_.formats_.empty()) owner_.metadata_ = std::move(metadata);
  }

  void read_xctrace(Input& input) {
    if (xctrace::is_contents(input.peek(kFormatHeadBytes))) {
      if (!contents_name_.empty())
        throw Error(input.name() + " is a second table of contents; give that of one trace");
      contents_name_ = input.name();
      owner_.listed_tables_ = xctrace::read_contents(input, owner_.losses_);
      return;
    }
    outlets_.samples(input.name());
    exports_.push_back(xctrace::read_export(input, owner_.catalog_, owner_.losses_));
  }

  // Last, since the table of contents may come after its tables.
  void import_xctrace() {
    for (const xctrace::Export& source : exports_) {
      xctrace::import(source, owner_.listed_tables_,
                      options_.profile.leaves.value_or(xctrace::LeafRule::kByEvidence),
                      owner_.sample_catalog_, destination_.samples(), owner_.losses_);
    }
    if (!exports_.empty()) owner_.listed_tables_.clear();
    if (!owner_.listed_tables_.empty() && !destination_.takes_contents) {
      throw Error(
          contents_name_ +
          " only lists the tables of an Instruments trace; `footfall report` on it says how "
          "to export one");
    }
  }

  void read_recording(Input& input) {
    const bool is_first = owner_.formats_.empty();
    RunMetadata later;
    RunMetadata& metadata = is_first ? owner_.metadata_ : later;
    const auto take_metadata = [&](std::string_view json) {
      try {
        if (!json.empty()) metadata = parse_metadata(json);
      } catch (const BadData& error) {
        owner_.losses_.add_once("damaged-chunk", input.name() + ": " + error.what());
      }
    };
    std::vector<uint32_t> pids;
    const auto hiding = [&](ExecutionConsumer& next) -> ExecutionConsumer& {
      return execution_editors_.emplace_back(image_editor(metadata.shows_credentials, pids), next);
    };
    ffr::Consumers consumers{[&](std::string_view json) -> ExecutionConsumer& {
                               take_metadata(json);
                               ExecutionConsumer& next = outlets_.executions(input.name());
                               refuse_unused_options_early(input);
                               return hiding(next);
                             },
                             [&](std::string_view json) -> AccessConsumer& {
                               take_metadata(json);
                               AccessConsumer& next = outlets_.accesses(input.name());
                               return access_editors_.emplace_back(
                                   image_editor(metadata.shows_credentials, pids), next);
                             },
                             destination_.has_enough};
    bool has_given = false;
    bool has_timeline = false;
    if (!outlets_.wants_only_timeline()) {
      consumers.samples = [&] {
        has_given = true;
        return std::pair<SampleCatalog&, SampleSink&>(owner_.sample_catalog_,
                                                      outlets_.samples(input.name()));
      };
    } else if (destination_.accesses) {
      consumers.samples = [&] {
        note_dropped_profile(input.name());
        return std::pair<SampleCatalog&, SampleSink&>(dropped_catalog_, dropped_samples_);
      };
    }
    consumers.timeline = [&] {
      TimelineSink* const sink = outlets_.spare_timeline(input.name(), true);
      has_timeline = true;
      has_given |= sink != nullptr;
      return sink;
    };
    consumers.branches = [&](std::string_view json) -> ExecutionConsumer& {
      take_metadata(json);
      return hiding(outlets_.branches(input.name()));
    };
    pt::PerfTrace collector(input.name(), owner_.losses_);
    perf::Header header;
    FlowChoice choice;
    consumers.hardware_trace = [&](const ffr::TracePart& part) {
      if (!destination_.packets) outlets_.branches(input.name());
      choice = part.choice;
      collector.read_records(part.preamble, part.records, header);
    };
    take_metadata(
        ffr::read(input, owner_.catalog_, consumers, owner_.losses_, destination_.recordings));
    if (pt::Trace* trace = collector.finish(header)) {
      trace->choice = choice;
      const auto kernel = header.build_ids.find("[kernel.kallsyms]");
      trace->is_of_running_kernel =
          kernel != header.build_ids.end() && is_same_build(kernel->second, build_id_of_kernel());
      traces_.read(*trace, owner_.packet_counts_);
    }
    if (has_timeline && !has_given) outlets_.timeline(input.name());  // which says why not
    if (!metadata.exits)
      owner_.pids_without_exits_.insert(owner_.pids_without_exits_.end(), pids.begin(), pids.end());
    if (!is_first) owner_.metadata_.add_later_input(metadata);
    if (destination_.after_recording) destination_.after_recording(input.name(), metadata);
  }

  // It hides the credentials in each process's command, and adds its pid to `pids`.
  static EditImage image_editor(bool shows_credentials, std::vector<uint32_t>& pids) {
    return [shows_credentials, &pids](ImageInfo image) {
      pids.push_back(image.pid);
      if (!shows_credentials) image.command = hide_credentials(std::move(image.command));
      return image;
    };
  }

  // A recording of accesses holds nothing else, so a long one need not be read to see that an
  // option is for something else.
  void refuse_unused_options_early(const Input& input) const {
    if (owner_.refuses_unused_options_ && owner_.paths_ == std::vector{input.name()} &&
        destination_.accesses)
      refuse_unused_options(options_, kUsesOfMemoryReport);
  }

  WindowSink& windows_for(const Input& input) {
    return window_hider_.emplace(outlets_.windows(input.name(), owner_.formats_.empty()));
  }

  Import import_for(const Input& input) {
    const auto notify = [this](const std::string& text) {
      progress_.clear();
      options_.warn(text);
    };
    return {owner_.catalog_,
            access_editors_.emplace_back(image_editor(false, owner_.pids_without_exits_),
                                         outlets_.accesses(input.name())),
            owner_.losses_,
            notify,
            destination_.needs_details,
            destination_.has_enough,
            options_.needs_operations};
  }

  Sources& owner_;
  const AnalysisOptions& options_;
  const Destination& destination_;
  Outlets outlets_;
  TraceInputs traces_;
  struct : SampleSink {
    void add(const Sample& /*sample*/) override {}
  } dropped_samples_;
  SampleCatalog dropped_catalog_{owner_.catalog_};
  bool has_noted_dropped_profile_ = false;
  std::deque<AccessImageEditor> access_editors_;
  std::deque<ExecutionImageEditor> execution_editors_;
  std::optional<WindowCommandHider> window_hider_;
  Progress progress_;
  DrmemtraceInputs threads_;
  std::vector<xctrace::Export> exports_;
  std::string contents_name_;
  std::vector<ctf::Trace> ctf_traces_;
  ctf::Copies ctf_copies_;
};

// With two threads the exact analyses leave neither idle.
ffr::ReadOptions reading_with(Crew& crew, const AnalysisOptions& options) {
  return {nullptr, crew.size() > 1 ? &crew : nullptr, crew.size() > 2 || options.estimate};
}

void Sources::read(const Destination& destination) {
  Reading reading(*this, destination);
  if (input_) {
    reading.read_packed(std::move(*input_));
  } else {
    for (const std::string& path : paths_) reading.read_path(path);
  }
  reading.finish();
  if (formats_.empty()) throw Error("none of the inputs holds a trace");
  if (refuses_unused_options_) refuse_unused_options(options_, uses());
}

OptionUses Sources::uses() const {
  OptionUses uses = uses_;
  uses.reads_xctrace = has_read(kXctrace);
  uses.opens_binaries = has_read(kPerfData) || has_read(kCtf);
  uses.decodes_intel_pt = !packet_counts_.empty();
  return uses;
}

RunMetadata Sources::metadata() const {
  RunMetadata metadata = metadata_;
  if (metadata.version.empty()) metadata.version = footfall_version();
  for (std::string& words : describe(options_.selection))
    metadata.selection.push_back(std::move(words));
  for (const auto& [option, time] : {std::pair("--since ", options_.timeline.since_ns),
                                     std::pair("--until ", options_.timeline.until_ns)}) {
    if (time) metadata.selection.push_back(option + std::to_string(*time) + "ns");
  }
  return metadata;
}

bool Sources::has_read(InputFormat format) const {
  return std::ranges::count(formats_, format) > 0;
}

MemoryConfig Sources::memory_config() const {
  uses_.simulates_caches = true;
  return footfall::memory_config(options_, metadata_);
}

MemoryConfig memory_config(const AnalysisOptions& options, const RunMetadata& first) {
  const bool is_known = first.machine && !first.machine->caches.empty();
  return memory_config(options, is_known ? *first.machine : this_machine());
}

}  // namespace footfall
