#include "formats/pt/run_walker.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "symbols/disassembly.h"

namespace footfall::pt {

namespace {

constexpr size_t kMostWalkedInstructions = 100;  // in one block
constexpr size_t kLongestInstructionBytes = 15;

}  // namespace

std::vector<Block> RunWalker::blocks_of(const Run& run) {
  std::vector<Block> blocks;
  uint64_t address = run.address;
  size_t left = run.instructions > 0 ? run.instructions : UINT16_MAX;
  const auto is_done = [&] { return run.instructions > 0 ? left == 0 : address == run.until; };
  while (!is_done()) {
    const MappedCode* code = spaces_.find(run.space, address);
    std::array<char, kMostWalkedInstructions * kLongestInstructionBytes> buffer;
    std::string_view bytes(buffer.data(), code != nullptr ? code->read(address, buffer) : 0);
    Block& block = blocks.emplace_back();
    block.address = address;
    block.is_32_bit = run.is_32_bit;
    while (block.exit == BlockExit::kFallThrough && block.retired < kMostWalkedInstructions &&
           !is_done()) {
      const std::optional<InstructionFlow> flow = flow_of(bytes, address, !run.is_32_bit);
      if (!flow || left-- == 0)
        throw BadData(fmt::format("no instruction fits the trace at {:x}", address));
      block.lengths.push_back(flow->length);
      block.code.insert(block.code.end(), bytes.begin(), bytes.begin() + flow->length);
      bytes.remove_prefix(flow->length);
      ++block.retired;
      block.exit = flow->exit;
      const bool is_plain = flow->exit == BlockExit::kFallThrough ||
                            (flow->target && flow->exit != BlockExit::kBranch);
      if (!is_plain && (run.instructions == 0 || left > 0))
        throw BadData(fmt::format("the trace does not say where the branch at {:x} goes", address));
      address = flow->target.value_or(address + flow->length);
    }
    if (code != nullptr) name(*code, block);
  }
  return blocks;
}

const RunWalker::Names& RunWalker::names_of(const CodeFile& file) {
  const auto [found, added] = names_.try_emplace(&file);
  Names& names = found->second;
  if (!added) return names;
  if (file.layout().is_core) {
    names.kernel = std::make_unique<KernelNames>(
        std::filesystem::path(file.path()).replace_filename("kallsyms"));
    return names;
  }
  names.symbols = names.code = &finder_.open(
      file.path(), Descriptor(::fcntl(file.located().file.get(), F_DUPFD_CLOEXEC, 0)));
  if (std::error_code ignored; std::filesystem::is_regular_file(file.symbols_path(), ignored))
    names.symbols = &finder_.open(
        file.symbols_path(), Descriptor(::open(file.symbols_path().c_str(), O_RDONLY | O_CLOEXEC)));
  return names;
}

void RunWalker::name(const MappedCode& code, Block& block) {
  const Names& names = names_of(*code.file);
  if (names.kernel) {
    const KernelNames::Symbol* symbol = names.kernel->find(block.address);
    const std::string_view module =
        symbol == nullptr || symbol->module.empty() ? kKernelModule : symbol->module;
    block.function = catalog_.intern(
        Function{symbol != nullptr ? std::string(symbol->name) : "", std::string(module), ""});
    block.places.assign(block.retired, {block.function, {}});
    if (symbol != nullptr) block.function_offset = block.address - symbol->address;
    return;
  }
  place_block(*names.symbols,
              names.code->address_of(block.address - code.start + code.offset).value_or(0), block);
  block.function = block.places[0].function;
}

std::vector<std::string> RunWalker::doubts() const {
  std::vector<std::string> doubts;
  for (const auto& [file, names] : names_) {
    if (!names.kernel && !file->located().doubt.empty()) doubts.push_back(file->located().doubt);
  }
  std::ranges::sort(doubts);
  return doubts;
}

}  // namespace footfall::pt
