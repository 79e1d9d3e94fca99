#include "formats/memsys/timeseries.h"

#include <utility>

#include "formats/memsys/messages.h"

namespace footfall::memsys {

void read_timeseries(Input& input, WindowSink& sink, Losses& losses) {
  FieldReader fields(input, Content::kTimeseries, losses);
  std::optional<SeriesInfo> info;
  bool has_begun = false;
  const auto begin = [&] {
    if (!std::exchange(has_begun, true)) sink.begin(info.value_or(SeriesInfo{}));
  };
  const FieldReader::Take take = [&](uint32_t field, std::string_view body) {
    if (field == kSampleField) {
      Window window;
      const Decoded decoded = decode(body, window);
      if (decoded.is_sound) {
        begin();
        sink.accept(window);
      }
      return decoded;
    }
    SeriesInfo found;
    const Decoded decoded = decode(body, found);
    if (decoded.is_sound && !info) info = found;
    if (decoded.is_sound &&
        (found.pid != info->pid || found.cache_line_bytes != info->cache_line_bytes ||
         found.window_accesses != info->window_accesses)) {
      losses.add_once("merged-processes", input.name() +
                                              " holds the windows of several runs, which are "
                                              "listed under the first one's metadata");
    }
    return decoded;
  };
  while (fields.step(take)) continue;
  begin();
  sink.finish(info.value_or(SeriesInfo{}));
}

void TimeseriesWriter::begin(const SeriesInfo& info) {
  file_.write(framed(kMetadataField, encode(info)));
  thread_count_offset_ = file_.size() - kThreadCountBytes;
}

void TimeseriesWriter::accept(const Window& window) {
  file_.write(framed(kSampleField, encode(window)));
}

void TimeseriesWriter::finish(const SeriesInfo& info) {
  const std::string metadata = encode(info);
  file_.try_overwrite(thread_count_offset_,
                      std::string_view(metadata).substr(metadata.size() - kThreadCountBytes));
}

}  // namespace footfall::memsys
