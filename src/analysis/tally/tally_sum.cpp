#include "analysis/tally/tally_sum.h"

#include <algorithm>
#include <utility>

#include "base/packing.h"

namespace footfall {

namespace {

// What a catalog and the objects hold, by id.
struct Names {
  std::vector<Function> functions;
  std::vector<SourceLine> lines;
  std::vector<std::pair<ObjectName, ObjectSize>> objects;
  bool are_objects_full = false;
};

// The counts by site, of only those that have accesses: about one in four.
struct BusySites {
  std::vector<std::pair<SiteId, Site>> sites;
  std::vector<uint64_t> accesses;
  std::vector<MissCounts> misses;  // of each level, and then of the TLB
  std::vector<CauseCounts::Causes> causes;
  std::vector<uint64_t> used_parts;
  std::vector<Steps> steps;
};

BusySites busy_sites(const Catalog& catalog, const MemoryTally& tally) {
  const auto& [accesses, caches, locality] = tally.memory;
  const CauseCounts& causes = tally.causes;
  BusySites busy;
  for (SiteId id = 0; id < accesses.sites.size(); ++id) {
    if (accesses.sites[id].accesses == 0) continue;
    busy.sites.emplace_back(id, catalog.site(id));
    busy.accesses.push_back(accesses.sites[id].accesses);
    if (causes.groups == 0) continue;
    for (size_t group = 0; group < causes.groups; ++group)
      busy.causes.push_back(causes.site_causes[id * causes.groups + group]);
    busy.used_parts.push_back(causes.used_parts[id]);
    busy.steps.push_back(id < causes.steps.size() ? causes.steps[id] : Steps{});
  }
  for (size_t level = 0; level <= caches.levels.size(); ++level) {
    const MissCounts& all = level < caches.levels.size() ? caches.levels[level] : caches.tlb;
    MissCounts& kept = busy.misses.emplace_back(MissCounts{{}, all.writebacks});
    for (const auto& [id, site] : busy.sites) kept.by_site.push_back(all.by_site[id]);
  }
  return busy;
}

// What goes as it is.
template <class Memory, class Causes>
auto other_counts(Memory& memory, Causes& causes) {
  return std::tie(memory.accesses.images, memory.accesses.threads, memory.accesses.has_instructions,
                  memory.locality, causes.groups, causes.path_misses, causes.objects,
                  causes.processes, causes.heat, causes.heat_image, causes.heat_touches);
}

template <class Sums>
void add_each(Sums& sums, const Sums& more) {
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += more[i];
}

}  // namespace

void pack_tally(ByteWriter& out, const Catalog& catalog, const MemoryTally& tally) {
  const Context& context = tally.context;
  Names names;
  for (uint32_t id = 0; id < catalog.function_count(); ++id)
    names.functions.push_back(catalog.function(FunctionId{id}));
  for (uint32_t id = 0; id < catalog.line_count(); ++id)
    names.lines.push_back(catalog.line(LineId{id}));
  for (ObjectId id = 0; id < context.objects.count(); ++id)
    names.objects.emplace_back(context.objects.name(id), context.objects.size(id));
  names.are_objects_full = context.objects.is_full();
  pack(out, names, busy_sites(catalog, tally), context.calls.nodes, context.stints,
       context.dependences, tally.regions);
  std::apply([&](const auto&... counts) { pack(out, counts...); },
             other_counts(tally.memory, tally.causes));
}

// One tally on its way into the sum.
class TallySum::Part {
 public:
  Part(ByteReader& in, TallySum& owner) : owner_(owner), sum_(owner.tally_) {
    unpack(in, names_, busy_, nodes_, stints_, dependences_, regions_);
    std::apply([&](auto&... counts) { unpack(in, counts...); }, other_counts(memory_, causes_));
  }

  void add() {
    intern_names();
    intern_paths();
    add_sites();
    if (causes_.groups > 0) add_causes();
    add_images();
    for (const auto& [instruction, more] : dependences_) {
      Dependence& sums = sum_.context.dependences[{ours(instruction.first), instruction.second}];
      sums.samples += more.samples;
      sums.chained += more.chained;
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
    for (auto [id, site] : busy_.sites) {
      site.place = {ours(site.place.function), lines.at(static_cast<size_t>(site.place.line))};
      site.object = objects_.at(site.object);
      sites_.push_back(catalog.intern(site, is_write(id)));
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
    auto& [accesses, caches, locality] = sum_.memory;
    accesses.sites.resize(count);
    for (size_t i = 0; i < sites_.size(); ++i)
      accesses.sites[sites_[i]].accesses += busy_.accesses.at(i);
    const size_t levels = busy_.misses.size() - 1;
    if (levels == 0) return;  // it is a sum of nothing
    caches.levels.resize(levels);
    for (size_t level = 0; level <= levels; ++level) {
      MissCounts& sums = level < levels ? caches.levels[level] : caches.tlb;
      sums.writebacks += busy_.misses[level].writebacks;
      sums.by_site.resize(count);
      for (size_t i = 0; i < sites_.size(); ++i)
        sums.by_site[sites_[i]] += busy_.misses[level].by_site.at(i);
    }
  }

  // Before add_images().
  void add_causes() {
    CauseCounts& all = sum_.causes;
    const size_t groups = all.groups = causes_.groups;
    const size_t sites = owner_.catalog_.site_count();
    all.site_causes.resize(sites * groups);
    all.used_parts.resize(sites);
    all.steps.resize(sites);
    for (size_t from = 0; from < sites_.size(); ++from) {
      const SiteId to = sites_[from];
      for (size_t group = 0; group < groups; ++group)
        all.site_causes[to * groups + group].add(busy_.causes.at(from * groups + group));
      all.used_parts[to] += busy_.used_parts.at(from);
      all.steps[to] = std::max(all.steps[to], busy_.steps.at(from));
    }

    all.path_misses.resize(sum_.context.calls.nodes.size() * groups);
    causes_.path_misses.resize(paths_.size() * groups);
    for (size_t i = 0; i < paths_.size() * groups; ++i)
      add_each(all.path_misses[paths_[i / groups] * groups + i % groups], causes_.path_misses[i]);

    all.objects.resize(sum_.context.objects.count());
    for (ObjectId id = 0; id < causes_.objects.size(); ++id)
      all.objects[objects_.at(id)].add(causes_.objects[id]);
    add_processes();
    keep_busier_heat_map();
  }

  SiteId our_site(SiteId id) const {
    const auto busy =
        std::ranges::lower_bound(busy_.sites, id, {}, &std::pair<SiteId, Site>::first);
    return sites_.at(busy - busy_.sites.begin());
  }

  // Each process keeps its own counts, and only its ids change.
  void add_processes() {
    std::vector<Stint>& stints = sum_.context.stints;
    bool needs_stints = false;
    for (ProcessCounts& process : causes_.processes) {
      process.image += sum_.memory.accesses.images.size();
      for (SiteCounts& site : process.sites) site.site = our_site(site.site);
      for (const auto& [id, counts] : std::exchange(process.objects, {}))
        process.objects[objects_.at(id)] = counts;
      for (LineWriter& writer : process.shared_lines) {
        writer.site = our_site(writer.site);
        writer.path = paths_.at(writer.path);
        writer.stint += stints.size();
        needs_stints = true;
      }
      sum_.causes.processes.push_back(std::move(process));
    }
    if (needs_stints) stints.insert(stints.end(), stints_.begin(), stints_.end());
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
  BusySites busy_;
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
  std::vector<SiteId> sites_;  // in the order of the busy ones
};

void TallySum::add(ByteReader& in) { Part(in, *this).add(); }

}  // namespace footfall
