// A time series as CSV: a row for each window, with no sizes and no metadata.
#pragma once

#include <string_view>
#include <vector>

#include "base/lines.h"
#include "base/output.h"
#include "model/losses.h"
#include "model/windows.h"

namespace footfall::memsys {

// By its header, among the first lines of a file.
bool is_series_csv(const std::vector<std::string_view>& lines);
void read_series_csv(LineReader& lines, WindowSink& sink, Losses& losses);

class SeriesCsvWriter final : public WindowSink {
 public:
  explicit SeriesCsvWriter(OutputFile& file) : file_(file) {}

  void begin(const SeriesInfo& info) override;
  void accept(const Window& window) override;
  void finish(const SeriesInfo& /*info*/) override {}

 private:
  OutputFile& file_;
};

}  // namespace footfall::memsys
