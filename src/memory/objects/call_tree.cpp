#include "memory/objects/call_tree.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

namespace footfall {

struct CallTree::Index : boost::unordered_flat_map<uint64_t, PathId> {};

CallTree::CallTree()
    : nodes(1), recent_(size_t{1} << kRecentBits), index_(std::make_unique<Index>()) {}

CallTree::~CallTree() = default;

[[gnu::noinline]] PathId CallTree::find_or_add(PathId parent, FunctionId function) {
  const Node above = nodes[parent];
  if (above.is_cut || (parent != 0 && above.function == function)) return parent;
  uint64_t key = uint64_t{parent} << 32 | static_cast<uint32_t>(function);
  if (const auto found = index_->find(key); found != index_->end()) return found->second;

  const bool is_cut = above.depth == kMaxDepth || nodes.size() >= kMaxPaths;
  if (is_cut) key |= UINT32_MAX;
  const auto [found, is_new] = index_->try_emplace(key, nodes.size());
  if (is_new) {
    nodes.push_back({.parent = parent,
                     .function = is_cut ? FunctionId{} : function,
                     .depth = above.depth + 1,
                     .is_cut = is_cut});
  }
  return found->second;
}

void CallTree::put_counts(CountTable& paths) const {
  const auto column_of = [&](auto value_of) {
    std::vector<uint64_t> column(nodes.size());
    std::ranges::transform(nodes, column.begin(), value_of);
    return column;
  };
  paths.set("instructions", 0, column_of(&Node::instructions));
  paths.set("reads", 0, column_of([](const Node& node) { return node.accesses - node.writes; }));
  paths.set("writes", 0, column_of(&Node::writes));
}

}  // namespace footfall
