#include "formats/pt/importer.h"

#include <algorithm>
#include <filesystem>
#include "base/error.h"
#include "base/unpack.h"
#include "formats/pt/decoder.h"
#include "formats/pt/simple_pt.h"
#include "selection/flow_selector.h"

namespace footfall::pt {

namespace {

// The one thread that follows the calls cannot keep up with more.
constexpr uint32_t kMostDecoders = 8;

bool is_plain_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

class SimplePtFiles final : public FormatReader {
 public:
  explicit SimplePtFiles(ImportContext& context) : context_(context) {}

  // A set's prefix, or its sideband alone, stands for its streams. Files of a set that say nothing
  // to a decoder are passed over.
  std::optional<std::vector<std::string>> files_for(const std::string& path,
                                                    bool is_member) override {
    if (is_member) return std::nullopt;
    std::error_code ignored;
    const bool is_prefix =
        !std::filesystem::exists(path, ignored) && is_plain_file(path + ".sideband");
    const std::string prefix = is_prefix ? path : prefix_of(path);
    if (prefix.empty() || !is_plain_file(prefix + ".sideband")) return std::nullopt;
    const bool is_alone = context_.state.paths.size() == 1;
    if (is_prefix || (is_alone && path.ends_with(".sideband"))) {
      std::vector<std::string> streams = stream_files_of(prefix);
      if (streams.empty())
        throw Error(prefix + ".sideband has no trace beside it, such as " + prefix + ".0");
      return streams;
    }
    if (!is_alone && (path.ends_with(".maps") || path.ends_with(".trace")))
      return std::vector<std::string>();
    return std::nullopt;
  }

  // The streams that have one prefix are one trace.
  void read(Input& input, bool /*is_member*/) override {
    if (add_companion(input, input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes))) return;
    if (!context_.destination.packets) context_.branches(input.name());
    const bool is_one_set = !context_.options.sidebands.empty() && !sets_.empty();
    read_stream(input, sets_[is_one_set ? sets_.begin()->first : prefix_of(input.name())]);
  }

  void finish() override {
    const std::vector<std::string>& named = context_.options.sidebands;
    if (sets_.empty() && !named.empty())
      throw UsageError("--sideband goes with raw streams of Intel PT, such as ptout.0");
    if (sets_.empty() && !companions_.empty())
      throw Error(companions_[0].name +
                  " only describes a trace; name its streams too, such as ptout.0");
    for (const std::string& path : named) add_companion_file(path, true);
    for (auto& [prefix, trace] : sets_) {
      if (std::ranges::all_of(trace.streams,
                              [](const Stream& one) { return one.pieces().empty(); }))
        throw Error(
            trace.name +
            ": expected a PSB packet (02 82, eight times), at which Intel PT can be decoded, "
            "and found none");
      describe(prefix, trace, true);
      describe(prefix, trace, false);
      import_trace(trace, context_);
    }
  }

 private:
  // A sideband or a CPU report.
  struct Companion {
    std::string name;
    std::string prefix;
    bool is_sideband = false;
    std::string bytes;
  };

  bool add_companion(Input& input, std::string_view head) {
    const bool is_of_sideband = is_sideband(head);
    if (!is_of_sideband && !is_cpu_report(head)) return false;
    Companion& added = companions_.emplace_back(
        Companion{input.name(), prefix_of(input.name()), is_of_sideband, ""});
    for (std::string_view bytes; !(bytes = input.peek(1)).empty(); input.skip(bytes.size()))
      added.bytes += bytes;
    return true;
  }

  void add_companion_file(const std::string& path, bool is_named) {
    if (std::ranges::count(companions_, path, &Companion::name) > 0 ||
        (!is_named && !is_plain_file(path)))
      return;
    Input input = decompressed(open_file(path));
    if (!add_companion(input, input.peek(kFormatHeadBytes)) && is_named)
      throw Error(path + ":1: expected a line of simple-pt's sideband, such as `meta family 6`");
  }

  // By the files of that kind that were given for it, or else by the one beside it.
  void describe(const std::string& prefix, Trace& trace, bool is_of_sideband) {
    const auto is_its = [&](const Companion& one) {
      return one.is_sideband == is_of_sideband &&
             (one.prefix == prefix || !sets_.contains(one.prefix) || one.prefix.empty());
    };
    for (const std::string_view packing : {std::string_view(), compression_suffix_of(trace.name)}) {
      if (!prefix.empty() && std::ranges::none_of(companions_, is_its))
        add_companion_file((prefix + (is_of_sideband ? ".sideband" : ".cpuid")).append(packing),
                           false);
    }
    for (const Companion& companion : companions_) {
      if (!is_its(companion)) continue;
      Input input = Input::from_memory(companion.name, companion.bytes);
      LineReader lines(input);
      is_of_sideband ? read_sideband(lines, trace, context_.state.losses)
                     : read_cpu_report(lines, trace);
    }
  }

  ImportContext& context_;
  std::map<std::string, Trace> sets_;  // by prefix
  std::vector<Companion> companions_;
};

}  // namespace

std::unique_ptr<FormatReader> open_reader(ImportContext& context) {
  return std::make_unique<SimplePtFiles>(context);
}

Certainty recognise(const FileHead& head) {
  if (is_stream(head.bytes)) return Certainty::kByMagic;
  const std::string prefix = prefix_of(head.name);
  const bool is_in_set = !prefix.empty() && std::isdigit(head.name[prefix.size() + 1]) != 0 &&
                         is_plain_file(prefix + ".sideband");
  return is_in_set || is_sideband(head.bytes) || is_cpu_report(head.bytes) ? Certainty::kByName
                                                                           : Certainty::kNo;
}

void import_trace(Trace& trace, ImportContext& context) {
  if (context.destination.packets) return context.destination.packets(trace);
  InputState& state = context.state;
  const InputOptions& options = context.options;
  ExecutionConsumer& consumer = context.branches(trace.name);
  FlowSelector selector(trace.choice, consumer);
  trace.gives_ticks = options.wants_ticks;
  const PacketCounts counts =
      decode(trace, options.binaries, std::min(options.threads(), kMostDecoders), state.catalog,
             trace.choice.is_everything() ? consumer : selector, state.losses);
  for (const std::string& sentence : selector.warnings()) options.warn(sentence);
  state.uses.insert({Use::kBinaries, Use::kIntelPt});
  state.packet_counts.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) state.packet_counts[i] += counts[i];
}

}  // namespace footfall::pt
