#include "formats/ffr/trace_chunks.h"

#include "base/bytes.h"

namespace footfall::ffr {

namespace {

enum ChoiceEntry : uint8_t { kChosenCommand, kKeptRange, kFinalRange, kStartRange, kStopRange };

}  // namespace

std::string coded_choice(const FlowChoice& choice) {
  ByteWriter out;
  const auto put = [&](ChoiceEntry kind, const CodeRange& range) {
    out.varint(kind);
    out.text(range.path);
    out.varint(range.first);
    out.varint(range.last);
  };
  if (choice.command) put(kChosenCommand, {*choice.command});
  for (const CodeRange& range : choice.kept) put(kKeptRange, range);
  for (const CodeRange& range : choice.final) put(kFinalRange, range);
  if (choice.start) put(kStartRange, *choice.start);
  if (choice.stop) put(kStopRange, *choice.stop);
  return out.take();
}

FlowChoice parse_choice(std::string_view bytes) {
  constexpr size_t kMostRanges = 1024;
  FlowChoice choice;
  for (ByteReader in(bytes); !in.empty();) {
    const uint64_t kind = in.varint(kStopRange);
    const CodeRange range{std::string(in.text()), in.varint(), in.varint()};
    if (kind == kChosenCommand) choice.command = range.path;
    if (kind == kKeptRange) choice.kept.push_back(range);
    if (kind == kFinalRange) choice.final.push_back(range);
    if (kind == kStartRange) choice.start = range;
    if (kind == kStopRange) choice.stop = range;
    if (choice.kept.size() + choice.final.size() > kMostRanges)
      throw BadData("there are too many ranges");
  }
  return choice;
}

}  // namespace footfall::ffr
