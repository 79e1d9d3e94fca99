#include "formats/ffr/sample_chunks.h"

#include "formats/ffr/chunk_queue.h"
#include "formats/ffr/sections.h"

namespace footfall::ffr {

namespace {

constexpr size_t kFullSampleChunkBytes = 4 << 20;
constexpr size_t kMostInlinedFrames = 1024;
constexpr uint64_t kHasSampledAccesses = 1;  // a flag at the end of the events

class SampleChunkWriter final : public SampleWriter {
 public:
  SampleChunkWriter(const SampleCatalog& catalog, ChunkQueue& queue, uint64_t nanoseconds)
      : catalog_(catalog), queue_(queue), nanoseconds_(nanoseconds), chunk_(catalog.names()) {}

  void add(const Sample& sample) override {
    SectionWriter& out = chunk_.samples;
    if (out.size() == 0) chunk_.first_time = sample.time_ns;
    out.varint(uint64_t{sample.event} * 2 + (sample.is_counters_only ? 1 : 0));
    if (out.is_new(chunk_.threads, sample.thread)) {
      const SampledThread& thread = catalog_.threads()[sample.thread];
      out.varint(thread.pid);
      out.varint(thread.tid);
      out.name(thread.name);
    }
    stack(sample.stack);
    chunk_.values.varint(zigzag(sample.time_ns - std::exchange(chunk_.time, sample.time_ns)));
    chunk_.values.varint(sample.weight);
    for (const uint64_t count : sample.counters) chunk_.values.varint(count);
    if (sample.access) access(*sample.access);
    chunk_.plain_samples = sample.access ? 0 : chunk_.plain_samples + 1;
    if (out.weight() + chunk_.values.size() + chunk_.accesses.weight() > kFullSampleChunkBytes ||
        static_cast<int64_t>(sample.time_ns - chunk_.first_time) >
            static_cast<int64_t>(nanoseconds_)) {
      finish();
    }
  }

  void finish() override {
    SectionWriter head(catalog_.names());
    head.varint(catalog_.events().size());
    for (const SampledEvent& event : catalog_.events()) {
      head.name(event.name);
      head.name(event.unit);
      head.varint(event.is_user_only ? 1 : 0);
      head.varint(event.counters.size());
      for (const std::string& counter : event.counters) head.name(counter);
    }
    head.varint(catalog_.notes().size());
    for (const std::string& note : catalog_.notes()) head.name(note);
    const bool has_accesses = chunk_.accesses.size() > 0;
    if (has_accesses) head.varint(kHasSampledAccesses);
    std::vector<std::string> sections = {head.take(), chunk_.samples.take(), chunk_.values.take()};
    if (has_accesses) sections.push_back(chunk_.accesses.take());
    queue_.submit(ChunkType::kSamples, std::move(sections));
    chunk_ = Chunk(catalog_.names());
  }

 private:
  using Numbers = std::unordered_map<uint32_t, uint32_t>;

  struct Chunk {
    explicit Chunk(const Catalog& names) : samples(names), accesses(names) {}

    SectionWriter samples;
    ByteWriter values;
    SectionWriter accesses;
    Numbers data_objects;
    Numbers threads;
    Numbers binaries;
    Numbers locations;
    Numbers stacks{{0, 0}};
    uint64_t first_time = 0;
    uint64_t time = 0;
    uint64_t plain_samples = 0;  // since the last that had an access
  };

  void access(const DataAccess& access) {
    SectionWriter& out = chunk_.accesses;
    out.varint(chunk_.plain_samples);
    if (out.is_new(chunk_.data_objects, access.object)) {
      const DataObject& object = catalog_.data_objects()[access.object];
      out.varint(static_cast<uint8_t>(object.kind));
      out.name(object.name);
      out.name(object.module);
      for (const uint64_t number : {uint64_t{object.pid}, object.address, object.bytes})
        out.varint(number);
    }
    for (const uint64_t number : {access.address - access.offset, access.offset, access.latency,
                                  access.source, uint64_t{access.cache_line_shift}})
      out.varint(number);
  }

  void stack(StackId id) {
    fresh_.clear();
    for (; !chunk_.stacks.contains(id); id = catalog_.stacks()[id].caller) fresh_.push_back(id);
    chunk_.samples.varint(chunk_.stacks[id]);
    chunk_.samples.varint(fresh_.size());
    for (size_t i = fresh_.size(); i-- > 0;) {
      chunk_.stacks.emplace(fresh_[i], chunk_.stacks.size());
      location(catalog_.stacks()[fresh_[i]].location);
    }
  }

  void location(LocationId id) {
    SectionWriter& out = chunk_.samples;
    if (!out.is_new(chunk_.locations, id)) return;
    const Location& found = catalog_.locations()[id];
    out.varint(found.address);
    out.varint(zigzag(found.raw_address - found.address));
    if (out.is_new(chunk_.binaries, found.binary)) {
      const Binary& binary = catalog_.binaries()[found.binary];
      out.name(binary.path);
      out.name(binary.build_id);
      out.varint(binary.inode);
      out.varint(binary.generation);
    }
    out.varint(found.offset);
    const auto frames =
        std::span(found.frames).last(std::min(found.frames.size(), kMostInlinedFrames + 1));
    out.varint(frames.size() - 1);
    for (const Place& frame : frames) {
      out.function(frame.function);
      out.line(frame.line);
    }
  }

