#include "output/page_flame.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>
#include <tuple>

#include "output/json_tree.h"

namespace footfall {

namespace {

// The values' greatest share of the total of any metric.
double greatest_share(const std::vector<uint64_t>& values, const std::vector<uint64_t>& totals) {
  double share = 0;
  for (size_t i = 0; i < totals.size(); ++i)
    share = std::max(share, static_cast<double>(values[i]) / (static_cast<double>(totals[i]) + 1));
  return share;
}

// Marks the `most` greatest shares. Of equal ones the earlier wins, so a caller precedes its
// callee.
std::vector<bool> mark_greatest(const std::vector<double>& shares, size_t most) {
  std::vector<bool> is_kept(shares.size(), true);
  if (shares.size() <= most) return is_kept;
  std::vector<size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::nth_element(order, order.begin() + static_cast<ptrdiff_t>(most), {},
                           [&](size_t i) { return std::pair(-shares[i], i); });
  for (size_t i = most; i < order.size(); ++i) is_kept[order[i]] = false;
  return is_kept;
}

class FlameCutter {
 public:
  explicit FlameCutter(const FlameTree& tree) : tree_(tree) {
    for (const FlamePath& whole : tree.functions) add_to_total(number_of(whole), whole);
    std::vector<size_t> open;
    for (const FlamePath& path : tree.paths) {
      for (; open.size() > path.depth; open.pop_back()) --functions_[numbers_[open.back()]].open;
      const size_t number = number_of(path);
      // A recursive call is part of the outer one.
      if (functions_[number].open++ == 0 && tree.functions.empty()) add_to_total(number, path);
      if (!open.empty()) selves_[open.back()] -= std::min(selves_[open.back()], path.values[0]);
      open.push_back(numbers_.size());
      numbers_.push_back(number);
      selves_.push_back(path.values[0]);
    }
  }

  Json cut(size_t most) {
    std::vector<double> shares;
    shares.reserve(tree_.paths.size());
    for (const FlamePath& path : tree_.paths)
      shares.push_back(greatest_share(path.values, tree_.totals));
    const std::vector<bool> is_kept = mark_greatest(shares, most);

    Json out = {{"totals", tree_.totals}, {"functions", Json::array()}};
    std::vector<size_t> depths;
    std::vector<size_t> places;
    std::vector<uint64_t> selves;
    std::vector<std::vector<uint64_t>> values(tree_.totals.size());
    for (size_t i = 0; i < is_kept.size(); ++i) {
      if (!is_kept[i]) continue;
      depths.push_back(tree_.paths[i].depth);
      places.push_back(list_function(functions_[numbers_[i]], out["functions"]));
      selves.push_back(selves_[i]);
      for (size_t metric = 0; metric < values.size(); ++metric)
        values[metric].push_back(tree_.paths[i].values[metric]);
    }
    list_heaviest_functions(most / 4, out["functions"]);
    out["functions_left_out"] = functions_.size() - out["functions"].size();
    out["paths_left_out"] = is_kept.size() - depths.size();
    out["paths"] = {{"depths", depths}, {"functions", places}, {"values", values}};
    out["heaviest"] = heaviest_json(selves);
    return out;
  }

 private:
  struct Summed {
    const FlamePath* example;
    std::vector<uint64_t> totals;
    size_t open = 0;                // how many of its calls hold the present path
    std::optional<size_t> place{};  // in the page's list
  };

  size_t number_of(const FlamePath& path) {
    const Function& function = *path.function;
    const auto [found, is_new] = by_name_.try_emplace(
        {function.name, function.module, function.file, path.is_inlined}, functions_.size());
    if (is_new) functions_.push_back({&path, std::vector<uint64_t>(tree_.totals.size())});
    return found->second;
  }

  void add_to_total(size_t number, const FlamePath& path) {
    for (size_t i = 0; i < tree_.totals.size(); ++i) functions_[number].totals[i] += path.values[i];
  }

  static size_t list_function(Summed& one, Json& listed) {
    if (!one.place) {
      const Function& function = *one.example->function;
      one.place = listed.size();
      listed.push_back({{"name", or_unknown(function.name)},
                        {"module", function.module},
                        {"file", function.file},
                        {"is_inlined", one.example->is_inlined},
                        {"totals", one.totals}});
    }
    return *one.place;
  }

  // A function can weigh much although each of its paths is too light to keep.
  void list_heaviest_functions(size_t most, Json& listed) {
    std::vector<double> shares;
    shares.reserve(functions_.size());
    for (const Summed& one : functions_) shares.push_back(greatest_share(one.totals, tree_.totals));
    const std::vector<bool> is_kept = mark_greatest(shares, most);
    for (size_t i = 0; i < is_kept.size(); ++i) {
      if (is_kept[i]) list_function(functions_[i], listed);
    }
  }

  // The paths that have most of the first metric without their callees.
  static Json heaviest_json(const std::vector<uint64_t>& selves) {
    constexpr size_t kHeaviestPaths = 12;
    std::vector<size_t> order;
    for (size_t i = 0; i < selves.size(); ++i) {
      if (selves[i] > 0) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater<>(), [&](size_t i) { return selves[i]; });
    return list(
        order,
        [&](size_t i) {
          return Json{{"path", i}, {"self", selves[i]}};
        },
        kHeaviestPaths);
  }

  const FlameTree& tree_;
  boost::unordered_flat_map<std::tuple<std::string_view, std::string_view, std::string_view, bool>,
                            size_t>
      by_name_;
  std::vector<Summed> functions_;
  std::vector<size_t> numbers_;   // for each path, its index in functions_
  std::vector<uint64_t> selves_;  // for each path, its first value without those of its callees
};

}  // namespace

Json flame_json(const FlameTree& tree, size_t most) { return FlameCutter(tree).cut(most); }

}  // namespace footfall
