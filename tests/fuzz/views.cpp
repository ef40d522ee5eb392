#include "views.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "restride/dtype.hpp"

namespace restride::fuzz {
namespace {

constexpr double most_bytes = 1 << 14;
/// Any more overlapping elements would take long to read, and rightly so.
constexpr double most_distinct_elements = 1 << 14;

int width_of(restride_dtype dtype) { return restride::size_of(static_cast<DType>(dtype)); }

/// In elements. As doubles, which cannot overflow.
struct Reach {
  Reach(const Numbers& shape, const Numbers& strides) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto extent = static_cast<double>(shape[axis]);
      const double distance = (extent - 1) * static_cast<double>(strides[axis]);
      span += std::abs(distance);
      before -= std::min(distance, 0.0);
      distinct *= strides[axis] != 0 ? extent : 1;
    }
  }

  double span = 1;
  double before = 0;
  double distinct = 1;
};

Numbers row_major(const Numbers& shape) {
  Numbers strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::uint64_t{1},
                      [](std::uint64_t a, std::uint64_t b) { return a * b; });
  return strides;
}

}  // namespace

double size_of(const restride_view* view) {
  if (view == nullptr || (view->shape == nullptr && view->rank != 0) || view->rank < 0 ||
      view->rank > 65)
    return 0;
  return std::accumulate(
      view->shape, view->shape + view->rank, 1.0,
      [](double size, std::int64_t extent) { return size * static_cast<double>(extent); });
}

Numbers Views::shape() {
  Numbers shape(
      draws_.one_in(16) ? draws_.one_of({14, 62, 63, 64, 65}) : draws_.one_of({2, 1, 0, 3, 4}), 1);
  for (std::size_t i = 0; i < std::min<std::size_t>(shape.size(), 4); ++i) {
    shape[shape.size() - 1 - i] =
        draws_.one_in(16) ? draws_.edge() : draws_.one_of({3, 2, 1, 0, 4, 5, 9, 17, 70});
  }
  return shape;
}

Numbers Views::strides_for(const Numbers& shape) {
  Numbers strides = row_major(shape);
  if (draws_.one_in(4)) {
    strides = row_major({shape.rbegin(), shape.rend()});
    std::ranges::reverse(strides);
  }
  while (!strides.empty() && draws_.one_in(3)) {
    std::int64_t& stride = strides[strides.size() - 1 - draws_.below(std::ssize(strides))];
    stride = draws_.one_in(2)
                 ? draws_.number(-2, 3)
                 : static_cast<std::int64_t>(stride * draws_.one_of<std::uint64_t>({0, ~0ULL, 2}));
  }
  return strides;
}

std::uint8_t* Views::place(std::int64_t bytes, int width) {
  if (!blocks_.empty() && draws_.one_in(4)) {
    Block& block = blocks_[draws_.below(std::ssize(blocks_))];
    const std::int64_t spare = (std::ssize(block.bytes) - bytes) / width;
    if (std::ssize(block.bytes) >= bytes) return &block.bytes[draws_.below(spare + 1) * width];
  }
  // Small numbers, which are good indices, or any bits.
  Block& block = blocks_.emplace_back();
  block.bytes = std::vector<std::uint8_t>(bytes);
  std::minstd_rand random(blocks_.size());
  const int values = draws_.one_of({2, 1, 5, 256});
  for (std::int64_t i = 0; i < bytes; i += values == 256 ? 1 : width)
    block.bytes[i] = random() % values;
  block.expected = block.bytes;
  return block.bytes.data();
}

const restride_view* Views::view(Numbers shape, restride_dtype dtype) {
  if (draws_.one_in(8)) shape = this->shape();
  if (!shape.empty() && draws_.one_in(8))
    shape[draws_.below(std::ssize(shape))] = draws_.number(0, 6);
  if (draws_.one_in(8)) dtype = draws_.below(std::ssize(dtypes));
  Numbers strides = strides_for(shape);
  const int width = width_of(dtype);

  // An empty view, or one that must be refused, is given no memory at all.
  const bool has_elements =
      std::ranges::all_of(shape, [](std::int64_t extent) { return extent > 0; });
  void* data = reinterpret_cast<void*>(std::uintptr_t{16});
  if (has_elements && Reach(shape, strides).span * width < 1.01 * 0x1p63) {
    const auto fits = [&](const Reach& reach) {
      return reach.span * width <= most_bytes && reach.distinct <= most_distinct_elements;
    };
    for (std::size_t axis = 0; !fits({shape, strides}); ++axis) strides[axis] = 0;
    const Reach reach(shape, strides);
    data = place(std::llround(reach.span) * width, width) + (std::llround(reach.before) * width);
  }
  const bool needs_strides = strides != row_major(shape) || draws_.one_in(2);
  restride_view& view = views_.emplace_back(restride_view{
      data, dtype, static_cast<std::int32_t>(shape.size()), lists_.emplace_back(shape).data(),
      needs_strides ? lists_.emplace_back(strides).data() : nullptr});
  if (draws_.one_in(32)) spoil(view);
  return draws_.one_in(256) ? nullptr : &view;
}

void Views::spoil(restride_view& view) {
  switch (draws_.below(6)) {
    case 0:
      view.data = nullptr;
      break;
    case 1:
      if (width_of(view.dtype) > 1) view.data = static_cast<char*>(view.data) + 1;
      break;
    case 2:
      view.dtype = draws_.one_of({-1, RESTRIDE_FLOAT8_E5M2 + 1, 256, INT32_MIN});
      break;
    case 3:
      view.rank = draws_.one_of({-1, 256, INT32_MAX, INT32_MIN});
      break;
    case 4:
      view.shape = nullptr;
      break;
    default:
      // Never a GPU, which would be handed the host's memory.
      view.device =
          draws_.one_of<restride_device>({{0, 1}, {0, -1}, {0, INT32_MAX}, {3, 0}, {-1, 0}});
  }
}

void Views::allow_writes(const restride_view* view) {
  if (view == nullptr || size_of(view) == 0) return;
  require(size_of(view) <= most_bytes, "an output that overlaps itself was accepted");
  const Numbers shape(view->shape, view->shape + view->rank);
  const Numbers strides = view->strides != nullptr
                              ? Numbers(view->strides, view->strides + view->rank)
                              : row_major(shape);
  const auto* const data = static_cast<const std::uint8_t*>(view->data);
  const auto block = std::ranges::find_if(blocks_, [&](const Block& each) {
    return std::less_equal()(each.bytes.data(), data) &&
           std::less_equal()(data, &each.bytes.back());
  });
  require(block != blocks_.end(), "an output with no memory was accepted");
  const int width = width_of(view->dtype);
  for (std::int64_t number = 0, count = std::llround(size_of(view)); number < count; ++number) {
    std::int64_t at = data - block->bytes.data();
    for (std::int64_t axis = 0, rest = number; axis < view->rank; rest /= shape[axis++]) {
      at += rest % shape[axis] * strides[axis] * width;
    }
    std::copy_n(&block->bytes[at], width, &block->expected[at]);
  }
}

bool Views::are_unchanged() const {
  return std::ranges::all_of(blocks_,
                             [](const Block& block) { return block.bytes == block.expected; });
}

}  // namespace restride::fuzz
