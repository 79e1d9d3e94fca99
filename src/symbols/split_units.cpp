#include "symbols/split_units.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <map>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/text.h"
#include "symbols/sections.h"

namespace footfall {

namespace {

using NamedSections = std::vector<std::pair<std::string, std::string_view>>;

Descriptor elf_in_memory(const NamedSections& sections) {
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  uint64_t end = sizeof(Elf64_Ehdr);
  const auto add = [&](const std::string& name, uint32_t type, uint64_t bytes) {
    Elf64_Shdr& header = headers.emplace_back();
    header.sh_name = names.size();
    header.sh_type = type;
    header.sh_offset = std::exchange(end, end + bytes);
    header.sh_size = bytes;
    names += name + '\0';
  };
  for (const auto& [name, content] : sections) add(name, SHT_PROGBITS, content.size());
  add(".shstrtab", SHT_STRTAB, names.size() + sizeof ".shstrtab");
  const Elf64_Ehdr head{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                        ET_EXEC,
                        EM_X86_64,
                        EV_CURRENT,
                        0,
                        0,
                        (end + 7) / 8 * 8,
                        0,
                        sizeof head,
                        0,
                        0,
                        sizeof(Elf64_Shdr),
                        static_cast<uint16_t>(headers.size()),
                        static_cast<uint16_t>(headers.size() - 1)};
  Descriptor file(::memfd_create("split-unit", MFD_CLOEXEC));
  const auto put = [&](const void* bytes, size_t count) {
    write_all(file.get(), {static_cast<const char*>(bytes), count}, "a copy of a split unit");
  };
  put(&head, sizeof head);
  for (const auto& [name, content] : sections) put(content.data(), content.size());
  names.resize(names.size() + head.e_shoff - end);
  put(names.data(), names.size());
  put(headers.data(), headers.size() * sizeof(Elf64_Shdr));
  return file;
}

std::string_view dwo_name_of(const Dwarf_Die& skeleton) {
  const std::string_view name = text_of(skeleton, DW_AT_dwo_name);
  return name.empty() ? text_of(skeleton, DW_AT_GNU_dwo_name) : name;
}

// It is empty if libdw cannot find the unit's file.
std::optional<Dwarf_Die> split_unit_of(Dwarf_CU* unit) {
  Dwarf_Die split{};
  if (dwarf_cu_info(unit, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr) != 0 ||
      split.addr == nullptr)
    return std::nullopt;
  return split;
}

uint64_t id_of(Dwarf_CU* unit) {
  uint64_t id = 0;
  dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

}  // namespace

// Every method throws Error.
class SplitUnits::Package {
 public:
  Package(std::string own_path, Dwarf* binary) : path(std::move(own_path)) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    elf_.reset(elf_begin(file.get(), ELF_C_READ_MMAP_PRIVATE, nullptr));
    if (!elf_ || elf_cntl(elf_.get(), ELF_C_FDDONE) != 0) throw Error("it cannot be opened");
    read_index(debug_section(elf_.get(), "debug_cu_index"));
    make_skeletons(binary);
  }

  std::optional<Dwarf_Die> open(uint64_t id) {
    const auto parts = parts_.find(id);
    if (parts == parts_.end()) throw Error("it is of another build");
    NamedSections sections;
    std::string offsets;
    std::string strings;
    for (const auto& [name, content] : parts->second) {
      const bool has_offsets = name == ".debug_str_offsets.dwo";
      if (has_offsets) copy_strings(content, offsets, strings);
      sections.emplace_back(name, has_offsets ? offsets : content);
    }
    sections.emplace_back(".debug_str.dwo", strings);
    ::dup3(elf_in_memory(sections).get(), unit_file_.get(), O_CLOEXEC);
    return split_unit_of(skeletons_[id]);
  }

  const std::string path;

