#include "session/report_job.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <set>
#include "base/packing.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "memory/count_merger.h"
#include "memory/locality/curve_estimator.h"
#include "memory/pipeline.h"
#include "metadata/rank.h"
#include "model/allocation_sites.h"
#include "output/section.h"
#include "profile/report.h"
#include "report/ranks.h"
#include "session/what_ifs.h"

namespace footfall {

namespace {

// What a part has to say, beside its counts.
struct PartNotes {
  std::string metadata;  // as JSON, in the first part of each input
  std::vector<Loss> losses;
  std::vector<std::string> warnings;
  std::optional<std::vector<SelectionWarning>> selection_warnings;  // if it had a selector
  std::map<std::string, std::string> unmet_wrappers;
  std::vector<RankRow> ranks;
  uint32_t recordings = 0;
  std::vector<MachineCache> caches;  // where it was recorded
  bool is_more_than_accesses = false;
};

struct MoreThanAccesses : std::exception {};

template <class Sink>
Sink& refuse_more() {
  throw MoreThanAccesses();
}

// The little that a part leaves in the sum lies among its freed tables, and would keep about 1 MB
// of them resident. After every part, faulting the pages in again would cost a fifth of the time.
constexpr size_t kPartsBetweenReturns = 16;

void return_freed_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

void count_rank(RankRow& row, const MemoryConfig& config, const MemoryCounts& counts) {
  for (const AccessCounts::Thread& thread : counts.accesses.threads) {
    row.add("instructions", thread.totals.instructions);
    row.add("reads", thread.totals.reads);
    row.add("writes", thread.totals.writes);
  }
  for (const auto& [image, lines] : counts.locality.footprints) row.add("footprint_lines", lines);
  const CountRow total = counts.sites.total();
  for (size_t level = 0; level < config.caches.size(); ++level)
    row.add(config.caches[level].name + ".misses", total.misses(level));
  row.add("TLB.misses", total.at("tlb_misses"));
}

// The analyses of one part. Each is made when the inputs first have its data.
struct PartAnalyses {
  std::optional<MemoryPipeline> exact;
  std::optional<CurveEstimator> estimator;
  std::optional<OtherAnalyses> others;
  MemoryConfig config;

  uint64_t accesses_seen() const {
    return exact ? exact->accesses_seen() : estimator ? estimator->counts().touches : 0;
  }
};

}  // namespace

class ReportJob::State {
 public:
  State(const WorkPlan& plan, const AnalysisOptions& options, Sources* sources)
      : plan_(plan),
        options_(options),
        sources_(sources),
        estimate_rate_(plan.is_serial() ? options.memory.estimate : plan.estimate) {}

  void work_on(const std::vector<size_t>& parts) {
    Progress progress(options_.input.show_progress);
    const auto tick = [&](uint64_t more_accesses) {
      const uint64_t accesses = accesses_ += more_accesses;
      if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && progress.due()) {
        progress.show(short_count(accesses) + " accesses; " + with_commas(notes_.size()) + " of " +
                      counted(parts.size(), "part") + " done");
      }
    };
    pool_.for_each(parts.size(), [&](size_t i) {
      if (plan_.is_serial()) return read(*sources_, 0, serial_, notes_[0], {});
      try {
        if (!is_stopping_) work_apart(parts[i], tick);
        if ((i + 1) % kPartsBetweenReturns == 0) return_freed_memory();
      } catch (const MoreThanAccesses&) {
        is_stopping_ = true;
        const std::lock_guard lock(mutex_);
        notes_[parts[i]].is_more_than_accesses = true;
      } catch (...) {
        // A part that was stopped early may fail for that alone.
        if (!is_stopping_.exchange(true)) throw;
      }
    });
  }

  std::string packed() {
    ByteWriter out;
    pack(out, notes_, estimate_);
    pack_counts(out, sum_.catalog(), sum_.counts());
    return out.take();
  }

  void add_packed(std::string_view bytes) {
    ByteReader in(bytes);
    EstimateCounts estimate;
    unpack(in, notes_, estimate);
    estimate_.merge(estimate);
    sum_.add(in);
  }

  Report report() {
    if (std::ranges::any_of(notes_,
                            [](const auto& part) { return part.second.is_more_than_accesses; })) {
      const WorkPlan serial;
      State again(serial, options_, sources_);
      again.work_on({0});
      return again.report();
    }
    warn();
    Losses& losses = sources_->losses();
    for (const auto& [number, notes] : notes_) losses.add_all(notes.losses);
    Report report = with_metadata();
    if (serial_.others) serial_.others->add_results(report);
    add_ranks(report, losses);
    add_memory(report, losses);
    report.losses = losses.list();
    return report;
  }

