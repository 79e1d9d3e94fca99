#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <numeric>

#include "model/runtime_code.h"
#include "profile/data_summary.h"
#include "profile/report.h"

namespace footfall {

namespace {

template <class Key>
using IndexMap = boost::unordered_flat_map<Key, uint32_t>;

// The call tree of all stacks, with nodes for inlined functions too.
struct FunctionTree {
  struct Node {
    uint32_t parent = 0;  // always a lower index
    FunctionId function{};
    FunctionId holder{};  // the function that this one is inlined into, or else itself
    bool is_inlined = false;
    uint64_t self = 0;
    uint64_t total = 0;
    uint32_t first_child = 0;
    uint32_t next_sibling = 0;
  };

  FunctionTree(const StackWeights& weights, const SampleCatalog& catalog) : nodes(1) {
    const std::vector<StackNode>& stacks = catalog.stacks();
    std::vector<bool> is_used(stacks.size());
    for (const StackWeights::Row& row : weights.rows) is_used[row.stack] = true;
    const bool has_no_stack = is_used[0];
    for (size_t id = stacks.size(); id-- > 1;) {
      if (is_used[id]) is_used[stacks[id].caller] = true;
    }
    std::vector<uint32_t> node_of(stacks.size());
    for (size_t id = 1; id < stacks.size(); ++id) {
      if (!is_used[id]) continue;
      const std::vector<Place>& frames = catalog.locations()[stacks[id].location].frames;
      node_of[id] = node_of[stacks[id].caller];
      for (size_t i = frames.size(); i-- > 0;)
        node_of[id] =
            child(node_of[id], frames[i].function, frames.back().function, i + 1 < frames.size());
    }
    if (has_no_stack) node_of[0] = child(0, {}, {}, false);
    for (const StackWeights::Row& row : weights.rows) nodes[node_of[row.stack]].self += row.weight;
    for (size_t i = nodes.size(); i-- > 1;)
      nodes[nodes[i].parent].total += nodes[i].total += nodes[i].self;
  }

  uint32_t child(uint32_t parent, FunctionId function, FunctionId holder, bool is_inlined) {
    const uint64_t key =
        uint64_t{parent} << 32 | static_cast<uint32_t>(function) << 1 | (is_inlined ? 1 : 0);
    const auto [found, added] = children.try_emplace(key, nodes.size());
    if (added) {
      const uint32_t sibling = std::exchange(nodes[parent].first_child, found->second);
      nodes.push_back({parent, function, holder, is_inlined, 0, 0, 0, sibling});
    }
    return found->second;
  }

  // Depth first, and without recursion.
  template <class Enter, class Leave>
  void walk(Enter enter, Leave leave) const {
    for (uint32_t at = nodes[0].first_child; at != 0;) {
      enter(nodes[at]);
      if (nodes[at].first_child != 0) {
        at = nodes[at].first_child;
        continue;
      }
      for (leave(); at != 0 && nodes[at].next_sibling == 0;) {
        if ((at = nodes[at].parent) != 0) leave();
      }
      at = nodes[at].next_sibling;
    }
  }

  std::vector<Node> nodes;
  IndexMap<uint64_t> children;
};

// Sums for a function or call edge. Under recursion, only the outermost occurrence adds to `total`.
struct Aggregate {
  FunctionId first{};
  FunctionId second{};
  uint64_t self = 0;
  uint64_t total = 0;
  uint32_t open = 0;
};

struct AggregateSet {
  uint32_t enter(FunctionId first, FunctionId second, const FunctionTree::Node& node) {
    const auto [found, added] = indices.try_emplace({first, second}, all.size());
    if (added) all.push_back({first, second});
    Aggregate& one = all[found->second];
    one.self += node.self;
    if (one.open++ == 0) one.total += node.total;
    return found->second;
  }

