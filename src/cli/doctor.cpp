#include "session/doctor.h"

#include "base/error.h"
#include "base/output.h"
#include "cli/command.h"
#include "memory/time/calibration.h"
#include "report/doctor.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class DoctorCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"doctor", "Check what this machine can record, and say how to enable the rest",
            "[options]",
            "  footfall doctor\n"
            "  footfall doctor --events\n"
            "  footfall doctor --format json\n"
            "  footfall doctor --calibrate\n"
            "\ndoctor changes no setting of the system, and exits with 0 whatever it finds.\n"
            "--calibrate saves the measured costs, and your later runs use them. With -o it\n"
            "also writes them to a file that --machine can read."};
  }

  void add_options(OptionSet& options) override {
    options.add(flag_option({"Output", "--events", "", "List the events that can be counted"},
                            lists_events_));
    options.add(flag_option(
        {"Output", "--calibrate", "", "Measure what misses cost on this machine"}, calibrates_));
    options.excludes("--calibrate", "--events", "give only one of --calibrate and --events");
    options.add(
        text_option({"Output", "-o,--output", "FILE", "Write a .txt or .json file"}, output_));
    options.add(outputs_.format_option({"text", "json"}));
  }

  int execute(std::vector<std::string> operands) override {
    if (!operands.empty()) throw UsageError("doctor takes no input");
    check_outputs({output_}, {});
    if (calibrates_) return calibrate_and_keep();
    outputs_.check_formats({output_});
    const ReportFormat format = outputs_.format_of(output_);
    if (format == ReportFormat::kHtml) throw UsageError(output_ + ": doctor writes .txt or .json");
    const auto write = [&](const auto& found) {
      replace_file(output_, format == ReportFormat::kJson
                                ? render_json(found)
                                : render_text(found, outputs_.style_of(output_)));
    };
    lists_events_ ? write(list_all_events()) : write(examine_machine());
    return 0;
  }

 private:
  // A file of costs is JSON even if its name has no suffix, so that --machine can read it.
  int calibrate_and_keep() const {
    const bool prints_text = output_ == "-" && outputs_.format_of(output_) != ReportFormat::kJson;
    if (output_.ends_with(".txt") || outputs_.format_of(output_) == ReportFormat::kHtml)
      throw UsageError(output_ + ": a file of costs is JSON");
    const MachineCosts costs = calibrate();
    prints_text ? replace_file(output_, render_text(costs, outputs_.style_of(output_)))
                : write_costs(output_, costs);
    try {
      say("later runs on this machine take their costs from " + keep_costs(costs));
    } catch (const Error& error) {
      if (output_ == "-") throw;
      say(error.what());
    }
    return 0;
  }

  bool calibrates_ = false;
  Outputs outputs_;
  std::string output_ = "-";
  bool lists_events_ = false;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace footfall::cli
