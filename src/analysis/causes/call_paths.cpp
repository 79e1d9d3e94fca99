#include "analysis/causes/call_paths.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace footfall {

namespace {

constexpr uint64_t kLeastShareShown = 10'000;  // one part in so many

// The inclusive costs of every path, as rows of one table.
class PathCosts {
 public:
  PathCosts(const CallTree& tree, const CauseCounts& counts, size_t levels)
      : width_(kMisses + levels + 1), values_(tree.nodes.size() * width_) {
    for (size_t path = tree.nodes.size(); path-- > 1;) {
      const CallTree::Node& node = tree.nodes[path];
      uint64_t* const row = &values_[path * width_];
      row[kInstructions] += node.instructions;
      row[kReads] += node.accesses - node.writes;
      row[kWrites] += node.writes;
      for (size_t i = 0; i <= levels && (path + 1) * counts.groups <= counts.path_misses.size();
           ++i) {
        row[kMisses + i] += counts.path_misses[path * counts.groups + i / 4][i % 4];
      }
      for (size_t i = 0; i < width_; ++i) values_[node.parent * width_ + i] += row[i];
    }
  }

  bool is_empty(PathId path) const {
    return std::ranges::all_of(row(path), [](uint64_t value) { return value == 0; });
  }

  bool is_worth_showing(PathId path) const {
    for (size_t i = 0; i < width_; ++i) {
      if (row(path)[i] > row(0)[i] / kLeastShareShown) return true;
    }
    return false;
  }

  void add_to(InclusiveCost& sum, PathId path) const {
    const std::span<const uint64_t> values = row(path);
    sum.instructions += values[kInstructions];
    sum.cost.reads += values[kReads];
    sum.cost.writes += values[kWrites];
    sum.cost.misses.resize(width_ - kMisses - 1);
    for (size_t i = 0; i < sum.cost.misses.size(); ++i) sum.cost.misses[i] += values[kMisses + i];
    sum.cost.tlb_misses += values.back();
  }

 private:
  enum Column : size_t { kInstructions, kReads, kWrites, kMisses };

  std::span<const uint64_t> row(PathId path) const { return {&values_[path * width_], width_}; }

  size_t width_;
  std::vector<uint64_t> values_;
};

class TreeWalk {
 public:
  TreeWalk(const Catalog& catalog, const CallTree& tree, const PathCosts& costs, Explanation& out)
      : tree_(tree), costs_(costs), out_(out), ranks_(catalog.function_count()) {
    for (PathId path = 1; path < tree.nodes.size(); ++path) {
      if (!costs.is_empty(path)) paths_.push_back(path);
    }
    list_functions(catalog);
    std::ranges::sort(paths_, {}, [&](PathId path) {
      return std::tuple(tree.nodes[path].parent, rank_of(path), tree.nodes[path].is_cut);
    });
    on_path_.resize(out.calls.size());
    callees_.resize(out.calls.size());
  }

  void walk() {
    for (const PathId top : children_of(0)) visit(top, true);
    for (size_t i = 0; i < callees_.size(); ++i) {
      for (auto& [rank, callee] : callees_[i]) out_.calls[i].callees.push_back(std::move(callee));
    }
  }

 private:
  // By name, so that no order depends on the catalog's numbers.
  void list_functions(const Catalog& catalog) {
    std::vector<FunctionId> ids;
    ids.reserve(paths_.size());
    for (const PathId path : paths_) ids.push_back(tree_.nodes[path].function);
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    std::ranges::sort(ids, {}, [&](FunctionId id) {
      const Function& function = catalog.function(id);
      return std::tie(function.name, function.module, function.file);
    });
    for (const FunctionId id : ids) {
      ranks_[static_cast<size_t>(id)] = out_.calls.size();
      out_.calls.emplace_back().function = catalog.function(id);
    }
  }

  size_t rank_of(PathId path) const {
    return ranks_[static_cast<size_t>(tree_.nodes[path].function)];
  }

  std::span<const PathId> children_of(PathId parent) const {
    const auto parent_of = [&](PathId path) { return tree_.nodes[path].parent; };
    return {std::ranges::lower_bound(paths_, parent, {}, parent_of),
            std::ranges::upper_bound(paths_, parent, {}, parent_of)};
  }

  void visit(PathId path, bool is_shown) {
    const CallTree::Node& node = tree_.nodes[path];
    const size_t rank = rank_of(path);
    FunctionCalls& function = out_.calls[rank];
    function.own_instructions += node.instructions;
    if (on_path_[rank]++ == 0) costs_.add_to(function.inclusive, path);
    if (node.parent != 0) {
      FunctionCalls::Callee& callee = callees_[rank_of(node.parent)][rank];
      callee.function = rank;
      callee.calls += node.entries;
      costs_.add_to(callee.inclusive, path);
    }
    is_shown = is_shown && costs_.is_worth_showing(path);
    if (is_shown) {
      out_.call_paths.push_back({node.depth - size_t{1}, function.function, {}});
      costs_.add_to(out_.call_paths.back().inclusive, path);
    }
    for (const PathId child : children_of(path)) visit(child, is_shown);
    --on_path_[rank];
  }

  const CallTree& tree_;
  const PathCosts& costs_;
  Explanation& out_;
  std::vector<size_t> ranks_;  // by function: its place among the calls
  std::vector<PathId> paths_;  // those with any cost, by parent
  std::vector<uint32_t> on_path_;
  std::vector<std::map<size_t, FunctionCalls::Callee>> callees_;
};

}  // namespace

void explain_calls(const Catalog& catalog, const CallTree& tree, const CauseCounts& counts,
                   size_t levels, Explanation& explanation) {
  const PathCosts costs(tree, counts, levels);
  TreeWalk(catalog, tree, costs, explanation).walk();
  if (std::ranges::any_of(tree.nodes, &CallTree::Node::is_cut)) {
    explanation.notes.emplace_back(
        "some call paths are too deep or too many to keep, and end in [unknown]; the functions "
        "beyond that lack those costs in their inclusive ones");
  }
}

}  // namespace footfall
