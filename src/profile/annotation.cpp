#include "profile/annotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "model/function_name.h"
#include "symbols/disassembly.h"
#include "symbols/source_digests.h"
#include "symbols/source_files.h"

namespace footfall {

namespace {

using Annotated = AnnotatedFunction::Instruction;

class Annotator {
 public:
  Annotator(ProfileReport& profile, Catalog& names, const BinaryPlaces& places,
            const SourceDigests& recorded)
      : profile_(profile), names_(names), recorded_(recorded), finder_(names_, places) {}

  void add(uint32_t function) {
    // Different builds of a binary at one path share a function row, but not their instructions.
    std::map<Binary, std::vector<const ProfileAddress*>> builds;
    for (const ProfileAddress& leaf : profile_.addresses) {
      if (leaf.function == function) builds[profile_.binaries[leaf.binary]].push_back(&leaf);
    }
    for (const auto& [binary, leaves] : builds) {
      AnnotatedFunction& out = profile_.annotated.emplace_back(AnnotatedFunction{function, {}});
      for (auto& [place, instruction] : instructions_of(binary, leaves))
        out.instructions.push_back(std::move(instruction));
      add_source(out, binary);
    }
  }

 private:
  void note(const std::string& sentence) {
    if (std::ranges::count(profile_.notes, sentence) == 0) profile_.notes.push_back(sentence);
  }

  // The result is keyed by file offset, or by address for code that is in no binary.
  std::map<uint64_t, Annotated> instructions_of(const Binary& binary,
                                                const std::vector<const ProfileAddress*>& leaves) {
    const BinaryFinder::Found found =
        binary.path.empty() ? BinaryFinder::Found{} : finder_.find(binary);
    if (!found.doubt.empty())
      note(found.module != nullptr ? found.doubt
                                   : binary.path + " is not disassembled: " + found.doubt);
    if (found.module == nullptr && found.doubt.empty() && !binary.path.empty())
      note(binary.path + " is not here to be disassembled; name it with --elf.");
    std::map<uint64_t, Annotated> all;
    for (const ProfileAddress* leaf : leaves) {
      const uint64_t place = binary.path.empty() ? leaf->address : leaf->offset;
      if (found.module != nullptr && !all.contains(place)) {
        for (Instruction& one : disassemble(found.module->code_at(place))) {
          const SourceLineId line = user_source_line(found.module->frames_at(one.offset), names_);
          all.try_emplace(one.offset, Annotated{one.address, std::move(one.text),
                                                names_.source_line(line), "", 0});
        }
      }
      all.try_emplace(place, Annotated{place, "", names_.source_line(leaf->line), "", 0})
          .first->second.self += leaf->self;
    }
    return all;
  }

  // The source file's digest from debug information, or else from the recording, or else empty.
  std::string digest_of(const std::string& file) const {
    const auto origin = names_.source_origins().find(file);
    if (origin != names_.source_origins().end() && !origin->second.digest.empty())
      return origin->second.digest;
    const auto recorded = recorded_.find(file);
    return recorded != recorded_.end() ? recorded->second : "";
  }

  void add_source(AnnotatedFunction& function, const Binary& binary) {
    std::vector<Annotated>& instructions = function.instructions;
    std::map<std::string, std::set<uint64_t>> wanted;
    for (const Annotated& one : instructions) wanted[one.line.file].insert(one.line.line);
    for (const auto& [file, numbers] : wanted) {
      const std::optional<std::string> content = read_source_file(file);
      if (!content) continue;
      const std::string digest = digest_of(file);
      if (digest.empty()) {
        function.unverified_files.insert(file);
        if (is_newer(file, binary.path))
          note(file + " has changed since it was compiled, so its lines may have moved.");
      } else if (digest != md5_of(*content)) {
        note(file + " has changed since it was compiled, so its lines are not shown.");
        continue;
      }
      const SourceLines lines = source_lines(*content, numbers);
      const std::map<uint32_t, std::string> by_number(lines.begin(), lines.end());
      for (Annotated& one : instructions) {
        const auto text = by_number.find(one.line.line);
        if (one.line.file == file && text != by_number.end()) one.source = text->second;
      }
    }
  }

  ProfileReport& profile_;
  Catalog& names_;
  const SourceDigests& recorded_;
  BinaryFinder finder_;
};

}  // namespace

void annotate(ProfileReport& profile, const std::string& name, Catalog& names,
              const BinaryPlaces& places, const SourceDigests& recorded) {
  Annotator annotator(profile, names, places, recorded);
  for (size_t row = 0; row < profile.functions.size(); ++row) {
    if (names_function(name, profile.functions[row].function.name)) annotator.add(row);
  }
  if (!profile.annotated.empty()) return;
  for (const InlinedFunction& row : profile.inlined) {
    if (!names_function(name, row.function.name)) continue;
    throw Error(fmt::format("--annotate: {} was inlined; annotate {}, which holds it",
                            excerpt(name), profile.functions[row.holder].function.name));
  }
  throw Error(fmt::format("--annotate: no sample lies in a function named {}", excerpt(name)));
}

}  // namespace footfall
