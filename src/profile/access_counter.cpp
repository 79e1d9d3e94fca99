#include "profile/access_counter.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <tuple>

#include "profile/data_source.h"

namespace footfall {

struct AccessCounter::Indices {
  boost::unordered_flat_map<std::tuple<LocationId, DataObjectId, uint64_t>, size_t> rows;
  boost::unordered_flat_map<std::tuple<uint32_t, LocationId, DataObjectId, uint64_t>, size_t>
      contention;
};

AccessCounter::AccessCounter() : indices_(std::make_unique<Indices>()) {}
AccessCounter::AccessCounter(AccessCounter&&) noexcept = default;
AccessCounter::~AccessCounter() = default;

void AccessCounter::add(const Sample& sample, const DataAccess& access, LocationId leaf) {
  const size_t index =
      indices_->rows.try_emplace({leaf, access.object, access.source}, rows_.size()).first->second;
  if (index == rows_.size()) rows_.push_back({leaf, access.object, access.source});
  AccessRow& row = rows_[index];
  ++row.samples;
  row.weight += sample.weight;
  row.latency += access.latency;
  row.with_latency += access.latency > 0 ? 1 : 0;
  row.counters.resize(sample.counters.size());
  for (size_t i = 0; i < sample.counters.size(); ++i) row.counters[i] += sample.counters[i];

  const DataSource source(access.source);
  if (access.object == 0 || !(source.is_hitm || source.is_store)) return;
  const auto [found, added] = indices_->contention.try_emplace(
      {sample.thread, leaf, access.object, access.address}, contention_.size());
  if (added) {
    contention_.push_back({sample.thread, leaf, access.object, access.cache_line_shift,
                           access.address, access.offset});
  }
  ContentionRow& place = contention_[found->second];
  place.stores += source.is_store ? 1 : 0;
  place.hitm += source.is_hitm ? 1 : 0;
  place.latency += source.is_hitm ? access.latency : 0;
}

}  // namespace footfall
