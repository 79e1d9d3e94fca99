#include "memory/findings/spinning.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "model/function_name.h"
#include "model/runtime_code.h"

namespace footfall {

namespace {

constexpr uint64_t kLeastSpinningShare = 100;  // 1/N of the accesses or of the instructions

// A site is left out if spinning could account for all of its misses.
void drop_spinning_sites(const ImageSpinning& spinning, const Catalog& catalog,
                         ProcessCounts& process) {
  std::erase_if(process.sites, [&](const SiteCounts& site) {
    const auto spun = spinning.accesses.find(catalog.site(site.site).instruction_address);
    if (spun == spinning.accesses.end() || spun->second < site.counts.misses(0)) return false;
    for (size_t i = 0; i < process.misses.size(); ++i) process.misses[i] -= site.counts.misses(i);
    return true;
  });
}

void drop_spinning_contention(const ImageSpinning& spinning, const Catalog& catalog,
                              ProcessCounts& process) {
  const auto spun_at = [&](SiteId site) {
    const auto found = spinning.accesses.find(catalog.site(site).instruction_address);
    return found != spinning.accesses.end() ? found->second : 0;
  };
  for (Contention& contention : process.contentions) {
    const uint64_t spun = std::max(spun_at(contention.site), spun_at(contention.rival));
    for (uint64_t* writes : {&contention.writes, &contention.truly_shared_writes})
      *writes -= std::min(spun, *writes);
  }
  std::erase_if(process.shared_memory.lines, [&](const SharedLineUse& use) {
    return 2 * spun_at(use.user.site) >= use.user.count;
  });
}

std::string spinner_name(const CodePlace& place) {
  if (place.function.empty())
    return place.module.empty() ? "code with no name" : std::string(base_name(place.module));
  const std::string where =
      place.line == 0 ? std::string(base_name(place.module)) : short_place(place);
  return fmt::format("{} ({})", brief_name(place.function), where);
}

}  // namespace

void set_spinning_apart(const std::map<uint32_t, ImageSpinning>& images, const Catalog& catalog,
                        CauseCounts& counts) {
  for (const auto& [image, spinning] : images) {
    for (const auto& [place, more] : spinning.loops) counts.spinning[place].add(more);
  }
  for (ProcessCounts& process : counts.processes) {
    if (const auto found = images.find(process.image); found != images.end()) {
      for (const auto& [place, more] : found->second.loops) process.spinning.add(more);
      drop_spinning_sites(found->second, catalog, process);
      drop_spinning_contention(found->second, catalog, process);
    }
  }
}

void explain_spinning(const std::map<Place, SpinCounts>& loops, const Catalog& catalog,
                      const Totals& totals, Explanation& out) {
  if (loops.empty()) return;
  SpinCounts all;
  uint64_t in_openmp = 0;
  for (const auto& [place, counts] : loops) {
    const Function& function = catalog.function(place.function);
    const SourceLine& line = catalog.source_line(place.line);
    out.spinning.push_back({{function.name, function.module, line.file, line.line}, counts});
    all.add(counts);
    in_openmp += is_of_openmp(function) ? counts.instructions : 0;
  }
  std::ranges::sort(out.spinning, [](const SpinReport& a, const SpinReport& b) {
    return std::tie(b.counts.instructions, a.place, a.counts.reads, a.counts.writes) <
           std::tie(a.counts.instructions, b.place, b.counts.reads, b.counts.writes);
  });
  if (all.accesses() <= totals.accesses() / kLeastSpinningShare &&
      all.instructions <= totals.instructions / kLeastSpinningShare)
    return;

  const SpinReport& first = out.spinning[0];
  const char* const how_much = out.spinning.size() == 1                           ? ""
                               : first.counts.instructions > all.instructions / 2 ? "mostly "
                                                                                  : "above all ";
  out.notes.push_back(fmt::format(
      "{} of the accesses ({}) and {} of the instructions ({}) were spinning in a wait, {}in {}. "
      "That varies from run to run; it is in the counts, but not in the findings.{}",
      percent(all.accesses(), totals.accesses()), short_count(all.accesses()),
      percent(all.instructions, totals.instructions), short_count(all.instructions), how_much,
      printable(spinner_name(first.place)),
      in_openmp > all.instructions / 10
          ? " With OMP_WAIT_POLICY=passive, OpenMP's threads sleep instead."
          : ""));
}

}  // namespace footfall
