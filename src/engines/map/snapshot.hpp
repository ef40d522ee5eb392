#pragma once

#include <optional>

#include "engines/map/map.hpp"
#include "restride/buffer.hpp"

namespace restride::map {

/// Between views of one dtype.
void copy(std::string_view op, const MutableView& to, const View& from, Stream stream);

/// A private copy of an input that overlaps the output: of its distinct elements, or of the bytes
/// that it spans if those are fewer or it has a backing.
class Snapshot {
 public:
  Snapshot(std::string_view op, const Input& input, Stream stream);

  [[nodiscard]] Input input() const {
    return {view_ ? &*view_ : nullptr, backing_ ? &*backing_ : nullptr, false};
  }

 private:
  Buffer buffer_;
  std::optional<View> view_;
  std::optional<View> backing_;
};

/// A call's result, in memory of its own that has the output's order.
class Staged {
 public:
  /// Whether this is smaller than a snapshot of the input: a few rows that lookups take from a
  /// table.
  static bool pays(const Call& call, int input);

  Staged(const Call& call, Stream stream);

  /// What run() gave.
  [[nodiscard]] bool in_range() const { return in_range_; }
  [[nodiscard]] const View& view() const { return view_; }
  void copy_to(std::string_view op, const MutableView& out, Stream stream) const;

 private:
  Buffer buffer_;
  MutableView view_;
  bool in_range_;
};

}  // namespace restride::map
