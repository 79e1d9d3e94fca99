#include "memory/count_merger.h"

#include <algorithm>
#include <utility>

#include "base/packing.h"

namespace footfall {

namespace {

// The functions, source lines and objects that the packed ids refer to, indexed by id.
struct Names {
  std::vector<Function> functions;
  std::vector<SourceLine> lines;
  struct Object {
    ObjectName name;
    ObjectSize size;
    ObjectType type;
  };
  std::vector<Object> objects;
  bool are_objects_full = false;
  bool has_uncharged_sites = false;
};

// The sites that have accesses, which are about one in four.
struct BusySites {
  std::vector<std::pair<SiteId, Site>> sites;
  CountTable counts;
  std::vector<std::pair<uint32_t, Steps>> steps;  // by the index of a site in the list above
};

BusySites busy_sites(const Catalog& catalog, const RunCounts& counts) {
  const std::vector<SiteId> ids = counts.memory.sites.busy_rows();
  BusySites busy{{}, counts.memory.sites.select(ids), {}};
  for (const SiteId id : ids) {
    if (const auto found = counts.causes.steps.find(catalog.without_fields(id));
        found != counts.causes.steps.end())
      busy.steps.emplace_back(busy.sites.size(), found->second);
    busy.sites.emplace_back(id, catalog.site(id));
  }
  return busy;
}

// The counts that are packed and unpacked whole, with no conversion.
template <class Memory, class Causes>
auto other_counts(Memory& memory, Causes& causes) {
  return std::tie(memory.accesses, memory.writebacks, memory.locality, memory.fetches,
                  causes.objects, causes.processes, causes.spinning, causes.heat, causes.heat_image,
                  causes.heat_touches);
}

}  // namespace

void pack_counts(ByteWriter& out, const Catalog& catalog, const RunCounts& counts) {
  const Context& context = counts.context;
  Names names;
  for (uint32_t id = 0; id < catalog.function_count(); ++id)
    names.functions.push_back(catalog.function(FunctionId{id}));
  for (uint32_t id = 0; id < catalog.source_line_count(); ++id)
    names.lines.push_back(catalog.source_line(SourceLineId{id}));
  for (ObjectId id = 0; id < context.objects.count(); ++id)
    names.objects.push_back(
        {context.objects.name(id), context.objects.size(id), context.objects.type(id)});
  names.has_uncharged_sites = context.has_uncharged_sites;
  names.are_objects_full = context.objects.is_full();
  pack(out, names, busy_sites(catalog, counts), context.calls.nodes, counts.paths, context.code,
       counts.speeds, counts.regions);
  std::apply([&](const auto&... more) { pack(out, more...); },
             other_counts(counts.memory, counts.causes));
}

// One packed RunCounts, which add() translates to the merged catalog's ids and adds to the sum.
class CountMerger::Part {
 public:
  Part(ByteReader& in, CountMerger& owner) : owner_(owner), sum_(owner.counts_) {
    unpack(in, names_, busy_, nodes_, path_counts_, code_, speeds_, regions_);
    std::apply([&](auto&... counts) { unpack(in, counts...); }, other_counts(memory_, causes_));
  }

  void add() {
    intern_names();
    intern_paths();
    sum_.memory.sites.merge(busy_.counts, sites_);
    sum_.paths.merge(path_counts_, paths_);
    add_causes();
    add_images();
    CodeFacts& code = sum_.context.code;
    for (const auto& [instruction, more] : code_.instructions)
      code.instructions[{instruction.first, merged_id(instruction.second)}].add(more);
    code.sampled_places += code_.sampled_places;
    code.prefetches_without_address += code_.prefetches_without_address;
    for (const auto& [function, more] : speeds_) sum_.speeds[merged_id(function)].add(more);
    sum_.regions.merge(regions_);
  }

 private:
  FunctionId merged_id(FunctionId id) const { return functions_.at(static_cast<size_t>(id)); }
  Place merged_place(const Place& place) const {
    return {merged_id(place.function), lines_.at(static_cast<size_t>(place.line))};
  }

  void intern_names() {
    Catalog& catalog = owner_.catalog_;
    for (const Function& function : names_.functions)
      functions_.push_back(catalog.intern(function));
    for (const SourceLine& line : names_.lines) lines_.push_back(catalog.intern(line));
    for (const auto& [name, size, type] : names_.objects)
      objects_.push_back(sum_.context.objects.merge(name, size, type, names_.are_objects_full));
    sum_.context.has_uncharged_sites |= names_.has_uncharged_sites;
    for (auto [id, site] : busy_.sites) {
      site.place = merged_place(site.place);
      site.caller = merged_place(site.caller);
      site.inlined = merged_id(site.inlined);
      site.object = objects_.at(site.object);
      sites_.push_back(catalog.intern(site, is_write(id)));
    }
  }

