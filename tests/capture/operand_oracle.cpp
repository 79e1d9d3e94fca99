// Holds the recorder's accesses to an independent decoder's, for every encoding with a memory
// operand that the engine can run.
//
//   operand_oracle execute      runs each encoding once; record this
//   operand_oracle evex         the same, with those of AVX-512
//   operand_oracle check FILE   prints each instruction whose accesses differ from Zydis's
#include <Zydis/Zydis.h>
#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <iostream>
#include <set>
#include <string>
#include <vector>

#include "formats/ffr/reader.h"

namespace footfall {
namespace {

using Bytes = std::vector<uint8_t>;
using Operands = std::vector<std::pair<char, uint32_t>>;  // R or W, and bytes

constexpr size_t kSlotBytes = 16;
constexpr uint8_t kMemoryAtRdi = 7;

struct Decoded {
  ZydisDecodedInstruction instruction{};
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  bool is_valid = false;

  Decoded(const uint8_t* code, size_t bytes) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    is_valid =
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, bytes, &instruction, operands.data()));
  }

  std::string name() const { return ZydisMnemonicGetString(instruction.mnemonic); }

  Operands memory() const {
    Operands found;
    if (name() == "nop" || name() == "bndmov" || name().starts_with("prefetch") ||
        name().starts_with("cl"))
      return found;
    for (size_t i = 0; i < instruction.operand_count; ++i) {
      const ZydisDecodedOperand& operand = operands[i];
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM)
        continue;
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0)
        found.emplace_back('R', operand.size / 8);
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
        found.emplace_back('W', operand.size / 8);
    }
    std::ranges::sort(found);
    return found;
  }
};

std::vector<Bytes> opcode_prefixes(bool with_evex) {
  std::vector<Bytes> all;
  for (const Bytes& legacy : std::vector<Bytes>{{}, {0x66}, {0xf2}, {0xf3}, {0xf0}, {0x66, 0xf2}}) {
    for (const Bytes& rex : std::vector<Bytes>{{}, {0x48}}) {
      for (const Bytes& map : std::vector<Bytes>{{}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}}) {
        Bytes& prefix = all.emplace_back(legacy);
        for (const Bytes* part : {&rex, &map}) std::ranges::copy(*part, std::back_inserter(prefix));
      }
    }
  }
  for (uint8_t map = 1; map <= 3; ++map) {
    for (uint8_t fields = 0; fields < 16; ++fields) {  // VEX's W, L and pp
      all.push_back({0xc4, static_cast<uint8_t>(0xe0 | map),
                     static_cast<uint8_t>((fields & 8) << 4 | 0x78 | (fields & 7))});
    }
  }
  for (uint8_t map = 1; map <= 3 && with_evex; ++map) {
    for (uint8_t fields = 0; fields < 64; ++fields) {  // EVEX's L'L and b, then its W and pp
      all.push_back({0x62, static_cast<uint8_t>(0xf0 | map),
                     static_cast<uint8_t>((fields & 4) << 5 | 0x7c | (fields & 3)),
                     static_cast<uint8_t>((fields >> 3) << 4 | 8)});
    }
  }
  return all;
}

bool changes_segments(const Decoded& decoded) {
  return decoded.instruction.meta.category == ZYDIS_CATEGORY_RDWRFSGS ||
         std::ranges::any_of(decoded.operands, [](const ZydisDecodedOperand& operand) {
           return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                  (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
                  ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_SEGMENT;
         });
}

// Masked and repeated operations have tests of their own, and some others would wreck this program.
bool is_wanted(const Decoded& decoded) {
  const std::string name = decoded.name();
  const bool is_16_bit_x87 = name.starts_with('f') && decoded.instruction.operand_width == 16;
  return decoded.is_valid && !is_16_bit_x87 && name.find("mask") == name.npos && name != "enter" &&
         name != "std" && decoded.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
         !name.starts_with('k') && decoded.instruction.meta.category != ZYDIS_CATEGORY_SYSCALL &&
         decoded.instruction.meta.category != ZYDIS_CATEGORY_INTERRUPT &&
         decoded.instruction.avx.mask.reg <= ZYDIS_REGISTER_K0 && !changes_segments(decoded) &&
         (decoded.instruction.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
                                            ZYDIS_ATTRIB_HAS_REPNE | ZYDIS_ATTRIB_HAS_SEGMENT)) ==
             0;
}

