#include "pipeline/outlets.h"

#include "base/error.h"

namespace footfall {

namespace {

[[noreturn]] void refuse_mixture(const std::string& name) {
  throw Error(name + ": a stored time series cannot be joined with other inputs; give it alone");
}

}  // namespace

bool Outlets::wants_only_timeline() const {
  return destination_.timeline && ((!destination_.accesses && !destination_.samples) ||
                                   options_.timeline.since_ns || options_.timeline.until_ns);
}

bool Outlets::wants_only_branches() const {
  return (destination_.branches || destination_.packets) && !destination_.accesses &&
         !destination_.samples && !destination_.timeline;
}

bool Outlets::wants_spare_branches() const {
  return destination_.packets ||
         (destination_.branches && !(destination_.accesses && wants_only_timeline()));
}

ExecutionConsumer& Outlets::branches(const std::string& name) {
  if (destination_.packets)
    throw Error(name + " was recorded by instrumentation, so it has no Intel PT packets");
  if (!destination_.branches) {
    throw Error(name +
                " is a branch trace, and holds no accesses; `footfall branches` and `report` read "
                "it, and `convert` makes it perfetto or folded");
  }
  Selection part = options_.selection;
  part.pid = part.thread = std::nullopt;
  if (!part.is_everything())
    throw Error(name + " is read as a branch trace, but " + describe(part)[0] +
                " chooses among accesses");
  if ((options_.timeline.since_ns || options_.timeline.until_ns) &&
      (destination_.accesses || !destination_.timeline))
    check_wants_accesses(name);
  // Where samples are wanted, the instructions of a branch trace can stand for them.
  if (destination_.samples && !destination_.accesses) sources_.uses_.reads_samples = true;
  return destination_.branches();
}

void Outlets::check_wants_accesses(const std::string& name) const {
  if (has_series_) refuse_mixture(name);
  if (options_.timeline.since_ns || options_.timeline.until_ns)
    throw UsageError("--since and --until choose a part of a timeline, and " + name +
                     " is not read as one");
  if (destination_.accesses) return;
  if (wants_only_branches())
    throw UnknownFormat(name +
                        " holds no branch trace; expected a recording from `footfall record "
                        "--branches` or `--memory`, or Intel PT from perf or simple-pt");
  if (!destination_.samples)
    throw UnknownFormat(name +
                        " holds no timeline; expected a CTF trace, trace.dat, perf.data, or a "
                        "recording from `footfall record --timeline`");
  throw UnknownFormat(name +
                      " holds no samples; expected perf.data, an xctrace export, or a recording "
                      "from `footfall record --samples`");
}

AccessConsumer& Outlets::all_accesses() {
  if (accesses_ == nullptr) accesses_ = &destination_.accesses();
  return *accesses_;
}

ExecutionConsumer& Outlets::executions(const std::string& name) {
  if (!destination_.accesses && (destination_.branches || destination_.packets))
    return branches(name);
  check_wants_accesses(name);
  sources_.uses_.reads_accesses = true;
  if (executions_ != nullptr) return *executions_;
  executions_ =
      destination_.executions ? &destination_.executions() : &expander_.emplace(all_accesses());
  if (!options_.selection.is_everything())
    executions_ =
        &execution_selector_.emplace(options_.selection, sources_.catalog(), *executions_);
  return *executions_;
}

AccessConsumer& Outlets::accesses(const std::string& name) {
  check_wants_accesses(name);
  sources_.uses_.reads_accesses = true;
  if (options_.selection.start_paused || !options_.selection.functions.empty()) {
    throw Error(name +
                " is not a recording of a run: it has no functions or markers, which "
                "--only-function and --start-paused need");
  }
  if (options_.selection.is_everything()) return all_accesses();
  return access_selector_ ? *access_selector_
                          : access_selector_.emplace(options_.selection, all_accesses());
}

SampleSink& Outlets::samples(const std::string& name) {
  if ((!destination_.samples && !destination_.accesses) || options_.timeline.since_ns ||
      options_.timeline.until_ns)
    check_wants_accesses(name);
  if (!destination_.samples) {
    throw UnknownFormat(name +
                        " is a sampled profile, and holds no accesses; `footfall report` reads it, "
                        "and `convert` makes it folded, pprof, speedscope or ffr");
  }
  Selection part = options_.selection;
  part.pid = part.thread = std::nullopt;
  if (!part.is_everything())
    throw Error(name + " holds samples, but " + describe(part)[0] + " chooses among accesses");
  sources_.uses_.reads_samples = true;
  return destination_.samples();
}

WindowSink& Outlets::windows(const std::string& name, bool is_first) {
  if (destination_.windows == nullptr) {
    throw UnknownFormat(name +
                        " is a time series, not a memory trace: it holds a summary of each window, "
                        "and no accesses; `footfall timeseries` and `footfall plot` read it");
  }
  if (!is_first) refuse_mixture(name);
  if (options_.timeline.since_ns || options_.timeline.until_ns) check_wants_accesses(name);
  has_series_ = sources_.uses_.reads_accesses = true;
  return *destination_.windows;
}

TimelineSink& Outlets::timeline(const std::string& name) {
  if (wants_only_branches()) check_wants_accesses(name);
  if (!destination_.timeline) {
    throw Error(name +
                " is a timeline; `footfall report` reads it, and `convert` makes it perfetto, "
                "chrome or ctf");
  }
  if (!options_.selection.is_everything())
    throw UsageError(name + " is a timeline, whose part only --since and --until choose");
  if (!timeline_name_.empty()) {
    throw Error(name + " and " + timeline_name_ +
                " each have a clock of their own. Only CTF traces are merged, so convert each --to "
                "ctf, and align them with --clock-offset");
  }
  timeline_name_ = name;
  return destination_.timeline();
}

TimelineSink* Outlets::spare_timeline(const std::string& name, bool was_asked_for) {
  if (wants_only_timeline()) return &timeline(name);
  if (!destination_.accesses) return nullptr;
  if (!options_.selection.is_everything() && destination_.timeline) {
    const std::string option = describe(options_.selection)[0];
    if (was_asked_for) {
      throw UsageError(name + " has a timeline, which " + option +
                       " cannot narrow; `convert --to folded`, `pprof` or `speedscope` gives the "
                       "chosen part of any samples that it has");
    }
    sources_.losses().add("skipped-file", name + ": its timeline is left out, since " + option +
                                              " cannot narrow that");
    return nullptr;
  }
  if (!options_.selection.is_everything()) return nullptr;
  if (destination_.timeline && timeline_name_.empty()) return &timeline(name);
  sources_.losses().add("skipped-file",
                        name + ": its timeline is left out; report on it alone to see that");
  return nullptr;
}

void Outlets::finish() {
  if (!execution_selector_) return;
  const std::vector<Disappointment> all = execution_selector_->disappointments();
  if (destination_.disappointments) return destination_.disappointments(all);
  for (const Disappointment& one : all) options_.warn(one.sentence);
}

}  // namespace footfall
