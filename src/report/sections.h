#pragma once

#include "output/section.h"

namespace footfall {

extern const Section kRankSection;

// A section, with its place in each output. Lower numbers come first.
struct ListedSection {
  const Section* section;
  int in_text;
  int in_json;
  int in_notes;
  int as_title;  // the section that sorts first by this gives the report its title
};

// Returns the sections that the report has, sorted by the member `order`.
std::vector<const Section*> sections_of(const Report& report, int ListedSection::*order);

// Returns the report's crashes, followed by the notes of all its sections.
std::vector<std::string> notes_of(const Report& report);

}  // namespace footfall
