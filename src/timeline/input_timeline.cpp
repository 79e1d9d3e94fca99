#include "timeline/input_timeline.h"

#include "selection/options.h"

namespace footfall {

InputTimeline::InputTimeline(Sources& sources, bool keeps_slices)
    : sources_(sources),
      finder_(sources.catalog(), sources.options().binaries),
      analysis_(
          {sources.options().since_ns,
           sources.options().until_ns,
           keeps_slices,
           {sources.options().selection.pid, sources.options().selection.thread}},
          [this](const Binary& binary, uint64_t address) { return name_at(binary, address); }) {}

std::string InputTimeline::name_at(const Binary& binary, uint64_t address) {
  const bool is_placed = !binary.path.empty();
  for (const std::string& path :
       is_placed ? std::vector{binary.path} : sources_.options().binaries.files) {
    const auto [known, is_new] = modules_.try_emplace({path, binary.build_id});
    if (is_new) {
      const BinaryFinder::Found found = finder_.find(known->first);
      known->second = found.module;
      if (found.module == nullptr) {
        sources_.losses().add_once(
            "unnamed-code",
            path + " has no names: " +
                (found.doubt.empty() ? "it is not here; name it with --elf" : found.doubt));
      } else if (!found.doubt.empty()) {
        sources_.losses().add_once("guessed-binary", found.doubt);
      }
    }
    if (known->second == nullptr) continue;
    std::string name =
        sources_.catalog().function(known->second->function_of_address(address)).name;
    if (!name.empty()) return name;
  }
  return "";
}

TimelineReport InputTimeline::finish() {
  TimelineReport report = analysis_.finish(sources_.losses());
  const InputOptions& options = sources_.options();
  if (report.events == 0) {
    options.warn(options.selection.is_everything()
                     ? "there are no events in that time"
                     : "the timeline has no events of " + describe(options.selection)[0]);
  }
  return report;
}

}  // namespace footfall
