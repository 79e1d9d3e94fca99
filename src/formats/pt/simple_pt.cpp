#include "formats/pt/simple_pt.h"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "formats/pt/packets.h"

namespace footfall::pt {

namespace {

constexpr uint64_t kMappedPageBytes = 4096;

std::optional<uint64_t> whole_number(std::string_view text, int base) {
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// simple-pt writes these numbers in decimal or hex, but reads only hex. Page alignment tells which.
std::optional<uint64_t> pages_number(std::string_view text, int usual_base) {
  const std::optional<uint64_t> usual = whole_number(text, usual_base);
  const std::optional<uint64_t> other = whole_number(text, usual_base == 10 ? 16 : 10);
  const bool is_other =
      other && (!usual || (*usual % kMappedPageBytes != 0 && *other % kMappedPageBytes == 0));
  return is_other ? other : usual;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!(text = trim(text)).empty()) {
    words.push_back(text.substr(0, text.find_first_of(" \t")));
    text.remove_prefix(words.back().size());
  }
  return words;
}

bool is_there(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// simple-pt writes a space in a path as an underscore.
std::string with_spaces(const std::string& path) {
  if (is_there(path) || path.find('_') == path.npos || path.find_first_of("*?[\\") != path.npos)
    return path;
  std::string pattern;
  for (const char c : path) pattern += c == '_' ? "[_ ]" : std::string(1, c);
  glob_t found{};
  std::string result = ::glob(pattern.c_str(), 0, nullptr, &found) == 0 && found.gl_pathc == 1
                           ? found.gl_pathv[0]
                           : path;
  ::globfree(&found);
  return result;
}

uint64_t nanoseconds_in(std::string_view seconds) {
  const size_t point = std::min(seconds.find('.'), seconds.size());
  const std::string fraction(seconds.substr(std::min(point + 1, seconds.size())));
  return whole_number(std::string(seconds.substr(0, point)) + (fraction + "000000000").substr(0, 9),
                      10)
      .value_or(1);
}

// SECONDS PID CR3 ADDRESS OFFSET [LENGTH] PATH
std::optional<Change> parse_sideband_line(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  if (words.size() < 6 || words[0].find_first_not_of("0123456789.") != line.npos)
    return std::nullopt;
  const bool has_length = words.size() > 6 && whole_number(words[5], 16);
  const bool is_from_maps = words[0].find_first_not_of("0.") == line.npos;
  const auto pid = whole_number(words[1], 10);
  const auto cr3 = whole_number(words[2], 16);
  const auto start = whole_number(words[3], 16);
  const auto offset = pages_number(words[4], is_from_maps ? 16 : 10);
  const auto bytes = has_length ? pages_number(words[5], is_from_maps ? 10 : 16) : 0;
  if (!pid || !cr3 || !start || !offset || !bytes) return std::nullopt;
  const std::string path(trim(line.substr(words[has_length ? 6 : 5].data() - line.data())));
  return Change{Change::Kind::kMap,
                is_from_maps ? 0 : nanoseconds_in(words[0]),
                static_cast<uint32_t>(*pid),
                0,
                *cr3,
                "",
                {*start, *bytes, *offset, {path}}};
}

void find_files_of(CodeMapping& mapping) {
  std::string& path = mapping.binary.path;
  if (const size_t colon = path.find(':'); colon != path.npos && !is_there(path)) {
    mapping.symbols = with_spaces(path.substr(0, colon));
    path.erase(0, colon + 1);
  }
  path = with_spaces(path);
}

// Applies a "meta" line of the sideband. Returns false if the line is not understood.
bool take_meta(const std::vector<std::string_view>& words, Trace& trace) {
  Processor& processor = trace.processor;
  const std::optional<uint64_t> value =
      words.size() > 2 ? whole_number(words[2], 10) : std::nullopt;
  if (!value) return false;
  const std::string_view key = words[1];
  if (key == "family") {
    processor.family = *value;
    // simple-pt's sideband uses a different clock from its trace. Family 0 marks footfall's own.
    trace.clock.matches_sideband = *value == 0;
    if (*value == 0) trace.clock.kind = FlowClock::kBatches;
  } else if (key == "model") {
    processor.model = *value;
  } else if (key == "stepping") {
    processor.stepping = *value;
  } else if (key == "nom_freq") {
    processor.nominal_ratio = *value;
  } else if (key == "mtc_freq") {
    if (*value > 0) processor.mtc_period = *value - 1;
  } else if (key == "tsc_ratio" && words.size() > 3) {
    processor.ticks_denominator = *value;
    processor.ticks_numerator = whole_number(words[3], 10).value_or(0);
  } else {
    return false;
  }
  return true;
}

void set_clock(Trace& trace) {
  constexpr uint64_t kShift = 56;
  if (trace.processor.nominal_ratio == 0) return;
  if (trace.clock.kind == FlowClock::kTicks) trace.clock.kind = FlowClock::kNanoseconds;
  trace.clock.shift = kShift;
  trace.clock.multiplier = ((uint64_t{10} << kShift) - 1) / trace.processor.nominal_ratio + 1;
}

// Returns the first line that is not blank, in UTF-8 whatever the file's encoding.
std::string first_line_of(std::string_view head) {
  Input input = Input::from_memory("", head.substr(0, 4096));
  LineReader lines(input);
  for (std::string_view line; lines.next(line);) {
    if (!trim(line).empty()) return std::string(trim(line));
  }
  return "";
}

}  // namespace

bool is_stream(std::string_view head) { return find_sync(head) != head.npos; }

bool is_sideband(std::string_view head) {
  const std::string line = first_line_of(head);
  Trace unused;
  if (line.starts_with("meta")) return take_meta(words_of(line), unused);
  const std::optional<Change> change = parse_sideband_line(line);
  return change && change->mapping.binary.path.starts_with('/');
}

bool is_cpu_report(std::string_view head) {
  const std::string line = first_line_of(head);
  return line == "Supports PT" || line == "No PT support";
}

std::string_view compression_suffix_of(std::string_view path) {
  for (const std::string_view suffix : {".gz", ".xz", ".bz2", ".zst", ".lz4"}) {
    if (path.ends_with(suffix)) return suffix;
  }
  return "";
}

std::string prefix_of(std::string_view path) {
  path.remove_suffix(compression_suffix_of(path).size());
  const size_t dot = path.rfind('.');
  if (dot == path.npos) return "";
  const std::string_view suffix = path.substr(dot + 1);
  const bool is_ours = whole_number(suffix, 10) || suffix == "sideband" || suffix == "cpuid" ||
                       suffix == "maps" || suffix == "trace";
  return is_ours ? std::string(path.substr(0, dot)) : "";
}

std::vector<std::string> stream_files_of(const std::string& prefix) {
  const std::filesystem::path folder = std::filesystem::path(prefix).parent_path();
  const std::string start = std::string(base_name(prefix)) + ".";
  std::map<uint64_t, std::string> found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto number = name.starts_with(start)
                            ? whole_number(std::string_view(name).substr(start.size()), 10)
                            : std::nullopt;
    if (number && entry->is_regular_file(error)) found[*number] = folder / name;
  }
  std::vector<std::string> paths;
  paths.reserve(found.size());
  for (auto& [number, path] : found) paths.push_back(std::move(path));
  return paths;
}

void read_stream(Input& input, Trace& trace) {
  if (trace.name.empty()) trace.name = input.name();
  Stream& stream = trace.streams.emplace_back(input.name(), trace.store);
  const std::string_view name =
      std::string_view(input.name())
          .substr(0, input.name().size() - compression_suffix_of(input.name()).size());
  stream.number = whole_number(split(name, '.').back(), 10).value_or(trace.streams.size() - 1);
  while (std::ranges::count(trace.streams, stream.number, &Stream::number) > 1) ++stream.number;
  for (std::string_view bytes; !(bytes = input.peek(1)).empty(); input.skip(bytes.size()))
    stream.append(bytes);
  stream.finish();
}

void read_sideband(LineReader& lines, Trace& trace, Losses& losses) {
  std::vector<Change> changes;
  for (std::string_view line; lines.next(line);) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.empty() || (words[0] == "meta" && take_meta(words, trace))) continue;
    std::optional<Change> change = parse_sideband_line(line);
    if (!change) {
      losses.add("bad-line",
                 lines.place() +
                     ": expected SECONDS PID CR3 ADDRESS OFFSET LENGTH PATH, and found " +
                     excerpt(line));
      continue;
    }
    find_files_of(change->mapping);
    change->pid == 0 && change->cr3 == 0 ? trace.shared_code.push_back(change->mapping)
                                         : changes.push_back(*change);
  }
  // The initial mappings come last in the file. Each new page table is taken as an exec.
  std::ranges::stable_sort(changes, {}, &Change::time);
  std::map<uint32_t, size_t> execs;  // by pid, the index of the latest exec
  for (Change& change : changes) {
    const auto [exec, is_new] = execs.try_emplace(change.pid);
    if (is_new || trace.changes[exec->second].cr3 != change.cr3) {
      exec->second = trace.changes.size();
      trace.changes.push_back({Change::Kind::kExec, 0, change.pid, 0, change.cr3});
    }
    // The program is named after its first mapped file that is not a library.
    std::string& name = trace.changes[exec->second].name;
    const std::string_view file = base_name(change.mapping.binary.path);
    if (name.empty() && file.find(".so") == file.npos) name = file;
    trace.changes.push_back(std::move(change));
  }
  set_clock(trace);
}

