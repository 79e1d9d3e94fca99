#include "memory/findings/call_paths.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>
#include <tuple>

namespace footfall {

namespace {

constexpr uint64_t kLeastShareShown = 10'000;  // a path is shown above 1/N of some total

// Whether some count of `row` exceeds the same count of `whole` divided by `one_part_in`.
bool exceeds(const CountRow& row, const CountRow& whole, uint64_t one_part_in) {
  for (const Metric metric : Metric::all()) {
    for (size_t level = 0; level < row.width(metric); ++level) {
      if (row.at(metric, level) > whole.at(metric, level) / one_part_in) return true;
    }
  }
  return false;
}

class TreeWalk {
 public:
  TreeWalk(const Catalog& catalog, const CallTree& tree, const CountTable& own, Explanation& out)
      : tree_(tree),
        own_(own),
        inclusive_(own),
        out_(out),
        call_indices_(catalog.function_count()) {
    std::vector<PathId> parents(tree.nodes.size());
    std::ranges::transform(tree.nodes, parents.begin(), &CallTree::Node::parent);
    inclusive_.merge_into_ancestors(parents);
    whole_ = inclusive_.row(0);
    for (PathId path = 1; path < tree.nodes.size(); ++path) {
      if (exceeds(inclusive_.row(path), CountRow(), 1)) paths_.push_back(path);
    }
    list_functions(catalog);
    sort_paths();
    on_path_.resize(out.calls.size());
  }

  void walk() {
    for (const PathId top : children_of(0)) visit(top, true);
    for (FunctionCalls& calls : out_.calls)
      std::ranges::sort(calls.callees, {}, &FunctionCalls::Callee::function);
  }

 private:
  // Functions are sorted by name, so that the output does not depend on the catalog's ids.
  void list_functions(const Catalog& catalog) {
    std::vector<FunctionId> ids;
    std::vector<bool> is_listed(catalog.function_count());
    for (const PathId path : paths_) {
      const FunctionId id = tree_.nodes[path].function;
      if (!is_listed[static_cast<size_t>(id)]) ids.push_back(id);
      is_listed[static_cast<size_t>(id)] = true;
    }
    std::ranges::sort(ids, {}, [&](FunctionId id) {
      const Function& function = catalog.function(id);
      return std::tie(function.name, function.module, function.file);
    });
    for (const FunctionId id : ids) {
      call_indices_[static_cast<size_t>(id)] = out_.calls.size();
      out_.calls.emplace_back().function = catalog.function(id);
    }
  }

  size_t call_index_of(PathId path) const {
    return call_indices_[static_cast<size_t>(tree_.nodes[path].function)];
  }

  void sort_paths() {
    std::vector<std::tuple<PathId, uint64_t, size_t, bool, PathId>> keys;
    keys.reserve(paths_.size());
    first_children_.resize(tree_.nodes.size() + 1);
    for (const PathId path : paths_) {
      const CallTree::Node& node = tree_.nodes[path];
      keys.emplace_back(node.parent, ~inclusive_.at(path, "stall_ns"), call_index_of(path),
                        node.is_cut, path);
      ++first_children_[node.parent + 1];
    }
    std::ranges::sort(keys);
    for (size_t i = 0; i < keys.size(); ++i) paths_[i] = std::get<4>(keys[i]);
    std::partial_sum(first_children_.begin(), first_children_.end(), first_children_.begin());
  }

  std::span<const PathId> children_of(PathId parent) const {
    return {paths_.data() + first_children_[parent], paths_.data() + first_children_[parent + 1]};
  }

  FunctionCalls::Callee& callee_of(size_t caller, size_t function) {
    std::vector<FunctionCalls::Callee>& callees = out_.calls[caller].callees;
    const auto [found, is_new] = callee_indices_.try_emplace({caller, function}, callees.size());
    if (is_new) callees.emplace_back().function = function;
    return callees[found->second];
  }

  void visit(PathId path, bool is_shown) {
    const CallTree::Node& node = tree_.nodes[path];
    const size_t index = call_index_of(path);
    FunctionCalls& function = out_.calls[index];
    const CountRow cost = inclusive_.row(path);
    function.own_instructions += own_.at(path, "instructions");
    if (on_path_[index]++ == 0) function.inclusive.merge(cost);
    if (node.parent != 0) {
      FunctionCalls::Callee& callee = callee_of(call_index_of(node.parent), index);
      callee.calls += node.entries;
      callee.inclusive.merge(cost);
    }
    is_shown = is_shown && exceeds(cost, whole_, kLeastShareShown);
    if (is_shown) out_.call_paths.push_back({node.depth - size_t{1}, function.function, cost});
    for (const PathId child : children_of(path)) visit(child, is_shown);
    --on_path_[index];
  }

  const CallTree& tree_;
  const CountTable& own_;
  CountTable inclusive_;
  CountRow whole_;
  Explanation& out_;
  std::vector<size_t> call_indices_;  // by function: its index in out_.calls
  std::vector<PathId> paths_;         // the paths with any cost, sorted by parent
  std::vector<uint32_t> on_path_;
  std::vector<uint32_t> first_children_;  // by path: an index into paths_
  boost::unordered_flat_map<std::pair<size_t, size_t>, size_t> callee_indices_;
};

}  // namespace

void explain_calls(const Catalog& catalog, const CallTree& tree, const CountTable& paths,
                   Explanation& explanation) {
  TreeWalk(catalog, tree, paths, explanation).walk();
  if (std::ranges::any_of(tree.nodes, &CallTree::Node::is_cut)) {
    explanation.notes.emplace_back(
        "some call paths are too deep or too many to keep, and end in [unknown]; the inclusive "
        "costs of the functions that were cut off are too low");
  }
}

}  // namespace footfall
