#include "formats/common/import_context.h"

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

[[noreturn]] void refuse_mixture(const std::string& name) {
  throw Error(name + ": a stored time series cannot be joined with other inputs; give it alone");
}

}  // namespace

Input ImportContext::open(const std::string& path) {
  return open_file(path,
                   [this, name = std::string(base_name(path))](uint64_t done, uint64_t total) {
                     if (!progress_.due()) return;
                     progress_.show((total > 0 ? percent(done, total) : short_bytes(done)) +
                                    " of " + printable(name));
                   });
}

void ImportContext::check_folder_format(const std::string& folder, std::string_view format) const {
  if (options.format.empty() || options.format == format) return;
  throw UsageError(folder + " is a folder, which can only be read as " + std::string(format) +
                   "; leave out --input-format, or name the files in it");
}

Import ImportContext::import_for(const std::string& name) {
  const auto notify = [this](const std::string& text) {
    progress_.clear();
    options.warn(text);
  };
  return {state.catalog,
          editors_.emplace_back(credential_hider(false, state.pids_without_exits), accesses(name)),
          state.losses,
          notify,
          control.needs_details,
          control.has_enough,
          options.needs_operations};
}

void ImportContext::warn_of_dropped_profile(const std::string& name) {
  if (!destination.accesses || std::exchange(has_warned_of_profile_, true)) return;
  options.warn(name + ": its profile is left out, since --since and --until cannot narrow that");
}

bool ImportContext::wants_only_timeline() const {
  return destination.timeline &&
         ((!destination.accesses && !destination.samples) || options.has_time_window());
}

bool ImportContext::wants_only_branches() const {
  return (destination.branches || destination.packets) && !destination.accesses &&
         !destination.samples && !destination.timeline;
}

bool ImportContext::wants_spare_branches() const {
  return destination.packets ||
         (destination.branches && !(destination.accesses && wants_only_timeline()));
}

ExecutionConsumer& ImportContext::branches(const std::string& name) {
  if (destination.packets)
    throw Error(name + " was recorded by instrumentation, so it has no Intel PT packets");
  if (!destination.branches) {
    throw Error(name +
                " is a branch trace, and holds no accesses; `footfall branches` and `report` read "
                "it, and `convert` writes it as perfetto or folded");
  }
  Selection part = options.selection;
  part.pid = part.thread = std::nullopt;
  if (!part.is_everything())
    throw Error(name + " is read as a branch trace, but " + describe(part)[0] +
                " applies only to memory accesses");
  if (options.has_time_window() && (destination.accesses || !destination.timeline))
    check_wants_accesses(name);
  // Where samples are wanted, the instructions of a branch trace can stand for them.
  if (destination.samples && !destination.accesses) state.uses.insert(Use::kSamples);
  return destination.branches();
}

void ImportContext::check_wants_accesses(const std::string& name) const {
  if (has_series_) refuse_mixture(name);
  if (options.has_time_window())
    throw UsageError("--since and --until choose a part of a timeline, and " + name +
                     " is not read as one");
  if (destination.accesses) return;
  if (wants_only_branches())
    throw UnknownFormat(name +
                        " holds no branch trace; expected a recording from `footfall record "
                        "--branches` or `--memory`, or Intel PT from perf or simple-pt");
  if (!destination.samples)
    throw UnknownFormat(name +
                        " holds no timeline; expected a CTF trace, trace.dat, perf.data, or a "
                        "recording from `footfall record --timeline`");
  throw UnknownFormat(name +
                      " holds no samples; expected perf.data, an xctrace export, or a recording "
                      "from `footfall record --samples`");
}

AccessConsumer& ImportContext::all_accesses() {
  if (accesses_ == nullptr) accesses_ = &destination.accesses();
  return *accesses_;
}

ExecutionConsumer& ImportContext::executions(const std::string& name) {
  if (!destination.accesses && (destination.branches || destination.packets)) return branches(name);
  check_wants_accesses(name);
  state.uses.insert(Use::kAccesses);
  if (executions_ != nullptr) return *executions_;
  executions_ =
      destination.executions ? &destination.executions() : &expander_.emplace(all_accesses());
  if (!options.selection.is_everything())
    executions_ = &execution_selector_.emplace(options.selection, state.catalog, *executions_);
  return *executions_;
}

AccessConsumer& ImportContext::accesses(const std::string& name) {
  check_wants_accesses(name);
  state.uses.insert(Use::kAccesses);
  if (options.selection.start_paused || !options.selection.functions.empty()) {
    throw Error(name +
                " is not a recording of a run: it has no functions or markers, which "
                "--only-function and --start-paused need");
  }
  if (options.selection.is_everything()) return all_accesses();
  return access_selector_ ? *access_selector_
                          : access_selector_.emplace(options.selection, all_accesses());
}

SampleSink& ImportContext::samples(const std::string& name) {
  if ((!destination.samples && !destination.accesses) || options.has_time_window())
    check_wants_accesses(name);
  if (!destination.samples) {
    throw UnknownFormat(name +
                        " is a sampled profile, and holds no accesses; `footfall report` reads it, "
                        "and `convert` writes it as folded, pprof, speedscope or ffr");
  }
  Selection part = options.selection;
  part.pid = part.thread = std::nullopt;
  if (!part.is_everything())
    throw Error(name + " holds samples, but " + describe(part)[0] +
                " applies only to memory accesses");
  state.uses.insert(Use::kSamples);
  return destination.samples();
}

WindowSink& ImportContext::windows(const std::string& name) {
  if (destination.windows == nullptr) {
    throw UnknownFormat(name +
                        " is a time series, not a memory trace: it holds a summary of each window, "
                        "and no accesses; `footfall timeseries` and `footfall plot` read it");
  }
  if (!state.formats.empty()) refuse_mixture(name);
  if (options.has_time_window()) check_wants_accesses(name);
  has_series_ = true;
  state.uses.insert(Use::kAccesses);
  return window_hider_.emplace(*destination.windows);
}

TimelineSink& ImportContext::timeline(const std::string& name) {
  if (wants_only_branches()) check_wants_accesses(name);
  if (!destination.timeline) {
    throw Error(name +
                " is a timeline; `footfall report` reads it, and `convert` writes it as perfetto, "
                "chrome or ctf");
  }
  Selection part = options.selection;
  part.pid = part.thread = std::nullopt;
  if (!part.is_everything())
    throw UsageError(
        name + " is a timeline, but " + describe(part)[0] +
        " applies only to memory accesses; --since, --until, --pid and --thread narrow it");
  if (!timeline_name_.empty()) {
    throw Error(name + " and " + timeline_name_ +
                " each have a clock of their own. Only CTF traces are merged, so convert each --to "
                "ctf, and align them with --clock-offset");
  }
  timeline_name_ = name;
  return destination.timeline();
}

TimelineSink* ImportContext::spare_timeline(const std::string& name, bool was_asked_for) {
  if (wants_only_timeline()) return &timeline(name);
  if (!destination.accesses)
    return was_asked_for && destination.timeline && timeline_name_.empty() ? &timeline(name)
                                                                           : nullptr;
  if (destination.timeline && timeline_name_.empty()) return &timeline(name);
  state.losses.add("skipped-file",
                   name + ": its timeline is left out; to see it, report on that file alone");
  return nullptr;
}

void ImportContext::finish() {
  progress_.clear();
  if (!execution_selector_) return;
  const std::vector<SelectionWarning> all = execution_selector_->warnings();
  if (control.selection_warnings) return control.selection_warnings(all);
  for (const SelectionWarning& one : all) options.warn(one.sentence);
}

}  // namespace footfall
