#include "formats/drmemtrace/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/drmemtrace/entries.h"

namespace footfall::drmemtrace {

namespace {

constexpr size_t kHeadBytes = 4 << 10;
constexpr size_t kMaxProcesses = 4096;
constexpr size_t kMaxUnknownInARow = 16;

// A trace with a file for each core may hold several workloads, whose pids and thread ids can be
// the same. The top half of each id then has its workload's number.
using WideId = uint64_t;
constexpr WideId kWorkloadBits = 0xffffffff00000000;

// What all the files share.
class Processes {
 public:
  Processes(const Import& import, std::string name) : import_(import), name_(std::move(name)) {}

  AccessBuilder& of(WideId pid) {
    if (builders_.size() == kMaxProcesses && !builders_.contains(pid)) {
      throw Error(name_ + ": a trace may have at most 4,096 processes");
    }
    return builders_.try_emplace(pid, import_, ImageInfo{static_cast<uint32_t>(pid), {name_}})
        .first->second;
  }

  // What one process has gathered goes out before another's, so that time does not run backwards.
  void turn_to(AccessBuilder& builder) {
    if (last_ != nullptr && last_ != &builder) last_->flush();
    last_ = &builder;
  }

  void finish() {
    for (auto& [pid, builder] : builders_) builder.finish();
  }

  std::unordered_map<WideId, WideId> pids;  // of the live threads
  std::optional<uint64_t> window;

 private:
  const Import& import_;
  std::string name_;
  std::map<WideId, AccessBuilder> builders_;
  AccessBuilder* last_ = nullptr;
};

class FileReader {
 public:
  FileReader(Input& input, Processes& processes, Losses& losses)
      : input_(input), processes_(processes), losses_(losses) {
    const std::string_view head = input.peek(kHeadBytes).substr(0, kHeadBytes);
    entry_bytes_ = entry_bytes_of(head).value_or(0);
    if (entry_bytes_ == 0) {
      throw Error(fmt::format("{}: expected a drmemtrace header and thread at offset 0, found {}",
                              input.name(), excerpt(head.substr(0, kWideEntryBytes))));
    }
  }

  uint64_t time() const { return time_; }

  // Reads up to and with the next timestamp. False once the file has no more to give.
  bool advance() {
    resume();
    for (std::string_view bytes; (bytes = input_.peek(entry_bytes_)).size() >= entry_bytes_;) {
      const Entry entry = entry_at(bytes, entry_bytes_);
      if (entry.kind == Kind::kUnknown && !pass_unknown(bytes)) return false;
      input_.skip(entry_bytes_);
      if (entry.kind != Kind::kUnknown) unknown_in_a_row_ = 0;
      has_footer_ = entry.kind == Kind::kFooter;
      if (entry.kind == Kind::kMarker && entry.size == kTimestamp && !is_placeholder(entry)) {
        time_ = entry.value;
        return true;
      }
      take(entry);
      if (builder_ != nullptr && !builder_->wants_more() && has_one_thread()) return false;
    }
    if (!has_footer_ || !input_.peek(1).empty()) {
      losses_.add("cut-file", fmt::format("{} stops at offset {} with no footer{}{}", input_.name(),
                                          input_.offset(), input_.damage().empty() ? "" : ": ",
                                          input_.damage()));
    }
    return false;
  }

 private:
  bool has_one_thread() const { return version_ > 1 && (file_type_ & kFileForEachCore) == 0; }

  // The file of a core that starts idle has -1 for its first thread, process and timestamp.
  bool is_placeholder(const Entry& entry) const {
    return entry.value == (entry_bytes_ == kWideEntryBytes ? UINT64_MAX : UINT32_MAX);
  }

  // The processor ignores a tag in the top bits of an address, and so does DynamoRIO when it reads
  // a trace. All of the top 16 bits become copies of bit 47 on x86-64, and of bit 55 on AArch64.
  uint64_t untagged(uint64_t address) const {
    constexpr uint64_t kTopBits = 0xffff000000000000;
    const unsigned sign_bit = (file_type_ & kOfX86With64Bits) != 0 ? 47 : 55;
    return (address >> sign_bit & 1) != 0 ? address | kTopBits : address & ~kTopBits;
  }

  void resume() {
    if (builder_ == nullptr) return;
    processes_.turn_to(*builder_);
    builder_->set_thread(static_cast<ThreadId>(thread_));
    builder_->set_time(time_);
    builder_->set_instruction(instruction_);
  }

  // The process's builder, which is made only once there is something to give it.
  AccessBuilder& builder() {
    if (builder_ == nullptr) [[unlikely]] {
      const auto found = processes_.pids.find(thread_);
      const WideId pid = found != processes_.pids.end() ? found->second : 0;
      // A 32-bit target keeps only the low half of each timestamp, which is still microseconds.
      builder_ = &processes_.of(pid);
      resume();
    }
    return *builder_;
  }

