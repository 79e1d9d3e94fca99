#include "branches/listing.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"
#include "output/json_writer.h"

namespace footfall {

namespace {

using ListedFormat = BranchListingOptions::Format;

constexpr uint32_t kDeepestIndent = 40;
constexpr std::array<std::string_view, 4> kArrivalNames = {"call", "tail call", "handler",
                                                           "found in"};

// A leading apostrophe stops a spreadsheet from reading the cell as a formula.
std::string csv_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "'" : "";
  for (const char c : printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",\"") != cell.npos ? '"' + cell + '"' : cell;
}

std::string remark_on(const Event& event) {
  if (event.kind == EventKind::kSignalEnter)
    return fmt::format("signal {} at {:x}", event.values[0], event.values[3]);
  if (event.kind == EventKind::kFlowNote) return std::string(event.text);
  const uint64_t address = event.values[1];
  switch (static_cast<FlowBreak>(event.values[0])) {
    case FlowBreak::kPause:
      return "";
    case FlowBreak::kInterrupt:
      return fmt::format("async branch {:x}", address);
    case FlowBreak::kLeft:
      return address != 0 ? fmt::format("disabled {:x}", address) : "disabled";
    default:
      return "error: " + std::string(event.text);
  }
}

}  // namespace

std::string describe_thread(ThreadId tid) {
  return (tid >= kThreadOfCpu ? "CPU " : "thread ") + std::to_string(tid & ~kThreadOfCpu);
}

void RowWriter::add(std::initializer_list<Cell> cells) {
  std::string text;
  if (std::exchange(is_empty_, false)) {
    for (const Cell& cell : cells) text.append(&cell == cells.begin() ? "" : ",").append(cell.name);
    text = is_json_ ? "[\n" : text + "\n";
  } else if (is_json_) {
    text = ",\n";
  }
  for (const Cell& cell : cells) {
    const bool is_first = &cell == cells.begin();
    if (is_json_) {
      text += fmt::format("{}\"{}\": {}", is_first ? "{" : ", ", cell.name,
                          cell.value.empty() ? "null"
                          : cell.is_number   ? cell.value
                                             : json_string(cell.value));
    } else {
      text.append(is_first ? "" : ",").append(csv_cell(cell.value));
    }
  }
  out_.write(text + (is_json_ ? "}" : "\n"));
}

void RowWriter::finish() {
  if (is_json_) out_.write(is_empty_ ? "[]\n" : "\n]\n");
}

FlowListing::FlowListing(const BranchListingOptions& options, const FlowFunctions& functions,
                         Disassemble disassemble, OutputFile& out)
    : options_(options),
      functions_(functions),
      disassemble_(disassemble),
      out_(out),
      rows_(out, options.format == ListedFormat::kJson) {}

FlowListing::Thread& FlowListing::thread_of(const FlowThread& thread) {
  if (thread.number >= threads_.size()) threads_.resize(thread.number + size_t{1});
  Thread& own = threads_[thread.number];
  if (std::exchange(own.is_known, true)) return own;
  own.pid = thread.image->pid;
  own.tid = thread.tid;
  own.clock = thread.image->clock;
  if (!thread.image->command.empty()) own.name = base_name(thread.image->command[0]);
  return own;
}

void FlowListing::enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from,
                        const FlowBlock* to, uint32_t row) {
  Thread& own = thread_of(thread);
  own.calls.push_back(row);
  const uint64_t since = arrival == Arrival::kTailCall ? own.before_leaving : own.instructions;
  own.instructions = thread.instructions;
  if (options_.view != BranchView::kCalls) return;
  add(thread, {.kind = Entry::Kind::kEntry,
               .arrival = arrival,
               .row = row,
               .instructions = thread.instructions - since,
               .from = from != nullptr ? from->code : nullptr,
               .to = to != nullptr ? to->code : nullptr});
}

void FlowListing::leave(const FlowThread& thread) {
  Thread& own = thread_of(thread);
  own.calls.pop_back();
  own.before_leaving = std::exchange(own.instructions, thread.instructions);
}

void FlowListing::run(const FlowThread& thread, const FlowBlock& block) {
  last_to_run_ = thread.number;
  if (options_.view == BranchView::kInstructions)
    add(thread, {.kind = Entry::Kind::kInstructions, .to = block.code});
}

