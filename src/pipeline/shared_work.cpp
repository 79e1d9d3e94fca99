#include "pipeline/shared_work.h"

#include <set>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "analysis/memory/curve_estimator.h"
#include "analysis/tally/tally_sum.h"
#include "base/crew.h"
#include "base/packing.h"
#include "base/progress.h"
#include "base/text.h"
#include "metadata/rank.h"
#include "pipeline/exit_statuses.h"
#include "pipeline/memory_pipeline.h"

namespace footfall {

namespace {

// What a share has to say, beside its counts.
struct ShareNotes {
  std::string metadata;  // as JSON, in the first share of each input
  std::vector<Loss> losses;
  std::vector<std::string> warnings;
  std::optional<std::vector<Disappointment>> disappointments;  // if it had a selector
  std::optional<RankRow> rank;
  std::vector<MachineCache> caches;  // where it was recorded
  bool is_more_than_accesses = false;
};

struct MoreThanAccesses : std::exception {};

template <class Sink>
Sink& refuse_more() {
  throw MoreThanAccesses();
}

// The little that a share leaves in the sum lies among its freed tables, and would keep about 1 MB
// of them resident. After every share, faulting the pages in again would cost a fifth of the time.
constexpr size_t kSharesBetweenReturns = 16;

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
  const auto add_misses = [&](const std::string& cache, const MissCounts& misses) {
    row.add(cache + ".misses",
            std::accumulate(misses.by_site.begin(), misses.by_site.end(), uint64_t{0}));
  };
  for (size_t level = 0; level < config.caches.size(); ++level)
    add_misses(config.caches[level].name, counts.caches.levels[level]);
  add_misses("TLB", counts.caches.tlb);
}

}  // namespace

class SharedWork::State {
 public:
  State(const WorkPlan& plan, const AnalysisOptions& options) : plan_(plan), options_(options) {}

