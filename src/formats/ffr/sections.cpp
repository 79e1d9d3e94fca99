#include "formats/ffr/sections.h"

#include <algorithm>

#include "formats/ffr/layout.h"

namespace footfall::ffr {

namespace {

constexpr size_t kBytesPerName = 32;  // what even an empty one costs to keep

std::string_view as_text(const std::vector<uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

void SectionWriter::name(const std::string& text) {
  const std::string_view kept = std::string_view(text).substr(0, kMaxTextBytes);
  name_bytes_ += kept.size() + kBytesPerName;
  if (is_new(texts_, text)) this->text(kept);
}

std::string SectionReader::name() {
  const std::string_view found =
      numbered(*this, texts_, [&] { return bytes(varint(kMaxTextBytes)); });
  name_bytes_ += found.size() + kBytesPerName;
  if (name_bytes_ > kMaxNameBytes) throw BadData("a section has too many names");
  return std::string(found);
}

void SectionWriter::function(FunctionId id) {
  if (!is_new(functions_, id)) return;
  const Function& function = catalog_->function(id);
  name(function.name);
  name(function.module);
  name(function.file);
}

FunctionId SectionReader::function() {
  return numbered(*this, functions_, [&] {
    return catalog_.intern(Function{name(), name(), name()});
  });
}

void SectionWriter::line(SourceLineId id) {
  if (!is_new(lines_, id)) return;
  name(catalog_->source_line(id).file);
  varint(catalog_->source_line(id).line);
}

SourceLineId SectionReader::line() {
  return numbered(*this, lines_, [&] {
    return catalog_.intern(SourceLine{name(), varint<uint32_t>()});
  });
}

RecordedValue SectionReader::value() {
  const auto word = varint<uint8_t>();
  return {unzigzag(varint()), word};
}

void SectionWriter::block(const Block& block) {
  const auto value = [&](const RecordedValue& recorded) {
    varint(recorded.word);
    varint(zigzag(recorded.offset));
  };
  varint(zigzag(block.address - last_block_end_));
  last_block_end_ = block.address + block.code.size();
  function(block.function);
  varint(static_cast<uint8_t>(block.exit));
  varint(block.record_words);
  varint(block.retired);
  text(as_text(block.lengths));
  text(as_text(block.code));
  varint(block.stack_pointer ? 1 : 0);
  if (block.stack_pointer) value(*block.stack_pointer);
  varint(block.accesses.size());
  for (const BlockAccess& access : block.accesses) {
    const Site& site = catalog_->site(access.site);
    value(access.address);
    varint(access.instruction);
    varint(uint64_t{site.size} * 2 + (is_write(access.site) ? 1 : 0));
    function(site.place.function);
    line(site.place.line);
  }
}

void SectionReader::block(Block& block) {
  block.address = last_block_end_ + unzigzag(varint());
  block.function = function();
  block.exit = static_cast<BlockExit>(varint<uint8_t>());
  block.record_words = varint<uint8_t>();
  block.retired = varint<uint8_t>();
  const std::string_view lengths = bytes(varint<uint8_t>());
  const std::string_view code = bytes(varint<uint16_t>());
  block.lengths.assign(lengths.begin(), lengths.end());
  block.code.assign(code.begin(), code.end());
  last_block_end_ = block.address + code.size();
  block.stack_pointer.reset();
  if (varint(1) == 1) block.stack_pointer = value();

  block.places.clear();
  block.function_offset.reset();
  block.is_32_bit = false;
  block.last_source_line = {};
  block.accesses.resize(varint(kMaxBlockAccesses));
  for (BlockAccess& access : block.accesses) {
    access.address = value();
    access.instruction = varint<uint8_t>();
    const auto shape = varint<uint32_t>(kMaxAccessBytes * 2 + 1);
    if (shape < 2) throw BadData("an access has no size");
    const Place place{function(), line()};
    block.last_source_line = place.line;
    access.site = catalog_.intern({block.instruction_address(access.instruction), place, shape / 2},
                                  shape % 2 == 1);
  }
  block.check();
}

void SectionWriter::places(const Block& block) {
  varint(block.is_32_bit ? 1 : 0);
  varint(block.function_offset ? uint64_t{*block.function_offset} + 1 : 0);
  for (auto place = block.places.begin(); place != block.places.end();) {
    const auto other =
        std::find_if(place, block.places.end(), [&](Place one) { return one != *place; });
    varint(other - place);
    function(place->function);
    line(place->line);
    place = other;
  }
  varint(0);
}

void SectionReader::places(Block& block) {
  block.is_32_bit = varint(1) == 1;
  if (const auto offset = varint<uint32_t>(); offset > 0) block.function_offset = offset - 1;
  while (const size_t count = varint(block.lengths.size() - block.places.size()))
    block.places.insert(block.places.end(), count, Place{function(), line()});
  block.check();
}

bool SectionWriter::inlined(const Block& block) {
  bool has_any = false;
  for (const BlockAccess& access : block.accesses) {
    function(catalog_->site(access.site).inlined);
    has_any |= catalog_->site(access.site).inlined != FunctionId{};
  }
  return has_any;
}

void SectionReader::inlined(Block& block) {
  for (BlockAccess& access : block.accesses) {
    const FunctionId id = function();
    if (id == FunctionId{}) continue;
    Site site = catalog_.site(access.site);
    site.inlined = id;
    access.site = catalog_.intern(site, is_write(access.site));
  }
}

void SectionWriter::stack(std::span<const Frame> frames, size_t most) {
  frames = frames.last(std::min(frames.size(), most));
  varint(frames.size());
  Frame outer;
  for (const Frame& frame : frames) {
    varint(zigzag(frame.stack_pointer - outer.stack_pointer));
    varint(zigzag(frame.return_address - outer.return_address));
    function(frame.caller);
    varint((frame.is_signal ? kIsSignal : 0U) | (frame.line != SourceLineId{} ? kHasLine : 0U));
    if (frame.is_signal) varint(frame.stack_floor);
    if (frame.line != SourceLineId{}) line(frame.line);
    outer = frame;
  }
}

void SectionReader::stack(std::vector<Frame>& frames) {
  frames.resize(varint(std::min(kMaxFrames, rest().size())));
  Frame outer;
  for (Frame& frame : frames) {
    frame.stack_pointer = outer.stack_pointer + unzigzag(varint());
    frame.return_address = outer.return_address + unzigzag(varint());
    frame.caller = function();
    const uint64_t flags = varint(kIsSignal | kHasLine);
    frame.is_signal = (flags & kIsSignal) != 0;
    frame.stack_floor = frame.is_signal ? varint() : 0;
    frame.line = (flags & kHasLine) != 0 ? line() : SourceLineId{};
    outer = frame;
  }
}

void SectionWriter::event(const Event& event) {
  for (const uint64_t value : event.values) varint(value);
  text(event.text);
}

std::optional<Event> SectionReader::event(std::vector<Frame>& frames) {
  const auto kind = varint<uint32_t>();
  if (kind == kSetStackEvent) {
    stack(frames);
    return std::nullopt;
  }
  const bool has_caller = kind >= kHasCaller && kind < 2 * kHasCaller;
  Event event{static_cast<EventKind>(has_caller ? kind - kHasCaller : kind),
              {varint(), varint(), varint(), varint()},
              text()};
  if (has_caller) {
    stack(frames);
    event.caller = frames.empty() ? nullptr : frames.data();
  }
  return event;
}

}  // namespace footfall::ffr
