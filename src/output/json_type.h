#pragma once

#include <nlohmann/json_fwd.hpp>
#include <nlohmann/ordered_map.hpp>

namespace footfall {

// The members of a JSON object, in the order of their making. When the library's own map grows it
// copies its values, with all that they hold, so this one grows first and moves them.
template <class Key, class Value, class Less, class Allocator>
struct JsonMembers : nlohmann::ordered_map<Key, Value, Less, Allocator> {
  using Map = nlohmann::ordered_map<Key, Value, Less, Allocator>;
  using Map::Map;

  template <class Name>
  auto emplace(Name&& name, Value&& value) {
    constexpr size_t kLeastRoom = 4;
    if (this->size() == this->capacity() && this->find(name) == this->end()) {
      Map larger;
      larger.reserve(this->size() + std::max(this->size() / 2, kLeastRoom));
      for (auto& [own_name, own] : *this) larger.emplace_back(own_name, std::move(own));
      this->swap(larger);
    }
    return Map::emplace(std::forward<Name>(name), std::move(value));
  }

  template <class Name>
  Value& operator[](Name&& name) {
    return emplace(std::forward<Name>(name), Value()).first->second;
  }
};

using Json = nlohmann::basic_json<JsonMembers>;

}  // namespace footfall
