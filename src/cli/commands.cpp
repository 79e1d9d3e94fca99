#include "cli/command_line.h"

namespace footfall::cli {

Tool footfall_tool() {
  Tool tool{"footfall",
            "shows what a program really does to the machine",
            "  footfall run -- ./app input.dat\n"
            "  footfall record -o app.ffr -- ./app && footfall report app.ffr",
            {}};
  for (const auto make :
       {make_run_command, make_record_command, make_stat_command, make_report_command,
        make_diff_command, make_convert_command, make_trace_command, make_timeseries_command,
        make_plot_command, make_reuse_command, make_branches_command, make_meta_command,
        make_doctor_command})
    tool.commands.push_back(make());
  return tool;
}

}  // namespace footfall::cli
