// Applies the equivalent of Intel PT's filters to a branch trace, exact to the instruction.
#pragma once

#include <map>

#include "model/execution.h"
#include "model/flow_choice.h"

namespace footfall {

class FlowSelector final : public ExecutionConsumer {
 public:
  FlowSelector(FlowChoice choice, ExecutionConsumer& next)
      : choice_(std::move(choice)), next_(next) {}

  std::unique_ptr<ExecutionSink> begin_image(const ImageInfo& image,
                                             ExecutionSink* parent) override;

  // Returns a sentence for each chosen program, address or range that never ran.
  std::vector<std::string> warnings() const;
  // Returns false if the chosen program, start address or filter range never ran.
  bool has_traced() const;

 private:
  class Image;
  enum class Switch : uint8_t { kOff, kOn, kOffForGood };

  FlowChoice choice_;
  ExecutionConsumer& next_;
  std::map<uint32_t, Switch> switches_;  // by pid, since they outlast an exec
  // The initial state of a new process whose parent is unknown, as in a hardware trace.
  Switch last_switch_ = choice_.start ? Switch::kOff : Switch::kOn;
  bool saw_command_ = false;
  bool saw_start_ = false;
  bool saw_kept_ = false;
  bool saw_stop_ = false;
  bool saw_final_ = false;
};

}  // namespace footfall
