#include "formats/ffr/access_chunks.h"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "formats/ffr/chunk_queue.h"

namespace footfall::ffr {

namespace {

constexpr size_t kChunkRows = 256 << 10;
constexpr size_t kMaxLiveImages = 4096;

// Bits of a stretch's flags.
enum StretchFlag : uint32_t { kCounted = 1, kHasMisses = 2, kEndsThread = 4 };
// Bits of an image's.
enum ImageFlag : uint32_t { kLastChunk = 1, kHasSizes = 2, kHasInstructionAddresses = 4 };

constexpr uint32_t flag_if(bool condition, uint32_t flag) { return condition ? flag : 0; }

class AccessWriter final : public AccessSink {
 public:
  AccessWriter(const Catalog& catalog, ChunkQueue& queue, uint32_t number, ImageInfo image,
               uint64_t& total)
      : catalog_(catalog), queue_(queue), number_(number), image_(std::move(image)), total_(total) {
    close_chunk(0);  // so that a reader meets images in the order that they began
  }

  void accept(const AccessBatch& batch) override {
    for_each_thread_stretch(batch, [this](const AccessBatch& stretch) { write(stretch); });
    total_ += batch.size();
    if (rows_ >= kChunkRows) close_chunk(0);
  }

  void end_thread(ThreadId thread) override {
    begin_stretch(thread, kCounted | kEndsThread, 0, 0);
    if (rows_ >= kChunkRows) close_chunk(0);
  }
  void finish() override { close_chunk(kLastChunk); }
  bool wants_accesses() const override { return !queue_.has_failed(); }

 private:
  struct KnownSite {
    uint64_t number;
    uint64_t last_address;
  };

  void begin_stretch(ThreadId thread, uint32_t flags, uint64_t accesses, uint64_t instructions) {
    for (const uint64_t value : {uint64_t{thread}, uint64_t{flags}, accesses, instructions}) {
      sections_[kStretches].varint(value);
    }
    rows_ += accesses + 1;
    accesses_ += accesses;
  }

  void write(const AccessBatch& batch) {
    begin_stretch(batch.thread,
                  flag_if(batch.counted, kCounted) | flag_if(!batch.misses.empty(), kHasMisses),
                  batch.size(), batch.leads.empty() ? batch.instructions : 0);
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto [found, is_new] = sites_.try_emplace(batch.sites[i], KnownSite{sites_.size(), 0});
      if (is_new) {
        const Site& site = catalog_.site(batch.sites[i]);
        sections_[kSites].varint(site.instruction_address);
        sections_[kSites].varint(uint64_t{site.size} * 2 + (is_write(batch.sites[i]) ? 1 : 0));
      }
      KnownSite& site = found->second;
      sections_[kSiteNumbers].varint(site.number * 2 +
                                     (!batch.misses.empty() && batch.misses[i] ? 1 : 0));
      sections_[kAddresses].varint(
          zigzag(batch.addresses[i] - std::exchange(site.last_address, batch.addresses[i])));
      sections_[kTimes].varint(
          zigzag(batch.time_at(i) - std::exchange(last_time_, batch.time_at(i))));
      sections_[kLeads].varint(batch.leads.empty() ? 0 : batch.leads[i]);
    }
  }

  void close_chunk(uint32_t flags) {
    ByteWriter& state = sections_[kImage];
    state.varint(number_);
    state.varint(flags | flag_if(image_.has_sizes, kHasSizes) |
                 flag_if(image_.has_instruction_addresses, kHasInstructionAddresses));
    state.varint(std::exchange(accesses_before_, accesses_));
    state.varint(static_cast<uint8_t>(image_.time_unit));
    state.varint(image_.pid);
    state.varint(image_.command.size());
    for (const std::string& word : image_.command) state.text(word);

    std::vector<std::string> sections;
    for (ByteWriter& section : sections_) sections.push_back(std::exchange(section, {}).take());
    queue_.submit(ChunkType::kAccesses, std::move(sections));
    sites_.clear();
    rows_ = last_time_ = 0;
  }

  const Catalog& catalog_;
  ChunkQueue& queue_;
  uint32_t number_;
  ImageInfo image_;
  uint64_t& total_;
  uint64_t accesses_ = 0;
  uint64_t accesses_before_ = 0;