  void take(const Entry& entry) {
    switch (entry.kind) {
      case Kind::kRead:
      case Kind::kWrite:
        if (entry.size == 0)
          losses_.add("guessed-size",
                      "the drmemtrace gives no size for an access, as for xsave's, which counts as "
                      "one byte");
        return builder().add(untagged(entry.value), std::max<uint32_t>(entry.size, 1),
                             entry.kind == Kind::kWrite);
      case Kind::kInstruction:
        return run(untagged(entry.value), entry.size, true);
      case Kind::kMaybeRepeat:
        return run(untagged(entry.value), entry.size, untagged(entry.value) != instruction_);
      case Kind::kRepeat:
        return run(untagged(entry.value), entry.size, false);
      case Kind::kBundle:
        for (size_t i = 0; i < std::min<size_t>(entry.size, sizeof entry.value); ++i) {
          run(next_instruction_, entry.value >> 8 * i & 0xff, true);
        }
        return;
      case Kind::kMarker:
        return take_marker(entry);
      default:
        return take_structure(entry);
    }
  }

  void run(uint64_t address, uint64_t length, bool is_new) {
    instruction_ = address;
    next_instruction_ = address + length;
    builder().set_instruction(address);
    if (is_new && length > 0) builder_->count_instructions(1);
  }

  void take_structure(const Entry& entry) {
    if (entry.kind == Kind::kThread || entry.kind == Kind::kThreadExit) {
      thread_ = entry.value;
      builder_ = nullptr;
    }
    if (entry.kind == Kind::kThreadExit) {
      if (!is_placeholder(entry)) builder().end_thread();
      processes_.pids.erase(thread_);
    } else if (entry.kind == Kind::kProcess) {
      const WideId workload = (file_type_ & kFileForEachCore) != 0 ? thread_ & kWorkloadBits : 0;
      processes_.pids[thread_] = entry.value | workload;
      builder_ = nullptr;
    } else if (entry.kind == Kind::kHeader) {
      version_ = entry.value;
      if (version_ <= kNewestVersion) return;
      losses_.add("unknown-version",
                  fmt::format("a drmemtrace file of version {} was read as one of version {}",
                              version_, kNewestVersion));
    }
  }

  void take_marker(const Entry& entry) {
    if (entry.size == kWindow &&
        std::exchange(processes_.window, entry.value).value_or(entry.value) != entry.value) {
      losses_.add_once("sampled-trace",
                       "the drmemtrace holds separate windows of a run; what came between them is "
                       "missing from reuse distances and caches");
    }
    if (entry.size != kFileType) return;
    file_type_ = entry.value;
    if ((file_type_ & kCacheFiltered) != 0) {
      losses_.add_once("cache-filtered",
                       "the drmemtrace is cache-filtered: it lacks what hit in the tracer's own "
                       "cache, so its counts and reuse distances are not the program's");
    }
    if ((file_type_ & kInstructionsOnly) != 0) {
      losses_.add_once("cache-filtered",
                       "the drmemtrace was made with instructions only, and has no data accesses");
    }
  }

  // Entries have no sync word, so after several unknown ones nothing more can be trusted.
  bool pass_unknown(std::string_view bytes) {
    const bool gives_up = ++unknown_in_a_row_ == kMaxUnknownInARow;
    losses_.add(gives_up ? LossKind("cut-file") : LossKind("damaged-record"),
                fmt::format("{}: expected a drmemtrace entry at offset {}, found {}{}",
                            input_.name(), input_.offset(), excerpt(bytes.substr(0, 4)),
                            gives_up ? "; the rest of the file is left out" : ""));
    return !gives_up;
  }

  Input& input_;
  Processes& processes_;
  Losses& losses_;
  size_t entry_bytes_;
  AccessBuilder* builder_ = nullptr;
  WideId thread_ = 0;
  uint64_t time_ = 0;
  uint64_t instruction_ = 0;
  uint64_t next_instruction_ = 0;
  uint64_t version_ = 0;
  uint64_t file_type_ = 0;
  size_t unknown_in_a_row_ = 0;
  bool has_footer_ = false;
};

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of("/:") + 1);
}

}  // namespace

bool is_trace(std::string_view head) {
  return entry_bytes_of(head.substr(0, kHeadBytes)).has_value();
}

bool is_companion(std::string_view path) {
  return std::ranges::any_of(
      split("cpu_schedule.bin serial_schedule.bin encodings.bin modules.log funclist.log "
            "v2p.textproto",
            ' '),
      [&](std::string_view name) { return file_name(path).starts_with(name); });
}

bool is_raw(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.starts_with("drmemtrace.") &&
         (name.ends_with(".raw") || name.find(".raw.") != name.npos);
}

void read(std::span<Input> files, const Import& import) {
  // Several files go by the name of their folder or archive.
  const std::string& first = files[0].name();
  Processes processes(import,
                      files.size() == 1 ? first : first.substr(0, first.find_last_of("/:")));
  std::vector<FileReader> readers;
  readers.reserve(files.size());
  for (Input& file : files) readers.emplace_back(file, processes, import.losses);

  // Equal times go in the order of the files.
  using HeapEntry = std::pair<uint64_t, size_t>;
  std::priority_queue<HeapEntry, std::vector<HeapEntry>, std::greater<>> turns;
  for (size_t i = 0; i < readers.size(); ++i) turns.emplace(0, i);
  while (!turns.empty() && !import.has_enough()) {
    const size_t i = turns.top().second;
    turns.pop();
    if (readers[i].advance()) turns.emplace(readers[i].time(), i);
  }
  processes.finish();
}

}  // namespace footfall::drmemtrace
