#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "metadata/run_metadata.h"
#include "model/losses.h"

namespace footfall {

// Everything that a command found; every format is printed from it. Each subject adds its results
// as values of its own types, and has a Section that prints them.
struct Report {
  RunMetadata metadata;
  std::vector<std::string> inputs;  // the files that were read, if any
  std::vector<Loss> losses;
  std::map<std::pair<uint32_t, uint32_t>, std::optional<int>> exit_statuses{};  // by input and pid
  std::map<uint32_t, uint32_t> ranks{};  // by input, where several ranks are compared
  std::string recording{};               // the one that a run has written beside its report
  std::map<std::type_index, std::shared_ptr<void>> results{};

  template <class Result>
  Result& add(Result result) {
    const auto kept = std::make_shared<Result>(std::move(result));
    results[typeid(Result)] = kept;
    return *kept;
  }

  // Returns null if the report has no result of that type.
  template <class Result>
  const Result* find() const {
    const auto found = results.find(typeid(Result));
    return found != results.end() ? static_cast<const Result*>(found->second.get()) : nullptr;
  }

  // The report must have a result of that type.
  template <class Result>
  const Result& get() const {
    return *static_cast<const Result*>(results.at(typeid(Result)).get());
  }

  // If a pid occurs twice in one input with different statuses, its status becomes unknown.
  void add_exit_statuses(uint32_t input, const std::vector<ProcessExits>& exits);
};

// Returns a clause that names a child, or a later input's program, that exited with a non-zero
// status. Returns nullopt if there is none, or if the first program itself failed.
std::optional<std::string> failed_child(const RunMetadata& metadata);

}  // namespace footfall
