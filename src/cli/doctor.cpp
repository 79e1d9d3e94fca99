#include "session/doctor.h"

#include "base/error.h"
#include "base/output.h"
#include "cli/command.h"
#include "report/doctor.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class DoctorCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"doctor", "Try what this machine can record, and say how to enable the rest",
            "[options]",
            "  footfall doctor\n"
            "  footfall doctor --events\n"
            "  footfall doctor --format json\n"
            "\nIt changes no setting, and its status is 0 whatever it finds."};
  }

  void add_options(OptionSet& options) override {
    options.add(flag_option({"Output", "--events", "", "List the events that can be counted"},
                            lists_events_));
    options.add(
        text_option({"Output", "-o,--output", "FILE", "Write a .txt or .json file"}, output_));
    options.add(outputs_.format_option({"text", "json"}));
  }

  int execute(std::vector<std::string> operands) override {
    if (!operands.empty()) throw UsageError("doctor takes no input");
    check_outputs({output_}, {});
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
  Outputs outputs_;
  std::string output_ = "-";
  bool lists_events_ = false;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace footfall::cli
