// The insides of a recording's chunks. Changing a file's bytes only breaks checksums, so the input
// is a list of edits to the sections of a sound recording, which is then packed again.
#include "base/bytes.h"
#include "formats/ffr/chunks.h"
#include "fuzz/analyse.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

struct OpenChunk {
  ffr::ChunkType type;
  std::vector<std::string> sections;
};

std::vector<OpenChunk> unpacked_recording() {
  const std::string file = made_up_recording(1, 160, 40);
  Input input = Input::from_memory("seed", file);
  Losses losses;
  ffr::ChunkScanner scanner(input, losses);
  std::vector<OpenChunk> chunks;
  std::string buffer;
  while (const auto chunk = scanner.next()) {
    OpenChunk& open = chunks.emplace_back(OpenChunk{chunk->type, {}});
    for (ByteReader rest(chunk->payload); !rest.empty(); rest.bytes(rest.fixed<uint32_t>())) {
      open.sections.emplace_back(scanner.section(*chunk, open.sections.size(), buffer));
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
  static const std::vector<OpenChunk> kSound = unpacked_recording();
  std::vector<OpenChunk> chunks = kSound;
  Selection selection;
  const uint8_t choice = in.empty() ? 0 : in.fixed<uint8_t>();
  selection.skip = choice / 4 * uint64_t{5};
  selection.warmup = choice % 2;
  if (choice % 4 >= 2) selection.functions = {"f1"};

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
  analyse(file, InputFormat::kRecording, selection);
}

}  // namespace
}  // namespace footfall::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  footfall::test::fuzz(footfall::ByteReader({data, size}));
  return 0;
}
