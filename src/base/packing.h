// Plain values as bytes, for another thread or rank of the same build. It is no file format.
//
// It takes numbers, containers, aggregates of those, and classes with a `packed_fields()` that ties
// their members.
#pragma once

#include <boost/pfr/core.hpp>
#include <ranges>
#include <tuple>

#include "base/bytes.h"

namespace footfall {

namespace packing_detail {

template <class T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Optional = requires(T value) {
  value.has_value();
};
template <class T>
concept Map = requires {
  typename T::mapped_type;
};

template <class T>
auto fields_of(T& value) {
  if constexpr (requires { value.packed_fields(); }) {
    return value.packed_fields();
  } else if constexpr (requires { value.second; }) {
    return std::tie(value.first, value.second);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

template <class T>
void put(ByteWriter& out, const T& value) {
  if constexpr (Whole<T>) {
    out.varint(static_cast<uint64_t>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    out.fixed(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.text(value);
  } else if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (std::ranges::range<T>) {
    out.varint(value.size());
    for (const auto& item : value) put(out, item);
  } else {
    // Nothing is changed: packed_fields() serves both ways.
    std::apply([&](const auto&... fields) { (put(out, fields), ...); },
               fields_of(const_cast<T&>(value)));
  }
}

template <class T>
void take(ByteReader& in, T& value) {
  if constexpr (Whole<T>) {
    value = static_cast<T>(in.varint());
  } else if constexpr (std::is_floating_point_v<T>) {
    value = in.fixed<T>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.text();
  } else if constexpr (Optional<T>) {
    if (in.varint() != 0) take(in, value.emplace());
  } else if constexpr (Map<T>) {
    for (size_t count = in.count(); count > 0; --count) {
      typename T::key_type key{};
      take(in, key);
      take(in, value[key]);
    }
  } else if constexpr (requires { typename T::key_type; }) {
    for (size_t count = in.count(); count > 0; --count) {
      typename T::key_type key{};
      take(in, key);
      value.insert(value.end(), std::move(key));
    }
  } else if constexpr (std::ranges::range<T>) {
    const size_t count = in.count();
    if constexpr (requires { value.resize(count); }) value.resize(count);
    if (count != value.size()) throw BadData("an array has the wrong length");
    for (auto& item : value) take(in, item);
  } else {
    std::apply([&](auto&... fields) { (take(in, fields), ...); }, fields_of(value));
  }
}

}  // namespace packing_detail

template <class... Values>
void pack(ByteWriter& out, const Values&... values) {
  (packing_detail::put(out, values), ...);
}

// Into values that are still empty. Throws BadData.
template <class... Values>
void unpack(ByteReader& in, Values&... values) {
  (packing_detail::take(in, values), ...);
}

}  // namespace footfall