  // The open chunk.
  std::array<ByteWriter, kAccessSections> sections_;
  std::unordered_map<SiteId, KnownSite> sites_;
  uint64_t last_time_ = 0;
  uint64_t rows_ = 0;
};

void decode(const std::array<std::string_view, kAccessSections>& sections, Catalog& catalog,
            AccessBuilder& builder, uint64_t& accesses) {
  struct KnownSite {
    SiteId id;
    uint64_t last_address;
  };
  std::vector<KnownSite> sites;
  ByteReader definitions(sections[kSites]);
  ByteReader numbers(sections[kSiteNumbers]);
  ByteReader addresses(sections[kAddresses]);
  ByteReader times(sections[kTimes]);
  ByteReader leads(sections[kLeads]);
  uint64_t time = 0;
  for (ByteReader stretches(sections[kStretches]); !stretches.empty();) {
    builder.set_thread(stretches.varint<ThreadId>());
    const auto flags = stretches.varint<uint32_t>();
    const uint64_t count = stretches.varint();
    if ((flags & kEndsThread) == 0) builder.set_counted((flags & kCounted) != 0);
    if ((flags & kHasMisses) != 0) builder.keep_misses();
    builder.count_instructions(stretches.varint());
    for (uint64_t i = 0; i < count; ++i, ++accesses) {
      const uint64_t coded = numbers.varint(2 * sites.size() + 1);
      if (coded / 2 == sites.size()) {
        const uint64_t instruction = definitions.varint();
        const auto shape = definitions.varint<uint32_t>(kMaxAccessBytes * 2 + 1);
        if (shape < 2) throw BadData("an access has no size");
        sites.push_back({catalog.intern({instruction, {}, shape / 2}, shape % 2 == 1), 0});
      }
      KnownSite& site = sites[coded / 2];
      builder.set_time(time += unzigzag(times.varint()));
      builder.count_instructions(leads.varint());
      builder.add_at(site.id, site.last_address += unzigzag(addresses.varint()), coded % 2 == 1);
    }
    if ((flags & kEndsThread) != 0) builder.end_thread();
  }
  builder.flush();
}

}  // namespace

std::unique_ptr<AccessSink> make_access_writer(const Catalog& catalog, ChunkQueue& queue,
                                               uint32_t number, const ImageInfo& image,
                                               uint64_t& accesses) {
  return std::make_unique<AccessWriter>(catalog, queue, number, image, accesses);
}

void AccessChunkReader::read(const std::array<std::string_view, kAccessSections>& sections,
                             uint64_t offset) {
  ByteReader state(sections[kImage]);
  const uint64_t number = state.varint();
  const auto flags = state.varint<uint32_t>();
  const uint64_t accesses_before = state.varint();
  ImageInfo info{
      .command = {},
      .time_unit = static_cast<TimeUnit>(state.varint(static_cast<uint8_t>(TimeUnit::kCycles))),
      .has_sizes = (flags & kHasSizes) != 0,
      .has_instruction_addresses = (flags & kHasInstructionAddresses) != 0};
  info.pid = state.varint<uint32_t>();
  info.command.resize(state.varint(kMaxTextBytes));
  for (std::string& word : info.command) word = state.text();
  if (info.command.empty()) info.command = {name_};

  if (!images_.contains(number)) {
    if (live_ == kMaxLiveImages) throw BadData("too many processes are alive at once: over 4,096");
    images_[number].builder = std::make_unique<AccessBuilder>(import_, info);
    ++live_;
  }
  Image& image = images_[number];
  if (!image.builder || accesses_before < image.accesses)
    throw BadData("a process goes back in time");
  if (const uint64_t lost = accesses_before - std::exchange(image.accesses, accesses_before);
      lost > 0 && image.builder->wants_more()) {
    import_.losses.add("lost-accesses",
                       fmt::format("{}: {} of pid {} are lost, before offset {}", name_,
                                   counted(lost, "access"), info.pid, offset),
                       lost);
  }
  if (image.builder->wants_more())
    decode(sections, import_.catalog, *image.builder, image.accesses);
  if ((flags & kLastChunk) == 0) return;
  std::exchange(image.builder, nullptr)->finish();
  --live_;
}

void AccessChunkReader::finish() {
  for (auto& [number, image] : images_) {
    if (image.builder) image.builder->finish();
  }
}

}  // namespace footfall::ffr