 private:
  // A part of a larger plan takes only accesses. Its counts are merged by name into the sum.
  void work_apart(size_t number, const std::function<void(uint64_t)>& tick) {
    const WorkPart& part = plan_.parts[number];
    PartNotes notes;
    InputOptions options;
    options.format = plan_.input_format;
    options.selection = plan_.selection;
    options.wrappers = plan_.wrappers;
    options.warn = [&](const std::string& text) { notes.warnings.push_back(text); };
    Sources sources({plan_.paths[part.input]}, options);
    PartAnalyses analyses;
    uint64_t shown = 0;
    const auto has_enough = [&] {
      const uint64_t seen = analyses.accesses_seen();
      tick(seen - std::exchange(shown, seen));
      return is_stopping_.load();
    };
    read(sources, part.input, analyses, notes,
         {.has_enough = has_enough,
          .part = part.chunks ? &*part.chunks : nullptr,
          .selection_warnings = [&](const auto& all) { notes.selection_warnings = all; }});
    notes.losses = sources.losses().list();
    if (number == 0 || plan_.parts[number - 1].input != part.input)
      notes.metadata = to_stored_json(sources.metadata());

    ByteWriter packed_counts;
    if (analyses.exact) {
      const RunCounts& counts = analyses.exact->finish();
      for (RankRow& row : notes.ranks) count_rank(row, plan_.config, counts.memory);
      pack_counts(packed_counts, sources.catalog(), counts);
      analyses.exact.reset();
    }
    const EstimateCounts estimate =
        analyses.estimator ? analyses.estimator->counts() : EstimateCounts{};
    for (RankRow& row : notes.ranks) {
      if (analyses.estimator) row.counts = {{"reads", estimate.reads}, {"writes", estimate.writes}};
    }
    const std::string bytes = packed_counts.take();
    const std::lock_guard lock(mutex_);
    estimate_.merge(estimate);
    if (ByteReader in(bytes); !in.empty()) sum_.add(in);
    notes_[number] = std::move(notes);
  }

  void read(Sources& sources, uint32_t input, PartAnalyses& analyses, PartNotes& notes,
            ReadControl control) {
    const auto begin = [&] {
      if (analyses.exact || analyses.estimator) return;
      analyses.config =
          plan_.is_serial() ? memory_config(options_.memory, sources.state()) : plan_.config;
      if (estimate_rate_)
        analyses.estimator.emplace(analyses.config, *estimate_rate_, sources.catalog());
      if (!estimate_rate_) analyses.exact.emplace(analyses.config, sources.catalog(), pool_, input);
    };
    Destination destination{.accesses = [&]() -> AccessConsumer& {
      begin();
      return analyses.exact ? analyses.exact->accesses() : *analyses.estimator;
    }};
    if (!estimate_rate_) {
      destination.executions = [&]() -> ExecutionConsumer& {
        begin();
        return analyses.exact->executions();
      };
    }
    if (!plan_.is_serial()) {
      begin();
      destination.samples = refuse_more<SampleSink>;
      destination.timeline = refuse_more<TimelineSink>;
      destination.branches = refuse_more<ExecutionConsumer>;
    } else if (options_.takes_all && !estimate_rate_) {
      analyses.others.emplace(sources, options_).connect(destination);
    }

    control.needs_details = false;
    control.pool = pool_.size() > 1 ? &pool_ : nullptr;
    // With two threads, the exact analyses leave neither of them idle.
    control.decodes_ahead = pool_.size() > 2 || estimate_rate_;
    std::vector<uint64_t> earlier;  // the weight of each event's samples before this recording
    control.after_recording = [&](const std::string& name, const RunMetadata& metadata) {
      const std::vector<uint64_t> weights =
          analyses.others ? analyses.others->sample_weights() : earlier;
      earlier.resize(weights.size());
      if (const std::optional<Rank> rank = rank_in(metadata.environment)) {
        RankRow& row = notes.ranks.emplace_back(RankRow{rank->number,
                                                        rank->job_size,
                                                        rank->job,
                                                        input + notes.recordings,
                                                        name,
                                                        metadata.exit_status,
                                                        {}});
        for (size_t event = 0; event < weights.size(); ++event)
          row.add(sources.sample_catalog().events()[event].name, weights[event] - earlier[event]);
      }
      earlier = weights;
      ++notes.recordings;
      if (metadata.machine && !plan_.is_serial()) notes.caches = metadata.machine->caches;
    };
    sources.read(destination, control);
    notes.unmet_wrappers = unmet_wrappers(sources.catalog());
  }

  Report with_metadata() const {
    Report report{plan_.is_serial() ? sources_->metadata() : RunMetadata{}, sources_->paths(), {}};
    // One reader does not tell its inputs apart, so a pid that has different ends in two has none.
    if (report.metadata.exits) report.add_exit_statuses(0, *report.metadata.exits);
    report.add_exit_statuses(0, {{"", std::nullopt, sources_->state().pids_without_exits}});
    for (const auto& [number, notes] : notes_) {
      if (notes.metadata.empty()) continue;
      const RunMetadata metadata = parse_metadata(notes.metadata);
      if (metadata.exits) report.add_exit_statuses(plan_.parts[number].input, *metadata.exits);
      number == 0 ? void(report.metadata = metadata) : report.metadata.add_later_input(metadata);
    }
    return report;
  }

