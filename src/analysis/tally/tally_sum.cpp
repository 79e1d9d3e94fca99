#include "analysis/tally/tally_sum.h"

#include "base/packing.h"

namespace footfall {

namespace {

// What a catalog and the objects hold, by id.
struct Names {
  std::vector<Function> functions;
  std::vector<SourceLine> lines;
  std::vector<Site> sites;  // by half the id
  std::vector<std::pair<ObjectName, ObjectSize>> objects;
  bool are_objects_full = false;
};

template <class Sums>
void add_each(Sums& sums, const Sums& more) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += more[i];
}

template <class T>
void lengthen(std::vector<T>& list, size_t size) {
  if (list.size() < size) list.resize(size);
}

}  // namespace

void pack_tally(ByteWriter& out, const Catalog& catalog, const MemoryTally& tally) {
  const Context& context = tally.context;
  Names names;
  for (uint32_t id = 0; id < catalog.function_count(); ++id)
    names.functions.push_back(catalog.function(FunctionId{id}));
  for (uint32_t id = 0; id < catalog.line_count(); ++id)
    names.lines.push_back(catalog.line(LineId{id}));
  for (SiteId id = 0; id < catalog.site_count(); id += 2) names.sites.push_back(catalog.site(id));
  for (ObjectId id = 0; id < context.objects.count(); ++id)
    names.objects.emplace_back(context.objects.name(id), context.objects.size(id));
  names.are_objects_full = context.objects.is_full();
  pack(out, names, context.calls.nodes, context.stints, context.dependences, tally.memory,
       tally.causes, tally.regions);
}

// One tally on its way into the sum.
class TallySum::Part {
 public:
  Part(ByteReader& in, TallySum& owner) : owner_(owner), sum_(owner.tally_) {
    unpack(in, names_, nodes_, stints_, dependences_, memory_, causes_, regions_);
  }

  void add() {
    intern_names();
    intern_paths();
    add_sites();
    if (causes_.groups > 0) add_causes();
    add_images();
    for (const auto& [address, more] : dependences_) {
      sum_.context.dependences[address].samples += more.samples;
      sum_.context.dependences[address].chained += more.chained;
    }
    sum_.regions.merge(regions_);
  }

 private:
  FunctionId ours(FunctionId id) const { return functions_.at(static_cast<size_t>(id)); }

  void intern_names() {
    Catalog& catalog = owner_.catalog_;
    for (const Function& function : names_.functions)
      functions_.push_back(catalog.intern(function));
    std::vector<LineId> lines;
    lines.reserve(names_.lines.size());
    for (const SourceLine& line : names_.lines) lines.push_back(catalog.intern(line));
    for (const auto& [name, size] : names_.objects)
      objects_.push_back(sum_.context.objects.merge(name, size, names_.are_objects_full));
    for (SiteId id = 0; id < memory_.accesses.sites.size(); ++id) {
      if (memory_.accesses.sites[id].accesses == 0) continue;
      Site site = names_.sites.at(id / 2);
      site.place = {ours(site.place.function), lines.at(static_cast<size_t>(site.place.line))};
      site.object = objects_.at(site.object);
      sites_.emplace_hint(sites_.end(), id, catalog.intern(site, is_write(id)));
    }
  }

  void intern_paths() {
    std::vector<CallTree::Node>& all = sum_.context.calls.nodes;
    for (const CallTree::Node& node : nodes_) {
      PathId path = 0;
      if (!paths_.empty()) {
        const CallTree::Node empty{paths_.at(node.parent), ours(node.function), node.depth,
                                   node.is_cut};
        path = owner_.paths_.try_emplace({empty.parent, empty.function, empty.is_cut}, all.size())
                   .first->second;
        if (path == all.size()) all.push_back(empty);
      }
      paths_.push_back(path);
      all[path].entries += node.entries;
      all[path].instructions += node.instructions;
      all[path].accesses += node.accesses;
      all[path].writes += node.writes;
    }
  }

