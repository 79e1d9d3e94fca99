#include "pipeline/trace_inputs.h"

#include <algorithm>
#include <filesystem>

#include "analysis/selection/flow_selector.h"
#include "base/error.h"
#include "base/unpack.h"
#include "capture/pt/decoder.h"
#include "formats/pt/simple_pt.h"

namespace footfall {

namespace {

// The one thread that follows the calls cannot keep up with more.
constexpr uint32_t kMostDecoders = 8;

bool is_plain_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::vector<std::string> TraceInputs::files_for(const std::string& path) const {
  std::error_code ignored;
  const bool is_prefix =
      !std::filesystem::exists(path, ignored) && is_plain_file(path + ".sideband");
  const std::string prefix = is_prefix ? path : pt::prefix_of(path);
  if (prefix.empty() || !is_plain_file(prefix + ".sideband")) return {path};
  const bool is_alone = sources_.paths().size() == 1;
  if (is_prefix || (is_alone && path.ends_with(".sideband"))) {
    std::vector<std::string> streams = pt::stream_files_of(prefix);
    if (streams.empty())
      throw Error(prefix + ".sideband has no trace beside it, such as " + prefix + ".0");
    return streams;
  }
  if (!is_alone && (path.ends_with(".maps") || path.ends_with(".trace"))) return {};
  return {path};
}

bool TraceInputs::is_stream_of_set(const std::string& path) {
  const std::string prefix = pt::prefix_of(path);
  return !prefix.empty() && std::isdigit(path[prefix.size() + 1]) != 0 &&
         is_plain_file(prefix + ".sideband");
}

void TraceInputs::add_stream(Input& input) {
  if (!destination_.packets) outlets_.branches(input.name());
  const bool is_one_set = !sources_.options().branches.sidebands.empty();
  pt::read_stream(
      input,
      sets_[is_one_set && !sets_.empty() ? sets_.begin()->first : pt::prefix_of(input.name())]);
}

bool TraceInputs::add_companion(Input& input, std::string_view head) {
  const bool is_sideband = pt::is_sideband(head);
  if (!is_sideband && !pt::is_cpu_report(head)) return false;
  Companion& added = companions_.emplace_back(
      Companion{input.name(), pt::prefix_of(input.name()), is_sideband, ""});
  for (std::string_view bytes; !(bytes = input.peek(1)).empty(); input.skip(bytes.size()))
    added.bytes += bytes;
  return true;
}

void TraceInputs::add_companion_file(const std::string& path, bool is_named) {
  if (std::ranges::count(companions_, path, &Companion::name) > 0 ||
      (!is_named && !is_plain_file(path)))
    return;
  Input input = decompressed(open_file(path));
  if (!add_companion(input, input.peek(kFormatHeadBytes)) && is_named)
    throw Error(path + ":1: expected a line of simple-pt's sideband, such as `meta family 6`");
}

// By the files of that kind that were given for it, or else by the one beside it.
void TraceInputs::describe(const std::string& prefix, pt::Trace& trace, bool is_sideband) {
  const auto is_its = [&](const Companion& one) {
    return one.is_sideband == is_sideband &&
           (one.prefix == prefix || !sets_.contains(one.prefix) || one.prefix.empty());
  };
  for (const std::string_view packing : {std::string_view(), pt::packing_of(trace.name)}) {
    if (!prefix.empty() && std::ranges::none_of(companions_, is_its))
      add_companion_file((prefix + (is_sideband ? ".sideband" : ".cpuid")).append(packing), false);
  }
  for (const Companion& companion : companions_) {
    if (!is_its(companion)) continue;
    Input input = Input::from_memory(companion.name, companion.bytes);
    LineReader lines(input);
    is_sideband ? pt::read_sideband(lines, trace, sources_.losses())
                : pt::read_cpu_report(lines, trace);
  }
}

void TraceInputs::finish(std::vector<uint64_t>& packet_counts) {
  const std::vector<std::string>& named = sources_.options().branches.sidebands;
  if (sets_.empty() && !named.empty())
    throw UsageError("--sideband goes with raw streams of Intel PT, such as ptout.0");
  if (sets_.empty() && !companions_.empty())
    throw Error(companions_[0].name +
                " only describes a trace; name its streams too, such as ptout.0");
  for (const std::string& path : named) add_companion_file(path, true);
  for (auto& [prefix, trace] : sets_) {
    if (std::ranges::all_of(trace.streams,
                            [](const pt::Stream& one) { return one.pieces().empty(); }))
      throw Error(trace.name +
                  ": expected a PSB packet (02 82, eight times), at which Intel PT can be decoded, "
                  "and found none");
    describe(prefix, trace, true);
    describe(prefix, trace, false);
    read(trace, packet_counts);
  }
}

void TraceInputs::read(pt::Trace& trace, std::vector<uint64_t>& packet_counts) {
  if (destination_.packets) return destination_.packets(trace);
  const AnalysisOptions& options = sources_.options();
  ExecutionConsumer& consumer = outlets_.branches(trace.name);
  FlowSelector selector(trace.choice, consumer);
  trace.gives_ticks = options.branches.wants_ticks;
  const pt::PacketCounts counts = pt::decode(
      trace, options.profile.binaries, std::min(options.threads(), kMostDecoders),
      sources_.catalog(), trace.choice.is_everything() ? consumer : selector, sources_.losses());
  for (const std::string& sentence : selector.disappointments()) options.warn(sentence);
  packet_counts.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) packet_counts[i] += counts[i];
}

}  // namespace footfall
