#include "symbols/symbolizer.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "model/execution.h"
#include "model/function_name.h"
#include "symbols/source_map.h"
#include "symbols/symbol_table.h"

namespace footfall {

namespace {

// libdw maps a file and reads it as it goes, so a plug-in that is overwritten in place would give
// wrong names, or SIGBUS. This puts a copy in the mapping's place. The system's own files, which
// are replaced by renaming, and huge ones are not worth the memory.
void detach_from_file(Elf* elf, std::string_view path) {
  constexpr size_t kMaxCopiedBytes = 64 << 20;
  size_t bytes = 0;
  char* mapped = elf_rawfile(elf, &bytes);
  if (mapped == nullptr || reinterpret_cast<uintptr_t>(mapped) % ::getpagesize() != 0 ||
      bytes > kMaxCopiedBytes || path.starts_with("/usr/") || path.starts_with("/lib")) {
    return;
  }
  void* copy = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return;
  std::memcpy(copy, mapped, bytes);
  if (::mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, mapped) == MAP_FAILED)
    ::munmap(copy, bytes);
}

bool has_section(Elf* elf, std::string_view wanted) {
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  GElf_Shdr header;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const char* const name = gelf_getshdr(section, &header) != nullptr
                                 ? elf_strptr(elf, names, header.sh_name)
                                 : nullptr;
    if (name != nullptr && name == wanted && header.sh_size > 0) return true;
  }
  return false;
}