 private:
  // DWARF 5, section 7.3.5.3, describes the index. GNU's version 2 has other numbers for sections.
  void read_index(std::string_view index) {
    constexpr std::array<std::string_view, 9> kOfVersion2 = {
        "", "info", "", "abbrev", "line", "loc", "str_offsets", "", ""};
    constexpr std::array<std::string_view, 9> kOfVersion5 = {
        "", "info", "", "abbrev", "line", "loclists", "str_offsets", "", "rnglists"};
    if (index.empty()) throw Error("it has no index of units");
    ByteReader in(index);
    version_ = in.fixed<uint32_t>();
    const uint64_t columns = in.fixed<uint32_t>();
    const uint64_t units = in.fixed<uint32_t>();
    const uint64_t slots = in.fixed<uint32_t>();
    if (columns > kOfVersion5.size()) throw Error("its index has too many columns");
    ByteReader ids(in.bytes(8 * slots));
    ByteReader rows(in.bytes(4 * slots));
    const std::string_view kinds = in.bytes(4 * columns);
    const std::string_view starts = in.bytes(4 * columns * units);
    const std::string_view sizes = in.bytes(4 * columns * units);
    const auto cell = [](std::string_view table, uint64_t number) {
      ByteReader cells(table);
      cells.bytes(4 * number);
      return cells.fixed<uint32_t>();
    };
    NamedSections whole;
    for (uint64_t column = 0; column < columns; ++column) {
      const uint32_t kind = cell(kinds, column) % kOfVersion5.size();
      const std::string name =
          fmt::format(".debug_{}.dwo", (version_ < 5 ? kOfVersion2 : kOfVersion5)[kind]);
      whole.emplace_back(name, debug_section(elf_.get(), name));
    }
    while (!ids.empty()) {
      const auto id = ids.fixed<uint64_t>();
      const uint64_t row = rows.fixed<uint32_t>();
      for (uint64_t column = 0; row != 0 && column < columns; ++column) {
        if (whole[column].second.empty()) continue;
        ByteReader section(whole[column].second);
        section.bytes(cell(starts, (row - 1) * columns + column));
        parts_[id].emplace_back(whole[column].first,
                                section.bytes(cell(sizes, (row - 1) * columns + column)));
      }
    }
  }

  // All the units share one table of strings, which may be huge.
  void copy_strings(std::string_view old_offsets, std::string& offsets, std::string& strings) {
    const std::string_view all = debug_section(elf_.get(), ".debug_str.dwo");
    ByteReader in(old_offsets);
    ByteWriter out;
    out.bytes(in.bytes(version_ < 5 ? 0 : 8));
    while (!in.empty()) {
      const std::string_view rest = all.substr(std::min<size_t>(in.fixed<uint32_t>(), all.size()));
      out.fixed(static_cast<uint32_t>(strings.size()));
      strings.append(rest.substr(0, rest.find('\0'))).push_back('\0');
    }
    offsets = out.take();
  }

