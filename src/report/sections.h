#pragma once

#include "output/section.h"

namespace footfall {

// It prints a RankReport.
extern const Section kRankSection;

// A section, with its place in each output. Lower numbers come first.
struct ListedSection {
  const Section* section;
  int in_text;
  int in_json;
  int in_notes;
  int as_title;  // the first of a report's sections by this gives the report its title
};

// The sections that the report has, in the order of that member.
std::vector<const Section*> sections_of(const Report& report, int ListedSection::*order);

// The notes of all its sections.
std::vector<std::string> notes_of(const Report& report);

}  // namespace footfall
