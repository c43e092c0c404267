#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ltddm/error.hpp"

// The one way in which anything is saved: as named columns of numbers.
//
// A part lists its fields once, each with a name and the range of its values:
//
//   void fields(auto& io) {
//     io("band.count", count, 0, kMost);
//     io.size("band.ratios.size", ratios, kMost);
//     io("band.ratios", ratios, 0, 1e9);
//   }
//
// A FieldWriter walks that list to save, and a FieldReader to load. A name that comes up again, as
// for each unit of a network, adds to its column. The order of different names does not matter.
namespace ltddm {

using Column = std::variant<std::vector<double>, std::vector<float>, std::vector<std::uint16_t>>;
using Fields = std::map<std::string, Column>;

// The type of column that holds a T without loss. Signed values go in doubles.
template <class T>
using Stored =
    std::conditional_t<std::is_same_v<T, float>, float,
                       std::conditional_t<std::is_same_v<T, std::uint16_t>, std::uint16_t, double>>;

class FieldWriter {
 public:
  static constexpr bool kReads = false;
  Fields fields;

  // A number, or a range of them. Names are string literals, which are known by their address.
  template <class T>
  void operator()(const char* name, const T& value, double, double) {
    if constexpr (std::ranges::range<T>) {
      auto& values = column<Stored<std::ranges::range_value_t<T>>>(name);
      values.insert(values.end(), std::ranges::begin(value), std::ranges::end(value));
    } else {
      column<Stored<T>>(name).push_back(static_cast<Stored<T>>(value));
    }
  }

  // The length of a vector, which must come before its items.
  void size(const char* name, const auto& items, double most) {
    (*this)(name, items.size(), 0, most);
  }

  void require(bool) {}

 private:
  template <class T>
  std::vector<T>& column(const char* name) {
    Column*& known = known_[name];
    if (!known) known = &fields.try_emplace(name, std::vector<T>()).first->second;
    return std::get<std::vector<T>>(*known);
  }

  std::unordered_map<const char*, Column*> known_;
};

// Throws BadValue on columns that no FieldWriter could have given.
class FieldReader {
 public:
  static constexpr bool kReads = true;
  explicit FieldReader(const Fields& fields) : fields_(fields) {
    for (const auto& [name, column] : fields) {
      numbers_ += static_cast<double>(std::visit(std::ranges::size, column));
    }
  }

  template <class T>
  void operator()(const char* name, T&& value, double least, double most) {
    using Value = std::remove_cvref_t<T>;
    if constexpr (std::ranges::range<Value>) {
      using Item = std::ranges::range_value_t<Value>;
      const auto saved = take<Stored<Item>>(name, std::ranges::size(value), least, most);
      std::ranges::transform(saved, std::ranges::begin(value),
                             [](auto item) { return static_cast<Item>(item); });
    } else {
      value = static_cast<Value>(take<Stored<Value>>(name, 1, least, most)[0]);
    }
  }

  void size(const char* name, auto& items, double most) {
    // Each item has some number saved, so a damaged size cannot claim much memory.
    items.resize(static_cast<std::size_t>(take<double>(name, 1, 0, std::min(most, numbers_))[0]));
  }

  void require(bool holds) { ltddm::require(holds, "the saved fields disagree with one another"); }

  // Call it last: every number must have been used.
  void finish() {
    for (const auto& [name, column] : fields_) {
      if (read_[name] != std::visit(std::ranges::size, column)) fail(name);
    }
  }

 private:
  template <class T>
  std::span<const T> take(const char* name, std::size_t count, double least, double most) {
    if (count == 0) return {};
    auto& [column, read] = known_[name];
    if (!column) {
      if (!fields_.contains(name)) fail(name);
      column = &fields_.at(name), read = &read_[name];
    }
    const auto* values = std::get_if<std::vector<T>>(column);
    if (!values || values->size() - *read < count) fail(name);
    const auto taken = std::span(*values).subspan(*read, count);
    *read += count;
    if (!std::ranges::all_of(taken, [&](T x) { return x >= least && x <= most; })) fail(name);
    return taken;
  }

  [[noreturn]] static void fail(const std::string& name) {
    throw BadValue("the saved field '" + name + "' is missing or not valid");
  }

  const Fields& fields_;
  double numbers_ = 0;                       // in all columns
  std::map<std::string, std::size_t> read_;  // how far into each column
  std::unordered_map<const char*, std::pair<const Column*, std::size_t*>> known_;
};

// A field of 64 bits, as two halves, since a double holds each of those exactly.
template <class Io>
void bits_fields(Io& io, const char* name, std::uint64_t& bits) {
  constexpr std::uint64_t kHalf = 0xffffffff;
  std::uint64_t halves[] = {bits >> 32, bits & kHalf};
  io(name, halves, 0, kHalf);
  if constexpr (Io::kReads) bits = halves[0] << 32 | halves[1];
}

}  // namespace ltddm
