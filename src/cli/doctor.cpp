#include "pipeline/doctor.h"

#include "base/output.h"
#include "cli/common_options.h"
#include "render/doctor.h"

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

  std::vector<Option> options() override {
    Options options = {{"Output", "--events", "", "List the events that can be counted",
                        [this](const std::string&) { lists_events_ = true; }},
                       {"Output", "-o,--output", "FILE", "Write a .txt or .json file",
                        [this](const std::string& path) { output_ = path; }}};
    add_report_options(options, outputs_, {"text", "json"});
    options.pop_back();  // it has no rows to leave out
    return options;
  }

  int execute(std::vector<std::string> operands) override {
    if (!operands.empty()) throw UsageError("doctor takes no input");
    check_outputs({output_}, {});
    outputs_.check_formats({output_});
    const Format format = outputs_.format_of(output_);
    if (format == Format::kHtml) throw UsageError(output_ + ": doctor writes .txt or .json");
    const auto write = [&](const auto& found) {
      replace_file(output_, format == Format::kJson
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
