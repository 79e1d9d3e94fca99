#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <utility>

namespace footfall {

// Values by name, in the order in which the names first came. References stay valid as it grows.
template <class T>
class Table {
 public:
  T& operator[](const std::string& name) {
    const auto [place, is_new] = index_.try_emplace(name, rows_.size());
    if (is_new) rows_.emplace_back(name, T{});
    return rows_[place->second].second;
  }

  const T* find(const std::string& name) const {
    const auto place = index_.find(name);
    return place == index_.end() ? nullptr : &rows_[place->second].second;
  }

  size_t size() const { return rows_.size(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  std::deque<std::pair<std::string, T>> rows_;
  std::unordered_map<std::string, size_t> index_;
};

}  // namespace footfall
