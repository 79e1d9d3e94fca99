#pragma once

#include <map>

#include "memory/core/config.h"
#include "memory/findings/heat_map.h"
#include "memory/findings/process_counts.h"

namespace footfall {

// The results of the cause analysis, other than its columns in the count tables. A vector that is
// indexed by id may be too short for the highest ids.
struct CauseCounts {
  StepsBySite steps;  // by a site without fields: the largest sample of any image
  std::vector<ObjectCounts> objects;
  std::vector<ProcessCounts> processes;  // the processes that may have a fault, unordered
  std::map<Place, SpinCounts> spinning;
  HeatGrid heat;
  uint32_t heat_image = 0;
  uint64_t heat_touches = 0;
};

// Combines each visit's cache outcome and reuse distance with its site, object and call path.
// Different process images can be analysed in parallel.
class CauseAnalysis {
 public:
  CauseAnalysis(const MemoryConfig& config, const Catalog& catalog);
  ~CauseAnalysis();

  void add(const EpochBatch& batch, const VisitReuses& reuses, const VisitOutcomes& outcomes,
           const BatchStalls& stalls);

  // Call this after every image has ended.
  CauseCounts put_counts(CountTable& sites, CountTable& paths);

 private:
  struct Image;
  struct Facts;

  enum Cause : uint8_t {
    kSharpConflict,  // a conflict that an ideal cache of half the size would avoid
    kMildConflict,
    kCapacity,
    kCold,
    kCoherence,
    kCauseCount
  };
  using Causes = std::array<uint64_t, kCauseCount>;

  static std::array<std::pair<Metric, uint64_t>, 5> metrics_of(const Causes& causes, bool has_gap);

  Image& image_of(uint32_t number);
  void add_epoch(const EpochBatch& batch, const Facts& facts);
  void add_fetches(const Facts& facts, const uint8_t* depths);
  void add_causes(const Facts& facts, size_t level, const uint8_t* depths);
  void find_causes(const Facts& facts, size_t level, uint8_t* causes) const;
  static void credit_line_use(const Facts& facts);
  void add_to_objects(const Facts& facts);
  std::vector<SiteCounts> add_up_sites(const Image& image, std::span<const SiteStall> stalls);
  void end_image(uint32_t number, Image& image, std::span<const SiteStall> stalls);

  const MemoryConfig& config_;
  const Catalog& catalog_;
  std::vector<ObjectId> objects_;  // by site
  std::vector<SiteId> wholes_;     // likewise: the site without its fields
  CountTable sites_;
  std::vector<std::vector<uint64_t>> path_misses_;  // by level and path, with the TLB last
  CauseCounts counts_;
  std::map<uint32_t, std::unique_ptr<Image>> images_;
};

}  // namespace footfall