  // Each new skeleton has what its split unit needs of the old one, and names `unit_file_`.
  void make_skeletons(Dwarf* binary) {
    static constexpr std::array<uint8_t, 21> kAbbreviations = {
        1,
        DW_TAG_skeleton_unit,
        DW_CHILDREN_no,
        DW_AT_dwo_name,
        DW_FORM_string,
        DW_AT_low_pc,
        DW_FORM_addr,
        DW_AT_addr_base,
        DW_FORM_sec_offset,
        DW_AT_rnglists_base,
        DW_FORM_sec_offset,
        0x80 | (DW_AT_GNU_ranges_base & 0x7f),
        DW_AT_GNU_ranges_base >> 7,
        DW_FORM_sec_offset,
        DW_AT_stmt_list,
        DW_FORM_sec_offset,
        0,
        0,
        0};
    ByteWriter units;
    uint8_t type = 0;
    Dwarf_Die die;
    for (Dwarf_CU* next = nullptr;
         dwarf_get_units(binary, next, &next, nullptr, &type, &die, nullptr) == 0;) {
      if (type != DW_UT_skeleton) continue;
      const auto offset_in = [&](unsigned name) {
        Dwarf_Attribute attribute;
        Dwarf_Word offset = 0;
        dwarf_formudata(dwarf_attr(&die, name, &attribute), &offset);
        return static_cast<uint32_t>(offset);
      };
      Dwarf_Attribute attribute;
      Dwarf_Addr base = 0;
      dwarf_formaddr(dwarf_attr(&die, DW_AT_low_pc, &attribute), &base);
      ByteWriter unit;
      unit.fixed(std::array<uint8_t, 8>{5, 0, DW_UT_skeleton, sizeof base});
      unit.fixed(id_of(next));
      unit.varint(1);
      unit.bytes(fmt::format("/proc/self/fd/{}{}", unit_file_.get(), '\0'));
      unit.fixed(base);
      unit.fixed(std::array{offset_in(DW_AT_addr_base) + offset_in(DW_AT_GNU_addr_base),
                            offset_in(DW_AT_rnglists_base), offset_in(DW_AT_GNU_ranges_base),
                            offset_in(DW_AT_stmt_list)});
      units.fixed(static_cast<uint32_t>(unit.size()));
      units.bytes(unit.take());
    }
    const std::string info = units.take();
    NamedSections sections = {
        {".debug_info", info},
        {".debug_abbrev",
         {reinterpret_cast<const char*>(kAbbreviations.data()), kAbbreviations.size()}}};
    for (const std::string name : {"debug_addr", "debug_ranges", "debug_rnglists"})
      sections.emplace_back("." + name, debug_section(dwarf_getelf(binary), name));
    skeleton_file_ = elf_in_memory(sections);
    dwarf_.reset(dwarf_begin(skeleton_file_.get(), DWARF_C_READ));
    for (Dwarf_CU* next = nullptr;
         dwarf_get_units(dwarf_.get(), next, &next, nullptr, nullptr, nullptr, nullptr) == 0;)
      skeletons_[id_of(next)] = next;
  }

  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  uint32_t version_ = 0;
  std::map<uint64_t, NamedSections> parts_;  // by the id of a unit, as is the last member
  Descriptor unit_file_{::memfd_create("split-unit", MFD_CLOEXEC)};
  Descriptor skeleton_file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::map<uint64_t, Dwarf_CU*> skeletons_;
};

SplitUnits::SplitUnits(std::string binary, std::vector<std::string> folders,
                       std::function<void(const std::string&)> on_problem)
    : binary_(std::move(binary)),
      folders_(std::move(folders)),
      on_problem_(std::move(on_problem)) {}

SplitUnits::~SplitUnits() = default;

std::optional<Dwarf_Die> SplitUnits::open(Dwarf_Die skeleton) {
  if (const std::optional<Dwarf_Die> split = split_unit_of(skeleton.cu)) return split;
  std::string path = package_ ? package_->path : binary_ + ".dwp";
  std::string cause = "it is not there";
  try {
    if (!std::exchange(has_looked_for_package_, true)) {
      std::error_code ignored;
      for (const std::string& folder : folders_) {
        const std::string other = fmt::format("{}/{}.dwp", folder, base_name(binary_));
        if (std::filesystem::is_regular_file(other, ignored)) path = other;
      }
      if (std::filesystem::is_regular_file(path, ignored))
        package_ = std::make_unique<Package>(path, dwarf_cu_getdwarf(skeleton.cu));
    }
    if (package_) {
      if (const std::optional<Dwarf_Die> split = package_->open(id_of(skeleton.cu))) return split;
      cause = dwarf_errmsg(-1);
    }
  } catch (const Error& error) {
    cause = error.what();
  }
  on_problem_(fmt::format(
      "{} is missing or of another build, and {} cannot be read in its place: {}. So the code of "
      "that unit has no variables, types or inlined calls",
      dwo_name_of(skeleton), path, cause));
  return std::nullopt;
}

}  // namespace footfall
