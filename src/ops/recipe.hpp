// A call of the map engine, put together on the stack.
#pragma once

#include <cstdint>
#include <string_view>

#include "engines/map/map.hpp"
#include "restride/output.hpp"
#include "restride/scalar.hpp"

namespace restride::ops {

/// A node of a recipe.
struct Ref {
  std::uint16_t node = 0;
  DType dtype = DType::boolean;
};

/// The node that was added last is the result. Views are borrowed. Adding past one of the engine's
/// limits is refused.
class Recipe {
 public:
  explicit Recipe(std::string_view op) : op_(op) {}

  [[nodiscard]] std::string_view op() const { return op_; }
  [[nodiscard]] map::Function function() const { return nodes_; }
  [[nodiscard]] std::span<const map::Input> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const ElementBits> scalars() const { return scalars_; }
  [[nodiscard]] std::span<const map::Band> bands() const { return bands_; }
  [[nodiscard]] std::span<const map::Lookup> lookups() const { return lookups_; }
  [[nodiscard]] Ref ref(int node) const {
    return {static_cast<std::uint16_t>(node), nodes_[node].dtype};
  }
  [[nodiscard]] Ref result() const { return ref(nodes_.size() - 1); }

  Ref read(const View& view) { return read(map::reading(view)); }
  Ref read(const map::Input& input) {
    return leaf(map::NodeOp::input, input.view->dtype(), append(inputs_, input, "distinct arrays"));
  }
  Ref constant(const ElementBits& bits, DType dtype) {
    return leaf(map::NodeOp::scalar, dtype, append(scalars_, bits, "scalars"));
  }
  /// Refuses a scalar that does not fit.
  Ref store(const Scalar& scalar, DType dtype);
  /// Only as the mask of a `where`.
  Ref band(const map::Band& band) {
    return leaf(map::NodeOp::band, DType::boolean, append(bands_, band, "triangles or bands"));
  }
  /// Only as a side of the result.
  Ref keep(DType dtype) { return apply(map::NodeOp::keep, dtype); }

  Ref apply(map::NodeOp op, DType dtype, Ref a = {}, Ref b = {}, Ref c = {}) {
    return {append(nodes_, {op, dtype, {a.node, b.node, c.node}}, "steps"), dtype};
  }
  /// Refuses complex to a real number.
  Ref cast(Ref x, DType dtype) { return x.dtype == dtype ? x : convert(x, dtype); }
  Ref select(const map::Band& mask, Ref inside, Ref outside) {
    return apply(map::NodeOp::where, inside.dtype, band(mask), inside, outside);
  }

  /// They are borrowed.
  void use(std::span<const map::Lookup> lookups) { lookups_ = lookups; }

  void require_device(Device device) const;
  /// False if a lookup that raises met a bad index.
  bool run(const MutableView& out, Stream stream) const { return map::run(call(out), stream); }
  [[nodiscard]] map::Call call(const MutableView& out) const {
    return {op_, out, nodes_, inputs_, scalars_, bands_, lookups_};
  }
  /// Checks or allocates a result of `shape`, on the device of the arrays, and writes it.
  void run(const Output& out, const Dims& shape, Stream stream) const;
  /// The same, for the shape that the arrays broadcast to.
  void run_broadcast(const Output& out, Stream stream) const;

  [[noreturn]] void refuse_size(std::size_t limit, const char* what) const;

 private:
  template <class T, std::size_t Limit>
  std::uint16_t append(SmallVector<T, Limit>& list, const T& item, const char* what) {
    if (list.size() == Limit) refuse_size(Limit, what);
    list.push_back(item);
    return list.size() - 1;
  }
  Ref leaf(map::NodeOp op, DType dtype, std::uint16_t position) {
    return apply(op, dtype, {position});
  }
  Ref convert(Ref x, DType dtype);
  [[nodiscard]] const View& first_array() const;

  std::string_view op_;
  SmallVector<map::Node, map::max_nodes> nodes_;
  SmallVector<map::Input, map::max_inputs> inputs_;
  SmallVector<ElementBits, map::max_scalars> scalars_;
  SmallVector<map::Band, map::max_bands> bands_;
  std::span<const map::Lookup> lookups_;
};

}  // namespace restride::ops
