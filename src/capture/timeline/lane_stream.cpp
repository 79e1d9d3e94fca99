#include "capture/timeline/lane_stream.h"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "base/text.h"

namespace footfall {

namespace {

using runtime::LaneKind;
using runtime::LaneSlot;

constexpr std::string_view kWaitRegion = "[waiting for footfall]";

// If `bytes` is shorter than the record, the remaining fields are zero.
template <class Record>
Record record_in(std::string_view bytes) {
  Record record{};
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

template <size_t Bytes>
std::string c_string_in(const std::array<char, Bytes>& bytes) {
  return {bytes.begin(), std::ranges::find(bytes, '\0')};
}

}  // namespace

class LaneDecoder::LaneStream final : public EventStream {
 public:
  explicit LaneStream(LaneDecoder& decoder) : decoder_(decoder), merger_(decoder.merger_) {}

  void append(LaneFile::Slots slots) {
    if (!slots.empty()) waiting_.push_back(std::move(slots));
  }

  int64_t next_time() override {
    if (!waiting_.empty() && next_ == waiting_.front().size()) {
      waiting_.pop_front();
      next_ = 0;
    }
    if (waiting_.empty()) return kNever;
    // A record with a future timestamp would block all later ones, so it is given the time 0.
    const int64_t time = waiting_.front()[next_].time_ns;
    return time > decoder_.appended_at_ ? 0 : time;
  }

  void deliver_until(int64_t time) override {
    const std::span<const LaneSlot> slots = waiting_.front();
    event_.cpu = merger_.cpu_of(event_.tid.value_or(0));
    event_.time_ns = next_time();
    while (true) {
      const LaneSlot slot = slots[next_++];
      if (slot.kind() <= LaneKind::kReturn) {
        deliver_call(slot);
      } else {
        const size_t room = slots.size() - next_;
        const std::string_view bytes(reinterpret_cast<const char*>(slots.data() + next_),
                                     std::min(slot.value(), room * sizeof slot));
        next_ += runtime::slots_for(bytes.size());
        deliver_other(slot, bytes);
      }
      if (next_ == slots.size() || slots[next_].time_ns > std::min(time, decoder_.appended_at_))
        return;
      event_.time_ns = slots[next_].time_ns;
    }
  }

 private:
  struct Loaded {
    uint64_t bytes;
    uint64_t shift;
    Binary binary;
    Module* module;
  };

  const Functions::value_type* look_up(uint64_t address) {
    const auto after = loaded_.upper_bound(address);
    if (after == loaded_.begin()) return nullptr;
    const auto& [start, file] = *std::prev(after);
    if (address - start >= file.bytes) return nullptr;
    return known_[address] = &decoder_.function_at(file.binary, file.module, address - file.shift);
  }

  void deliver_call(LaneSlot slot) {
    const auto known = known_.find(slot.value());
    const auto* function = known != known_.end() ? known->second : look_up(slot.value());
    if (function == nullptr) return;  // a return from what was called before a fork
    event_.address = function->second;
    event_.detail = function->first.second;
    emit(slot.kind() == LaneKind::kCall ? TimelineEvent::Kind::kCall : TimelineEvent::Kind::kReturn,
         function->first.first);
  }

  void emit(TimelineEvent::Kind kind, std::string_view text) {
    event_.kind = kind;
    event_.text = text;
    merger_.pass_on(event_);
  }

  void deliver_other(LaneSlot slot, std::string_view bytes) {
    using enum TimelineEvent::Kind;
    switch (slot.kind()) {
      case LaneKind::kThread:
        return take_thread(record_in<runtime::LaneThread>(bytes));
      case LaneKind::kModule:
        return take_module(record_in<runtime::LaneModule>(bytes));
      case LaneKind::kBeginRegion:
        return emit(kBeginRegion, bytes);
      case LaneKind::kEndRegion:
        return emit(kEndRegion, bytes);
      case LaneKind::kBeginWait:
        wait_start_ = event_.time_ns;
        return emit(kBeginRegion, kWaitRegion);
      case LaneKind::kEndWait:
        decoder_.waited_ns_ += event_.time_ns - wait_start_;
        return emit(kEndRegion, kWaitRegion);
      default:
        return decoder_.losses_.add("damaged-record", "the program wrote over footfall's memory");
    }
  }

