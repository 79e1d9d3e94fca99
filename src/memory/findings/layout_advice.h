#pragma once

#include "memory/findings/fault.h"

namespace footfall {

// Names the fields that a fault is about, and proposes a change to their type where one may help.
class LayoutAdviser {
 public:
  // `rows` has the index in the explanation of each object.
  LayoutAdviser(const Catalog& catalog, const CountTable& sites,
                const std::map<ObjectId, size_t>& rows, const Explanation& explanation,
                uint32_t cache_line_bytes);

  void advise(Fault& fault) const;

 private:
  std::vector<size_t> hot_fields(const Fault& fault, const DataType& type) const;
  void advise_on_sharing(Fault& fault, const DataType& type) const;
  void advise_on_walk(Fault& fault, const DataType& type) const;
  // By which --what-if can tell the type from the others.
  std::string name_of(const DataType& type) const;

  const Catalog& catalog_;
  const CountTable& sites_;
  const Explanation& explanation_;
  uint32_t cache_line_bytes_;
  std::multimap<size_t, SiteId> sites_with_fields_;  // by the index of their object
};

}  // namespace footfall