  void add_sites() {
    const size_t count = owner_.catalog_.site_count();
    const auto add_misses = [&](MissCounts& sums, const MissCounts& more) {
      sums.writebacks += more.writebacks;
      sums.by_site.resize(count);
      for (const auto& [from, to] : sites_) sums.by_site[to] += more.by_site.at(from);
    };
    MemoryCounts& all = sum_.memory;
    all.accesses.sites.resize(count);
    for (const auto& [from, to] : sites_)
      all.accesses.sites[to].accesses += memory_.accesses.sites[from].accesses;
    lengthen(all.caches.levels, memory_.caches.levels.size());
    for (size_t level = 0; level < memory_.caches.levels.size(); ++level)
      add_misses(all.caches.levels[level], memory_.caches.levels[level]);
    add_misses(all.caches.tlb, memory_.caches.tlb);
  }

  // Before add_images().
  void add_causes() {
    CauseCounts& all = sum_.causes;
    const size_t groups = all.groups = causes_.groups;
    const size_t sites = owner_.catalog_.site_count();
    all.site_causes.resize(sites * groups);
    all.used_parts.resize(sites + 1);
    all.steps.resize(sites);
    lengthen(causes_.steps, memory_.accesses.sites.size());
    for (const auto& [from, to] : sites_) {
      for (size_t group = 0; group < groups; ++group) {
        CauseCounts::Causes& sums = all.site_causes[to * groups + group];
        const CauseCounts::Causes& more = causes_.site_causes.at(from * groups + group);
        add_each(sums.cold, more.cold);
        add_each(sums.conflict, more.conflict);
        add_each(sums.sharp_conflict, more.sharp_conflict);
      }
      all.used_parts[to + 1] += causes_.used_parts.at(from + 1);
      all.steps[to] = std::max(all.steps[to], causes_.steps[from]);
    }

    all.path_misses.resize(sum_.context.calls.nodes.size() * groups);
    lengthen(causes_.path_misses, paths_.size() * groups);
    for (size_t i = 0; i < paths_.size() * groups; ++i)
      add_each(all.path_misses[paths_[i / groups] * groups + i % groups], causes_.path_misses[i]);

    all.objects.resize(sum_.context.objects.count());
    for (ObjectId id = 0; id < causes_.objects.size(); ++id) {
      CauseCounts::Object& sums = all.objects[objects_.at(id)];
      sums.footprint_lines += causes_.objects[id].footprint_lines;
      add_each(sums.reuses, causes_.objects[id].reuses);
    }
    add_sharing();
    keep_busier_heat_map();
  }

  void add_sharing() {
    std::vector<Stint>& stints = sum_.context.stints;
    for (LineWriter writer : causes_.shared_lines) {
      writer.site = sites_.at(writer.site);
      writer.path = paths_.at(writer.path);
      writer.stint += stints.size();
      sum_.causes.shared_lines.push_back(writer);
    }
    if (!causes_.shared_lines.empty()) stints.insert(stints.end(), stints_.begin(), stints_.end());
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
    auto& [accesses, caches, locality] = sum_.memory;
    const size_t first_image = accesses.images.size();
    for (auto& [thread, windows] : memory_.locality.threads)
      locality.threads[accesses.threads.size() + thread] = std::move(windows);
    for (const auto& [image, lines] : memory_.locality.footprints)
      locality.footprints[first_image + image] = lines;
    locality.reuse.merge(memory_.locality.reuse);
    for (AccessCounts::Thread thread : memory_.accesses.threads) {
      thread.image += first_image;
      accesses.threads.push_back(thread);
    }
    for (ImageInfo& image : memory_.accesses.images) accesses.images.push_back(std::move(image));
    accesses.has_instructions |= memory_.accesses.has_instructions;
  }

  TallySum& owner_;
  MemoryTally& sum_;

  Names names_;
  std::vector<CallTree::Node> nodes_;
  std::vector<Stint> stints_;
  Dependences dependences_;
  MemoryCounts memory_;
  CauseCounts causes_;
  RegionCounts regions_;

  // The sum's ids, by the part's.
  std::vector<FunctionId> functions_;
  std::vector<ObjectId> objects_;
  std::vector<PathId> paths_;
  std::map<SiteId, SiteId> sites_;  // only of those with accesses
};

void TallySum::add(ByteReader& in) { Part(in, *this).add(); }

}  // namespace footfall
