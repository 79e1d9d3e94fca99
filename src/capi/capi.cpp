#include "capi/capi.h"

#include <deque>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "capi/access_stream.h"
#include "capture/pt/pmu.h"
#include "pipeline/file_report.h"

using namespace footfall;

struct FootfallJob {
  void set(std::string_view name, const std::string& value) {
    const auto count = [&](uint64_t least = 0, uint64_t most = UINT64_MAX) {
      return count_of(name, value, least, most);
    };
    Selection& selection = options.selection;
    if (name == "input") {
      paths.push_back(value);
    } else if (name == "input-format") {
      options.input_format = parse_input_format(value);
    } else if (name == "cache") {
      options.caches = parse_caches(value);
    } else if (name == "line-size") {
      options.line_size = parse_line_size(value);
    } else if (name == "thread" || name == "pid") {
      (name == "pid" ? selection.pid : selection.thread) = count(0, UINT32_MAX);
    } else if (name == "skip" || name == "warmup") {
      (name == "skip" ? selection.skip : selection.warmup) = count();
    } else if (name == "limit") {
      selection.limit = count(1);
    } else {
      throw UsageError("there is no option " + excerpt(name));
    }
  }

  Sources& open() {
    options.warn = [this](const std::string& sentence) { warnings.push_back(printable(sentence)); };
    return sources ? *sources : sources.emplace(paths, options);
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
  AnalysisOptions options;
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
    job->set(name, value);
    return true;
  });
}

const char* footfall_job_report(FootfallJob* job) {
  return job->attempt<const char*>(nullptr, [&] {
    job->text = render_json(report_on(job->open()), std::nullopt);
    job->warn_of_losses();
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
