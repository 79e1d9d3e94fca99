// timeseries_<pid>.pb: what is known of the run, and then its windows.
#pragma once

#include "base/input.h"
#include "base/output.h"
#include "model/losses.h"
#include "model/windows.h"

namespace footfall::memsys {

void read_timeseries(Input& input, WindowSink& sink, Losses& losses);

// Writes the metadata and then one sample a message. Readers go by the first metadata, so the
// number of threads is filled in there at the end; through a pipe it may stay 0.
class TimeseriesWriter final : public WindowSink {
 public:
  explicit TimeseriesWriter(OutputFile& file) : file_(file) {}

  void begin(const SeriesInfo& info) override;
  void accept(const Window& window) override;
  void finish(const SeriesInfo& info) override;

 private:
  OutputFile& file_;
  uint64_t thread_count_offset_ = 0;
};

}  // namespace footfall::memsys