  const SampleCatalog& catalog_;
  ChunkQueue& queue_;
  uint64_t nanoseconds_;
  Chunk chunk_;
  std::vector<StackId> fresh_;
};

std::vector<uint32_t> read_sampled_events(SectionReader& head, SampleCatalog& catalog) {
  std::vector<uint32_t> events(head.count());
  for (uint32_t& id : events) {
    SampledEvent event{head.name(), head.name(), {}, head.varint() % 2 != 0};
    event.counters.resize(head.varint(kMaxSampleCounters));
    for (std::string& counter : event.counters) counter = head.name();
    id = catalog.intern(event);
  }
  for (size_t notes = head.count(); notes > 0; --notes) catalog.note(head.name());
  return events;
}

// Gives the access of each sample in turn.
class SampledAccessReader {
 public:
  SampledAccessReader(std::string_view section, SampleCatalog& catalog)
      : in_(section, catalog.names()), catalog_(catalog) {}

  std::optional<DataAccess> next() {
    constexpr uint8_t kMostLineShift = 12;
    if (in_.empty()) return std::nullopt;
    if (!plain_samples_) plain_samples_ = in_.varint();
    if ((*plain_samples_)-- > 0) return std::nullopt;
    plain_samples_.reset();
    DataAccess access;
    access.object = numbered(in_, objects_, [&] {
      const auto kind = in_.varint(static_cast<uint8_t>(DataObject::Kind::kKernelPage));
      return catalog_.intern(DataObject{static_cast<DataObject::Kind>(kind), in_.name(), in_.name(),
                                        in_.varint<uint32_t>(), in_.varint(), in_.varint()});
    });
    access.address = in_.varint();
    access.address += access.offset = in_.varint();
    access.latency = in_.varint();
    access.source = in_.varint();
    access.cache_line_shift = in_.varint<uint8_t>(kMostLineShift);
    return access;
  }

 private:
  SectionReader in_;
  SampleCatalog& catalog_;
  std::vector<DataObjectId> objects_;
  std::optional<uint64_t> plain_samples_;  // that come before the next access
};

}  // namespace

std::unique_ptr<SampleWriter> make_sample_writer(const SampleCatalog& catalog, ChunkQueue& queue,
                                                 uint64_t chunk_nanoseconds) {
  return std::make_unique<SampleChunkWriter>(catalog, queue, chunk_nanoseconds);
}

void read_sample_chunk(const std::function<std::string_view(size_t)>& section,
                       SampleCatalog& catalog, SampleSink& sink) {
  SectionReader head(section(kSampledEvents), catalog.names());
  const std::vector<uint32_t> events = read_sampled_events(head, catalog);
  const bool has_accesses = !head.empty() && (head.varint() & kHasSampledAccesses) != 0;
  SectionReader in(section(kSampleStacks), catalog.names());
  ByteReader values(section(kSampleValues));
  SampledAccessReader accesses(has_accesses ? section(kSampleAccesses) : "", catalog);
  std::vector<uint32_t> threads;
  std::vector<BinaryId> binaries;
  std::vector<LocationId> locations;
  std::vector<std::pair<StackId, size_t>> stacks{{0, 0}};  // with their depths
  const auto define_location = [&] {
    Location location;
    location.address = in.varint();
    location.raw_address = location.address + unzigzag(in.varint());
    location.binary = numbered(in, binaries, [&] {
      return catalog.intern(Binary{in.name(), in.name(), in.varint(), in.varint()});
    });
    location.offset = in.varint();
    location.frames.resize(in.varint(kMostInlinedFrames) + 1);
    for (Place& frame : location.frames) frame = {in.function(), in.line()};
    return catalog.intern(location);
  };

  std::vector<uint64_t> counters;
  for (Sample sample; !in.empty(); sink.add(sample)) {
    const uint64_t kind = in.varint();
    if (kind / 2 >= events.size()) throw BadData("a sample is of an event that is not described");
    sample.event = events[kind / 2];
    sample.is_counters_only = kind % 2 != 0;
    sample.thread = numbered(in, threads, [&] {
      return catalog.intern(SampledThread{in.varint<uint32_t>(), in.varint(), in.name()});
    });
    auto [stack, depth] = stacks[in.varint(stacks.size() - 1)];
    for (size_t fresh = in.varint(kMaxSampleFrames + 1 - depth); fresh > 0; --fresh) {
      stack = catalog.intern(StackNode{stack, numbered(in, locations, define_location)});
      stacks.emplace_back(stack, ++depth);
    }
    sample.stack = stack;
    sample.time_ns += unzigzag(values.varint());
    sample.weight = values.varint();
    counters.resize(catalog.events()[sample.event].counters.size());
    for (uint64_t& count : counters) count = values.varint();
    sample.counters = counters;
    sample.access = accesses.next();
  }
}

}  // namespace footfall::ffr
