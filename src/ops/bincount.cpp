#include <array>
#include <bit>
#include <utility>

#include "core/axes.hpp"
#include "core/layout.hpp"
#include "ops/indices.hpp"
#include "ops/scatter.hpp"
#include "restride/array.hpp"
#include "restride/copy.hpp"
#include "restride/index.hpp"

namespace restride {
namespace {

constexpr std::string_view op = "bincount";
constexpr std::int64_t byte_values = 256;

// The helpers with a recipe of their own are not inlined, to keep the stack small.

/// Read without a sign, a negative value is larger than any other: one pass finds both.
View magnitudes_of(const View& x) {
  return {x.data(), unsigned_of_size(size_of(x.dtype())), x.shape(), x.strides(), x.device()};
}

[[gnu::noinline]] std::uint64_t largest_magnitude(const View& x, Stream stream) {
  const View magnitudes = magnitudes_of(without_repeats(x));
  // The first cell receives the result, and the second is the index of every element.
  const Array cells({2}, magnitudes.dtype(), x.device(), stream);
  fill_(cells, 0, stream);
  ops::Recipe source(op);
  source.read(magnitudes);
  ops::scatter(source, restrided(cells, 0, {1}, {1}),
               {0, magnitudes.shape(), restrided(cells, 1, {}, {})},
               {.reduce = Reduce::max, .bounds = Bounds::skip}, nullptr, nullptr, stream);
  std::uint64_t largest = 0;
  download(std::as_writable_bytes(std::span(&largest, 1)).first(size_of(x.dtype())), cells.data(),
           x.device(), stream);
  return largest;
}

/// One more than the largest magnitude. Refuses one that stands for a negative value.
std::int64_t bins_up_to(std::uint64_t largest, const View& x, Stream stream) {
  if (is_signed(x.dtype()) && std::cmp_equal(std::bit_width(largest), 8 * size_of(x.dtype()))) {
    refuse(ErrorKind::value, op, "values must not be negative, but {}",
           ops::first_outside("x", x, std::nullopt, stream));
  }
  if (largest >= INT64_MAX) {
    refuse(ErrorKind::memory, op, "a result with a bin for {} is too large to address", largest);
  }
  return static_cast<std::int64_t>(largest) + 1;
}

/// The length of the result, if the values need not be read to know it.
std::optional<std::int64_t> known_length(const View& x, const BincountOptions& options) {
  if (const std::int64_t least = std::min(options.minlength, options.length.value_or(0));
      least < 0) {
    refuse(ErrorKind::value, op, "a length must not be negative, got {}", least);
  }
  const bool holds_any_value = is_unsigned(x.dtype()) && size_of(x.dtype()) < 8 &&
                               options.minlength >> (8 * size_of(x.dtype())) != 0;
  if (x.size() == 0 || holds_any_value) return options.length.value_or(options.minlength);
  return options.length;
}

/// Bytes have so few values that counting all of them saves the pass that finds the largest.
[[gnu::noinline]] void count_bytes(const Output& out, const View& x, std::int64_t minlength,
                                   Stream stream) {
  std::array<std::int64_t, byte_values> counts{};
  Array all;
  bincount(all, magnitudes_of(x), {.length = counts.size()}, stream);
  download(std::as_writable_bytes(std::span(counts)), all.data(), x.device(), stream);
  std::uint64_t largest = counts.size() - 1;
  while (largest > 0 && counts[largest] == 0) --largest;
  const Dims shape{std::max(bins_up_to(largest, x, stream), minlength)};
  const MutableView used = narrowed(all, shape);
  ops::Recipe copy(op);
  copy.read(used);
  copy.run(out, shape, stream);
}

/// Counts on the guess that `minlength` is enough, as it usually is, which also saves that pass.
/// False, with nothing written, if it is not.
[[gnu::noinline]] bool count_within_minlength(const Output& out, const View& x,
                                              const ops::Recipe& source,
                                              const BincountOptions& options, Stream stream) {
  if (options.minlength == 0 || options.minlength > x.size()) return false;
  const Array sums({options.minlength}, source.result().dtype, x.device(), stream);
  const index::Fill zeros{sums, {}};
  if (!ops::scatter(source, sums, {0, x.shape(), x},
                    {.reduce = Reduce::sum, .deterministic = options.deterministic}, nullptr,
                    &zeros, stream)) {
    return false;
  }
  ops::Recipe copy(op);
  copy.read(sums);
  copy.run(out, sums.shape(), stream);
  return true;
}

}  // namespace

void bincount(Output out, const View& x, const BincountOptions& options, Stream stream) {
  ops::require_integers(op, "x", x.dtype());
  if (x.rank() != 1) {
    refuse(ErrorKind::value, op, "x must be a vector, got shape {}", to_string(x.shape()));
  }
  const View* const weights = options.weights;
  if (weights != nullptr && weights->shape() != x.shape()) {
    refuse(ErrorKind::value, op, "weights must have x's shape {}, got {}", to_string(x.shape()),
           to_string(weights->shape()));
  }
  ops::Recipe source(op);
  const ops::Ref weight =
      weights != nullptr ? source.read(*weights) : source.store(1, DType::int64);
  source.require_device(x.device());
  ops::require_reducible(op, Reduce::sum, weight.dtype);

  std::optional<std::int64_t> length = known_length(x, options);
  // Where one value is repeated, it is found at once, and a bad one is refused before any counting.
  if (!length && x.strides()[0] != 0) {
    if (weights == nullptr && size_of(x.dtype()) == 1 && options.minlength <= byte_values) {
      return count_bytes(out, x, options.minlength, stream);
    }
    if (count_within_minlength(out, x, source, options, stream)) return;
  }
  if (!length) {
    length = std::max(options.minlength, bins_up_to(largest_magnitude(x, stream), x, stream));
  }
  const MutableView& bins = out.resolve(op, {*length}, weight.dtype, x.device(), stream);
  require_distinct_elements(op, bins);
  if (bins.size() == 0) return;
  const index::Fill zeros{bins, {}};
  ops::scatter(
      source, bins, {0, x.shape(), x},
      {.reduce = Reduce::sum, .bounds = Bounds::skip, .deterministic = options.deterministic},
      nullptr, &zeros, stream);
}

}  // namespace restride