class ElfModule final : public Module {
 public:
  // This does not use the catalog, so it may run on another thread. enter_catalog() comes next.
  ElfModule(Catalog& catalog, std::string path, Descriptor file, int64_t built_ns, char* debug_path,
            const std::vector<std::string>& folders)
      : catalog_(catalog), path_(std::move(path)), debug_path_(debug_path) {
    if (!file) return;
    session_.reset(dwfl_begin(&callbacks_));
    Dwfl_Module* module =
        dwfl_report_elf(session_.get(), path_.c_str(), path_.c_str(), file.get(), 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
    if (module == nullptr) return;
    file.release();  // the session closes it
    module_ = module;
    load(module);
    symbols_.emplace(module);
    const auto on_file = [&catalog, built_ns](const std::string& source,
                                              const std::string& digest) {
      catalog.note_origin(source, {digest, built_ns});
    };
    const auto on_problem = [this](const std::string& problem) { problems.insert(problem); };
    sources_.emplace(module, path_, folders, SourceMap::Listeners{on_file, on_problem});
  }

  void enter_catalog() { unnamed_ = catalog_.intern(Function{"", path_, ""}); }

  FunctionId function_at(uint64_t file_offset) override {
    const std::optional<uint64_t> address = address_of(file_offset);
    return address ? function_of_address(*address) : unnamed_;
  }

  FunctionId function_of_address(uint64_t address) override {
    const SymbolTable::Symbol* symbol = symbols_ ? symbols_->find(address) : nullptr;
    if (symbol == nullptr) return unnamed_;
    const auto [found, added] = functions_.try_emplace(symbol);
    if (added) {
      const std::string name =
          demangle(symbol->name) + std::string(symbol->is_resolver ? kResolverSuffix : "");
      found->second = catalog_.intern(Function{name, path_, sources_->file_at(symbol->start)});
    }
    return found->second;
  }

  SourceLineId line_at(uint64_t file_offset) override {
    const std::optional<uint64_t> address = address_of(file_offset);
    return address ? line_of(*address) : SourceLineId{};
  }

  SourceLineId line_of(uint64_t address) override { return known_line(address).line; }

  FunctionId inlined_at(uint64_t file_offset) override {
    const std::optional<uint64_t> address = address_of(file_offset);
    const char* const name = address ? known_line(*address).inlined_function : nullptr;
    if (name == nullptr) return {};
    const auto [found, added] = inlined_.try_emplace(name);
    if (added) found->second = catalog_.intern(Function{demangle(name), path_, ""});
    return found->second;
  }

  DebugUnit* unit_at(uint64_t address) override {
    return sources_ ? sources_->unit_at(address) : nullptr;
  }

  const ImportedSymbol* import_at(uint64_t slot) override {
    if (module_ == nullptr) return nullptr;
    if (!imports_) imports_ = imports_of(module_);
    const auto found = imports_->find(slot);
    return found != imports_->end() ? &found->second : nullptr;
  }

  uint64_t variable_named(const std::string& name) override {
    if (variable_addresses_.empty()) {
      for (const Variable& variable : layout_.variables) {
        const auto [found, added] =
            variable_addresses_.try_emplace(variable.name, layout_.start + variable.address);
        if (!added) found->second = 0;
      }
    }
    const auto found = variable_addresses_.find(name);
    return found != variable_addresses_.end() ? found->second : 0;
  }

  std::vector<DebugUnit*> units() override {
    return sources_ ? sources_->units() : std::vector<DebugUnit*>();
  }

  bool has_lines() const override { return sources_ && !sources_->is_empty(); }

  std::optional<uint64_t> offset_of(uint64_t address) const override {
    for (const Segment& segment : segments_) {
      const uint64_t into = address - segment.address;
      if (into < segment.bytes) return segment.file_offset + into;
    }
    return std::nullopt;
  }

  std::string_view bytes_from(uint64_t address) const override {
    return content_.substr(std::min(offset_of(address).value_or(SIZE_MAX), content_.size()));
  }

  std::set<uint64_t> addresses_named(std::string_view name) override {
    std::set<uint64_t> addresses;
    for (int i = 1, count = module_ != nullptr ? dwfl_module_getsymtab(module_) : 0; i < count;
         ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* spelled =
          dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (spelled == nullptr || symbol.st_shndx == SHN_UNDEF ||
          GELF_ST_TYPE(symbol.st_info) == STT_FILE)
        continue;
      const std::string plain = demangle(spelled);
      if (spelled == name || plain == name ||
          (plain.starts_with(std::string(name) + "(") && !plain.ends_with(']')))
        addresses.insert(address);
    }
    return addresses;
  }

  Holder holder_of(uint64_t address) override {
    const FunctionId named = function_of_address(address);
    const auto [start, end] = extent_of(address);
    if (start >= end) return {named, std::nullopt};
    if (named != unnamed_) return {named, start};
    const auto [found, added] = nameless_.try_emplace(start);
    if (added) {
      found->second = catalog_.intern(
          Function{fmt::format("[{:#x} in {}]", start, base_name(path_)), path_, ""});
    }
    return {found->second, start};
  }

  std::optional<uint64_t> address_of(uint64_t file_offset) const override {
    for (const Segment& segment : segments_) {
      const uint64_t into = file_offset - segment.file_offset;
      if (into < segment.bytes) return segment.address + into;
    }
    return std::nullopt;
  }

  std::vector<Place> frames_at(uint64_t file_offset) override {
    std::vector<Place> frames;
    const std::optional<uint64_t> address = address_of(file_offset);
    if (address) {
      for (const auto& [name, line] : sources_->frames_at(*address)) {
        frames.push_back({name != nullptr
                              ? catalog_.intern(Function{demangle(name), path_, line.file})
                              : unnamed_,
                          catalog_.intern(line)});
      }
    }
    if (frames.empty()) frames.emplace_back();
    frames.back().function = address ? holder_of(*address).function : unnamed_;
    return frames;
  }

  const FrameRule* rule_at(uint64_t file_offset) override {
    const auto [found, added] = rules_.try_emplace(file_offset);
    std::optional<FrameRule>& rule = found->second;
    if (const std::optional<uint64_t> address = address_of(file_offset); added && address) {
      rule = frame_rule_at(module_, *address);
      // glibc ends the rules of clone() before its system call, since the child must not follow
      // them.
      constexpr size_t kAfterCallBytes = 12;
      for (size_t back = 0; !rule && machine_ == EM_X86_64 && back < kAfterCallBytes; ++back) {
        if (content_.substr(std::min(file_offset - back, content_.size()), 2) == "\x0f\x05")
          rule = frame_rule_at(module_, *address - back - 1);
      }
      // The dynamic linker's entry has no rule.
      constexpr uint64_t kEntryBytes = 64;
      if (!rule && *address - entry_ < kEntryBytes) rule.emplace().is_outermost = true;
    }
    return rule ? &*rule : nullptr;
  }

  Code code_at(uint64_t file_offset) override {
    const std::optional<uint64_t> address = address_of(file_offset);
    if (!address) return {machine_, file_offset, 0, {}};
    const auto [start, end] = extent_of(*address);
    const uint64_t offset = file_offset - (*address - start);
    return {machine_, offset, start,
            content_.substr(std::min(offset, content_.size()), end - start)};
  }

  const Layout& layout(KindOf kind_of) override {
    if (module_ == nullptr || std::exchange(has_read_symbols_, true)) return layout_;
    layout_.variables = variables_of(module_);
    for (Variable& variable : layout_.variables) variable.address -= layout_.start;
    for (int i = 1, count = dwfl_module_getsymtab(module_); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name =
          dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
          symbol.st_shndx == SHN_UNDEF)
        continue;
      if (const std::optional<uint32_t> kind = kind_of(name))
        layout_.watched.emplace_back(address - layout_.start, *kind);
    }
    return layout_;
  }

