// A map in normal form: what the planners see.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engines/map/map.hpp"

namespace restride::map {

/// An array as a job walks it. Its origin is the element at the job's index (0, ..., 0).
struct Walk {
  DType dtype = DType::uint8;
  /// In elements, one for each of the job's axes.
  Dims strides;
  /// The origin, in bytes from the view's data().
  std::int64_t origin_bytes = 0;
  /// The bytes that exist, as offsets from the origin. Nothing else may be read.
  ByteRange valid;
  /// Whether some indices, on the other side of the root band, lead outside `valid`.
  bool one_sided = false;
  /// The origin's address modulo alignment_period_bytes, on a GPU; zero on the CPU, whose plans
  /// serve any address.
  int phase_bytes = 0;
  /// See Input::disjoint: the job may be writing the elements that it does not use.
  bool disjoint = false;
};

inline constexpr int alignment_period_bytes = 32;

/// A root `where(band, inside, outside)`. One of the sides may be a `keep` node.
struct Sides {
  int band = 0;     ///< A position in Job::bands.
  int inside = 0;   ///< A node.
  int outside = 0;  ///< A node.
};

/// Axis 0 is the fastest. There is at least one axis and no zero extent; an extent is 1 only if it
/// is the only one. The output's strides are positive and ascending. Axes are merged wherever every
/// walk and band allows it. No input overlaps the output, unless it has the same bytes at each
/// index or its used elements are not written. Every node, input and band is used.
///
/// A function that only moves bits has had its dtypes replaced: by the unsigned integer of that
/// width, or complex128 for 16 bytes. complex64 stays where it is aligned to only 4 bytes.
struct Job {
  Dims shape;
  Walk out;
  std::vector<Walk> inputs;
  /// Their steps follow the job's axes. Each cuts the job: its bounds lie within the range of its
  /// sum, and leave some of that range outside.
  std::vector<Band> bands;
  std::vector<Node> function;
  std::optional<Sides> sides;
  /// An input that only lookups use has no node. A job with lookups has no `sides`.
  std::vector<Lookup> lookups;

  [[nodiscard]] std::int64_t size() const;
  /// Whether a lookup has Bounds::raise.
  [[nodiscard]] bool raises() const;
  /// For each input, whether `node` depends on it.
  [[nodiscard]] std::vector<bool> inputs_of(int node) const;
};

/// For each node, whether `root` is it or depends on it.
std::vector<bool> nodes_under(Function function, int root);

/// The least and greatest values of a band's sum over a shape.
std::pair<std::int64_t, std::int64_t> range_of(const Band& band, const Dims& shape);

/// What changes between calls that share a plan.
struct Bindings {
  std::byte* out;                            ///< The origin.
  std::span<const std::byte* const> inputs;  ///< The origins, in the order of Job::inputs.
  std::span<const ElementBits> scalars;      ///< The call's; a job may leave some unused.
  /// If the job has Bounds::raise anywhere: a word, on the device, to set to 1 at a bad index.
  std::uint32_t* stray = nullptr;
  /// For a CPU plan with a shifted axis: the bytes by which each of its positions moves input 0.
  const std::int64_t* shifts = nullptr;
};

/// A plan with its compiled code. Many threads may run it at once.
class Prepared {
 public:
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  virtual ~Prepared() = default;

  virtual void run(const Bindings& bindings, Stream stream) const = 0;
};

}  // namespace restride::map
