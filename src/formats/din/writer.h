#pragma once

#include "base/output.h"
#include "model/accesses.h"

namespace footfall::din {

// The traditional form, which every cache simulator reads. It has no sizes, threads or times.
class Writer final : public FlatConsumer {
 public:
  explicit Writer(OutputFile& file) : file_(file) {}

 private:
  void take(const AccessBatch& batch) override;

  OutputFile& file_;
};

}  // namespace footfall::din
