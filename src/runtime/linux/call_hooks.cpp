// The library that `footfall record --timeline` preloads, to hear the calls of code that was built
// with -finstrument-functions. A process without such code never opens a lane.
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <tuple>

#include "runtime/linux/lane_writer.h"
#include "runtime/text.h"

namespace footfall::runtime {

namespace {

// Another module may come to lie where an unloaded one did.
std::atomic<uint64_t> unloadings;

// Those that a lane has been told of, with the latest first.
struct AnnouncedModules {
  struct Range {
    uint64_t start;
    uint64_t bytes;
  };

  uint64_t epoch;
  uint64_t unloadings;
  std::array<Range, 24> ranges;
};

[[gnu::tls_model("initial-exec")]] thread_local std::array<AnnouncedModules, LaneWriter::kLevels>
    told_modules;

void find_build_id(const char* image, LaneModule& module) {
  const auto* file = reinterpret_cast<const ElfW(Ehdr)*>(image);
  if (std::memcmp(file->e_ident, ELFMAG, SELFMAG) != 0) return;
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(image + file->e_phoff);
  for (const auto* segment = segments; segment != segments + file->e_phnum; ++segment) {
    if (segment->p_type != PT_NOTE || segment->p_align != 4) continue;
    std::string_view notes(image + (module.shift + segment->p_vaddr - module.start),
                           segment->p_memsz);
    while (notes.size() >= sizeof(ElfW(Nhdr))) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes.data());
      const std::string_view owner = before(from(notes, sizeof *note), note->n_namesz);
      notes = from(notes, sizeof *note + ((note->n_namesz + 3) & ~3U));
      if (note->n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        const std::string_view id = before(before(notes, note->n_descsz), module.build_id.size());
        module.build_id_bytes = id.size();
        std::ranges::copy(id, module.build_id.begin());
      }
      notes = from(notes, (note->n_descsz + 3) & ~3U);
    }
  }
}

void find_path(const char* loaded_as, LaneModule& module) {
  const size_t most = module.path.size() - 1;
  if (loaded_as[0] == '\0') {
    std::ignore = ::readlink("/proc/self/exe", module.path.data(), most);
  } else if (loaded_as[0] == '/' || ::syscall(SYS_getcwd, module.path.data(), most) < 0) {
    std::ranges::copy(before(loaded_as, most), module.path.begin());
  } else {
    const size_t used = std::strlen(module.path.data());
    module.path[used] = '/';
    std::ranges::copy(before(loaded_as, most - used - 1), module.path.begin() + used + 1);
  }
  if (struct stat status{}; ::stat(module.path.data(), &status) == 0) module.inode = status.st_ino;
}

[[gnu::noinline]] void tell_of_module(LaneWriter& lane, AnnouncedModules& told, void* function) {
  const auto address = reinterpret_cast<uintptr_t>(function);
  if (told.epoch != lane.epoch() || told.unloadings != unloadings)
    told = {lane.epoch(), unloadings, {}};
  auto* known = std::ranges::find_if(told.ranges, [&](AnnouncedModules::Range range) {
    return address - range.start < range.bytes;
  });
  if (known == told.ranges.end()) {
    const int programs = errno;
    LaneModule module{address, 1, 0, 0, 0, {}, {}};
    // It takes no lock, so it is safe in a signal handler and after a fork.
    if (dl_find_object found{}; ::_dl_find_object(function, &found) == 0) {
      module.start = reinterpret_cast<uintptr_t>(found.dlfo_map_start);
      module.bytes = reinterpret_cast<uintptr_t>(found.dlfo_map_end) - module.start;
      module.shift = found.dlfo_link_map->l_addr;
      find_build_id(static_cast<const char*>(found.dlfo_map_start), module);
      find_path(found.dlfo_link_map->l_name, module);
    }
    lane.put(LaneKind::kModule, {reinterpret_cast<const char*>(&module),
                                 offsetof(LaneModule, path) + std::strlen(module.path.data())});
    *--known = {module.start, module.bytes};
    errno = programs;
  }
  std::rotate(told.ranges.begin(), known, known + 1);
}

// While the variable is still there, which the program may clear.
[[gnu::constructor]] void find_recorder_early() { LaneWriter::find_recorder(); }

}  // namespace

}  // namespace footfall::runtime

using namespace footfall::runtime;

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void __cyg_profile_func_enter(void* function, void* /*caller*/) {
  LaneWriter::use([function](LaneWriter& lane) {
    const auto address = reinterpret_cast<uintptr_t>(function);
    AnnouncedModules& told = told_modules[lane.level()];
    if (address - told.ranges[0].start >= told.ranges[0].bytes || told.epoch != lane.epoch() ||
        told.unloadings != unloadings.load(std::memory_order_relaxed)) [[unlikely]] {
      tell_of_module(lane, told, function);
    }
    lane.put(LaneKind::kCall, address);
  });
}

void __cyg_profile_func_exit(void* function, void* /*caller*/) {
  LaneWriter::use([function](LaneWriter& lane) {
    lane.put(LaneKind::kReturn, reinterpret_cast<uintptr_t>(function));
  });
}

int dlclose(void* handle) noexcept {
  const int result = reinterpret_cast<int (*)(void*)>(::dlsym(RTLD_NEXT, "dlclose"))(handle);
  ++unloadings;
  return result;
}
}
// NOLINTEND(bugprone-reserved-identifier)
#pragma GCC visibility pop
