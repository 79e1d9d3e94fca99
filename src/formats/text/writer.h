#pragma once

#include "base/digits.h"
#include "base/output.h"
#include "model/accesses.h"

namespace footfall::text {

// MemSysExplorer's CSV, byte for byte: timestamp,thread_id,address,mem_op,hit_miss. Batches must
// have their misses.
class CsvWriter final : public FlatConsumer {
 public:
  // With `keeps_all`, columns for the size and the instruction's address follow where the source
  // has them.
  CsvWriter(OutputFile& file, const Catalog& catalog, bool keeps_all)
      : file_(file), catalog_(catalog), keeps_all_(keeps_all) {}

  // Once every image has finished.
  void finish();

 private:
  void begin(const ImageInfo& image) override;
  void take(const AccessBatch& batch) override;
  void write_header();

  OutputFile& file_;
  const Catalog& catalog_;
  bool keeps_all_;
  bool has_sizes_ = false;
  bool has_instructions_ = false;
  ClockPrinter clock_;
};

}  // namespace footfall::text
