#include "capture/valgrind/recorder.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace footfall {

namespace {

// Valgrind loads itself at this address, and the program must fit below it.
constexpr uint64_t kRecorderAddress = 0x58000000;
// Valgrind loads a position-independent program here from version 3.25 on, and lower before that.
// The limit that follows from this address holds for every version.
constexpr uint64_t kPieBase = 0x4000000;
constexpr rlim_t kMaxStackBytes = rlim_t{8} << 30;

std::string recorder_path() { return helper_path("footfall-recorder"); }

void check_elf(const std::string& path, int fd, std::string_view head) {
  Elf64_Ehdr header{};
  head.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    throw Error(path + " is not an x86-64 program, and Valgrind runs no other kind");
  }
  const uint64_t base = header.e_type == ET_DYN ? kPieBase : 0;
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    const auto at = static_cast<off_t>(header.e_phoff + i * sizeof segment);
    if (::pread(fd, &segment, sizeof segment, at) != sizeof segment) break;
    if (segment.p_type == PT_LOAD && segment.p_vaddr < kRecorderAddress &&
        base + segment.p_vaddr + segment.p_memsz > kRecorderAddress) {
      throw Error(path + " has " + short_bytes(segment.p_memsz) +
                  " of static data, and Valgrind has room for "
                  "1.3 GiB; allocate the large arrays at run time");
    }
  }
}

void check_file(const std::string& path, const std::string& what) {
  if (struct stat status{};
      ::stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0) {
    throw Error(what + " is set-uid or set-gid, which Valgrind cannot honour; run a copy of it");
  }
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, sizeof(Elf64_Ehdr)> buffer{};
  const ssize_t bytes = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
  if (bytes < 0) throw_errno("the recorder must read " + what);
  const std::string_view head(buffer.data(), bytes);
  if (head.starts_with(ELFMAG)) check_elf(path, file.get(), head);
}

}  // namespace

bool has_valgrind_recorder() { return ::access(recorder_path().c_str(), X_OK) == 0; }

void check_valgrind_can_run(const std::string& name) {
  find_program(name, check_file);
  if (!has_valgrind_recorder())
    throw_errno(
        "--engine valgrind needs a footfall that was built where Valgrind was installed; it cannot "
        "run " +
        recorder_path());
}

void start_recorded(Program& program, int socket, bool omits_accesses) {
  rlimit stack{};
  ::getrlimit(RLIMIT_STACK, &stack);
  std::vector<std::string> arguments = {
      recorder_path(),
      "--tool=footfall",
      "--command-line-only=yes",  // keeps VALGRIND_OPTS and .valgrindrc out
      "--quiet",
      "--vgdb=no",
      "--trace-children=yes",
      "--fair-sched=yes",  // or a thread that spins at a barrier starves the others
      "--max-threads=1026",
      "--main-stacksize=" + std::to_string(std::min(stack.rlim_cur, kMaxStackBytes)),
      "--footfall-socket=" + std::to_string(socket)};
  if (omits_accesses) arguments.emplace_back("--footfall-branches");
  arguments.emplace_back("--");
  program.start({std::move(arguments), {}, socket});

  // footfall holds a socket for each live process and a file for each module.
  allow_many_open_files();
}

}  // namespace footfall