void read_cpu_report(LineReader& lines, Trace& trace) {
  Processor& processor = trace.processor;
  for (std::string_view line; lines.next(line);) {
    const size_t colon = std::min(line.find(':'), line.size());
    const std::string label = lower_case(trim(line.substr(0, colon)));
    const std::vector<std::string_view> words =
        words_of(line.substr(std::min(colon + 1, line.size())));
    const auto take = [&](std::string_view wanted, size_t word, uint32_t& value) {
      if (label == wanted && word < words.size() && value == 0)
        value = whole_number(words[word], 10).value_or(0);
    };
    take("tsc ratio", 0, processor.ticks_denominator);
    take("tsc ratio", 1, processor.ticks_numerator);
    take("max non turbo ratio", 0, processor.nominal_ratio);
    take("family", 0, processor.family);
    take("model", 0, processor.model);
    take("stepping", 0, processor.stepping);
  }
  set_clock(trace);
}

std::string sideband_head(const Processor& processor) {
  return fmt::format(
      "meta family {}\nmeta model {}\nmeta stepping {}\nmeta nom_freq {}\nmeta mtc_freq {}\nmeta "
      "tsc_ratio {} {}\n",
      processor.family, processor.model, processor.stepping, processor.nominal_ratio,
      processor.mtc_period ? *processor.mtc_period + 1 : 0, processor.ticks_denominator,
      processor.ticks_numerator);
}

std::string sideband_line(uint64_t nanoseconds, uint32_t pid, uint64_t cr3,
                          const CodeMapping& mapping) {
  std::string path = mapping.binary.path;
  std::ranges::replace(path, '\n', '_');
  return fmt::format("{}.{:09} {} {:x} {:x} {} {:x}\t{}\n", nanoseconds / 1'000'000'000,
                     std::max<uint64_t>(nanoseconds, 1) % 1'000'000'000, pid, cr3, mapping.start,
                     mapping.offset, mapping.bytes, path);
}

}  // namespace footfall::pt