void FlowListing::tell(const FlowThread& thread, const Event& event) {
  thread_of(thread);
  if (std::string remark = remark_on(event); !remark.empty())
    add(thread, {.kind = Entry::Kind::kRemark, .remark = std::move(remark)});
}

void FlowListing::end(const FlowThread& thread) {
  Thread& own = thread_of(thread);
  if (options_.last) own.calls_at_end = own.calls;
}

void FlowListing::add(const FlowThread& thread, Entry entry) {
  entry.thread = thread.number;
  entry.depth = thread.depth;
  entry.time = thread.time;
  if (!first_time_) first_time_ = thread.time;
  if (!options_.last) return print(entry);
  kept_lines_ += entry.lines();
  kept_.push_back(std::move(entry));
  for (; kept_lines_ - kept_.front().lines() >= *options_.last; kept_.pop_front())
    kept_lines_ -= kept_.front().lines();
}

void FlowListing::finish() {
  if (options_.last && kept_lines_ > *options_.last)
    kept_.front().instructions = kept_lines_ - *options_.last;
  for (const Entry& entry : kept_) print(entry);
  if (options_.format != ListedFormat::kText) return rows_.finish();
  if (!last_to_run_ || threads_[*last_to_run_].calls_at_end.empty()) return;
  const Thread& thread = threads_[*last_to_run_];
  const std::vector<uint32_t>& calls = thread.calls_at_end;
  const size_t shown = std::min<size_t>(calls.size(), kDeepestIndent);
  out_.write(fmt::format("\nThe last to run was {}. Its open calls, innermost first:\n",
                         describe_thread(thread.tid)));
  for (size_t i = 1; i <= shown; ++i)
    out_.write("  " + printable(name_of(calls[calls.size() - i])) + "\n");
  if (shown < calls.size()) out_.write("  and " + with_commas(calls.size() - shown) + " more\n");
}

void FlowListing::print(const Entry& entry) {
  const bool is_code = entry.kind == Entry::Kind::kInstructions;
  const Thread& thread = threads_[entry.thread];
  if (options_.format == ListedFormat::kText && shown_thread_ != entry.thread) {
    if (!shown_thread_)
      out_.write(options_.view == BranchView::kCalls
                     ? "TIME      DELTA         INSNs   OPERATION\n"
                     : "TIME      DELTA         ADDRESS and INSTRUCTION\n");
    shown_thread_ = entry.thread;
    out_.write(describe_thread(thread.tid) +
               (thread.name.empty()
                    ? ""
                    : fmt::format(" of {} (pid {})", printable(thread.name), thread.pid)) +
               "\n");
  }
  const size_t first = is_code ? entry.instructions : 0;
  for (size_t i = first; i < first + entry.lines(); ++i)
    options_.format == ListedFormat::kText ? print_line(entry, i) : print_row(entry, i);
}

std::string FlowListing::time_field(const Entry& entry) {
  if (!entry.time || entry.time == shown_time_) return "";
  const auto spelled = [&](uint64_t time, uint64_t from) {
    const uint64_t size = time >= from ? time - from : from - time;
    return (time >= from ? "" : "-") + (threads_[entry.thread].clock == FlowClock::kTicks
                                            ? std::to_string(size)
                                            : fmt::format("{}.{:03}", size / 1000, size % 1000));
  };
  const uint64_t before = std::exchange(shown_time_, entry.time).value_or(*entry.time);
  return fmt::format(
      "{:<9} [{}{}]",
      spelled(*entry.time, options_.has_absolute_times ? 0 : first_time_.value_or(0)),
      *entry.time >= before ? "+" : "", spelled(*entry.time, before));
}

void FlowListing::print_line(const Entry& entry, size_t instruction) {
  if (entry.kind == Entry::Kind::kRemark) return out_.write(printable(entry.remark) + "\n");
  if (entry.kind == Entry::Kind::kInstructions) {
    return out_.write(
        fmt::format("{:<23} {}\n", time_field(entry), texts_of(entry.to)[instruction]));
  }
  std::string operation = entry.to                          ? place_of(*entry.to, 0)
                          : entry.arrival == Arrival::kCall ? "[not traced]"
                                                            : name_of(entry.row);
  if (entry.from) operation = place_of(*entry.from, entry.from->retired - 1) + " -> " + operation;
  if (entry.arrival == Arrival::kTailCall || entry.arrival == Arrival::kSignal)
    operation += fmt::format(" ({})", kArrivalNames[static_cast<size_t>(entry.arrival)]);
  // As in sptdecode, the first function's own calls are not indented.
  const uint32_t depth = entry.depth - std::min(entry.depth, 1U);
  out_.write(fmt::format("{:<23} [+{:>4}] {:{}}{}{}\n", time_field(entry), entry.instructions, "",
                         4 * std::min(depth, kDeepestIndent),
                         depth > kDeepestIndent ? fmt::format("({} deep) ", depth) : "",
                         printable(operation)));
}