  void intern_paths() {
    std::vector<CallTree::Node>& all = sum_.context.calls.nodes;
    for (const CallTree::Node& node : nodes_) {
      PathId path = 0;
      if (!paths_.empty()) {
        const CallTree::Node empty{.parent = paths_.at(node.parent),
                                   .function = merged_id(node.function),
                                   .depth = node.depth,
                                   .is_cut = node.is_cut};
        path = owner_.paths_.try_emplace({empty.parent, empty.function, empty.is_cut}, all.size())
                   .first->second;
        if (path == all.size()) all.push_back(empty);
      }
      paths_.push_back(path);
      all[path].entries += node.entries;
    }
  }

  // Must precede add_images(), because it offsets image indices by the number of images so far.
  void add_causes() {
    CauseCounts& all = sum_.causes;
    for (const auto& [index, sample] : busy_.steps) {
      Steps& largest = all.steps[owner_.catalog_.without_fields(sites_.at(index))];
      largest = std::max(largest, sample);
    }
    all.objects.resize(sum_.context.objects.count());
    for (ObjectId id = 0; id < causes_.objects.size(); ++id)
      all.objects[objects_.at(id)].add(causes_.objects[id]);
    for (const auto& [place, more] : causes_.spinning) all.spinning[merged_place(place)].add(more);
    add_processes();
    keep_busier_heat_map();
  }

  SiteId merged_site(SiteId id) const {
    const auto busy =
        std::ranges::lower_bound(busy_.sites, id, {}, &std::pair<SiteId, Site>::first);
    return sites_.at(busy - busy_.sites.begin());
  }

  // Per-process counts are appended rather than summed, with their ids translated.
  void add_processes() {
    for (ProcessCounts& process : causes_.processes) {
      process.image += sum_.memory.accesses.images.size();
      for (SiteCounts& site : process.sites) site.site = merged_site(site.site);
      for (const auto& [id, counts] : std::exchange(process.objects, {}))
        process.objects[objects_.at(id)] = counts;
      for (Contention& contention : process.contentions) {
        contention.site = merged_site(contention.site);
        contention.rival = merged_site(contention.rival);
      }
      for (SharedLineUse& use : process.shared_memory.lines)
        use.user.site = merged_site(use.user.site);
      sum_.causes.processes.push_back(std::move(process));
    }
  }

  void keep_busier_heat_map() {
    CauseCounts& all = sum_.causes;
    const std::vector<ImageInfo>& images = sum_.memory.accesses.images;
    if (causes_.heat_touches == 0 || causes_.heat_touches < all.heat_touches) return;
    if (causes_.heat_touches == all.heat_touches &&
        images[all.heat_image].place() < memory_.accesses.images.at(causes_.heat_image).place())
      return;
    all.heat = std::move(causes_.heat);
    for (HeatGrid::Row& row : all.heat.rows) row.leader = objects_.at(row.leader);
    all.heat_image = images.size() + causes_.heat_image;
    all.heat_touches = causes_.heat_touches;
  }

  void add_images() {
    auto& [sites, accesses, writebacks, locality, fetches] = sum_.memory;
    fetches.lookups += memory_.fetches.lookups;
    for (const auto& [place, misses] : memory_.fetches.misses)
      fetches.misses[merged_place(place)] += misses;
    writebacks.resize(std::max(writebacks.size(), memory_.writebacks.size()));
    for (size_t i = 0; i < memory_.writebacks.size(); ++i) writebacks[i] += memory_.writebacks[i];
    const size_t first_image = accesses.images.size();
    for (auto& [thread, windows] : memory_.locality.threads)
      locality.threads[accesses.thread_numbers + thread] = std::move(windows);
    for (auto& [image, windows] : memory_.locality.summed_threads)
      locality.summed_threads[first_image + image] = std::move(windows);
    for (const auto& [image, lines] : memory_.locality.footprints)
      locality.footprints[first_image + image] = lines;
    locality.reuse.merge(memory_.locality.reuse);
    for (AccessCounts::Thread thread : memory_.accesses.threads) {
      thread.image += first_image;
      if (thread.number != AccessCounts::kSummedThreads) thread.number += accesses.thread_numbers;
      accesses.threads.push_back(thread);
    }
    accesses.thread_numbers += memory_.accesses.thread_numbers;
    for (ImageInfo& image : memory_.accesses.images) accesses.images.push_back(std::move(image));
    accesses.has_instructions |= memory_.accesses.has_instructions;
  }

  CountMerger& owner_;
  RunCounts& sum_;

  Names names_;
  BusySites busy_;
  std::vector<CallTree::Node> nodes_;
  CountTable path_counts_;
  CodeFacts code_;
  FunctionSpeeds speeds_;
  MemoryCounts memory_;
  CauseCounts causes_;
  RegionCounts regions_;

  // Each table maps an id of this part to the corresponding id in the sum.
  std::vector<FunctionId> functions_;
  std::vector<SourceLineId> lines_;
  std::vector<ObjectId> objects_;
  std::vector<PathId> paths_;
  std::vector<SiteId> sites_;  // parallel to busy_.sites
};

void CountMerger::add(ByteReader& in) { Part(in, *this).add(); }

}  // namespace footfall
