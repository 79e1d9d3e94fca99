#include "capture/valgrind/ring_reader.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "capture/valgrind/protocol.h"

namespace footfall {

namespace {

constexpr uint64_t kPreferredBytes = 4 << 20;

uint64_t load(const uint64_t& shared) { return __atomic_load_n(&shared, __ATOMIC_SEQ_CST); }
void store(uint64_t& shared, uint64_t value) { __atomic_store_n(&shared, value, __ATOMIC_SEQ_CST); }

[[noreturn]] void throw_overwritten() { throw BadData("the ring's bookkeeping is impossible"); }

}  // namespace

uint32_t RingReader::choose_bytes() {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < kFfMinRingBytes + kFfControlBytes) {
    throw Error("the limit on file sizes (ulimit -f) is too low: the recorder's buffer needs " +
                short_bytes(kFfMinRingBytes + kFfControlBytes));
  }
  return std::min(kPreferredBytes, (limit.rlim_cur / kFfControlBytes - 1) * kFfControlBytes);
}

RingReader::RingReader(uint32_t ring_bytes)
    : ring_bytes_(ring_bytes), file_(::memfd_create("footfall-ring", MFD_CLOEXEC)) {
  const size_t bytes = kFfControlBytes + ring_bytes;
  if (!file_ || ::ftruncate(file_.get(), static_cast<off_t>(bytes)) != 0) {
    throw_errno("cannot make the recorder's buffer");
  }
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (memory == MAP_FAILED) throw_errno("cannot map the recorder's buffer");
  control_ = static_cast<FfControl*>(memory);
  ring_ = static_cast<const char*>(memory) + kFfControlBytes;
}

RingReader::~RingReader() { ::munmap(control_, kFfControlBytes + ring_bytes_); }

uint64_t RingReader::published() const { return load(control_->published); }

std::optional<RingReader::Packet> RingReader::next() {
  while (position_ != known_end_ || position_ != (known_end_ = published())) {
    FfPacket packet{};
    if (position_ + sizeof packet > ring_bytes_) throw_overwritten();
    std::memcpy(&packet, ring_ + position_, sizeof packet);
    if (packet.type == kFfWrap && position_ != 0) {
      position_ = 0;
      continue;
    }
    if (packet.bytes < sizeof packet || packet.bytes % 8 != 0 ||
        position_ + packet.bytes > ring_bytes_) {
      throw_overwritten();
    }
    const char* body = ring_ + position_ + sizeof packet;
    position_ += packet.bytes;
    return Packet{packet.type, {body, packet.bytes - sizeof packet}};
  }
  return std::nullopt;
}

std::string_view RingReader::unpublished() const {
  const uint64_t start = position_ + sizeof(FfPacket);
  const uint64_t end = load(control_->cursor) - control_->base;
  // If the engine has published since, the cursor belongs to a later packet.
  if (published() != position_ || end <= start || end > ring_bytes_) return {};
  return {ring_ + start, end - start};
}

bool RingReader::release() {
  store(control_->consumed, position_);
  if (load(control_->waiting) == 0) return false;
  // Waking it for each scrap of room would cost a switch of threads each time.
  const uint64_t unread = (published() + ring_bytes_ - position_) % ring_bytes_;
  if (unread > ring_bytes_ / 2) return false;
  store(control_->waiting, 0);
  return true;
}

void RingReader::add_hook(uint64_t address, uint32_t kind) {
  const uint64_t count = load(control_->hook_count);
  if (count >= kFfMaxHooks) return;
  control_->hooks[count] = {address, kind};
  store(control_->hook_count, count + 1);
}

void RingReader::answer(std::span<const std::optional<uint64_t>> counts) {
  for (size_t i = 0; i < kFfMaxCounts; ++i)
    control_->counts[i] = i < counts.size() ? counts[i].value_or(UINT64_MAX) : UINT64_MAX;
  store(control_->has_counts, 1);
}

void RingReader::mute() { store(control_->muted, 1); }

void RingReader::note_progress_shown() { store(control_->progress_is_shown, 1); }

bool RingReader::is_in_system_calls() const {
  return __atomic_load_n(&control_->is_in_calls, __ATOMIC_RELAXED) != 0;
}

uint64_t RingReader::activity() const { return load(control_->cursor); }

}  // namespace footfall