void FlowListing::print_row(const Entry& entry, size_t instruction) {
  const Thread& thread = threads_[entry.thread];
  const bool is_code = entry.kind == Entry::Kind::kInstructions;
  const bool is_entry = entry.kind == Entry::Kind::kEntry;
  const FlowPlace place =
      entry.to ? flow_place_of(*entry.to, instruction, functions_.catalog()) : FlowPlace{};
  const auto number = [](bool is_there, uint64_t value) {
    return is_there ? std::to_string(value) : "";
  };
  rows_.add({{"kind", is_code    ? "instruction"
                      : is_entry ? std::string(kArrivalNames[static_cast<size_t>(entry.arrival)])
                                 : "remark"},
             {"pid", std::to_string(thread.pid), true},
             {"tid", number(thread.tid < kThreadOfCpu, thread.tid), true},
             {"time", number(entry.time.has_value(), entry.time.value_or(0)), true},
             {"depth", std::to_string(entry.depth), true},
             {"instructions", number(is_entry, entry.instructions), true},
             {"from", entry.from ? place_of(*entry.from, entry.from->retired - 1) : ""},
             {"address", entry.to ? fmt::format("{:#x}", place.address) : ""},
             {"function", is_entry ? name_of(entry.row) : place.function},
             {"offset", number(place.offset.has_value(), place.offset.value_or(0)), true},
             {"file", place.line.file},
             {"line", number(place.line.line != 0, place.line.line), true},
             {"text", is_code ? texts_of(entry.to)[instruction] : entry.remark}});
}

std::string FlowListing::name_of(uint32_t row) const {
  return shown_name(functions_.rows[row].function);
}

std::string FlowListing::place_of(const Block& block, size_t instruction) const {
  const std::string& name = functions_.catalog().function(block.places[instruction].function).name;
  if (name.empty()) return fmt::format("{:x}", block.instruction_address(instruction));
  const uint32_t offset = function_offset_of(block, instruction).value_or(0);
  return offset == 0 ? name : name + "+" + std::to_string(offset);
}

// The block's cached disassembly. In text format, each string is a whole output line but the time.
const std::vector<std::string>& FlowListing::texts_of(const Code& block) {
  constexpr size_t kMostKeptBlocks = 1 << 16;
  if (texts_.size() > kMostKeptBlocks) texts_.clear();
  const auto [found, added] = texts_.try_emplace(block);
  std::vector<std::string>& texts = found->second;
  if (!added) return texts;
  texts = disassemble_(*block);
  for (size_t i = 0; options_.format == ListedFormat::kText && i < texts.size(); ++i) {
    const SourceLine& line = functions_.catalog().source_line(block->places[i].line);
    texts[i] = printable(fmt::format(
        "{:>12x}  {:<40} {}{}", block->instruction_address(i), texts[i], place_of(*block, i),
        line.file.empty() ? "" : fmt::format("  {}:{}", base_name(line.file), line.line)));
  }
  return texts;
}

void PacketListing::add(Line line) {
  if (!options_.last) return print(line);
  kept_.push_back(std::move(line));
  if (kept_.size() > *options_.last) kept_.pop_front();
}

void PacketListing::end_stream() {
  for (const Line& line : std::exchange(kept_, {})) print(line);
  has_heading_ = false;
}

void PacketListing::finish() {
  if (options_.format != ListedFormat::kText) rows_.finish();
}

void PacketListing::print(const Line& line) {
  if (options_.format != ListedFormat::kText) {
    return rows_.add({{"stream", std::string(line.stream)},
                      {"offset", std::to_string(line.offset), true},
                      {"packet", std::string(line.kind)},
                      {"value", line.value}});
  }
  if (!std::exchange(has_heading_, true)) out_.write(printable(line.stream) + "\n");
  out_.write(fmt::format("  {:08x}  {:{}}{}\n", line.offset, line.kind, line.value.empty() ? 1 : 11,
                         line.value));
}

}  // namespace footfall
