// The three protobuf messages inside MemSysExplorer's files; memsys.proto beside this file gives
// their schema.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/windows.h"

namespace footfall::memsys {

// The numbers of a file's top-level fields.
constexpr uint32_t kEventField = 1;
constexpr uint32_t kMetadataField = 1;
constexpr uint32_t kSampleField = 2;

struct Event {
  uint64_t time = 0;
  ThreadId thread = 0;
  uint64_t address = 0;
  bool write = false;
  bool missed = false;
};

struct Decoded {
  bool is_sound = false;
  uint32_t known_fields = 0;
  uint32_t unknown_fields = 0;
  uint32_t unknown_field = 0;  // the number of one that the schema lacks, if any
};

Decoded decode(std::string_view message, Event& event);
Decoded decode(std::string_view message, SeriesInfo& info);
Decoded decode(std::string_view message, Window& window);

// The number of threads comes last, in kThreadCountBytes whatever its value, so that it can be
// filled in once it is known.
constexpr size_t kThreadCountBytes = 3;
std::string encode(const SeriesInfo& info);
std::string encode(const Window& window);

}  // namespace footfall::memsys
