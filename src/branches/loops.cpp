#include "branches/loops.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>

namespace footfall {

namespace {

// Without a limit, an interpreter's dispatch loop could yield one nested loop per instruction.
constexpr uint32_t kDeepestLoop = 16;
constexpr size_t kShortTest = 6;  // in instructions

// One function's control-flow graph, with a node per instruction and a count per edge. A loop is a
// strongly connected component, and its head is the node at which it is most often entered. Its
// inner loops are the components that remain once the head is removed.
class FlowGraph {
 public:
  explicit FlowGraph(std::span<const FlowBlock* const> blocks) {
    for (const FlowBlock* block : blocks) {
      uint64_t address = block->address;
      for (uint8_t i = 0; i < block->instructions; address += block->code->lengths[i++]) {
        const auto [found, added] = numbers_.try_emplace(address, nodes_.size());
        if (added) nodes_.push_back({block->code.get(), i});
        nodes_[found->second].count += block->count;
      }
    }
    for (const FlowBlock* block : blocks) {
      uint64_t address = block->address;
      for (uint8_t i = 0; i + 1 < block->instructions; address += block->code->lengths[i++])
        link(address, address + block->code->lengths[i], block->count);
      const BlockExit exit = block->exit;
      if (exit == BlockExit::kBranch) {
        link(address, block->end, block->not_taken);
        link(address, block->target, block->taken);
      } else if (exit == BlockExit::kJump) {
        link(address, block->target, block->count);
      } else if (exit != BlockExit::kReturn && exit != BlockExit::kIndirectJump) {
        link(address, block->end, block->count);
      }
    }
  }

  void add_hidden_edge(const FlowBlock& from, uint64_t to, uint64_t count) {
    link(from.last_address(), to, count);
    if (from.exit == BlockExit::kCall) link(from.last_address(), from.end, 0 - count);
  }

  void find_loops(uint32_t row, const Catalog& catalog,
                  std::vector<std::pair<uint32_t, LoopFlow>>& out) {
    std::vector<uint32_t> all(nodes_.size());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::pair<std::vector<uint32_t>, uint32_t>> open;
    open.emplace_back(std::move(all), 0);
    while (!open.empty()) {
      const auto [members, depth] = std::move(open.back());
      open.pop_back();
      for (std::vector<uint32_t>& cycle : cycles_among(members)) {
        LoopFlow loop = measure(cycle, catalog);
        loop.depth = depth;
        out.emplace_back(row, std::move(loop));
        if (depth + 1 < kDeepestLoop) open.emplace_back(std::move(cycle), depth + 1);
      }
    }
  }

 private:
  struct Edge {
    uint32_t to;
    uint64_t count;
  };

  struct Node {
    const Block* block;
    uint8_t instruction;
    uint64_t count = 0;
    std::vector<Edge> edges{};
    uint32_t set = 0;  // the last set that mark_set() put this node in
    uint32_t order = 0;
    uint32_t low_link = 0;
    uint64_t from_within = 0;
  };

  void link(uint64_t from, uint64_t to, uint64_t count) {
    const auto source = numbers_.find(from);
    const auto target = numbers_.find(to);
    if (count == 0 || source == numbers_.end() || target == numbers_.end()) return;
    std::vector<Edge>& edges = nodes_[source->second].edges;
    const auto edge = std::ranges::find(edges, target->second, &Edge::to);
    if (edge == edges.end()) return edges.push_back({target->second, count});
    if ((edge->count += count) == 0) edges.erase(edge);
  }

  uint32_t mark_set(std::span<const uint32_t> members) {
    ++sets_;
    for (const uint32_t member : members) {
      Node& node = nodes_[member];
      node.set = sets_;
      node.order = 0;
      node.from_within = 0;
    }
    return sets_;
  }

