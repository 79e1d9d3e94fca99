#include "symbols/binary_finder.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/bytes.h"
#include "base/text.h"

namespace footfall {

namespace {

constexpr std::string_view kVdso = "[vdso]";

// A path from a profile may lead to a device, which must not be opened.
Descriptor open_regular(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Descriptor copy_of_vdso() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  Descriptor file(::memfd_create("vdso", MFD_CLOEXEC));
  if (header == nullptr || !file) return {};
  const size_t bytes = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  write_all(file.get(), {reinterpret_cast<const char*>(header), bytes}, "a copy of the vDSO");
  return file;
}

// Nothing unless it is ELF and has its code: a separate debug file has the same id.
std::optional<std::string> build_id_in(const Descriptor& file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(
      file ? elf_begin(file.get(), ELF_C_READ, nullptr) : nullptr, elf_end);
  bool has_code = false;
  GElf_Phdr segment;
  for (int i = 0; elf && gelf_getphdr(elf.get(), i, &segment) != nullptr; ++i) {
    has_code |= segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
                segment.p_filesz > segment.p_memsz / 2;
  }
  if (!has_code) return std::nullopt;
  const void* id = nullptr;
  const ssize_t bytes = dwelf_elf_gnu_build_id(elf.get(), &id);
  return bytes > 0 ? hexadecimal({static_cast<const char*>(id), static_cast<size_t>(bytes)}) : "";
}

std::string under_build_id(const std::string& folder, const std::string& build_id) {
  if (build_id.size() <= 2) return "";
  return folder + "/.build-id/" + build_id.substr(0, 2) + "/" + build_id.substr(2);
}

enum class BuildMatch { kOther, kUnproven, kSame };

// A linker's new file often gets the inode of the one that it has just removed.
BuildMatch likeness_by_inode(const Binary& binary, const Descriptor& file,
                             bool is_from_this_machine) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0 || status.st_ino != binary.inode) return BuildMatch::kOther;
  long generation = 0;
  if (::ioctl(file.get(), FS_IOC_GETVERSION, &generation) != 0) return BuildMatch::kUnproven;
  // Files that came with a disk's image have none.
  if (binary.generation == 0)
    return generation == 0 && is_from_this_machine ? BuildMatch::kSame : BuildMatch::kUnproven;
  return static_cast<uint32_t>(generation) == static_cast<uint32_t>(binary.generation)
             ? BuildMatch::kSame
             : BuildMatch::kOther;
}

}  // namespace

BinaryFinder::BinaryFinder(Catalog& catalog, BinaryPlaces places)
    : places_(std::move(places)), symbolizer_(catalog, places_.folders) {}

std::string BinaryFinder::in_perf_cache(const std::string& build_id, std::string_view name) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || build_id.size() <= 2) return "";
  return under_build_id(home + std::string("/.debug"), build_id).append("/").append(name);
}

BinaryFinder::Found BinaryFinder::find(const Binary& binary,
                                       std::span<const std::string> further_paths,
                                       bool is_from_this_machine) {
  Located found = locate(binary, further_paths, is_from_this_machine, false);
  Module* const module = found.file ? &open(binary.path, std::move(found.file)) : nullptr;
  return {module, found.build_id, found.doubt};
}

BinaryFinder::Located BinaryFinder::locate(const Binary& binary,
                                           std::span<const std::string> further_paths,
                                           bool is_from_this_machine, bool trusts_path) const {
  const std::string name(base_name(binary.path));
  const bool has_id = !binary.build_id.empty();
  std::vector<std::string> paths(further_paths.begin(), further_paths.end());
  paths.insert(paths.begin(), binary.path);
  paths.push_back(in_perf_cache(binary.build_id, binary.path == kVdso ? "vdso" : "elf"));
  const size_t first_offered = paths.size();
  for (const std::string& file : places_.files) {
    if (has_id || base_name(file) == name) paths.push_back(file);
  }
  for (const std::string& folder : places_.folders) {
    const std::string by_id = under_build_id(folder, binary.build_id);
    paths.insert(paths.end(), {by_id, by_id.empty() ? "" : by_id + "/elf",
                               (folder + "/").append(binary.path), (folder + "/").append(name)});
  }

  const bool is_trusted = trusts_path && !has_id && binary.inode == 0;
  // What the user names comes before what happens to be there.
  if (is_trusted)
    std::rotate(paths.begin(), paths.begin() + static_cast<ptrdiff_t>(first_offered), paths.end());

  std::string doubt;
  for (size_t i = 0; i < paths.size(); ++i) {
    Descriptor file = paths[i] == kVdso ? copy_of_vdso() : open_regular(paths[i]);
    const std::optional<std::string> id = build_id_in(file);
    if (!id) continue;
    BuildMatch likeness = !has_id ? likeness_by_inode(binary, file, is_from_this_machine)
                          : is_same_build(binary.build_id, *id) ? BuildMatch::kSame
                                                                : BuildMatch::kOther;
    if (!has_id && (is_trusted || i >= first_offered))
      likeness = std::max(likeness, BuildMatch::kUnproven);
    if (likeness != BuildMatch::kOther) {
      return {std::move(file), *id,
              likeness == BuildMatch::kSame
                  ? ""
                  : "no build id was recorded, so " + paths[i] + " may be another version"};
    }
    if (base_name(paths[i]) != name) continue;
    doubt = has_id ? paths[i] + " is another build; name the recorded one with --elf"
                   : "nothing shows that the file here is the recorded one; if it is, name it with "
                     "--elf";
  }
  return {{}, "", doubt};
}

bool is_same_build(std::string_view recorded, std::string_view found) {
  constexpr size_t kMostRecordedDigits = 40;
  found = found.substr(0, kMostRecordedDigits);
  recorded = recorded.substr(0, kMostRecordedDigits);
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('0', found.size()) == recorded.npos;
}

std::string build_id_of_kernel() {
  const Descriptor file = open_regular("/sys/kernel/notes");
  std::array<char, 4096> bytes{};
  const ssize_t size = file ? ::read(file.get(), bytes.data(), bytes.size()) : 0;
  try {
    for (ByteReader notes({bytes.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))});;) {
      const auto note = notes.fixed<Elf64_Nhdr>();
      const std::string_view owner = notes.bytes((note.n_namesz + 3) & ~3U);
      const std::string_view content = notes.bytes((note.n_descsz + 3) & ~3U);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
        return hexadecimal(content.substr(0, note.n_descsz));
    }
  } catch (const BadData&) {
    return "";
  }
}

std::string build_id_of_vdso() { return build_id_in(copy_of_vdso()).value_or(""); }

}  // namespace footfall