 private:
  struct Segment {
    uint64_t file_offset;
    uint64_t bytes;
    uint64_t address;
  };

  struct KnownLine {
    SourceLineId line{};
    const char* inlined_function = nullptr;
  };

  KnownLine known_line(uint64_t address) {
    if (!has_lines()) return {};
    const auto [found, added] = lines_.try_emplace(address);
    if (added) {
      const SourceMap::Frame frame = sources_->line_at(address);
      found->second = {catalog_.intern(frame.line), frame.inlined_function};
    }
    return found->second;
  }

  // The addresses of its symbol, or else of its entry in the unwinding table; or none.
  std::pair<uint64_t, uint64_t> extent_of(uint64_t address) {
    if (!symbols_) return {};
    if (const SymbolTable::Symbol* symbol = symbols_->find(address))
      return {symbol->start, symbol->end};
    if (starts_.empty()) starts_ = function_starts(unwinding_index_, unwinding_index_address_);
    const auto after = std::ranges::upper_bound(starts_, address);
    const std::optional<uint64_t> offset = offset_of(address);
    if (after == starts_.begin() || !offset || rule_at(*offset) == nullptr) return {};
    return {after[-1], after != starts_.end() ? *after : address + 1};
  }

  void load(Dwfl_Module* module) {
    GElf_Addr bias = 0;
    Elf* elf = dwfl_module_getelf(module, &bias);
    detach_from_file(elf, path_);
    size_t bytes = 0;
    const char* content = elf_rawfile(elf, &bytes);
    content_ = {content, bytes};
    if (GElf_Ehdr header; gelf_getehdr(elf, &header) != nullptr) {
      machine_ = header.e_machine;
      entry_ = header.e_entry + bias;
    }
    layout_.has_restartable_sequences = has_section(elf, "__rseq_cs");
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
      if (segment.p_type == PT_GNU_EH_FRAME) {
        unwinding_index_ =
            content_.substr(std::min(segment.p_offset, content_.size()), segment.p_filesz);
        unwinding_index_address_ = segment.p_vaddr + bias;
      }
      if (segment.p_type != PT_LOAD) continue;
      segments_.push_back({segment.p_offset, segment.p_filesz, segment.p_vaddr + bias});
      const Segment& added = segments_.back();
      if (segments_.size() == 1) layout_.start = added.address - added.file_offset;
      if ((segment.p_flags & PF_X) != 0)
        layout_.code_shift = added.address - layout_.start - added.file_offset;
      layout_.bytes = added.address + segment.p_memsz - layout_.start;
    }
  }

  Catalog& catalog_;
  std::string path_;
  FunctionId unnamed_{};
  char* debug_path_;
  Dwfl_Callbacks callbacks_{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                            dwfl_offline_section_address, &debug_path_};
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  std::vector<Segment> segments_;
  std::string_view content_;
  std::string_view unwinding_index_;
  uint64_t unwinding_index_address_ = 0;
  std::vector<uint64_t> starts_;
  uint16_t machine_ = 0;
  uint64_t entry_ = 0;
  Layout layout_;
  bool has_read_symbols_ = false;
  std::optional<SymbolTable> symbols_;  // these two are there if any segment is
  std::optional<SourceMap> sources_;
  boost::unordered_flat_map<const SymbolTable::Symbol*, FunctionId> functions_;
  boost::unordered_flat_map<uint64_t, FunctionId> nameless_;  // by their starts
  boost::unordered_flat_map<uint64_t, KnownLine> lines_;
  boost::unordered_flat_map<const char*, FunctionId> inlined_;
  boost::unordered_flat_map<std::string_view, uint64_t> variable_addresses_;
  std::optional<std::unordered_map<uint64_t, ImportedSymbol>> imports_;
  std::unordered_map<uint64_t, std::optional<FrameRule>> rules_;
};

}  // namespace