// One encoding for each instruction and set of operand sizes, with memory and with registers.
std::vector<Bytes> encodings(bool with_evex) {
  std::vector<Bytes> all;
  std::set<std::string> seen;
  for (const Bytes& prefix : opcode_prefixes(with_evex)) {
    for (unsigned rest = 0; rest < 256 * 16; ++rest) {
      Bytes code = prefix;
      code.push_back(rest / 16);
      code.push_back((rest % 8) << 3 | (rest % 16 < 8 ? kMemoryAtRdi : 0xc1));
      code.resize(kSlotBytes);
      const Decoded decoded(code.data(), code.size());
      if (!is_wanted(decoded)) continue;
      std::string key = decoded.name() + std::to_string(decoded.instruction.opcode) +
                        (code[0] == 0xf0 ? "l" : "");
      for (const auto& operand :
           std::span(decoded.operands.data(), decoded.instruction.operand_count)) {
        key += " " + std::to_string(operand.type) + ":" + std::to_string(operand.size);
      }
      code.resize(decoded.instruction.length);
      if (seen.insert(key).second) all.push_back(code);
    }
  }
  return all;
}

sigjmp_buf after_instruction;
alignas(64) std::array<uint8_t, 1 << 16> handler_stack;
alignas(64) std::array<uint8_t, 4096> operand_memory;

[[gnu::noinline]] void run_until_signal(const uint8_t* code) {
  if (sigsetjmp(after_instruction, 1) != 0) return;
  operand_memory.fill(0);
  operand_memory[0] = 1;  // a divisor
  __asm__ volatile("fninit; lea 2048(%%rdi), %%rsp; mov %%rsp, %%rbp; jmp *%0"
                   :
                   : "b"(code), "D"(operand_memory.data()), "S"(operand_memory.data() + 64), "a"(0),
                     "c"(1), "d"(0)
                   : "memory");
}

int execute(bool with_evex) {
  const stack_t stack{handler_stack.data(), 0, handler_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = [](int) { siglongjmp(after_instruction, 1); };
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP})
    ::sigaction(signal, &action, nullptr);

  const std::vector<Bytes> all = encodings(with_evex);
  auto* slot = static_cast<uint8_t*>(::mmap(nullptr, all.size() * 2 * kSlotBytes,
                                            PROT_READ | PROT_WRITE | PROT_EXEC,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const Bytes& code : all) {
    std::ranges::copy(Bytes{0x0f, 0x0b}, std::ranges::copy(code, slot).out);  // then ud2
    run_until_signal(slot);
    slot += 2 * kSlotBytes;
  }
  return 0;
}

struct Checker final : ExecutionConsumer {
  struct Sink final : ExecutionSink {
    explicit Sink(Checker& owner) : checker(owner) {}
    void define(BlockId /*id*/, const Block& block) override { checker.check(block); }
    void execute(std::span<const uint64_t> /*records*/) override {}
    void event(const Event& /*event*/) override {}
    void set_stack(std::span<const Frame> /*frames*/) override {}
    void finish() override {}
    Checker& checker;
  };

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& /*image*/,
                                             ExecutionSink* /*parent*/) override {
    return std::make_unique<Sink>(*this);
  }

  static std::string describe(const Operands& operands) {
    std::string text;
    for (const auto& [kind, bytes] : operands) text += " " + (kind + std::to_string(bytes));
    return text;
  }

  // Every block counts, those of the C library and of this program too.
  void check(const Block& block) {
    for (size_t i = 0; i < block.retired; ++i) {
      const Decoded decoded(&block.code[block.instruction_address(i) - block.address],
                            block.lengths[i]);
      if (!is_wanted(decoded) && decoded.instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE)
        continue;
      Operands recorded;
      for (const BlockAccess& access : block.accesses) {
        if (access.instruction != i) continue;
        recorded.emplace_back(is_write(access.site) ? 'W' : 'R', catalog.site(access.site).size);
      }
      std::ranges::sort(recorded);
      mnemonics.insert(decoded.name());
      if (recorded == decoded.memory()) continue;
      differences.insert(decoded.name() + ":" + describe(recorded) + ", not" +
                         describe(decoded.memory()));
    }
  }

  Catalog catalog;
  std::set<std::string> mnemonics;
  std::set<std::string> differences;
};

int check(const std::string& path) {
  Checker checker;
  Losses losses;
  Input input = open_file(path);
  ffr::read(input, checker.catalog,
            {[&](std::string_view) -> ExecutionConsumer& { return checker; }}, losses);
  std::cout << checker.mnemonics.size() << " mnemonics\n";
  for (const std::string& difference : checker.differences) std::cout << difference << "\n";
  return 0;
}

}  // namespace
}  // namespace footfall

int main(int argc, char** argv) {
  try {
    return argc == 3 ? footfall::check(argv[2])
                     : footfall::execute(argv[argc - 1] == std::string_view("evex"));
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
