// The region markers on Linux.
#include <footfall/footfall.h>

#include <cerrno>
#include <cstring>

#include "runtime/linux/counted_regions.h"
#include "runtime/linux/lane_writer.h"
#include "runtime/linux/process.h"
#include "runtime/requests.h"

namespace footfall::runtime {

namespace {

[[gnu::constructor]] void find_listener() {
  const int programs = errno;
  listener = request(FOOTFALL_REQUEST_HELLO) != 0 ? Listener::kRecorder
             : join_region_table()                ? Listener::kStat
             : LaneWriter::find_recorder()        ? Listener::kTimeline
                                                  : Listener::kNobody;
  errno = programs;
}

[[gnu::noinline]] void mark(const char* name, bool begins) {
  if (name == nullptr) name = "";
  if (listener == Listener::kRecorder) {
    request(begins ? FOOTFALL_REQUEST_BEGIN : FOOTFALL_REQUEST_END, name);
  } else if (listener == Listener::kTimeline) {
    const std::string_view text(name, ::strnlen(name, FOOTFALL_MAX_REGION_NAME_BYTES));
    LaneWriter::use([&](LaneWriter& lane) {
      lane.put(begins ? LaneKind::kBeginRegion : LaneKind::kEndRegion, text);
    });
  } else {
    begins ? begin_counted_region(name) : end_counted_region(name);
  }
}

}  // namespace

}  // namespace footfall::runtime

using namespace footfall::runtime;

void footfall_region_begin(const char* name) {
  if (listener != Listener::kNobody) [[unlikely]] {
    mark(name, true);
  }
}

void footfall_region_end(const char* name) {
  if (listener != Listener::kNobody) [[unlikely]] {
    mark(name, false);
  }
}
