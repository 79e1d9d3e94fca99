// The listings of `footfall branches`.
#pragma once

#include <deque>
#include <unordered_map>

#include "base/output.h"
#include "branches/listener.h"

namespace footfall {

enum class BranchView : uint8_t { kCalls, kInstructions, kPackets, kSummary };

struct BranchListingOptions {
  enum class Format : uint8_t { kText, kJson, kCsv };

  BranchView view{};
  Format format{};
  std::optional<uint64_t> last;
  bool has_absolute_times = false;
};

// A table that is printed as it grows, as CSV or as a JSON list.
class RowWriter {
 public:
  struct Cell {
    std::string_view name;
    std::string value;  // empty for none
    bool is_number = false;
  };

  RowWriter(OutputFile& out, bool is_json) : out_(out), is_json_(is_json) {}

  // Every row must have the same column names.
  void add(std::initializer_list<Cell> cells);
  void finish();

 private:
  OutputFile& out_;
  bool is_json_;
  bool is_empty_ = true;
};

// Lists either the calls or the instructions of a trace.
class FlowListing final : public FlowListener {
 public:
  // Returns one string for each of a block's instructions.
  using Disassemble = std::vector<std::string> (*)(const Block&);

  FlowListing(const BranchListingOptions& options, const FlowFunctions& functions,
              Disassemble disassemble, OutputFile& out);

  void enter(const FlowThread& thread, Arrival arrival, const FlowBlock* from, const FlowBlock* to,
             uint32_t row) override;
  void leave(const FlowThread& thread) override;
  void run(const FlowThread& thread, const FlowBlock& block) override;
  void tell(const FlowThread& thread, const Event& event) override;
  void end(const FlowThread& thread) override;

  void finish();

 private:
  using Code = std::shared_ptr<const Block>;

  struct Thread {
    bool is_known = false;
    uint32_t pid = 0;
    ThreadId tid = 0;
    std::string name;
    FlowClock clock{};
    uint64_t instructions = 0;    // at its last call or return
    uint64_t before_leaving = 0;  // the value of `instructions` before the last return
    std::vector<uint32_t> calls;
    std::vector<uint32_t> calls_at_end;
  };

  // One line of output, or one line for each instruction of `to`.
  struct Entry {
    enum class Kind : uint8_t { kEntry, kInstructions, kRemark };

    Kind kind{};
    Arrival arrival{};
    uint32_t thread = 0;
    uint32_t depth = 0;
    uint32_t row = 0;
    std::optional<uint64_t> time{};
    uint64_t instructions = 0;  // since the last call or return; or instructions of `to` to skip
    Code from{};
    Code to{};
    std::string remark{};

    size_t lines() const { return kind == Kind::kInstructions ? to->retired - instructions : 1; }
  };

  Thread& thread_of(const FlowThread& thread);
  void add(const FlowThread& thread, Entry entry);
  void print(const Entry& entry);
  void print_line(const Entry& entry, size_t instruction);
  void print_row(const Entry& entry, size_t instruction);
  std::string time_field(const Entry& entry);
  std::string name_of(uint32_t row) const;
  std::string place_of(const Block& block, size_t instruction) const;
  const std::vector<std::string>& texts_of(const Code& block);

  BranchListingOptions options_;
  const FlowFunctions& functions_;
  Disassemble disassemble_;
  OutputFile& out_;
  RowWriter rows_;
  std::vector<Thread> threads_;
  std::deque<Entry> kept_;  // for --last
  uint64_t kept_lines_ = 0;
  std::unordered_map<Code, std::vector<std::string>> texts_;
  std::optional<uint64_t> first_time_;
  std::optional<uint64_t> shown_time_;
  std::optional<uint32_t> shown_thread_;
  std::optional<uint32_t> last_to_run_;
};

class PacketListing {
 public:
  struct Line {
    std::string_view stream;  // must outlive the listing
    uint64_t offset = 0;
    std::string_view kind;
    std::string value;
  };

  PacketListing(const BranchListingOptions& options, OutputFile& out)
      : options_(options),
        out_(out),
        rows_(out, options.format == BranchListingOptions::Format::kJson) {}

  void add(Line line);
  // Call after each stream: --last applies to each stream separately.
  void end_stream();
  void finish();

 private:
  void print(const Line& line);

  BranchListingOptions options_;
  OutputFile& out_;
  RowWriter rows_;
  std::deque<Line> kept_;
  bool has_heading_ = false;
};

// "thread 12", or "CPU 3" where threads cannot be told apart.
std::string describe_thread(ThreadId tid);

}  // namespace footfall