  std::vector<Aggregate> all;
  IndexMap<std::pair<FunctionId, FunctionId>> indices;
};

// The order in which `rows` would be if they were sorted.
template <class Rows, class Less>
std::vector<uint32_t> sorted_order(const Rows& rows, Less less) {
  std::vector<uint32_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) { return less(rows[a], rows[b]); });
  return order;
}

class Summariser {
 public:
  Summariser(const StackWeights& weights, const SampleCatalog& catalog, ProfileReport& out)
      : weights_(weights), catalog_(catalog), names_(catalog.names()), out_(out) {}

  void run() {
    sum_leaves();
    sum_stacks();
    list_functions();
    list_inlined();
    list_places();
    out_.data = list_data(weights_, catalog_, out_.whole, [&](LocationId leaf) {
      return row_of_[location_of(leaf).frames.back().function];
    });
    out_.cache_lines = list_contended_lines(weights_, catalog_);
  }

 private:
  const Location& location_of(LocationId id) const {
    static const Location kNoLocation{.frames = {Place{}}};
    return id != kNoLeaf ? catalog_.locations()[id] : kNoLocation;
  }

  bool is_named_before(FunctionId a, FunctionId b) const {
    const Function& first = names_.function(a);
    const Function& second = names_.function(b);
    return std::tie(first.name, first.module, first.file) <
           std::tie(second.name, second.module, second.file);
  }

  void sum_leaves() {
    std::map<SampledThread, SelfWeight> threads;
    std::vector<SelfWeight*> by_id(catalog_.threads().size());
    out_.whole.counters.resize(weights_.event.counters.size());
    for (size_t i = 0; i < weights_.rows.size(); ++i) {
      const StackWeights::Row& row = weights_.rows[i];
      if (by_id[row.thread] == nullptr)
        by_id[row.thread] = &threads[catalog_.threads()[row.thread]];
      SelfWeight& leaf = leaves_[row.stack != 0 ? catalog_.stacks()[row.stack].location : kNoLeaf];
      for (SelfWeight* sum : {&out_.whole, by_id[row.thread], &leaf})
        sum->add(row.samples, row.weight, weights_.counters_of(i));
    }
    for (const AccessRow& row : weights_.accesses) leaves_[row.leaf].accesses.add(row);
    for (auto& [id, leaf] : leaves_) {
      if (!weights_.accesses.empty()) leaf.complete_accesses();
      out_.whole.accesses.add(leaf.accesses);
    }
    for (auto& [thread, self] : threads) out_.threads.push_back({thread, std::move(self)});
    std::ranges::stable_sort(out_.threads, std::greater<>(),
                             [](const ProfileThread& row) { return row.self.weight; });
  }

  void sum_stacks() {
    struct Open {
      AggregateSet* set;
      uint32_t index;
      std::optional<uint32_t> call;
    };
    const FunctionTree tree(weights_, catalog_);
    std::vector<Open> open;
    tree.walk(
        [&](const FunctionTree::Node& node) {
          AggregateSet& set = node.is_inlined ? inlined_ : functions_;
          Open entered{&set, set.enter(node.function, node.holder, node), {}};
          if (!node.is_inlined && node.parent != 0)
            entered.call = calls_.enter(tree.nodes[node.parent].holder, node.function, node);
          out_.paths.push_back(
              {static_cast<uint32_t>(open.size()), node.is_inlined, entered.index, node.total});
          open.push_back(entered);
        },
        [&] {
          const Open& left = open.back();
          --left.set->all[left.index].open;
          if (left.call) --calls_.all[*left.call].open;
          open.pop_back();
        });
  }

