#include "base/error.h"
#include "base/output.h"
#include "cli/command.h"
#include "metadata/documents.h"
#include "session/outputs.h"

namespace footfall::cli {

namespace {

class MetaCommand final : public Command {
 public:
  CommandInfo info() const override {
    return {"meta", "Describe the environment, Makefiles and profiler flags as JSON",
            "env|makefile|flags|all [options] [PATH]",
            "  footfall meta env\n"
            "  footfall meta makefile src/Makefile\n"
            "  footfall meta flags profilers/perf\n"
            "  footfall meta all profilers/perf -o metadata.json\n"
            "\nPATH is a folder (default: .), a Makefile, or a Python driver such as\n"
            "perf_profilers.py. Files are only read: nothing in them is run."};
  }

  void add_options(OptionSet& options) override {
    options.add(text_option(
        {"Output", "-o,--output", "FILE", "Write to a file instead of standard output"}, output_));
    options.add(
        choice_option<EnvironmentPolicy>({"Output", "--env", "WHICH",
                                          "Which environment variables to show: minimal, safe (the "
                                          "default, which hides credentials) or all"},
                                         {"minimal", "safe", "all"}, policy_));
  }

  int execute(std::vector<std::string> operands) override {
    if (operands.empty()) throw UsageError("name a topic: env, makefile, flags or all");
    const auto topic =
        static_cast<Topic>(parse_choice("topic", operands[0], {"env", "makefile", "flags", "all"}));
    const bool takes_path = topic != Topic::kEnvironment;
    if (operands.size() > (takes_path ? 2 : 1)) {
      throw UsageError("`meta " + operands[0] + "` takes " + (takes_path ? "one path" : "no path"));
    }
    const Document document =
        describe_topic(topic, operands.size() > 1 ? operands[1] : ".", policy_);
    // Only now are the inputs known, since a Makefile names more of them.
    const std::string output = output_.value_or("-");
    check_outputs({output}, document.inputs);
    replace_file(output, document.json);
    return 0;
  }

 private:
  std::optional<std::string> output_;
  EnvironmentPolicy policy_ = EnvironmentPolicy::kSafe;
};

}  // namespace

std::unique_ptr<Command> make_meta_command() { return std::make_unique<MetaCommand>(); }

}  // namespace footfall::cli
