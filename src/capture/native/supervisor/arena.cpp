#include "capture/native/supervisor/arena.h"

#include <cstring>
#include <new>
#include <utility>

extern "C" const char footfall_routines[], footfall_ring_full_trap[], footfall_next_chunk[],
    footfall_on_lock[], footfall_on_system_call[], footfall_on_call[], footfall_on_return[],
    footfall_on_unwind[], footfall_native_call[], footfall_native_return[],
    footfall_injected_call[], footfall_arena_address[], footfall_watched_calls[],
    footfall_routines_end[];

namespace footfall::native {

namespace {

uint64_t address_in_program(const char* symbol) {
  return arena_address() +
         (reinterpret_cast<uintptr_t>(symbol) - reinterpret_cast<uintptr_t>(footfall_routines));
}

}  // namespace

uint64_t& arena_address() {
  static uint64_t address = ArenaShape::kUsualAddress;
  return address;
}

const Routines& routines() {
  static const Routines kRoutines{
      address_in_program(footfall_ring_full_trap), address_in_program(footfall_next_chunk),
      address_in_program(footfall_on_lock),        address_in_program(footfall_on_system_call),
      address_in_program(footfall_on_call),        address_in_program(footfall_on_return),
      address_in_program(footfall_on_unwind),      address_in_program(footfall_native_call),
      address_in_program(footfall_native_return),  address_in_program(footfall_injected_call)};
  return kRoutines;
}

uint32_t Arena::Numbers::take() {
  return free.empty() ? next++ : free.extract(free.begin()).value();
}

Arena::Arena(Descriptor file, const ArenaShape& shape, std::span<const long> watched)
    : SharedMemory(file.get(), shape),
      file_(std::move(file)),
      next_trampoline_(address_in_program(footfall_routines_end)) {
  std::memcpy(at<char>(take_code_unit()), footfall_routines,
              address_in_program(footfall_routines_end) - arena_address());
  *at<uint64_t>(address_in_program(footfall_arena_address)) = arena_address();
  auto* const bits = at<uint8_t>(address_in_program(footfall_watched_calls));
  for (const long number : watched) bits[number / 8] |= 1 << number % 8;
}

uint64_t Arena::take_trampoline(uint64_t bytes) {
  if (!is_in_first_unit(next_trampoline_ + bytes)) return 0;
  return std::exchange(next_trampoline_, next_trampoline_ + bytes);
}

uint64_t Arena::take_code_unit() {
  if (units_.free.empty() && (units_.next + 1) * kCodeUnitBytes > shape().code_bytes)
    throw Error("the recorder has no room for more of its code");
  return arena_address() + units_.take() * kCodeUnitBytes;
}

uint32_t Arena::take_slot() {
  if (slots_.free.empty() && slots_.next == shape().slots)
    throw Error("the recorder has no room for more of its threads");
  const uint32_t slot = slots_.take();
  ThreadControl& thread = *new (&control(slot)) ThreadControl{};
  for (std::atomic<uint16_t>& hint : thread.stack_hints)
    hint = FF_MOST_STACK_BYTES / FF_PIECE_BYTES;
  thread.chunks = shape().slot_bytes(slot) / kChunkBytes - 1;
  thread.cursor = thread.ring_start = slot_address(slot) + kChunkSlack;
  thread.ring_end = slot_address(slot) + thread.chunks * kChunkBytes;
  return slot;
}

void Arena::give_back_code_unit(uint64_t address) {
  ::madvise(at<char>(address), kCodeUnitBytes, MADV_REMOVE);
  units_.free.insert((address - arena_address()) / kCodeUnitBytes);
}

void Arena::give_back_slot(uint32_t slot) {
  ::madvise(&control(slot), shape().slot_bytes(slot), MADV_REMOVE);
  slots_.free.insert(slot);
}

}  // namespace footfall::native
