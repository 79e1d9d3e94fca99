#include "formats/ctf/importer.h"

#include <algorithm>
#include "base/error.h"
#include "formats/ctf/reader.h"

namespace footfall::ctf {

namespace {

class TraceFolders final : public FormatReader {
 public:
  explicit TraceFolders(ImportContext& context) : context_(context) {}

  void read(Input& input, bool is_member) override {
    if (!is_member)
      throw Error(input.name() + " is one file of a CTF trace; name the trace's folder");
    copies_.keep(input);
    if (!input.damage().empty())
      context_.state.losses.add("cut-file", input.name() + ": " + input.damage());
  }

  bool keeps_inputs() const override { return true; }

  bool read_folder(const std::string& folder) override {
    const std::vector<Trace> traces = traces_under(folder);
    if (traces.empty()) return false;
    context_.check_folder_format(folder, "ctf");
    traces_.insert(traces_.end(), traces.begin(), traces.end());
    return true;
  }

  // All the traces are merged on one clock.
  void finish() override {
    InputState& state = context_.state;
    for (const Trace& trace : copies_.kept(state.losses)) traces_.push_back(trace);
    if (traces_.empty() && !context_.options.clock_offsets.empty())
      throw UsageError("--clock-offset is for CTF traces alone");
    if (traces_.empty() && !state.formats.empty() &&
        std::ranges::count(state.formats, "ctf") == std::ssize(state.formats))
      throw Error(state.losses.list().back().detail);
    if (traces_.empty()) return;
    state.uses.insert(Use::kBinaries);
    ctf::read(traces_, context_.options.clock_offsets, context_.timeline(traces_[0].name),
              state.losses);
  }

 private:
  ImportContext& context_;
  std::vector<Trace> traces_;
  Copies copies_;
};

}  // namespace

std::unique_ptr<FormatReader> open_reader(ImportContext& context) {
  return std::make_unique<TraceFolders>(context);
}

}  // namespace footfall::ctf
