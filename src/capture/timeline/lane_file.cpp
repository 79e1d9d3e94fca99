#include "capture/timeline/lane_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"

namespace footfall {

namespace {

using runtime::kLaneBytes;
using runtime::kLaneSlots;
using runtime::LaneTable;

// How long to wait for a half-written record, whose thread may have been killed or stopped.
constexpr int64_t kRecordTimeoutNanoseconds = 1'000'000'000;

void make_robust(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&mutex, &attributes);
  ::pthread_mutexattr_destroy(&attributes);
}

std::string joined(std::string_view first, std::string_view second) {
  return fmt::format("{}{}{}", first, first.empty() || second.empty() ? "" : ":", second);
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

LaneFile::LaneFile()
    : room_(MemoryFile::room(sizeof(LaneTable), kLaneBytes, runtime::kMostLanes)),
      file_("footfall-lanes", sizeof(LaneTable) + room_ * kLaneBytes),
      table_(static_cast<LaneTable*>(file_.map(0, sizeof(LaneTable)))) {
  table_->magic = runtime::kLanesMagic;
  table_->room = room_;
  for (runtime::LaneControl& lane : table_->lanes) make_robust(lane.owner);
  make_robust(table_->recorder);
  ::pthread_mutex_lock(&table_->recorder);
}

LaneFile::~LaneFile() { ::pthread_mutex_unlock(&table_->recorder); }

Program::Launch LaneFile::launch() {
  std::string path = helper_path("libfootfall-calls.so");
  library_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library_) throw_errno("cannot open " + path);
  // The loader splits LD_PRELOAD at spaces and colons.
  if (path.find_first_of(" :") != path.npos)
    path = fmt::format("/proc/{}/fd/{}", ::getpid(), library_.get());
  Program::Launch launch = file_.launch(runtime::kLanesVariable);
  launch.variables.push_back("LD_PRELOAD=" + joined(variable("LD_PRELOAD"), path));
  // AddressSanitizer would otherwise refuse to come after any other library.
  launch.variables.push_back("ASAN_OPTIONS=" +
                             joined("verify_asan_link_order=0", variable("ASAN_OPTIONS")));
  return launch;
}

LaneFile::Drained LaneFile::drain(std::vector<Slots>& lanes, int64_t now_ns) {
  while (lanes_.size() < std::min<uint64_t>(table_->in_use, room_)) {
    lanes_.push_back({static_cast<const runtime::LaneSlot*>(
        file_.map(sizeof(LaneTable) + lanes_.size() * kLaneBytes, kLaneBytes))});
  }
  lanes.resize(lanes_.size());
  Drained drained{now_ns, 0};
  for (size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[i];
    const uint64_t head = table_->lanes[i].head;
    if (head == lane.head && head % 2 == 0) continue;
    if (head != lane.head) lane.complete_until = last_drain_;
    if (head % 2 != 0 && now_ns - lane.complete_until < kRecordTimeoutNanoseconds)
      drained.complete_until = std::min(drained.complete_until, lane.complete_until);
    const uint64_t tail = std::exchange(lane.head, head) / 2;
    const uint64_t count = head / 2 - tail;
    if (count <= kLaneSlots) {
      const runtime::LaneSlot* const first = lane.slots + tail % kLaneSlots;
      const uint64_t before_wrap = std::min(count, kLaneSlots - tail % kLaneSlots);
      lanes[i].insert(lanes[i].end(), first, first + before_wrap);
      lanes[i].insert(lanes[i].end(), lane.slots, lane.slots + (count - before_wrap));
      drained.slots += count;
    } else {
      ++overwritten_;
    }
    table_->lanes[i].tail = head / 2;
  }
  last_drain_ = now_ns;
  return drained;
}

void LaneFile::note_losses(Losses& losses) const {
  const auto note = [&](uint64_t count, const std::string& why) {
    if (count > 0)
      losses.add("lost-events", "a call, return or marker was dropped, since " + why, count);
  };
  note(table_->dropped_without_lane,
       table_->in_use >= room_ ? "there is room for only " + counted(room_, "thread") + " at once"
                               : "its thread could not map footfall's memory");
  note(table_->nested, "signal handlers had interrupted too many others");
  note(overwritten_, "the program wrote over footfall's memory");
}

}  // namespace footfall
