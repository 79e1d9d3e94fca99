#include "formats/text/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "formats/text/clean_row.h"

namespace footfall::text {

namespace {

constexpr std::string_view kOtherFormats = " (for another tool's format, see --input-format)";
constexpr size_t kMostProcesses = 4096;

Layout layout_of(LineReader& lines, const Import& import) {
  const std::vector<std::string_view> sample =
      split(lines.look_ahead(kSampleBytes), lines.separator());
  try {
    if (std::optional<Layout> layout = find_layout(sample, import.needs_operations)) return *layout;
  } catch (const BadData& error) {
    throw Error(fmt::format("{}: {}{}", lines.name(), error.what(), kOtherFormats));
  }
  const auto first = std::ranges::find_if(sample, [](std::string_view line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
  if (first == sample.end()) {
    throw UnknownFormat(lines.name() + " holds no accesses: it is empty, or all comments");
  }
  if (const std::optional<std::string_view> rounded = rounded_number_in(*first)) {
    throw UnknownFormat(fmt::format("{}:{}: {}{}", lines.name(), first - sample.begin() + 1,
                                    rounding_fault("number", *rounded), kOtherFormats));
  }
  throw UnknownFormat(fmt::format(
      "{}:{}: expected a footfall recording, another tool's address trace (see --input-format), or "
      "a text trace with lines of timestamp,addr,op,size or a header that names addr and op; found "
      "{}",
      lines.name(), first - sample.begin() + 1, excerpt(trim(*first))));
}

class Reader {
 public:
  Reader(LineReader& lines, std::optional<Radix> radix, const Import& import)
      : lines_(lines),
        import_(import),
        layout_(layout_of(lines, import)),
        is_radix_given_(radix.has_value()),
        radix_(radix.value_or(layout_.radix)),
        clean_rows_(layout_,
                    layout_.has_prefixes && !radix ? std::nullopt : std::optional(radix_)) {
    if (!layout_.has(kProcess)) turn_to(0);
    name_ignored_columns();
  }

  void read() {
    size_t last_length = 0;
    for (std::string_view line; wants_more() && lines_.next(line);) {
      Row row;
      const bool is_ordinary =
          lines_.number() > layout_.first_line && !lines_.was_unended() && !lines_.was_cut();
      if (!(is_ordinary && clean_rows_.parse(line, row))) [[unlikely]] {
        if (!read_any(line, row)) continue;
        if (lines_.ends_with_a_block() ||
            (lines_.was_unended() && line.size() < last_length && may_end_in_cut_number())) {
          import_.notify(unended_line_note(lines_.place()));
        }
      }
      last_length = line.size();
      add(row);
    }
    for (auto& [pid, builder] : builders_) builder.finish();
    if ((builder_ == nullptr || builder_->accesses() == 0) && wants_more()) {
      throw Error(first_fault_.empty() ? lines_.name() + " has a header, but no accesses"
                                       : first_fault_ + std::string(kOtherFormats));
    }
  }

 private:
  // Where there are pids, a process that has not come up yet may still be wanted.
  bool wants_more() const {
    if (builder_ != nullptr && builder_->wants_more()) return true;
    return layout_.has(kProcess) && !import_.has_enough();
  }

  // Each process is an address space. What one has gathered goes out before another's, which keeps
  // the order of the lines.
  void turn_to(uint32_t pid) {
    if (builder_ != nullptr) builder_->flush();
    if (builders_.size() == kMostProcesses && !builders_.contains(pid))
      throw Error(lines_.place() + ": a trace may have at most 4,096 processes; are those pids?");
    auto found = builders_.find(pid);
    if (found == builders_.end()) {
      const ImageInfo image{
          .pid = pid,
          .command = {lines_.name()},
          .time_unit = layout_.has(kTime) ? TimeUnit::kMicroseconds : TimeUnit::kNone,
          .has_sizes = layout_.has(kSize),
          .has_instruction_addresses = layout_.has(kInstruction)};
      found = builders_.try_emplace(pid, import_, image).first;
      if (layout_.has(kOutcome)) found->second.keep_misses();
    }
    builder_ = &found->second;
    process_ = pid;
  }

  bool may_end_in_cut_number() const { return layout_.places[kAddress] + 1 == layout_.cells; }

  // One of them may be the size or the thread, under a name that is not known.
  void name_ignored_columns() const {
    if (layout_.has(kSize) && layout_.has(kThread)) return;
    std::string names;
    for (size_t place = 0; place < layout_.cells; ++place) {
      if (std::ranges::count(layout_.places, place) > 0) continue;
      names +=
          (names.empty() ? "" : ", ") +
          (layout_.header.empty() ? std::to_string(place + 1) : excerpt(layout_.header[place]));
    }
    if (!names.empty()) import_.notify(lines_.name() + ": these columns are ignored: " + names);
  }

  void add(const Row& row) {
    if (builder_ == nullptr || row.process != process_) [[unlikely]] {
      turn_to(static_cast<uint32_t>(row.process));
    }
    AccessBuilder& builder = *builder_;
    builder.set_thread(static_cast<ThreadId>(row.thread));
    builder.set_time(row.time);
    builder.set_instruction(row.instruction);
    const auto size = static_cast<uint32_t>(row.size);
    builder.add(row.address, size, row.operation == Operation::kWrite, row.missed);
    // The write finds the line that the read has brought.
    if (row.operation == Operation::kModify) builder.add(row.address, size, true, false);
  }

  // Says whether the line is an access.
  bool read_any(std::string_view line, Row& row) {
    split_cells(line, layout_.delimiter, cells_);
    if (cells_.empty() && !(lines_.was_cut() && trim(line).empty())) return false;
    // Before the first sound access, a damaged one must not pass for a title.
    if (lines_.number() < layout_.first_line &&
        !(layout_.header.empty() && holds_an_address(line))) {
      import_.notify(lines_.place() + ": passed over the title " + excerpt(line));
      return false;
    }
    if (lines_.number() == layout_.first_line && !layout_.header.empty()) return false;

    row = {};
    const std::string fault = parse_access(line, row);
    if (fault.empty()) {
      parse_details(row);
    } else if (lines_.was_cut() || !std::ranges::equal(cells_, layout_.header)) {
      const std::string message = lines_.place() + ": " + fault;
      if (first_fault_.empty()) first_fault_ = message;
      import_.losses.add("bad-line", message);
    }
    return fault.empty();
  }

  std::string_view cell(Column column) const {
    return layout_.places[column] < cells_.size() ? cells_[layout_.places[column]] : "";
  }

  // Returns what is wrong with it, if anything.
  std::string parse_access(std::string_view line, Row& row) {
    if (lines_.was_cut()) return "the line is longer than 64 KiB";
    if (lines_.broke_off()) return "the input stops in this line";
    if (cells_.size() < layout_.needed_cells() || cells_.size() > layout_.cells) {
      return fmt::format("expected {} values, found {}, starting {}", layout_.cells, cells_.size(),
                         excerpt(cells_[0]));
    }
    const std::optional<Operation> operation =
        layout_.has(kOperation) ? parse_operation(cell(kOperation)) : Operation::kRead;
    if (!operation) return "expected R or W, found " + excerpt(cell(kOperation));

    const bool lacks_size = layout_.has(kSize) && layout_.may_lack_size() && cell(kSize).empty();
    if (lacks_size && lines_.was_unended() &&
        static_cast<size_t>(std::ranges::count(line, layout_.delimiter)) < layout_.places[kSize])
      return "the input stops in this line";
    const std::optional<uint64_t> size =
        layout_.has(kSize) && !lacks_size ? parse_decimal(cell(kSize)) : 1;
    if (!size || *size == 0 || *size > kMaxAccessBytes) {
      return "expected a size from 1 to 65536, found " + excerpt(cell(kSize));
    }
    const std::optional<uint64_t> thread = layout_.has(kThread) ? parse_decimal(cell(kThread)) : 0;
    if (!thread || *thread > UINT32_MAX)
      return "expected a thread id, found " + excerpt(cell(kThread));
    const std::optional<uint64_t> address = parse_address(cell(kAddress));
    if (!address) return address_fault(cell(kAddress));
    row = {*address, *operation, *size, *thread, process_of(cell(kProcess))};
    if (lacks_size) {
      import_.losses.add("guessed-size",
                         lines_.name() + ": an access whose size is empty counts as one byte");
    }
    return {};
  }

  // A column called "process" may hold names. Each is given a number that no pid is.
  uint64_t process_of(std::string_view text) {
    constexpr uint32_t kFirstNamedProcess = 1U << 30;
    if (text.empty()) return 0;
    if (const std::optional<uint64_t> pid = parse_decimal(text); pid && *pid <= UINT32_MAX)
      return *pid;
    return named_processes_
        .try_emplace(std::string(text), kFirstNamedProcess + named_processes_.size())
        .first->second;
  }

  // What an access still counts without.
  void parse_details(Row& row) {
    const auto note = [&](LossKind kind, const std::string& fault) {
      import_.losses.add(kind, lines_.place() + ": " + fault);
    };
    if (layout_.has(kTime)) {
      const std::optional<uint64_t> time = parse_decimal(cell(kTime));
      if (!time && import_.needs_details) note("bad-timestamp", timestamp_fault(cell(kTime)));
      row.time = time.value_or(0);
    }
    if (layout_.has(kOutcome)) {
      const std::optional<bool> missed = parse_outcome(cell(kOutcome));
      if (!missed && import_.needs_details) {
        note("bad-value",
             "expected HIT or MISS, found " + excerpt(cell(kOutcome)) + "; it is listed as MISS");
      }
      row.missed = missed.value_or(true);
    }
    if (layout_.has(kInstruction)) {
      const std::optional<uint64_t> address = parse_hex(without_hex_prefix(cell(kInstruction)));
      if (!address)
        note("bad-value",
             "expected an instruction's address in hex, found " + excerpt(cell(kInstruction)));
      row.instruction = address.value_or(0);
    }
  }

  std::optional<uint64_t> parse_address(std::string_view text) {
    const std::string_view digits = without_hex_prefix(text);
    if (digits.size() < text.size()) return parse_hex(digits);
    if (radix_ == Radix::kDecimal) return parse_decimal(text);
    const std::optional<uint64_t> address = parse_hex(text);
    if (layout_.has_prefixes && !is_radix_given_ && address > 9U && parse_decimal(text)) {
      import_.losses.add(
          "guessed-radix",
          lines_.name() +
              ": addresses of digits alone were read as hex, like those with 0x; if they are "
              "decimal, use --input-format text-decimal");
    }
    return address;
  }

  std::string address_fault(std::string_view text) const {
    const Spelling spelling = spelling_of(text);
    if (spelling == Spelling::kHexLetters && !is_radix_given_) {
      throw Error(
          fmt::format("{}: the address {} is hex, but those in the first megabyte are digits "
                      "alone and were read as decimal; say which with --input-format "
                      "text-hex or text-decimal",
                      lines_.place(), excerpt(text)));
    }
    return spelling == Spelling::kScientific ? rounding_fault("address", text)
                                             : "expected an address, found " + excerpt(text);
  }

  LineReader& lines_;
  const Import& import_;
  Layout layout_;
  bool is_radix_given_;
  Radix radix_;
  CleanRowParser clean_rows_;
  std::map<uint32_t, AccessBuilder> builders_;
  AccessBuilder* builder_ = nullptr;  // that of `process_`
  std::map<std::string, uint64_t> named_processes_;
  std::vector<std::string_view> cells_;
  std::string first_fault_;
  uint64_t process_ = 0;
};

}  // namespace

void read(LineReader& lines, std::optional<Radix> radix, const Import& import) {
  Reader(lines, radix, import).read();
}

}  // namespace footfall::text
