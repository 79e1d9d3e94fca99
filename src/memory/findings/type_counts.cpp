#include "memory/findings/type_counts.h"

#include "memory/findings/headers.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

void add_site(const Site& site, const CountRow& cost, bool is_of_runtime, TypeReport& report) {
  const uint64_t bytes = cost.accesses() * site.size;
  report.cost.merge(cost);
  if (site.fields == FieldSpan{}) return;
  report.accessed_bytes += bytes;
  report.raw_bytes += site.fields.is_raw || (is_of_runtime && site.fields.count > 1) ? bytes : 0;
  if (site.fields.count > 1)
    report.wide_reads[site.fields.in_any_element()] += cost.at("reads") * site.size;
  const auto weight_of = [&](size_t index) {
    return std::clamp(report.type.fields[index].size, 1U, site.size);
  };
  uint64_t whole = 0;
  uint64_t before = 0;
  for_each_field(site.fields, report.type, [&](size_t index) { whole += weight_of(index); });
  for_each_field(site.fields, report.type, [&](size_t index) {
    const uint64_t after = before + weight_of(index);
    for (const Metric metric : Metric::all()) {
      const bool is_shared = metric->name != "reads" && metric->name != "writes";
      for (size_t level = 0; level < cost.width(metric); ++level) {
        const uint64_t all = cost.at(metric, level);
        const auto up_to = [&](uint64_t part) {
          return all / whole * part + all % whole * part / whole;
        };
        report.fields[index].merge(metric, level, is_shared ? up_to(after) - up_to(before) : all);
      }
    }
    before = after;
  });
}

}  // namespace

void explain_types(const Catalog& catalog, const Objects& objects, const CountTable& sites,
                   const std::map<ObjectId, size_t>& rows, Explanation& out) {
  const CountRow nothing = sites.row(UINT32_MAX);
  std::map<DataType, TypeReport> types;
  std::map<ObjectId, TypeReport*> by_object;
  const std::set<ObjectId> unproven = find_unproven_arrays(catalog, objects, sites);
  for (const auto& [id, row] : rows) {
    const ObjectType& known = objects.type(id);
    ObjectReport& object = out.objects[row];
    object.variable = known.variable;
    if (known.is_doubtful || unproven.contains(id)) continue;
    object.type = known.type.name;
    if (!known.has_fields()) continue;
    object.is_array = known.is_array &&
                      object.size.allocated_bytes >= 2 * object.size.allocations * known.type.size;
    TypeReport& report = *(by_object[id] = &types[known.type]);
    report.type = known.type;
    report.alias = std::max(report.alias, known.alias);
    report.fields.resize(known.type.fields.size(), nothing);
    report.objects.push_back(row);
  }
  for (const SiteId id : by_object.empty() ? std::vector<SiteId>() : sites.busy_rows()) {
    const Site& site = catalog.site(id);
    if (const auto found = by_object.find(site.object); found != by_object.end())
      add_site(site, sites.row(id), is_runtime_function(catalog.function(site.place.function)),
               *found->second);
  }

  for (auto& [type, report] : types) {
    std::ranges::sort(report.objects);
    out.types.push_back(std::move(report));
  }
  sort_by_cost(out.types, &TypeReport::cost, &TypeReport::type);
  for (size_t row = 0; row < out.types.size(); ++row) {
    for (const size_t object : out.types[row].objects) out.objects[object].type_row = row;
  }
}

}  // namespace footfall
