#include "capture/native/supervisor/startup.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>

#include "base/bytes.h"
#include "capture/native/supervisor/arena_mapping.h"
#include "capture/native/supervisor/placement.h"

namespace footfall::native {

namespace {

// Until the arena is there, the program's first instruction lends its place to a system call.
class FirstInstruction {
 public:
  FirstInstruction(Tracee& thread, const ProgramMemory& memory)
      : thread_(thread),
        memory_(memory),
        address_(thread.registers().rip),
        original_(memory.read(address_, 2)) {
    if (!memory.write(address_, "\x0f\x05")) throw_errno("the recorder cannot write its memory");
  }
  FirstInstruction(const FirstInstruction&) = delete;
  FirstInstruction& operator=(const FirstInstruction&) = delete;
  ~FirstInstruction() { memory_.write(address_, original_); }

  uint64_t call(long number, const std::array<uint64_t, 6>& arguments) {
    return thread_.inject(address_, number, arguments);
  }

  bool move(uint64_t start, uint64_t bytes, uint64_t to) {
    if (call(SYS_mremap, {start, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to}) != to)
      return false;
    if (address_ - start < bytes) address_ += to - start;
    return true;
  }

 private:
  Tracee& thread_;
  const ProgramMemory& memory_;
  uint64_t address_;
  std::string original_;
};

// What the kernel has put on a new program's stack.
struct InitialStack {
  InitialStack(const ProgramMemory& memory, uint64_t start, uint64_t end) {
    const std::string bytes = memory.read(start, end - start);
    ByteReader words(bytes);
    const auto text_at = [&](uint64_t address) {
      return std::string(
          bytes.substr(address - start, bytes.find('\0', address - start) - (address - start)));
    };
    words.fixed<uint64_t>();
    for (std::vector<std::string>* list : {&arguments, &environment}) {
      while (const auto address = words.fixed<uint64_t>()) list->push_back(text_at(address));
    }
    for (Elf64_auxv_t entry{}; (entry = words.fixed<Elf64_auxv_t>()).a_type != AT_NULL;)
      vector.push_back(entry);
    random = memory.read(at(AT_RANDOM), 16);
    platform = text_at(at(AT_PLATFORM));
    path = text_at(at(AT_EXECFN));
  }

  uint64_t& at(uint64_t type) {
    const auto found = std::ranges::find(vector, type, &Elf64_auxv_t::a_type);
    return found != vector.end() ? found->a_un.a_val : (absent = 0);
  }

  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::vector<Elf64_auxv_t> vector;
  std::string random;
  std::string platform;
  std::string path;
  uint64_t absent = 0;
};

// The kernel puts a script's interpreter before the script. The user knows the process by the
// script.
std::vector<std::string> command_of(pid_t tid, const InitialStack& stack) {
  const std::string process = "/proc/" + std::to_string(tid);
  const std::string file = process + (stack.path.starts_with('/') ? "/root" : "/cwd/") + stack.path;
  const auto script = std::ranges::find(stack.arguments, stack.path);
  std::error_code ignored;
  if (script == stack.arguments.end() ||
      std::filesystem::equivalent(file, process + "/exe", ignored))
    return stack.arguments;
  return {script, stack.arguments.end()};
}

// The fields of /proc/PID/stat that PR_SET_MM_MAP must be given again.
prctl_mm_map kernels_view(pid_t tid) {
  const std::string stat = read_proc_file(tid, "stat");
  std::istringstream in(stat.substr(stat.rfind(')') + 1));
  std::vector<uint64_t> fields(3);
  for (std::string word; in >> word;) fields.push_back(std::strtoull(word.c_str(), nullptr, 10));
  fields.resize(std::max<size_t>(fields.size(), 48));
  prctl_mm_map view{};
  view.start_code = fields[26];
  view.end_code = fields[27];
  view.start_data = fields[45];
  view.end_data = fields[46];
  view.start_brk = view.brk = fields[47];
  view.exe_fd = UINT32_MAX;
  return view;
}

class Relocator {
 public:
  Relocator(Tracee& thread, const ProgramMemory& memory, FirstInstruction& first)
      : thread_(thread),
        memory_(memory),
        first_(first),
        mappings_(mappings_of(thread.tid())),
        view_(kernels_view(thread.tid())) {}

