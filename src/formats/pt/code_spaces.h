// Tracks the code mappings of each process in a hardware trace, and finds a packet's process.
#pragma once

#include <mutex>

#include "formats/pt/trace.h"
#include "symbols/binary_finder.h"
#include "symbols/elf_layout.h"

namespace footfall::pt {

// A binary, which is looked for when its code is first needed. Any thread may use it.
class CodeFile {
 public:
  CodeFile(CodeMapping first, const BinaryFinder& finder)
      : first_(std::move(first)), finder_(finder) {}

  const std::string& path() const { return first_.binary.path; }
  const std::string& symbols_path() const { return first_.symbols; }
  // The result's descriptor is invalid if the binary was not found.
  const BinaryFinder::Located& located() const;
  const ElfLayout& layout() const { return located(), layout_; }

 private:
  CodeMapping first_;
  const BinaryFinder& finder_;
  mutable std::once_flag once_;
  mutable BinaryFinder::Located located_;
  mutable ElfLayout layout_;
};

// A part of a file, and the address at which it was mapped.
struct MappedCode {
  uint64_t start = 0;
  uint64_t bytes = 0;
  uint64_t offset = 0;
  const CodeFile* file = nullptr;

  // Reads code at `address`, up to the end of the buffer or the mapping. Returns the byte count.
  size_t read(uint64_t address, std::span<char> buffer) const;
};

// This class is immutable after construction, so any thread may query it.
class CodeSpaces {
 public:
  // A process image's mappings, from its start or from when one mapping replaced another. A space
  // includes later additions too, since a trace's timestamps are only lower bounds.
  struct Space {
    uint32_t image = 0;
    uint64_t since = 0;
    std::map<uint64_t, MappedCode> code;  // by their starts
  };

  struct Position {
    uint32_t space = 0;
    ThreadId thread = 0;
    bool is_guessed = false;  // the process was chosen from several by the code address alone
  };

  // What is known at some point of a stream.
  struct PositionHints {
    std::optional<uint64_t> ticks;
    std::optional<uint64_t> cr3;
    std::optional<uint64_t> address;
  };

  CodeSpaces(const Trace& trace, const BinaryPlaces& places, const BinaryFinder& finder);

  Position position_at(const Stream& stream, const PositionHints& hints, uint32_t last_space) const;
  const MappedCode* find(uint32_t space, uint64_t address) const;

  const std::vector<Space>& spaces() const { return spaces_; }
  const std::vector<ImageInfo>& images() const { return images_; }
  // Returns the files that replaced other mappings at an unknown point in the trace.
  const std::set<const CodeFile*>& replacing_files() const { return replacers_; }

 private:
  using Code = std::map<uint64_t, MappedCode>;

  std::vector<MappedCode> parts_of(const CodeMapping& mapping);
  void add_shared(const CodeMapping& mapping);
  void add_kernel(const CodeMapping& mapping);
  void add_named_file(const std::string& path);
  void add_change(const Change& change);
  uint32_t add_space(uint32_t pid, uint64_t cr3, Space space);
  uint32_t begin_image(uint32_t pid, uint64_t cr3, std::vector<std::string> command, uint64_t time);
  uint32_t latest_of(uint32_t pid);
  std::optional<SwitchIn> switch_in_at(const Stream& stream, std::optional<uint64_t> time) const;

  const Trace& trace_;
  const BinaryPlaces& places_;
  const BinaryFinder& finder_;
  std::map<std::pair<Binary, std::string>, CodeFile> files_;
  Code shared_;
  std::set<const CodeFile*> replacers_;
  std::vector<ImageInfo> images_;
  std::vector<Space> spaces_;  // space 0 stands for an unknown process
  std::vector<uint32_t> all_;
  std::map<uint32_t, std::vector<uint32_t>> by_pid_;
  std::map<uint64_t, std::vector<uint32_t>> by_cr3_;
};

}  // namespace footfall::pt
