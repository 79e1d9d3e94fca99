#include "formats/ctf/repair.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "formats/ctf/decoder_process.h"

namespace footfall::ctf {

namespace {

namespace fs = std::filesystem;

// Each trial starts a process. A file that needs more loses its remaining damaged parts whole.
constexpr size_t kMostTrialsOfFile = 256;

struct Trial : Outcome {
  std::optional<Extent> extent{};  // if it is sound, and has times

  bool is_sound() const { return problem.empty(); }
};

Trial try_folder(const std::string& folder) {
  std::optional<Extent> extent;
  Outcome outcome = run_decoder({Request::Task::kCheck, {{"", {folder}}}},
                                [&](Record, ByteReader& in) { unpack(in, extent.emplace()); });
  // The name of a temporary copy would only mislead.
  if (outcome.problem.find(folder) != std::string::npos)
    outcome.problem = "libbabeltrace2 refuses it";
  return {outcome, extent};
}

// Some consecutive packets of a file.
struct Span {
  uint64_t start;
  uint64_t end;
  Trial trial{};
};

// Writes those of the spans that are not known to be damaged.
void write_spans(const std::string& path, std::span<const Span> spans, const std::string& target) {
  constexpr uint64_t kStepBytes = 1 << 20;
  const Input input = open_file(path);
  OutputFile file(target);
  for (const Span& span : spans) {
    for (uint64_t at = span.start; at < span.end && span.trial.is_sound(); at += kStepBytes)
      file.write(input.read_at(at, std::min(kStepBytes, span.end - at)));
  }
  file.commit();
}

class Bisection {
 public:
  // `folder` holds nothing but the metadata.
  Bisection(std::string path, std::string folder)
      : path_(std::move(path)), folder_(std::move(folder)), tried_(folder_ + "/stream") {}

  // Returns spans that cover the file, in their order.
  std::vector<Span> run() {
    fs::create_symlink(path_, tried_);
    const Span whole{0, fs::file_size(path_), try_folder(folder_)};
    fs::remove(tried_);
    if (!whole.trial.is_sound()) starts_ = packet_starts(path_);
    divide(whole);
    return std::move(spans_);
  }

 private:
  void divide(const Span& span) {
    const auto first = std::ranges::upper_bound(starts_, span.start);
    const auto last = std::ranges::lower_bound(starts_, span.end);
    if (span.trial.is_sound() || first >= last || trials_ >= kMostTrialsOfFile)
      return spans_.push_back(span);
    const uint64_t middle = first[(last - first) / 2];
    for (Span half : {Span{span.start, middle}, Span{middle, span.end}}) {
      write_spans(path_, {&half, 1}, tried_);
      half.trial = try_folder(folder_);
      ++trials_;
      fs::remove(tried_);
      divide(half);
    }
  }

  std::string path_;
  std::string folder_;
  std::string tried_;
  std::vector<uint64_t> starts_;
  std::vector<Span> spans_;
  size_t trials_ = 0;
};

// Places each damaged span by the sound one before it, or else by the one after it. Returns false
// if there is neither.
bool note_holes(const std::vector<Span>& spans, Source& source) {
  std::optional<Extent> before;
  bool starts_damaged = false;
  for (const auto& [start, end, trial] : spans) {
    if (!trial.is_sound() && before) {
      source.holes.push_back({before->stream_class, before->cpu, before->last_ns});
    } else if (!trial.is_sound()) {
      starts_damaged = true;
    } else if (const std::optional<Extent>& extent = trial.extent; extent) {
      if (starts_damaged && !before)
        source.holes.push_back({extent->stream_class, extent->cpu, extent->first_ns - 1});
      before = extent;
    }
  }
  return before.has_value();
}

// The file may be somebody's notes, or else a stream. LTTng and perf name a stream NAME_CPU, and
// LTTng names the pieces of one that it has split NAME_CPU_PIECE.
void note_lost_file(const std::string& path, Source& source) {
  const std::vector<std::string_view> words = split(base_name(path), '_');
  std::optional<uint64_t> cpu = parse_count(words.back());
  if (cpu && words.size() > 2) cpu = parse_count(words[words.size() - 2]).value_or(*cpu);
  if (cpu && *cpu < kNoCpu) {
    source.lost_cpus.push_back(*cpu);
  } else if (!packet_starts(path).empty()) {
    source.lost_cpus.push_back(kNoCpu);
  }
}

void note_losses(const std::string& name, const std::vector<Span>& spans, Losses& losses) {
  for (const auto& [start, end, trial] : spans) {
    if (trial.is_sound()) continue;
    if (trial.has_opened || end != spans.back().end) {
      losses.add(
          "damaged-record",
          fmt::format("{} is damaged between offsets {} and {}, and events there are lost: {}",
                      name, start, end, trial.problem));
    } else if (start > 0) {
      losses.add("cut-file",
                 fmt::format("{} is cut or damaged from offset {} on, and that part is left out",
                             name, start));
    } else {
      losses.add("skipped-file", fmt::format("{} cannot be read: {}", name, trial.problem));
    }
  }
}

// Returns a new folder, which has only the metadata.
std::string copy_metadata(const Trace& trace, Copies& copies) {
  Input metadata = open_file(trace.folder + "/metadata");
  const std::string_view head = metadata.peek(64);
  const bool is_second = is_second_version(head);
  std::string folder = copies.new_folder();
  copy_rest(metadata, is_second || has_signature(head) ? "" : "/* CTF 1.8 */\n",
            folder + "/metadata");
  const Trial trial = try_folder(folder);
  if (is_second && !trial.reads_ctf2) {
    throw UnknownFormat(trace.name +
                        " is CTF 2, which needs a footfall that is built with libbabeltrace2 2.1 "
                        "or later; or record with lttng create --trace-format=ctf-1.8");
  }
  if (!trial.is_sound()) {
    throw UnknownFormat(fmt::format(
        "{}/metadata cannot be read: it is cut, or is not valid CTF {} ({}); babeltrace2 "
        "on that folder may name the line",
        trace.name, is_second ? "2" : "1.8", trial.problem));
  }
  return folder;
}

}  // namespace

// The copy has no index, since that may be what is damaged.
std::string repair(const Trace& trace, Copies& copies, Source& source, Losses& losses) {
  if (try_folder(trace.folder).is_sound()) return trace.folder;
  std::string repaired = copy_metadata(trace, copies);
  const std::string alone = copies.new_folder();
  fs::create_symlink(repaired + "/metadata", alone + "/metadata");

  for (const std::string& path : files_under(trace.folder)) {
    const std::string name(base_name(path));
    if (fs::path(path).parent_path() != trace.folder || name == "metadata" || name.starts_with('.'))
      continue;
    const std::string target = fs::path(repaired) / name;
    const std::vector<Span> spans = Bisection(path, alone).run();
    const size_t sound =
        std::ranges::count_if(spans, [](const Span& span) { return span.trial.is_sound(); });
    if (sound == spans.size()) {
      fs::create_symlink(path, target);
      continue;
    }
    if (sound > 0) write_spans(path, spans, target);
    if (!note_holes(spans, source)) note_lost_file(path, source);
    note_losses(fmt::format("{}/{}", trace.name, name), spans, losses);
  }
  return repaired;
}

}  // namespace footfall::ctf