  void add_ranks(Report& report, Losses& losses) const {
    std::vector<RankRow> rows;
    for (const auto& [number, notes] : notes_) {
      for (const RankRow& row : notes.ranks) {
        if (rows.empty() || rows.back().input != row.input) {
          rows.push_back(row);
        } else {
          for (const auto& [name, count] : row.counts) rows.back().add(name, count);
        }
      }
    }
    const size_t recordings = notes_.at(0).recordings;
    const size_t inputs = std::max(report.inputs.size(), recordings);
    losses.add_all(rank_losses(rows, inputs));
    std::optional<RankReport> ranks = compare_ranks(std::move(rows));
    if (!ranks) return;
    // Within one part only samples can be told apart by rank, and another tool's samples would
    // count as those of the recording after them.
    if (serial_.exact || serial_.estimator)
      options_.input.warn(
          "the ranks are added up, but not compared: that needs each as an uncompressed file");
    if (plan_.is_serial() &&
        (recordings < inputs || ranks->spread.empty() || !has_result<ProfileReport>(report)))
      return;
    for (const RankRow& row : plan_.is_serial() ? std::vector<RankRow>() : ranks->rows)
      report.ranks[row.input] = row.rank;
    report.add(std::move(*ranks));
  }

  void add_memory(Report& report, Losses& losses) {
    const MemoryConfig& config = plan_.is_serial() ? serial_.config : plan_.config;
    if (estimate_rate_) {
      if (plan_.is_serial() && !serial_.estimator)
        throw Error("--estimate needs an input that holds accesses");
      add_estimate(config, *estimate_rate_,
                   serial_.estimator ? serial_.estimator->counts() : estimate_, report, losses);
    } else if (serial_.exact) {
      add_memory_results(config, sources_->catalog(), serial_.exact->finish(), report.metadata,
                         report, losses);
    } else if (!plan_.is_serial()) {
      add_memory_results(config, sum_.catalog(), sum_.counts(), report.metadata, report, losses);
    }
  }

  // Gives each warning once. That something never happened is worth saying only if it happened in
  // no part.
  void warn() const {
    std::set<std::string> said;
    const auto say = [&](const std::string& text) {
      if (said.insert(text).second) options_.input.warn(text);
    };
    size_t selectors = 0;
    std::map<std::string, std::pair<size_t, std::string>> absences;
    for (const auto& [number, notes] : notes_) {
      std::ranges::for_each(notes.warnings, say);
      const std::vector<MachineCache>& first = notes_.at(0).caches;
      if (!options_.memory.caches && !first.empty() && !notes.caches.empty() &&
          notes.caches != first)
        say("the inputs were recorded on machines with different caches, and all are given the "
            "first's; see --cache");
      if (!notes.selection_warnings) continue;
      ++selectors;
      for (const auto& [sentence, absent] : *notes.selection_warnings) {
        if (absent.empty()) {
          say(sentence);
          continue;
        }
        auto& [parts, fullest] = absences[absent];
        ++parts;
        if (sentence.size() > fullest.size()) fullest = sentence;
      }
    }
    for (const auto& unmet : notes_.at(0).unmet_wrappers) {
      if (std::ranges::all_of(notes_, [&](const auto& part) {
            return part.second.unmet_wrappers.contains(unmet.first);
          }))
        say(unmet.second);
    }
    for (const auto& [absent, found] : absences) {
      if (found.first == selectors) say(found.second);
    }
  }

  const WorkPlan& plan_;
  const AnalysisOptions& options_;
  Sources* sources_;
  std::optional<double> estimate_rate_;
  ThreadPool pool_{options_.input.threads()};
  PartAnalyses serial_;  // A plan of one part needs no merging, so its analyses are kept.
  std::atomic<bool> is_stopping_ = false;
  std::atomic<uint64_t> accesses_ = 0;
  std::mutex mutex_;                   // guards the rest, while threads work
  std::map<size_t, PartNotes> notes_;  // by part
  CountMerger sum_;
  EstimateCounts estimate_;
};

ReportJob::ReportJob(const WorkPlan& plan, const AnalysisOptions& options, Sources* sources)
    : state_(std::make_unique<State>(plan, options, sources)) {}
ReportJob::~ReportJob() = default;

void ReportJob::work_on(const std::vector<size_t>& parts) { state_->work_on(parts); }
std::string ReportJob::packed() const { return state_->packed(); }
void ReportJob::add_packed(std::string_view bytes) { state_->add_packed(bytes); }
Report ReportJob::report() { return state_->report(); }

Report report_on(Sources& sources, const AnalysisOptions& options) {
  check_replayable(sources, options);
  const WorkPlan plan = plan_work(sources, options);
  Report report = [&] {
    ReportJob job(plan, options, &sources);
    job.work_on(plan.parts_of(0, 1));
    return job.report();
  }();
  add_what_ifs(sources, options, report);
  return report;
}

}  // namespace footfall
