#include "capi/capi.h"

#include <deque>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "capi/access_stream.h"
#include "capture/pt/pmu.h"
#include "report/writers.h"
#include "session/report_job.h"
#include "session/report_request.h"

using namespace footfall;

struct FootfallJob {
  FootfallJob() { request.add_options(options); }

  Sources& open() {
    if (sources) return *sources;
    options.check();
    // The JSON that the caller gets is an output too, so that format is always obeyed.
    if (request.outputs.paths.empty() && request.outputs.format == ReportFormat::kJson)
      request.outputs.format.reset();
    request.check_outputs(paths);
    request.analysis.input.warn = [this](const std::string& sentence) {
      warnings.push_back(printable(sentence));
    };
    return sources.emplace(paths, request.analysis.input);
  }

  void warn_of_losses() {
    if (std::exchange(has_warned, true)) return;
    for (const Loss& loss : open().losses().list()) warnings.push_back(describe(loss));
  }

  template <class Result, class Work>
  Result attempt(Result on_failure, Work work) noexcept {
    try {
      return work();
    } catch (const std::exception& failure) {
      error = printable(failure.what());
    }
    return on_failure;
  }

  std::vector<std::string> paths;
  ReportRequest request;
  OptionSet options;
  std::deque<std::string> warnings;
  bool has_warned = false;
  std::string text;
  std::string error;
  std::optional<Sources> sources;
  std::optional<AccessStream> stream;  // last, so that its thread stops first
};

FootfallJob* footfall_job_create() {
  try {
    return new FootfallJob;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void footfall_job_destroy(FootfallJob* job) { delete job; }

bool footfall_job_set(FootfallJob* job, const char* name, const char* value) {
  return job->attempt(false, [&] {
    std::string_view(name) == "input" ? job->paths.push_back(value) : job->options.set(name, value);
    return true;
  });
}

const char* footfall_job_options(FootfallJob* job) {
  return job->attempt<const char*>(nullptr, [&] {
    job->text.clear();
    for (const Option& option : job->options.all())
      job->text += option.name() + " " + option.value_name + "\n";
    return job->text.c_str();
  });
}

const char* footfall_job_report(FootfallJob* job) {
  return job->attempt<const char*>(nullptr, [&] {
    const Outputs& outputs = job->request.outputs;
    Sources& sources = job->open();
    const Report report = report_on(sources, job->request.analysis);
    for (const std::string& path : outputs.paths) outputs.write(report, path);
    job->text = render_json(report, outputs.top);
    job->warn_of_losses();
    if (outputs.strict && !report.losses.empty())
      throw Error("failing because of the losses, as --strict asks");
    return job->text.c_str();
  });
}

int64_t footfall_job_accesses(FootfallJob* job, FootfallAccess* out, size_t capacity) {
  return job->attempt<int64_t>(-1, [&] {
    AccessStream& stream = job->stream ? *job->stream : job->stream.emplace(job->open());
    const size_t count = stream.fill({out, capacity});
    if (count < capacity) job->warn_of_losses();
    return static_cast<int64_t>(count);
  });
}

const char* footfall_job_pt_features(FootfallJob* job) {
  return job->attempt<const char*>(nullptr,
                                   [&] { return (job->text = pt::Pmu().report()).c_str(); });
}

const char* footfall_job_error(const FootfallJob* job) { return job->error.c_str(); }

const char* footfall_job_warning(FootfallJob* job) {
  if (job->warnings.empty()) return nullptr;
  job->text = std::move(job->warnings.front());
  job->warnings.pop_front();
  return job->text.c_str();
}
