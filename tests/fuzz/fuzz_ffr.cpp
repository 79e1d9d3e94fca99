// The insides of a recording's chunks. Changing a file's bytes only breaks checksums, so the input
// is a list of edits to the sections of a sound recording, which is then packed again.
#include "base/bytes.h"
#include "formats/ffr/chunks.h"
#include "formats/ffr/writer.h"
#include "fuzz/analyse.h"
#include "support/made_up_execution.h"
#include "support/made_up_timeline.h"

namespace footfall::test {
namespace {

struct OpenChunk {
  ffr::ChunkType type;
  std::vector<std::string> sections;
};

std::string sampled_recording() {
  std::string file;
  Catalog names;
  SampleCatalog catalog(names);
  ffr::Writer writer(names, "{}", [&](std::string_view bytes) { file += bytes; }, {});
  const Place place{names.intern(Function{"f", "m", ""}), names.intern(SourceLine{"f.c", 1})};
  const std::array<uint64_t, 1> counts = {5};
  Sample sample{catalog.intern(SampledEvent{"cycles", "cycles", {"instructions"}}),
                catalog.intern(SampledThread{1, 2, "t"}),
                0,
                3,
                4,
                counts};
  for (uint64_t i = 0; i < 4; ++i) {
    const Location location{i, i, catalog.intern(Binary{"m"}), i, {place, place}};
    sample.stack = catalog.intern(StackNode{sample.stack, catalog.intern(location)});
    const DataObject object{DataObject::Kind::kVariable, "v", "m", 0, 64, 8};
    constexpr uint64_t kHitmLoadFromL3 = 0x800842;
    if (i > 0) sample.access = {64 + i, catalog.intern(object), i, 90, kHitmLoadFromL3};
    writer.samples(catalog).add(sample);
  }
  writer.finish("{}", {});
  return file;
}

std::vector<OpenChunk> unpacked(const std::string& file) {
  Input input = Input::from_memory("seed", file);
  Losses losses;
  ffr::ChunkScanner scanner(input);
  ffr::SectionUnpacker sections;
  std::vector<OpenChunk> chunks;
  std::string buffer;
  while (const auto chunk = scanner.next(losses)) {
    OpenChunk& open = chunks.emplace_back(OpenChunk{chunk->type, {}});
    for (ByteReader rest(chunk->payload); !rest.empty(); rest.bytes(rest.fixed<uint32_t>())) {
      open.sections.emplace_back(sections.unpack(chunk->payload, open.sections.size(), buffer));
    }
  }
  return chunks;
}

struct Edit {
  uint8_t chunk;
  uint8_t section;
  uint16_t offset;
  uint8_t removed;
  uint8_t inserted;
};

void fuzz(ByteReader in) {
  static const std::array kSound = {unpacked(made_up_recording(1, 160, 40)),
                                    unpacked(sampled_recording()), unpacked(made_up_timeline(3))};
  Selection selection;
  const uint8_t choice = in.empty() ? 0 : in.fixed<uint8_t>();
  std::vector<OpenChunk> chunks = kSound[choice >= 192 ? 1 + choice % 2 : 0];
  selection.skip = choice / 4 * uint64_t{5};
  selection.warmup = choice % 2;
  if (choice % 4 >= 2) selection.functions = {"f1"};
  if (choice >= 192) selection = {};

  while (in.rest().size() >= sizeof(Edit)) {
    const auto edit = in.fixed<Edit>();
    std::vector<std::string>& sections = chunks[edit.chunk % chunks.size()].sections;
    std::string& section = sections[edit.section % sections.size()];
    section.replace(edit.offset % (section.size() + 1), edit.removed % 4,
                    in.bytes(std::min<size_t>(edit.inserted % 12, in.rest().size())));
  }
  ffr::ChunkPacker packer;
  std::string file = ffr::file_header();
  for (const OpenChunk& chunk : chunks) {
    file += packer.pack(
        chunk.type, std::vector<std::string_view>(chunk.sections.begin(), chunk.sections.end()));
  }
  analyse(file, "ffr", selection);
}

}  // namespace
}  // namespace footfall::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  footfall::test::fuzz(footfall::ByteReader({data, size}));
  return 0;
}
