#include "capture/native/stack_unwinder.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "capture/engine/hook_kind.h"

namespace footfall::native {

namespace {

// DWARF's numbers.
constexpr size_t kRbxNumber = 3;
constexpr size_t kRbpNumber = kX64Convention.frame_pointer;
constexpr size_t kRspNumber = kX64Convention.stack_pointer;

Registers registers_of(const StackSnapshot& stack) {
  Registers registers{.pc = stack.pc};
  registers.set(kRspNumber, stack.rsp);
  registers.set(kRbpNumber, stack.rbp);
  registers.set(kRbxNumber, stack.rbx);
  return registers;
}

}  // namespace

StackUnwinder::Code* StackUnwinder::code_at(uint64_t address) {
  const auto after = code_.upper_bound(address);
  return after != code_.begin() && address < std::prev(after)->second.end
             ? &std::prev(after)->second
             : nullptr;
}

// Null if the address is not of code. With a `tid` of 0, only known mappings are looked at.
const StackUnwinder::Spot* StackUnwinder::spot_at(uint64_t address, pid_t tid) {
  if (const auto found = spots_.find(address); found != spots_.end()) return &found->second;
  if (code_at(address) == nullptr && tid != 0 && !read_proc_file(tid, "maps").empty()) {
    for (const Mapping& one : mappings_of(tid)) {
      if ((one.protection & PROT_EXEC) == 0) continue;
      code_.try_emplace(one.start, Code{one.end, {0, one.name, one.inode, one.start - one.offset}})
          .first->second.end = one.end;
    }
  }
  Code* const code = code_at(address);
  if (code == nullptr) return nullptr;
  if (!code->module) {
    code->file.tid = tid;
    code->module = code->file.inode != 0 ? context_.open_module(code->file) : context_.modules[0];
    code->module->announce(sink_, false);
  }
  const LoadedModule& module = *code->module;
  const Place place = module.place_at(address);
  Spot spot{module.file->rule_at(address - module.bias),
            {.return_address = address + 1, .caller = place.function, .line = place.line}};
  if (const std::optional<uint64_t> own = module.file->address_of(address - module.bias)) {
    module.namer->note_call(spot.call, *module.file, *own + 1);
    const uint64_t start = module.file->holder_of(*own).start.value_or(0) + address - *own;
    spot.is_allocator = std::ranges::any_of(module.hooks(), [&](const auto& hook) {
      return hook.first == start && is_watched_in_translation(hook.second);
    });
  }
  return &(spots_[address] = spot);
}

// Adds the callers to `frames`, innermost first. If that has a frame already, the thread is about
// to return to it. Returns false if the copy of the stack was too short.
bool StackUnwinder::unwind(Registers registers, const StackSnapshot& stack, pid_t tid,
                           std::vector<Frame>& frames) {
  constexpr size_t kMostFrames = 1 << 16;
  const Spot* spot = spot_at(registers.pc - (frames.empty() ? 0 : 1), tid);
  while (spot != nullptr && frames.size() < kMostFrames) {
    const FrameRule* const rule = spot->rule;
    const Unwound step = unwind_frame(rule, kX64Convention, {stack.rsp, stack.bytes}, registers);
    if (step != Unwound::kCaller) return step != Unwound::kBeyondCopy;
    const uint64_t caller_rsp = registers.values[kRspNumber];
    const bool is_signal = rule != nullptr && rule->is_signal_frame;
    // Without a rule the address is only a guess, which is not worth asking the kernel about.
    spot = spot_at(registers.pc - (is_signal ? 0 : 1), rule != nullptr ? tid : 0);
    if (is_signal && !frames.empty()) {
      // The handler seemed to be called by the code that returns from it.
      const uint64_t top = frames.back().stack_pointer;
      frames.back() = {
          .stack_pointer = top + 2 * sizeof top, .return_address = registers.pc, .is_signal = true};
    } else if (spot != nullptr) {
      frames.emplace_back(spot->call).stack_pointer = caller_rsp - sizeof caller_rsp;
    }
  }
  return true;
}

std::vector<Frame> StackUnwinder::frames_of(const StackSnapshot& stack, pid_t tid) {
  std::vector<Frame> frames;
  unwind(registers_of(stack), stack, tid, frames);
  std::ranges::reverse(frames);
  return frames;
}

const StackUnwinder::Allocation& StackUnwinder::allocation_of(const StackSnapshot& stack,
                                                              Delivery delivery, pid_t tid) {
  constexpr size_t kMostKeys = 1 << 16;
  constexpr size_t kMostStacksOfKey = 16;
  const auto is_there = [&](const std::pair<uint32_t, uint64_t>& word) {
    return std::memcmp(&stack.bytes[word.first], &word.second, sizeof word.second) == 0;
  };
  if (known_.size() >= kMostKeys) known_.clear();
  std::vector<KnownStack>& alike = known_[{stack.pc, stack.rsp, delivery, stack.bytes.size()}];
  for (const KnownStack& known : alike) {
    if (std::ranges::all_of(known.returns, is_there)) return known.allocation;
  }

  std::vector<Frame> frames;
  bool is_whole = true;
  if (const Spot* const first = spot_at(stack.pc - 1, tid)) {
    frames.emplace_back(first->call).stack_pointer = stack.rsp;
    Registers registers = registers_of(stack);
    registers.values[kRspNumber] += sizeof(uint64_t);
    is_whole = unwind(registers, stack, tid, frames);
  }
  // `new` has called malloc, but in translated code only the call of `new` would count.
  const size_t inner =
      std::ranges::find_if(frames,
                           [this](const Frame& frame) {
                             return frame.is_signal ||
                                    !spots_.at(frame.return_address - 1).is_allocator;
                           }) -
      frames.begin();
  const std::vector<Frame> outer(frames.rbegin(), frames.rend() - static_cast<ptrdiff_t>(inner));
  const DataNamer::Search search =
      context_.namer.search(outer, inner == 0 ? delivery : Delivery::kReturned);

  KnownStack known{{}, {search.site}};
  for (const Frame& frame :
       std::span(frames).first(std::min(inner + search.frames, frames.size()))) {
    const uint64_t offset = frame.stack_pointer - stack.rsp;
    if (frame.is_signal || offset + sizeof offset > stack.bytes.size()) continue;
    known.returns.emplace_back(offset, frame.return_address);
    known.allocation.stack_bytes = offset + sizeof offset;
  }
  if (!is_whole && search.frames > outer.size()) known.allocation.stack_bytes = FF_MOST_STACK_BYTES;
  if (alike.size() == kMostStacksOfKey) alike.erase(alike.begin());
  return alike.emplace_back(std::move(known)).allocation;
}

void StackUnwinder::forget(uint64_t start, uint64_t end) {
  const auto overlaps = [&](const auto& code) {
    return code.first < end && start < code.second.end;
  };
  if (std::erase_if(code_, overlaps) == 0) return;
  spots_.clear();
  known_.clear();
}

}  // namespace footfall::native
