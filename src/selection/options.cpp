#include "selection/options.h"

#include "base/error.h"
#include "base/text.h"

namespace footfall {

void add_part_options(OptionSet& options, Selection& selection) {
  options.add(count_option(
      {kPartOptions, "--skip", "N", "Leave out each process's first N accesses"}, selection.skip));
  options.add(count_option({kPartOptions, "--warmup", "N", "Then simulate N without counting them"},
                           selection.warmup));
  options.add(count_option({kPartOptions, "--limit", "N", "Then count N, and leave out the rest"},
                           selection.limit, 1));
  options.add(
      flag_option({kPartOptions, "--start-paused", "", "Wait for footfall_recording_start()"},
                  selection.start_paused));
  options.add(repeatable({kPartOptions, "--only-function", "NAME", "Count only it and its callees",
                          [&](const std::string& value) {
                            if (value.empty())
                              throw UsageError("--only-function: the name is empty");
                            selection.functions.push_back(value);
                          }}));
}

void add_filter_options(OptionSet& options, Selection& selection) {
  options.add(count_option({kPartOptions, "--pid", "PID", "Leave out every other process"},
                           selection.pid, 0, UINT32_MAX));
  options.add(count_option({kPartOptions, "--thread", "TID", "Leave out every other thread"},
                           selection.thread, 0, UINT32_MAX));
}

std::vector<std::string> describe(const Selection& selection) {
  std::vector<std::string> words;
  if (selection.start_paused) words.emplace_back("--start-paused");
  if (selection.pid) words.push_back("--pid " + std::to_string(*selection.pid));
  if (selection.thread) words.push_back("--thread " + std::to_string(*selection.thread));
  if (selection.skip > 0) words.push_back("--skip " + std::to_string(selection.skip));
  if (selection.warmup > 0) words.push_back("--warmup " + std::to_string(selection.warmup));
  if (selection.limit) words.push_back("--limit " + std::to_string(*selection.limit));
  for (const std::string& name : selection.functions)
    words.push_back("--only-function " + shell_words({name}));
  return words;
}

}  // namespace footfall