  ProgramStart run(const Start& options) {
    user_regs_struct& registers = thread_.registers();
    const Range old_stack = range_of(
        [&](const Mapping& one) { return one.start <= registers.rsp && registers.rsp < one.end; });
    InitialStack stack(memory_, registers.rsp, old_stack.end);
    if (options.isa != ProgramIsa::kHost) stack.at(AT_HWCAP2) = 0;

    const Range program = move_file(stack.at(AT_PHDR), Placement::kProgramAddress);
    for (const uint64_t type : {AT_PHDR, AT_ENTRY}) stack.at(type) += program.shift;
    for (__u64* address : {&view_.start_code, &view_.end_code, &view_.start_data, &view_.end_data})
      *address += program.shift;
    constexpr uint64_t kLoaderRoom = 4 << 20;
    const Range loader =
        stack.at(AT_BASE) != 0 ? move_file(stack.at(AT_BASE), Placement::kMappingsEnd) : program;
    stack.at(AT_BASE) += loader.shift;
    registers.rip += loader.shift;
    // The vDSO finds the kernel's data by its distance from that.
    Range vdso = range_of(
        [](const Mapping& one) { return one.name.starts_with("[vvar") || one.name == "[vdso]"; });
    move(vdso, Placement::kMappingsEnd + kLoaderRoom);
    stack.at(AT_SYSINFO_EHDR) += vdso.shift;
    if (options.hides_vdso)
      std::erase_if(stack.vector,
                    [](const Elf64_auxv_t& entry) { return entry.a_type == AT_SYSINFO_EHDR; });

    Range new_stack = old_stack;
    move(new_stack, Placement::kStackEnd - (old_stack.end - old_stack.start));
    const uint64_t stack_end = old_stack.end + new_stack.shift;
    write_stack(stack, old_stack.start + new_stack.shift, stack_end);

    // This also tells the kernel where the command line is now. It needs no privilege.
    const uint64_t old_break = view_.brk;
    view_.start_brk = view_.brk = program.end + program.shift;
    const uint64_t scratch = registers.rsp - 2 * sizeof view_;
    memory_.write_value(scratch, view_);
    const bool has_moved =
        first_.call(SYS_prctl, {PR_SET_MM, PR_SET_MM_MAP, scratch, sizeof view_}) == 0;
    memory_.write_value(scratch, prctl_mm_map{});
    return {command_of(thread_.tid(), stack), has_moved ? view_.brk : old_break, stack_end,
            stack.at(AT_ENTRY)};
  }

 private:
  struct Range {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    uint64_t shift = 0;  // how far it has been moved
  };

  template <class IsPart>
  Range range_of(IsPart is_part) const {
    Range range;
    for (const Mapping& one : mappings_) {
      if (is_part(one)) range = {std::min(range.start, one.start), std::max(range.end, one.end)};
    }
    return range;
  }

  // A range stays where it is if its place is taken, or if the kernel has sealed it.
  void move(Range& range, uint64_t to) {
    const uint64_t to_end = to + (range.end - range.start);
    if (range.end == 0 ||
        range_of([&](const Mapping& one) { return one.start < to_end && to < one.end; }).end != 0)
      return;
    for (Mapping& one : mappings_) {
      if (one.start < range.start || one.end > range.end) continue;
      const uint64_t bytes = one.end - one.start;
      const uint64_t place = to + (one.start - range.start);
      if (!first_.move(one.start, bytes, place)) return;
      range.shift = to - range.start;
      one.start = place;
      one.end = place + bytes;
    }
  }

  // The ELF file that has `address` in its first mapping. One that is not position-independent
  // stays.
  Range move_file(uint64_t address, uint64_t to) {
    const uint64_t start = range_of([&](const Mapping& one) {
                             return one.start <= address && address < one.end;
                           }).start;
    const Elf64_Ehdr header = memory_.read<Elf64_Ehdr>(start).value_or(Elf64_Ehdr{});
    Range linked;
    for (size_t i = 0; header.e_ident[EI_MAG1] == ELFMAG1 && i < header.e_phnum; ++i) {
      const auto segment =
          memory_.read<Elf64_Phdr>(start + header.e_phoff + i * sizeof(Elf64_Phdr));
      if (segment && segment->p_type == PT_LOAD)
        linked = {std::min(linked.start, segment->p_vaddr / kPageBytes * kPageBytes),
                  std::max(linked.end, round_up(segment->p_vaddr + segment->p_memsz))};
    }
    if (linked.end == 0) return {start, view_.brk};
    Range range{start, start + (linked.end - linked.start)};
    if (header.e_type == ET_DYN) move(range, to);
    return range;
  }

