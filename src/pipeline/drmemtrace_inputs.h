#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/input.h"
#include "base/scratch_file.h"
#include "model/losses.h"

namespace footfall {

// Gathers the threads of drmemtraces, which are read last and side by side.
class DrmemtraceInputs {
 public:
  // Throws UnknownFormat, with advice, if it is named as DynamoRIO's raw output is.
  static void refuse_raw(const std::string& path);

  // A member of an archive is copied, since those come one after the other; any other is taken.
  void add(Input& input, bool is_member);
  // Throws if it holds none.
  void add_folder(const std::string& folder, const std::function<Input(const std::string&)>& open,
                  Losses& losses);

  std::vector<Input>& all() { return threads_; }

 private:
  std::optional<ScratchFile> scratch_;
  std::vector<Input> threads_;
};

}  // namespace footfall
