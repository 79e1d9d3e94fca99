#include "report/sections.h"

#include <algorithm>

#include "base/text.h"
#include "branches/section.h"
#include "counters/section.h"
#include "memory/report/section.h"
#include "profile/section.h"
#include "timeline/section.h"

namespace footfall {

namespace {

constexpr auto kSections = std::to_array<ListedSection>({
    // clang-format off
    //                     text  JSON  notes  title
    {&kMemorySection,       10,   90,   10,    10},
    {&kEstimateSection,     10,   90,   10,    10},
    {&kCounterSection,      20,   10,   10,    10},
    {&kRegionSection,       20,   20,   10,    90},
    {&kProfileSection,      30,   30,   40,    30},
    {&kExportAdviceSection, 40,   60,   40,    50},
    {&kTimelineSection,     25,   40,   20,    25},
    {&kBranchSection,       60,   50,   30,    20},
    {&kRankSection,         70,   70,   50,    90},
    // clang-format on
});

}  // namespace

std::vector<const Section*> sections_of(const Report& report, int ListedSection::*order) {
  auto rows = kSections;
  std::ranges::stable_sort(rows, {}, order);
  std::vector<const Section*> sections;
  for (const ListedSection& row : rows) {
    if (row.section->is_in(report)) sections.push_back(row.section);
  }
  return sections;
}

std::vector<std::string> notes_of(const Report& report) {
  std::vector<std::string> notes;
  for (const std::string& crash : report.metadata.crashes) notes.push_back(printable(crash));
  for (const Section* section : sections_of(report, &ListedSection::in_notes)) {
    if (section->notes == nullptr) continue;
    for (std::string& note : section->notes(report)) notes.push_back(std::move(note));
  }
  return notes;
}

}  // namespace footfall