  // From the stack pointer upwards: the pointers, a gap, and the texts. Each part's room is rounded
  // up far enough that a usual environment moves nothing.
  void write_stack(InitialStack& stack, uint64_t start, uint64_t end) {
    constexpr uint64_t kPointerRoom = 4 << 10;
    constexpr uint64_t kWholeRoom = 32 << 10;
    std::string texts = stack.random + stack.platform + '\0';
    std::vector<uint64_t> words = {stack.arguments.size()};
    std::array<uint64_t, 3> bounds = {texts.size()};
    for (size_t i = 1;
         const std::vector<std::string>* list : {&stack.arguments, &stack.environment}) {
      for (const std::string& text : *list) {
        words.push_back(texts.size());
        texts.append(text) += '\0';
      }
      words.push_back(0);
      bounds[i++] = texts.size();
    }
    texts.append(stack.path).append(sizeof(uint64_t), '\0');
    const uint64_t pointer_bytes =
        round_up((words.size() + 2 * stack.vector.size() + 2) * sizeof(uint64_t), kPointerRoom);
    const uint64_t pointer =
        std::max(end - round_up(pointer_bytes + texts.size(), kWholeRoom), start + kPageBytes);
    const uint64_t texts_at = std::min(pointer + pointer_bytes, end - texts.size());

    for (uint64_t& word : std::span(words).subspan(1)) word += word != 0 ? texts_at : 0;
    stack.at(AT_RANDOM) = texts_at;
    stack.at(AT_PLATFORM) = texts_at + stack.random.size();
    stack.at(AT_EXECFN) = texts_at + bounds[2];
    view_.start_stack = pointer;
    view_.arg_start = texts_at + bounds[0];
    view_.arg_end = view_.env_start = texts_at + bounds[1];
    view_.env_end = texts_at + bounds[2];
    view_.auxv = std::bit_cast<__u64*>(pointer + words.size() * sizeof(uint64_t));
    view_.auxv_size = (stack.vector.size() + 1) * sizeof(Elf64_auxv_t);
    for (const Elf64_auxv_t& entry : stack.vector)
      words.insert(words.end(), {entry.a_type, entry.a_un.a_val});

    std::string image(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t));
    image.resize(texts_at - pointer);
    image += texts;
    image.resize(end - pointer);
    memory_.write(pointer, image);
    thread_.registers().rsp = pointer;
  }

  Tracee& thread_;
  const ProgramMemory& memory_;
  FirstInstruction& first_;
  std::vector<Mapping> mappings_;
  prctl_mm_map view_;
};

}  // namespace

ProgramStart prepare_program(Tracee& thread, const ProgramMemory& memory, const Start& options) {
  FirstInstruction first(thread, memory);
  // This comes first, because the kernel may have put the loader where the arena goes.
  ProgramStart start = Relocator(thread, memory, first).run(options);
  const uint64_t name = thread.registers().rsp - kPageBytes;
  memory.write(name, {"footfall", sizeof "footfall"});
  start.arena = map_arena(thread.tid(), name, std::bind_front(&FirstInstruction::call, &first));
  return start;
}

uint64_t heap_start_of(pid_t tid) { return kernels_view(tid).start_brk; }

uint64_t entry_point_of(pid_t tid) {
  const std::string vector = read_proc_file(tid, "auxv");
  for (ByteReader entries(vector); !entries.empty();) {
    if (const auto entry = entries.fixed<Elf64_auxv_t>(); entry.a_type == AT_ENTRY)
      return entry.a_un.a_val;
  }
  return 0;
}

void repeat_exec(Tracee& thread) {
  const ProgramMemory memory(thread.tid());
  const user_regs_struct first = thread.registers();
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink(proc_path(thread.tid(), "exe"), ignored);
  const uint64_t name = first.rsp - 2 * kPageBytes;
  memory.write(name, path + '\0');
  const uint64_t arguments = first.rsp + sizeof(uint64_t);
  const uint64_t count = memory.read<uint64_t>(first.rsp).value_or(0);
  thread.enter_call(borrow_code(thread.tid(), memory).system_call, SYS_execve,
                    {name, arguments, arguments + (count + 1) * sizeof(uint64_t)});
  thread.registers().rip = first.rip;
}

}  // namespace footfall::native