void place_block(Module& module, uint64_t address, Block& block) {
  block.places.clear();
  block.function_offset.reset();
  for (const uint8_t length : block.lengths) {
    const Module::Holder holder = module.holder_of(address);
    if (block.places.empty() && holder.start) block.function_offset = address - *holder.start;
    block.places.push_back({holder.function, module.line_of(address)});
    address += length;
  }
}

struct Symbolizer::ReadAhead {
  Version version;
  Descriptor file;
  std::unique_ptr<ElfModule> module;
  ThreadPool pool{2};
  std::optional<ThreadPool::Task> task;
};

Symbolizer::~Symbolizer() = default;

Symbolizer::Version Symbolizer::version_of(const std::string& path, uint64_t inode,
                                           const Descriptor& file) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) status = {};
  return {path, inode, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          status.st_size};
}

void Symbolizer::read_c_library_ahead() {
  Dl_info own{};
  std::error_code ignored;
  if (::dladdr(reinterpret_cast<void*>(&::getppid), &own) == 0) return;
  const std::string path = std::filesystem::canonical(own.dli_fname, ignored);
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return;
  ReadAhead& ahead = *(ahead_ = std::make_unique<ReadAhead>());
  ahead.version = version_of(path, status.st_ino, file);
  ahead.file = std::move(file);
  const auto read = [this, &ahead, path] {
    ahead.module =
        std::make_unique<ElfModule>(catalog_, path, std::move(ahead.file),
                                    std::get<2>(ahead.version), debug_path_.data(), folders_);
  };
  ahead.task.emplace(ahead.pool, read).offer();
}

Symbolizer::Symbolizer(Catalog& catalog, const std::vector<std::string>& search_paths)
    : catalog_(catalog), folders_(search_paths) {
  for (const std::string& folder : search_paths) {
    debug_path_ += std::filesystem::absolute(folder).string() + ":";
  }
  debug_path_ += ":.debug:/usr/lib/debug";
  // libdw would ask these servers about every stripped file, and stall the program meanwhile.
  ::unsetenv("DEBUGINFOD_URLS");
}

std::vector<std::string> Symbolizer::problems() const {
  std::vector<std::string> all;
  for (const auto& [version, module] : modules_)
    all.insert(all.end(), module->problems.begin(), module->problems.end());
  return all;
}

Module& Symbolizer::open(const std::string& path, uint64_t inode, Descriptor file) {
  struct stat status {};
  // The program itself may no longer have the file: it has deleted it, or given up its rights.
  if (!file && ::stat(path.c_str(), &status) == 0 && status.st_ino == inode &&
      S_ISREG(status.st_mode)) {
    file = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  }
  if (!file) {
    const auto first = modules_.lower_bound({path, inode, INT64_MIN, 0});
    const auto after = modules_.upper_bound({path, inode, INT64_MAX, 0});
    if (first != after) return *std::prev(after)->second;
  }
  const Version version = version_of(path, inode, file);
  std::unique_ptr<Module>& module = modules_[version];
  if (module) return *module;
  std::unique_ptr<ElfModule> read;
  if (ahead_ && ahead_->version == version) {
    ahead_->task.reset();
    read = std::move(std::exchange(ahead_, nullptr)->module);
  }
  if (!read)
    read = std::make_unique<ElfModule>(catalog_, path, std::move(file), std::get<2>(version),
                                       debug_path_.data(), folders_);
  read->enter_catalog();
  return *(module = std::move(read));
}

}  // namespace footfall