  void list_functions() {
    boost::unordered_flat_map<FunctionId, SelfWeight> self_weights;
    for (const Aggregate& one : functions_.all)
      self_weights[one.first].counters.resize(weights_.event.counters.size());
    for (const auto& [id, self] : leaves_)
      self_weights[location_of(id).frames.back().function].add(self);
    const auto heavier = [&](const Aggregate& a, const Aggregate& b) {
      const std::pair first(self_weights[a.first].weight, a.total);
      const std::pair second(self_weights[b.first].weight, b.total);
      return first != second ? first > second : is_named_before(a.first, b.first);
    };
    for (const uint32_t index : sorted_order(functions_.all, heavier)) {
      const Aggregate& one = functions_.all[index];
      row_of_[one.first] = out_.functions.size();
      out_.functions.push_back(
          {names_.function(one.first), self_weights[one.first], one.total, {}, {}});
    }
    for (const Aggregate& call : calls_.all) {
      out_.functions[row_of_[call.first]].callees.push_back({row_of_[call.second], call.total});
      out_.functions[row_of_[call.second]].callers.push_back({row_of_[call.first], call.total});
    }
    const auto order = [](const ProfileFunction::Call& call) {
      return std::pair(~call.weight, call.function);
    };
    for (ProfileFunction& row : out_.functions) {
      std::ranges::sort(row.callers, {}, order);
      std::ranges::sort(row.callees, {}, order);
    }
  }

  void list_inlined() {
    const auto heavier = [&](const Aggregate& a, const Aggregate& b) {
      const std::tuple first(~a.self, ~a.total, row_of_[a.second]);
      const std::tuple second(~b.self, ~b.total, row_of_[b.second]);
      return first != second ? first < second : is_named_before(a.first, b.first);
    };
    std::vector<uint32_t> rows(inlined_.all.size());
    for (const uint32_t index : sorted_order(inlined_.all, heavier)) {
      const Aggregate& one = inlined_.all[index];
      rows[index] = out_.inlined.size();
      out_.inlined.push_back(
          {names_.function(one.first), row_of_[one.second], one.self, one.total});
    }
    for (ProfilePath& path : out_.paths)
      path.row = path.is_inlined ? rows[path.row] : row_of_[functions_.all[path.row].first];
  }

  void list_places() {
    boost::unordered_flat_map<std::pair<SourceLineId, uint32_t>, SelfWeight> lines;
    for (const auto& [id, self] : leaves_) {
      const Location& leaf = location_of(id);
      const uint32_t function = row_of_[leaf.frames.back().function];
      const SourceLineId line = user_source_line(leaf.frames, names_);
      lines[{line, function}].add(self);
      out_.addresses.push_back(
          {leaf.address, leaf.raw_address, function, self.weight, leaf.binary, leaf.offset, line});
      if (leaf.address + 1 == leaf.raw_address) out_.corrected_leaves += self.samples;
    }
    for (auto& [key, self] : lines)
      out_.lines.push_back({names_.source_line(key.first), key.second, std::move(self)});
    std::ranges::sort(out_.lines, {}, [](const ProfileSourceLine& row) {
      return std::tuple(~row.self.weight, row.function, std::string_view(row.line.file),
                        row.line.line);
    });
    std::ranges::sort(out_.addresses, {}, [](const ProfileAddress& row) {
      return std::tuple(~row.self, row.address, row.raw_address, row.function, row.offset);
    });
  }

  const StackWeights& weights_;
  const SampleCatalog& catalog_;
  const Catalog& names_;
  ProfileReport& out_;
  boost::unordered_flat_map<LocationId, SelfWeight> leaves_;
  AggregateSet functions_;
  AggregateSet inlined_;  // keyed by the inlined function and its holder
  AggregateSet calls_;
  IndexMap<FunctionId> row_of_;
};

}  // namespace

SourceLineId user_source_line(std::span<const Place> frames, const Catalog& names) {
  for (const Place& frame : frames) {
    const SourceLine& line = names.source_line(frame.line);
    if (line.line != 0 && !is_system_header(line.file)) return frame.line;
  }
  return frames[0].line;
}

ProfileReport summarise(const StackWeights& weights, const SampleCatalog& catalog) {
  ProfileReport out;
  out.all_events = weights.all_events;
  out.event = weights.event;
  out.binaries = catalog.binaries();
  out.notes = catalog.notes();
  Summariser(weights, catalog, out).run();
  return out;
}

}  // namespace footfall
