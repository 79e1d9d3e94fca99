#include "model/samples.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

namespace footfall {

namespace {

constexpr size_t kMostNotes = 64;

uint64_t hash_of(const Location& location) {
  size_t seed = 0;
  for (const uint64_t field : {location.address, uint64_t{location.binary}, location.offset})
    boost::hash_combine(seed, field);
  for (const Place& frame : location.frames) {
    boost::hash_combine(seed, frame.function);
    boost::hash_combine(seed, frame.line);
  }
  return seed;
}

template <class Entry, class Ids = std::map<Entry, uint32_t>>
struct Interned {
  template <class Key>
  uint32_t intern(const Key& key, const Entry& entry) {
    const auto [found, added] = ids.try_emplace(key, entries.size());
    if (added) entries.push_back(entry);
    return found->second;
  }

  std::vector<Entry> entries;
  Ids ids;
};

}  // namespace

struct SampleCatalog::Tables {
  Interned<SampledEvent> events;
  Interned<SampledThread> threads;
  Interned<Binary> binaries;
  Interned<DataObject> data_objects;
  Interned<Location, boost::unordered_flat_map<uint64_t, uint32_t>> locations;
  Interned<StackNode, boost::unordered_flat_map<uint64_t, uint32_t>> stacks{{StackNode{}}, {}};
};

SampleCatalog::SampleCatalog(Catalog& names) : names_(names), tables_(std::make_unique<Tables>()) {
  intern(Binary{});
  intern(DataObject{});
}

SampleCatalog::~SampleCatalog() = default;

uint32_t SampleCatalog::intern(const SampledEvent& event) {
  return tables_->events.intern(event, event);
}

uint32_t SampleCatalog::intern(const SampledThread& thread) {
  return tables_->threads.intern(thread, thread);
}

BinaryId SampleCatalog::intern(const Binary& binary) {
  return tables_->binaries.intern(binary, binary);
}

DataObjectId SampleCatalog::intern(const DataObject& object) {
  return tables_->data_objects.intern(object, object);
}

LocationId SampleCatalog::intern(const Location& location) {
  // The key is a hash, so that no location is kept twice. If it is another's, the next is tried.
  for (uint64_t key = hash_of(location);; ++key) {
    const LocationId id = tables_->locations.intern(key, location);
    if (locations()[id] == location) return id;
  }
}

StackId SampleCatalog::intern(StackNode node) {
  return tables_->stacks.intern(uint64_t{node.caller} << 32 | node.location, node);
}

StackId SampleCatalog::intern_stack(std::span<const LocationId> locations, bool is_cut) {
  StackId stack = 0;
  if (is_cut || locations.size() > kMaxSampleFrames) {
    const Place unknown_callers{names_.intern(Function{"[cut stack]", "", ""}), {}};
    stack = intern(StackNode{0, intern(Location{.frames = {unknown_callers}})});
  }
  for (size_t i = std::min(locations.size(), kMaxSampleFrames); i-- > 0;)
    stack = intern(StackNode{stack, locations[i]});
  return stack;
}

const std::vector<SampledEvent>& SampleCatalog::events() const { return tables_->events.entries; }
const std::vector<SampledThread>& SampleCatalog::threads() const {
  return tables_->threads.entries;
}
const std::vector<Binary>& SampleCatalog::binaries() const { return tables_->binaries.entries; }
const std::vector<DataObject>& SampleCatalog::data_objects() const {
  return tables_->data_objects.entries;
}
const std::vector<Location>& SampleCatalog::locations() const { return tables_->locations.entries; }
const std::vector<StackNode>& SampleCatalog::stacks() const { return tables_->stacks.entries; }

void SampleCatalog::note(const std::string& sentence) {
  if (notes_.size() < kMostNotes && std::ranges::count(notes_, sentence) == 0)
    notes_.push_back(sentence);
}

}  // namespace footfall