  void work_on(const std::vector<size_t>& shares) {
    Crew crew(options_.threads());
    Progress progress(options_.show_progress);
    const auto tick = [&](uint64_t more_accesses) {
      const uint64_t accesses = accesses_ += more_accesses;
      if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && progress.due()) {
        progress.show(short_count(accesses) + " accesses; " + with_commas(notes_.size()) + " of " +
                      counted(shares.size(), "part") + " done");
      }
    };
    crew.for_each(shares.size(), [&](size_t i) {
      try {
        if (!is_stopping_) work_on(shares[i], crew, tick);
        if ((i + 1) % kSharesBetweenReturns == 0) return_freed_memory();
      } catch (const MoreThanAccesses&) {
        is_stopping_ = true;
        const std::lock_guard lock(mutex_);
        notes_[shares[i]].is_more_than_accesses = true;
      } catch (...) {
        // A share that was stopped early may fail for that alone.
        if (!is_stopping_.exchange(true)) throw;
      }
    });
  }

  std::string packed() const {
    ByteWriter out;
    pack(out, notes_, estimate_);
    pack_tally(out, sum_.catalog(), sum_.tally());
    return out.take();
  }

  void add_packed(std::string_view bytes) {
    ByteReader in(bytes);
    EstimateCounts estimate;
    unpack(in, notes_, estimate);
    estimate_.merge(estimate);
    sum_.add(in);
  }

  std::optional<Report> report() const {
    Losses losses;
    std::vector<RankRow> ranks;
    for (const auto& [number, notes] : notes_) {
      if (notes.is_more_than_accesses) return std::nullopt;
      losses.add_all(notes.losses);
      if (!notes.rank) continue;
      if (ranks.empty() || ranks.back().input != notes.rank->input) {
        ranks.push_back(*notes.rank);
      } else {
        for (const auto& [name, count] : notes.rank->counts) ranks.back().add(name, count);
      }
    }
    warn();
    losses.add_all(faults_of_ranks(ranks, plan_.paths.size()));
    Report report{parse_metadata(notes_.at(0).metadata), plan_.paths, losses.list()};
    for (const auto& [number, notes] : notes_) {
      if (notes.metadata.empty()) continue;
      const RunMetadata metadata = parse_metadata(notes.metadata);
      if (metadata.exits) note_exit_statuses(report, plan_.shares[number].input, *metadata.exits);
      if (number > 0) report.metadata.add_later_input(metadata);
    }
    report.ranks = compare_ranks(std::move(ranks));
    if (plan_.estimate) {
      report_estimate(plan_.config, *plan_.estimate, estimate_, report);
    } else {
      report_tally(plan_.config, sum_.catalog(), sum_.tally(), report);
    }
    return report;
  }

 private:
  void work_on(size_t number, Crew& crew, const std::function<void(uint64_t)>& tick) {
    const Share& share = plan_.shares[number];
    ShareNotes notes;
    AnalysisOptions options;
    options.input_format = plan_.input_format;
    options.selection = plan_.selection;
    options.estimate = plan_.estimate;
    options.warn = [&](const std::string& text) { notes.warnings.push_back(text); };
    Sources sources({plan_.paths[share.input]}, options);
    std::optional<MemoryPipeline> exact;
    std::optional<CurveEstimator> estimator;
    uint64_t shown = 0;
    Destination destination{
        .needs_details = false,
        .has_enough =
            [&] {
              const uint64_t seen = exact ? exact->accesses_seen() : estimator->counts().touches;
              tick(seen - std::exchange(shown, seen));
              return is_stopping_.load();
            },
        .samples = refuse_more<SampleSink>,
        .timeline = refuse_more<TimelineSink>,
        .branches = refuse_more<ExecutionConsumer>,
        .recordings = reading_with(crew, options),
        .after_recording =
            [&](const std::string& name, const RunMetadata& metadata) {
              notes.rank = rank_row(share.input, name, metadata);
              if (metadata.machine) notes.caches = metadata.machine->caches;
            },
        .disappointments =
            [&](const std::vector<Disappointment>& all) { notes.disappointments = all; }};
    if (share.part) destination.recordings.part = &*share.part;
    if (options.estimate) {
      estimator.emplace(plan_.config, *options.estimate, sources.catalog());
      destination.accesses = [&]() -> AccessConsumer& { return *estimator; };
    } else {
      exact.emplace(plan_.config, sources.catalog(), crew, share.input);
      destination.accesses = [&]() -> AccessConsumer& { return exact->accesses(); };
      destination.executions = [&]() -> ExecutionConsumer& { return exact->executions(); };
    }
    sources.read(destination);
    notes.losses = sources.losses().list();
    if (number == 0 || plan_.shares[number - 1].input != share.input)
      notes.metadata = to_stored_json(sources.metadata());

    ByteWriter tally;
    if (exact) {
      const MemoryTally& counted = exact->finish();
      if (notes.rank) count_rank(*notes.rank, plan_.config, counted.memory);
      pack_tally(tally, sources.catalog(), counted);
      exact.reset();
    } else if (notes.rank && estimator) {
      notes.rank->counts = {{"reads", estimator->counts().reads},
                            {"writes", estimator->counts().writes}};
    }
    const std::string bytes = tally.take();
    const std::lock_guard lock(mutex_);
    if (estimator) estimate_.merge(estimator->counts());
    if (ByteReader in(bytes); !in.empty()) sum_.add(in);
    notes_[number] = std::move(notes);
  }

  // Each thing once. What never happened is news only if no share had it.
  void warn() const {
    std::set<std::string> said;
    const auto say = [&](const std::string& text) {
      if (said.insert(text).second) options_.warn(text);
    };
    size_t selectors = 0;
    std::map<std::string, std::pair<size_t, std::string>> absences;
    for (const auto& [number, notes] : notes_) {
      std::ranges::for_each(notes.warnings, say);
      const std::vector<MachineCache>& first = notes_.at(0).caches;
      if (!options_.caches && !first.empty() && !notes.caches.empty() && notes.caches != first)
        say("the inputs were recorded on machines with different caches, and all are given the "
            "first's; see --cache");
      if (!notes.disappointments) continue;
      ++selectors;
      for (const auto& [sentence, absent] : *notes.disappointments) {
        if (absent.empty()) {
          say(sentence);
          continue;
        }
        auto& [shares, fullest] = absences[absent];
        ++shares;
        if (sentence.size() > fullest.size()) fullest = sentence;
      }
    }
    for (const auto& [absent, found] : absences) {
      if (found.first == selectors) say(found.second);
    }
  }

  const WorkPlan& plan_;
  const AnalysisOptions& options_;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<uint64_t> accesses_ = 0;
  std::mutex mutex_;                    // guards the rest, while threads work
  std::map<size_t, ShareNotes> notes_;  // by share
  TallySum sum_;
  EstimateCounts estimate_;
};

SharedWork::SharedWork(const WorkPlan& plan, const AnalysisOptions& options)
    : state_(std::make_unique<State>(plan, options)) {}

SharedWork::~SharedWork() = default;

void SharedWork::work_on(const std::vector<size_t>& shares) { state_->work_on(shares); }
std::string SharedWork::packed() const { return state_->packed(); }
void SharedWork::add_packed(std::string_view bytes) { state_->add_packed(bytes); }
std::optional<Report> SharedWork::report() const { return state_->report(); }

std::optional<RankRow> rank_row(uint32_t input, const std::string& file,
                                const RunMetadata& metadata) {
  const std::optional<Rank> rank = rank_in(metadata.environment);
  if (!rank) return std::nullopt;
  return RankRow{rank->number, rank->job_size, rank->job, input, file, metadata.exit_status, {}};
}

}  // namespace footfall
