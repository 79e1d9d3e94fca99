#include "profile/data_summary.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace footfall {

namespace {

// Anonymous memory has an entry in the catalog for each size that it has had. The kernel also
// calls the heap "[heap]" only once it has grown. This gives the last entry of each.
std::vector<DataObjectId> grown_objects(const std::vector<DataObject>& objects) {
  using Start = std::tuple<uint32_t, uint64_t, std::string_view>;
  const auto start_of = [](const DataObject& one) {
    return Start(one.pid, one.address, one.name == "[heap]" ? std::string_view() : one.name);
  };
  std::map<Start, DataObjectId> largest;
  for (DataObjectId id = 0; id < objects.size(); ++id) {
    if (objects[id].kind != DataObject::Kind::kAnonymous) continue;
    DataObjectId& best = largest.try_emplace(start_of(objects[id]), id).first->second;
    if (std::tie(objects[id].name, objects[id].bytes) >
        std::tie(objects[best].name, objects[best].bytes))
      best = id;
  }
  std::vector<DataObjectId> grown(objects.size());
  for (DataObjectId id = 0; id < objects.size(); ++id) {
    grown[id] =
        objects[id].kind == DataObject::Kind::kAnonymous ? largest[start_of(objects[id])] : id;
  }
  return grown;
}

// Which cache line of the machine a row is in: a process's, the kernel's, or one of shared memory,
// which each process may map at another address.
struct CacheLineKey {
  CacheLineKey(const ContentionRow& row, const SampleCatalog& catalog) {
    const DataObject::Kind kind = catalog.data_objects()[row.object].kind;
    if (kind == DataObject::Kind::kShared) {
      shared = row.object;
    } else if (kind != DataObject::Kind::kKernelPage) {
      pid = catalog.threads()[row.thread].pid;
    }
    number = (shared != 0 ? row.offset : row.address) >> row.cache_line_shift;
  }
  auto operator<=>(const CacheLineKey&) const = default;

  uint32_t pid = 0;
  DataObjectId shared = 0;
  uint64_t number = 0;
};

void add_contention(SharingSums& sums, const ContentionRow& row, const SampleCatalog& catalog) {
  sums.hitm += row.hitm;
  sums.stores += row.stores;
  sums.latency += row.latency;
  sums.tids.insert(catalog.threads()[row.thread].tid);
}

ContendedLine describe_line(std::span<const ContentionRow* const> rows,
                            std::span<const DataObjectId> grown, const SampleCatalog& catalog) {
  const uint64_t line_bytes = uint64_t{1} << rows[0]->cache_line_shift;
  ContendedLine line{
      rows[0]->address & ~(line_bytes - 1), CacheLineKey(*rows[0], catalog).pid, {}, {}};
  std::map<std::tuple<uint64_t, DataObjectId, FunctionId, SourceLineId>, size_t> indices;
  for (const ContentionRow* row : rows) {
    Place place;
    if (row->leaf != kNoLeaf) {
      const std::vector<Place>& frames = catalog.locations()[row->leaf].frames;
      place = {frames.back().function, user_source_line(frames, catalog.names())};
    }
    const uint64_t offset = row->address % line_bytes;
    const auto [found, added] = indices.try_emplace(
        {offset, grown[row->object], place.function, place.line}, line.accesses.size());
    if (added) {
      line.accesses.push_back({offset,
                               catalog.data_objects()[grown[row->object]],
                               row->offset,
                               catalog.names().function(place.function),
                               catalog.names().source_line(place.line),
                               {}});
    }
    add_contention(line.accesses[found->second].sums, *row, catalog);
    add_contention(line.sums, *row, catalog);
  }
  std::ranges::stable_sort(line.accesses, {}, [](const ContendedLine::Access& one) {
    return std::tuple(one.offset, ~one.sums.hitm, ~one.sums.stores);
  });
  return line;
}

}  // namespace

std::vector<ProfileData> list_data(const StackWeights& weights, const SampleCatalog& catalog,
                                   const SelfWeight& whole,
                                   const std::function<uint32_t(LocationId)>& function_of) {
  if (weights.accesses.empty()) return {};
  const std::vector<DataObjectId> grown = grown_objects(catalog.data_objects());
  std::map<DataObjectId, ProfileData> objects;
  std::map<std::pair<DataObjectId, uint32_t>, LatencySum> users;
  SelfWeight rest{whole.samples, whole.weight, whole.counters, {}};
  for (const AccessRow& row : weights.accesses) {
    SelfWeight& self = objects[grown[row.object]].self;
    self.add(row.samples, row.weight, row.counters);
    self.accesses.add(row);
    users[{grown[row.object], function_of(row.leaf)}].add(
        {row.samples, row.latency, row.with_latency});
    rest.samples -= row.samples;
    rest.weight -= row.weight;
    for (size_t i = 0; i < row.counters.size(); ++i) rest.counters[i] -= row.counters[i];
  }
  rest.complete_accesses();
  if (rest.samples > 0 || rest.weight > 0) objects[0].self.add(rest);
  for (const auto& [key, sum] : users) {
    if (key.first != 0) objects[key.first].users.push_back({key.second, sum});
  }

  std::vector<ProfileData> rows;
  for (auto& [id, row] : objects) {
    row.object = catalog.data_objects()[id];
    std::ranges::sort(row.users, {}, [](const ProfileData::User& user) {
      return std::tuple(~user.sum.latency, ~user.sum.samples, user.function);
    });
    rows.push_back(std::move(row));
  }
  std::ranges::sort(rows, [](const ProfileData& a, const ProfileData& b) {
    return std::tie(b.self.accesses.all.latency, b.self.weight, a.object) <
           std::tie(a.self.accesses.all.latency, a.self.weight, b.object);
  });
  return rows;
}

std::vector<ContendedLine> list_contended_lines(const StackWeights& weights,
                                                const SampleCatalog& catalog) {
  if (weights.contention.empty()) return {};
  std::map<CacheLineKey, std::vector<const ContentionRow*>> rows_of;
  for (const ContentionRow& row : weights.contention) {
    if (row.hitm > 0) rows_of.try_emplace(CacheLineKey(row, catalog));
  }
  for (const ContentionRow& row : weights.contention) {
    const auto found = rows_of.find(CacheLineKey(row, catalog));
    if (found != rows_of.end()) found->second.push_back(&row);
  }
  const std::vector<DataObjectId> grown = grown_objects(catalog.data_objects());
  std::vector<ContendedLine> lines;
  lines.reserve(rows_of.size());
  for (const auto& [key, rows] : rows_of) lines.push_back(describe_line(rows, grown, catalog));
  std::ranges::stable_sort(lines, {}, [](const ContendedLine& line) {
    return std::tuple(~line.sums.hitm, ~line.sums.latency, line.pid, line.address);
  });
  return lines;
}

}  // namespace footfall
