#include "capture/native/supervisor/arena_mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

ArenaShape shape_for(pid_t tid) {
  rlimit addresses{};
  rlimit files{};
  ::prlimit(tid, RLIMIT_AS, nullptr, &addresses);
  ::getrlimit(RLIMIT_FSIZE, &files);
  const uint64_t bytes = ArenaShape{}.bytes();
  ArenaShape shape =
      addresses.rlim_cur / 8 < bytes || files.rlim_cur < bytes ? ArenaShape::small() : ArenaShape{};
  shape.address = arena_address();
  return shape;
}

}  // namespace

std::shared_ptr<Arena> map_arena(pid_t tid, uint64_t name, const InjectCall& call) {
  const ArenaShape shape = shape_for(tid);
  const uint64_t fd = call(SYS_memfd_create, {name, MFD_CLOEXEC});
  const std::string path = proc_path(tid, "fd/") + std::to_string(fd);
  Descriptor file(is_failure(fd) ? -1 : ::open(path.c_str(), O_RDWR | O_CLOEXEC));
  int problem = is_failure(fd) ? static_cast<int>(-fd) : !file ? errno : 0;
  const auto map = [&](uint64_t offset, uint64_t bytes, uint64_t protection) {
    if (problem != 0) return;
    const uint64_t result =
        call(SYS_mmap, {shape.address + offset, bytes, protection,
                        MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE, fd, offset});
    if (!is_failure(result)) return;
    problem = static_cast<int>(-result);
    if (offset != 0) call(SYS_munmap, {shape.address, offset});
  };
  map(0, shape.code_bytes, PROT_READ | PROT_EXEC);
  map(shape.code_bytes, shape.bytes() - shape.code_bytes, PROT_READ | PROT_WRITE);
  // The file is still empty, since after mlockall() the kernel would have filled all of it.
  if (problem == 0) {
    call(SYS_munlock, {shape.address, shape.bytes()});
    call(SYS_madvise, {shape.address, shape.bytes(), MADV_DONTDUMP});
    if (::ftruncate(file.get(), static_cast<off_t>(shape.bytes())) != 0) {
      problem = errno;
      call(SYS_munmap, {shape.address, shape.bytes()});
    }
  }
  if (!is_failure(fd)) call(SYS_close, {fd});
  if (problem != 0)
    throw Error(describe_errno("the recorder cannot share memory with it", problem));
  return std::make_shared<Arena>(std::move(file), shape, watched_system_calls());
}

// The vDSO and the loader are small, and lie near the end.
BorrowedCode borrow_code(pid_t tid, const ProgramMemory& memory) {
  constexpr uint64_t kMostBytes = 1 << 20;
  const std::vector<Mapping> all = mappings_of(tid);
  for (auto one = all.rbegin(); one != all.rend(); ++one) {
    if (one->protection != (PROT_READ | PROT_EXEC) || one->is_shared ||
        (one->inode == 0 && one->name != "[vdso]"))
      continue;
    const std::string code = memory.read(one->start, std::min(one->end - one->start, kMostBytes));
    const size_t call = code.find("\x0f\x05");
    const size_t zero = code.find('\0');
    if (call != code.npos && zero != code.npos) return {one->start + call, one->start + zero};
  }
  throw Error("it has no instruction for a system call");
}

uint64_t free_arena_address(const std::vector<Mapping>& mappings) {
  constexpr uint64_t kStep = uint64_t{8} << 30;
  uint64_t address = 0x7ef0'0000'0000;
  for (auto one = mappings.rbegin(); one != mappings.rend(); ++one) {
    if (one->start < address + kStep && one->end > address)
      address = (one->start / kStep - 1) * kStep;
  }
  return address;
}

}  // namespace footfall::native
