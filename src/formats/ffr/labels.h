// The labels of data among a chunk's events. Each has a number in the chunk, and the first event
// with that number has its definition as its text.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "formats/ffr/sections.h"

namespace footfall::ffr {

class LabelWriter {
 public:
  // Writes the numbers and the text of a kLabelEvent.
  void write(LabelId id, const Catalog& catalog, SectionWriter& events);
  void start_chunk() { numbers_.clear(); }

 private:
  boost::unordered_flat_map<LabelId, uint32_t> numbers_;
};

class LabelReader {
 public:
  explicit LabelReader(Catalog& catalog) : catalog_(catalog) {}

  // Throws BadData.
  LabelId read(const Event& event);

 private:
  Catalog& catalog_;
  std::vector<LabelId> ids_;
};

}  // namespace footfall::ffr