  void take_thread(const runtime::LaneThread& thread) {
    const std::optional<StreamMerger::Running> running = merger_.thread_on(thread.cpu);
    event_.tid = running ? running->tid : thread.tid;
    event_.pid = running ? running->pid : thread.pid;
    event_.cpu = running ? thread.cpu : kNoCpu;
    event_.thread_name = name_ = decoder_.has_kernel_ ? "" : c_string_in(thread.name);
    loaded_.clear();
    known_.clear();
  }

  void take_module(const runtime::LaneModule& module) {
    const std::string_view id(module.build_id.data(),
                              std::min(module.build_id_bytes, module.build_id.size()));
    const Binary binary{c_string_in(module.path), hexadecimal(id), module.inode};
    // A thread that uses more modules than it can remember announces the same ones again.
    if (const auto old = loaded_.find(module.start);
        old != loaded_.end() && old->second.binary == binary)
      return;
    std::erase_if(loaded_, [&](const auto& entry) {
      return entry.first - module.start < module.bytes ||
             module.start - entry.first < entry.second.bytes;
    });
    known_.clear();
    loaded_[module.start] = {module.bytes, module.shift, binary,
                             decoder_.find_module(binary, event_.pid)};
  }

  LaneDecoder& decoder_;
  StreamMerger& merger_;
  std::deque<LaneFile::Slots> waiting_;
  size_t next_ = 0;  // the next slot in waiting_.front()
  TimelineEvent event_{.is_user = true};
  std::string name_;
  int64_t wait_start_ = 0;
  std::map<uint64_t, Loaded> loaded_;
  boost::unordered_flat_map<uint64_t, const Functions::value_type*> known_;
};

LaneDecoder::LaneDecoder(StreamMerger& merger, Catalog& catalog, BinaryPlaces places,
                         bool has_kernel, Losses& losses)
    : merger_(merger),
      catalog_(catalog),
      finder_(catalog, std::move(places)),
      has_kernel_(has_kernel),
      losses_(losses) {}

LaneDecoder::~LaneDecoder() = default;

void LaneDecoder::append(std::vector<LaneFile::Slots>& lanes, int64_t now_ns,
                         std::vector<EventStream*>& streams) {
  appended_at_ = now_ns;
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (i == streams_.size())
      streams.push_back(streams_.emplace_back(std::make_unique<LaneStream>(*this)).get());
    streams_[i]->append(std::exchange(lanes[i], {}));
  }
}

Module* LaneDecoder::find_module(const Binary& binary, std::optional<uint32_t> pid) {
  const auto [known, is_new] = modules_.try_emplace(binary);
  if (!is_new || binary.path.empty()) return known->second;
  const std::array in_its_root = {fmt::format("/proc/{}/root{}", pid.value_or(0), binary.path)};
  known->second = finder_.find(binary, in_its_root, true).module;
  if (known->second == nullptr)
    losses_.add_once(
        "unnamed-code",
        binary.path + " has no names: it is unreadable, or was gone or changed too soon");
  return known->second;
}

const LaneDecoder::Functions::value_type& LaneDecoder::function_at(const Binary& binary,
                                                                   Module* module,
                                                                   uint64_t address) {
  const Function& function =
      catalog_.function(module != nullptr ? module->function_of_address(address) : FunctionId{});
  std::string name = function.name;
  if (!name.empty()) {
    // Static functions of several files may share a name.
    if (first_files_.try_emplace({name, binary.path}, function.file).first->second != function.file)
      name += fmt::format(" [{}]", base_name(function.file));
  } else {
    name = binary.path.empty() ? fmt::format("{:#x}", address)
                               : fmt::format("[{:#x} in {}]", address, base_name(binary.path));
  }
  return *functions_.try_emplace({std::move(name), binary.path}, functions_.size() + 1).first;
}

void LaneDecoder::note_waits() {
  if (waited_ns_ == 0) return;
  losses_.add(
      "slowed",
      fmt::format(
          "threads made calls faster than footfall could take them, and waited {} in all. None is "
          "lost, but times take that in; the region {} shows where",
          duration(static_cast<double>(waited_ns_)), kWaitRegion));
}

}  // namespace footfall