  // Tarjan's algorithm. A node leaves the set once its component is known.
  std::vector<std::vector<uint32_t>> cycles_among(std::span<const uint32_t> members) {
    const uint32_t set = mark_set(members);
    std::vector<std::vector<uint32_t>> cycles;
    std::vector<uint32_t> stack;
    std::vector<std::pair<uint32_t, size_t>> path;
    uint32_t order = 0;
    const auto visit = [&](uint32_t number) {
      nodes_[number].order = nodes_[number].low_link = ++order;
      stack.push_back(number);
      path.emplace_back(number, 0);
    };
    for (const uint32_t root : members) {
      if (nodes_[root].order == 0) visit(root);
      while (!path.empty()) {
        const uint32_t number = path.back().first;
        Node& node = nodes_[number];
        if (path.back().second < node.edges.size()) {
          const uint32_t to = node.edges[path.back().second++].to;
          if (nodes_[to].set != set) continue;
          nodes_[to].order == 0 ? visit(to)
                                : void(node.low_link = std::min(node.low_link, nodes_[to].order));
          continue;
        }
        path.pop_back();
        if (!path.empty())
          nodes_[path.back().first].low_link =
              std::min(nodes_[path.back().first].low_link, node.low_link);
        if (node.low_link != node.order) continue;
        const auto first = std::find(stack.rbegin(), stack.rend(), number).base() - 1;
        for (auto member = first; member != stack.end(); ++member) nodes_[*member].set = 0;
        if (stack.end() - first > 1 || std::ranges::count(node.edges, number, &Edge::to) > 0)
          cycles.emplace_back(first, stack.end());
        stack.erase(first, stack.end());
      }
    }
    return cycles;
  }

  // Measures the loop, and removes its head from `members`.
  LoopFlow measure(std::vector<uint32_t>& members, const Catalog& catalog) {
    const uint32_t set = mark_set(members);
    LoopFlow loop;
    for (const uint32_t member : members) {
      loop.instructions += nodes_[member].count;
      for (const Edge& edge : nodes_[member].edges) nodes_[edge.to].from_within += edge.count;
    }
    const auto entries_at = [&](uint32_t member) {
      return nodes_[member].count - std::min(nodes_[member].count, nodes_[member].from_within);
    };
    for (const uint32_t member : members) loop.entries += entries_at(member);
    const uint32_t head = std::ranges::max(members, {}, entries_at);
    loop.trips = loop.passes = nodes_[head].count;

    uint32_t test = head;
    size_t length = 1;
    bool has_call = false;
    for (; length < members.size() && nodes_[test].edges.size() == 1; ++length) {
      const Node& node = nodes_[test];
      has_call |=
          node.block->exit == BlockExit::kCall && node.instruction + 1 == node.block->retired;
      test = node.edges[0].to;
    }
    uint64_t exits = 0;
    for (const Edge& edge : nodes_[test].edges)
      exits += nodes_[edge.to].set != set ? edge.count : 0;
    if (exits > 0 && !has_call && length < members.size() &&
        (2 * length <= members.size() || length <= kShortTest)) {
      loop.trips -= std::min(exits, loop.trips);  // the loop tests before its body
    } else {
      test = std::ranges::max(members, {}, [&](uint32_t member) {
        const auto back = std::ranges::find(nodes_[member].edges, head, &Edge::to);
        return back != nodes_[member].edges.end() ? back->count : 0;
      });
    }
    loop.head = flow_place_of(*nodes_[head].block, nodes_[head].instruction, catalog);
    loop.head.line = flow_place_of(*nodes_[test].block, nodes_[test].instruction, catalog).line;
    std::erase(members, head);
    return loop;
  }

  std::vector<Node> nodes_;
  boost::unordered_flat_map<uint64_t, uint32_t> numbers_;  // by address
  uint32_t sets_ = 0;
};

}  // namespace

std::vector<std::pair<uint32_t, LoopFlow>> loops_in(const FlowCode& code, const Catalog& catalog) {
  struct Parts {
    std::vector<const FlowBlock*> blocks;
    std::vector<std::pair<FlowCode::HiddenEdge, uint64_t>> hidden_edges;
    bool goes_back = false;
  };
  std::map<uint32_t, Parts> functions;
  for (const FlowBlock& block : code.blocks()) {
    if (block.count == 0) continue;
    Parts& parts = functions[block.row];
    parts.blocks.push_back(&block);
    parts.goes_back |=
        block.exit <= BlockExit::kJump && block.target != 0 && block.target < block.end;
  }
  for (const auto& edge : code.hidden_edges)
    functions[edge.first.from->row].hidden_edges.emplace_back(edge);

  std::vector<std::pair<uint32_t, LoopFlow>> loops;
  for (auto& [row, parts] : functions) {
    if (!parts.goes_back && parts.hidden_edges.empty()) continue;
    // Sort, so that the result does not depend on the order in which the blocks first ran.
    std::ranges::sort(parts.blocks, {},
                      [](const FlowBlock* one) { return std::pair(one->address, one->end); });
    std::ranges::sort(parts.hidden_edges, {},
                      [](const auto& one) { return std::pair(one.first.from->end, one.first.to); });
    FlowGraph graph(parts.blocks);
    for (const auto& [edge, count] : parts.hidden_edges)
      graph.add_hidden_edge(*edge.from, edge.to, count);
    graph.find_loops(row, catalog, loops);
  }
  return loops;
}

}  // namespace footfall
