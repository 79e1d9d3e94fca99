// footfall-mpi: `report`, with its parts spread over ranks. Rank 0 alone reads the command line,
// plans, and writes the report once it has every rank's results.
#include "base/packing.h"
#include "base/text.h"
#include "cli/command_line.h"
#include "cli/report.h"
#include "mpi/job.h"
#include "session/report_job.h"
#include "session/what_ifs.h"

namespace footfall::mpi {

namespace {

// What rank 0 tells the others. With a plan of one part there is nothing for them to do.
struct Orders {
  std::string version{footfall_version()};
  WorkPlan plan{};
  std::optional<uint32_t> jobs{};

  auto packed_fields() { return std::tie(version, plan, jobs); }
};

void give(const Orders& orders) {
  ByteWriter out;
  pack(out, orders);
  std::string bytes = out.take();
  Job::broadcast(bytes);
}

// The results go up a binomial tree, so no rank takes more than log2(ranks) messages.
void do_part(const Job& job, const WorkPlan& plan, ReportJob& work) {
  const auto workers = static_cast<int>(std::min<size_t>(job.size(), plan.parts.size()));
  if (job.rank() >= workers) return;
  work.work_on(plan.parts_of(job.rank(), workers));
  for (int step = 1; step < workers; step *= 2) {
    if ((job.rank() & step) != 0) return Job::send(work.packed(), job.rank() - step);
    if (job.rank() + step < workers) work.add_packed(Job::receive(job.rank() + step));
  }
}

int follow(const Job& job) {
  try {
    std::string bytes;
    Job::broadcast(bytes);
    if (ByteReader(bytes).text() != footfall_version()) throw Error("rank 0 runs another version");
    ByteReader in(bytes);
    Orders orders;
    unpack(in, orders);
    if (!orders.plan.is_serial()) {
      AnalysisOptions options;
      options.input.jobs = orders.jobs.value_or(job.cores());
      ReportJob work(orders.plan, options, nullptr);
      do_part(job, orders.plan, work);
    }
  } catch (const std::exception& error) {
    const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    say("rank " + std::to_string(job.rank()) + ": " + (is_memory ? "out of memory" : error.what()) +
        "; no report is written");
    Job::fail(cli::kFailure);
  }
  Job::leave();
  return 0;
}

class LeadingReport final : public cli::ReportCommand {
 public:
  explicit LeadingReport(const Job& job) : job_(job) {}

  cli::CommandInfo info() const override {
    cli::CommandInfo info = ReportCommand::info();
    info.examples =
        "  mpirun -n 8 footfall-mpi report job.*.ffr -o report.html\n"
        "  srun footfall-mpi report job.*.ffr --format json\n"
        "\nThe report is that of `footfall report`. Every rank must see the inputs at the\n"
        "same paths, and --jobs counts the threads of each.";
    return info;
  }

  // However the command has ended.
  void dismiss(int status) const {
    if (stage_ == Stage::kWorking) Job::fail(status);
    if (stage_ == Stage::kPlanning) give({});
    Job::leave();
  }

 private:
  enum class Stage { kPlanning, kWorking, kAlone };

  Report analyse(Sources& sources, const AnalysisOptions& asked) override {
    AnalysisOptions options = asked;
    check_replayable(sources, options);
    const Orders orders{.plan = plan_work(sources, options), .jobs = options.input.jobs};
    const WorkPlan& plan = orders.plan;
    give(orders);
    if (plan.parts.size() < static_cast<size_t>(job_.size()) && options.input.show_progress) {
      say("note: the inputs come to " + counted(plan.parts.size(), "part") + ", for " +
          counted(job_.size(), "rank") +
          "; a process of the program, with those that it forks, stays on one rank");
    }
    stage_ = plan.is_serial() ? Stage::kAlone : Stage::kWorking;
    if (!plan.is_serial()) options.input.jobs = options.input.jobs.value_or(job_.cores());
    ReportJob work(plan, options, &sources);
    do_part(job_, plan, work);
    stage_ = Stage::kAlone;
    Report report = work.report();
    add_what_ifs(sources, options, report);
    return report;
  }

  const Job& job_;
  Stage stage_ = Stage::kPlanning;
};

int lead(const Job& job, std::vector<std::string> words) {
  cli::Tool tool{"footfall-mpi",
                 "spreads the work of `footfall report` over the ranks of an MPI job",
                 "  mpirun -n 8 footfall-mpi report job.*.ffr -o report.html",
                 {}};
  auto command = std::make_unique<LeadingReport>(job);
  const LeadingReport& report = *command;
  tool.commands.push_back(std::move(command));
  const int status = cli::run_tool(tool, std::move(words));
  report.dismiss(status);
  return status;
}

}  // namespace

}  // namespace footfall::mpi

int main(int argc, char** argv) {
  const footfall::mpi::Job job(argc, argv);
  return job.rank() == 0 ? footfall::mpi::lead(job, {argv + 1, argv + argc})
                         : footfall::mpi::follow(job);
}
