#include "memory/objects/dependence_tracer.h"

#include <Zydis/Decoder.h>

#include <algorithm>
#include <bit>

namespace footfall {

namespace {

constexpr uint32_t kChainDepth = 4;

// The registers that an instruction uses, as bit masks.
struct Flow {
  uint32_t addresses = 0;
  uint32_t sources = 0;
  uint32_t targets = 0;
};

// The stack pointer and the flags are left out: they depend on everything.
uint32_t bit_of(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 && whole != ZYDIS_REGISTER_RSP) {
    return 1U << (whole - ZYDIS_REGISTER_RAX);
  }
  const bool is_vector = whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15;
  return is_vector ? 1U << (16 + whole - ZYDIS_REGISTER_ZMM0) : 0;
}

Flow flow_of(std::span<const uint8_t> bytes) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction,
                                           operands.data()))) {
    return {};
  }
  Flow flow;
  size_t registers_read = 0;
  for (const ZydisDecodedOperand& operand : std::span(operands.data(), instruction.operand_count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN ? flow.sources : flow.addresses) |=
          bit_of(operand.mem.base) | bit_of(operand.mem.index);
    } else if (const uint32_t bit =
                   operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? bit_of(operand.reg.value) : 0) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) flow.targets |= bit;
      if (operand.actions == ZYDIS_OPERAND_ACTION_WRITE) continue;
      flow.sources |= bit;
      ++registers_read;
    }
  }
  const bool clears = instruction.mnemonic == ZYDIS_MNEMONIC_XOR && registers_read == 2 &&
                      std::has_single_bit(flow.sources);
  // Saved frame pointers are a linked list too, but not the program's.
  if (clears || instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE) flow.sources = flow.addresses = 0;
  return flow;
}

}  // namespace

struct DependenceTracer::Code {
  Block block;
  std::vector<Flow> flows;  // decoded when the block is first traced
};

DependenceTracer::DependenceTracer(Dependences& found) : found_(found) {}

DependenceTracer::~DependenceTracer() = default;

void DependenceTracer::define(BlockId id, const Block& block) {
  if (id >= blocks_.size()) blocks_.resize(id + size_t{1});
  blocks_[id].block = block;
  blocks_[id].flows.clear();
}

const Block& DependenceTracer::block(BlockId id) const { return blocks_[id].block; }

void DependenceTracer::restart() {
  depths_ = {};
  stored_ = {};
}

uint32_t DependenceTracer::max_depth(uint32_t registers) const {
  uint32_t depth = 0;
  for (; registers != 0; registers &= registers - 1)
    depth = std::max(depth, depths_[std::countr_zero(registers)]);
  return depth;
}

// Returns the depth of the instruction's result so far.
uint32_t DependenceTracer::follow_access(uint64_t instruction, const BlockAccess& access,
                                         const uint64_t* record, uint32_t address_depth,
                                         uint32_t value_depth) {
  const uint64_t word = access.address.in(record) / 8;
  Stored& stored = stored_[word % stored_.size()];
  if (is_write(access.site)) stored = {word, value_depth};
  if (is_write(access.site)) return value_depth;
  // A load that repeats its address, such as that of a global pointer, does not extend a chain.
  const bool has_moved = std::exchange(last_loads_[instruction % last_loads_.size()], word) != word;
  // A value that is spilled and reloaded keeps its depth.
  return std::max(
      {value_depth, has_moved ? address_depth + 1 : 0, stored.word == word ? stored.depth : 0});
}

void DependenceTracer::follow(std::span<const uint64_t> records, bool sampled) {
  for (size_t at = 0; at < records.size(); at += record_words(records[at])) {
    auto& [block, flows] = blocks_[record_block(records[at])];
    for (size_t start = 0; flows.size() < block.lengths.size();
         start += block.lengths[flows.size() - 1]) {
      flows.push_back(flow_of(std::span(block.code).subspan(start, block.lengths[flows.size()])));
    }
    auto access = block.accesses.begin();
    uint64_t address = block.address;
    for (size_t i = 0; i < flows.size(); address += block.lengths[i++]) {
      const uint32_t address_depth = max_depth(flows[i].addresses);
      uint32_t depth = max_depth(flows[i].sources);
      for (; access != block.accesses.end() && access->instruction == i; ++access) {
        depth = follow_access(address, *access, &records[at], address_depth, depth);
        if (!sampled) continue;
        Dependence& dependence = found_[{block.function, address}];
        ++dependence.samples;
        dependence.chained += address_depth >= kChainDepth ? 1 : 0;
      }
      for (uint32_t left = flows[i].targets; left != 0; left &= left - 1)
        depths_[std::countr_zero(left)] = depth;
    }
  }
}

}  // namespace footfall
