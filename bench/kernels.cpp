// The example kernels on each device, beside the same job in the device's own language: threaded
// loops compiled for this processor, and CUDA C++ where nvcc was found.

#include <cmath>
#include <print>
#include <random>

#include "kernels/compare.hpp"
#include "kernels/histogram.hpp"
#include "kernels/softmax.hpp"
#include "kernels/transpose.hpp"
#include "kernels_nvcc.hpp"
#include "restride/restride.hpp"
#include "timing.hpp"

namespace {

namespace rs = restride;
using enum rs::DType;

namespace loops {

void greater(std::uint8_t* mask, const float* a, const float* b, std::int64_t count) {
#pragma omp parallel for simd
  for (std::int64_t i = 0; i < count; ++i) mask[i] = a[i] > b[i] ? 1 : 0;
}

// NOLINTNEXTLINE(*-non-const-parameter): the reduction writes it.
void histogram(std::uint32_t* counts, const std::uint8_t* bytes, std::int64_t count,
               int /*groups*/) {
#pragma omp parallel for reduction(+ : counts[ : 256])
  for (std::int64_t i = 0; i < count; ++i) ++counts[bytes[i]];
}

void transpose(float* out, const float* in, std::int64_t rows, std::int64_t columns) {
  constexpr int side = examples::tile_side;
#pragma omp parallel for
  for (std::int64_t top = 0; top < rows; top += side) {
    for (std::int64_t left = 0; left < columns; left += side) {
      for (std::int64_t column = left; column < std::min(left + side, columns); ++column) {
        for (std::int64_t row = top; row < std::min(top + side, rows); ++row) {
          out[(column * rows) + row] = in[(row * columns) + column];
        }
      }
    }
  }
}

void softmax(float* out, const float* in, std::int64_t rows) {
  constexpr int columns = twins::softmax_columns;
#pragma omp parallel for
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* const x = in + (row * columns);
    float* const y = out + (row * columns);
    float peak = x[0];
#pragma omp simd reduction(max : peak)
    for (int i = 0; i < columns; ++i) peak = std::max(peak, x[i]);
    float sum = 0;
    for (int i = 0; i < columns; ++i) sum += y[i] = std::exp(x[i] - peak);
    const float scale = 1 / sum;
    for (int i = 0; i < columns; ++i) y[i] *= scale;
  }
}

}  // namespace loops

struct Peers {
  decltype(&loops::greater) greater = loops::greater;
  decltype(&loops::histogram) histogram = loops::histogram;
  decltype(&loops::transpose) transpose = loops::transpose;
  decltype(&loops::softmax) softmax = loops::softmax;
};

std::optional<Peers> peers_on(rs::Device device) {
  if (device.kind == rs::DeviceKind::cpu) return Peers{};
#ifdef RESTRIDE_HAS_NVCC
  if (device == rs::Device::cuda())
    return Peers{twins::greater, twins::histogram, twins::transpose, twins::softmax};
#endif
  return std::nullopt;
}

template <class T>
T* data(const rs::Array& array) {
  return reinterpret_cast<T*>(array.data());
}

/// Whole numbers from 0 to 255, times `scale`.
template <class T>
rs::Array random_array(const rs::Dims& shape, rs::DType dtype, rs::Device device, T scale) {
  static std::minstd_rand random;  // NOLINT(*-msc*): the same data in every run.
  const rs::Array array(shape, dtype);
  std::generate_n(data<T>(array), array.view().size(),
                  [&] { return static_cast<T>(random() % 256 * scale); });
  return rs::to_device(array, device);
}

bool are_close(const rs::Array& found, const rs::Array& expected) {
  const std::array floats{rs::Array(found.shape(), float32), rs::Array(found.shape(), float32)};
  rs::copy_(floats[0], rs::to_device(found, {}));
  rs::copy_(floats[1], rs::to_device(expected, {}));
  return std::equal(data<float>(floats[0]), data<float>(floats[0]) + found.view().size(),
                    data<float>(floats[1]),
                    [](float a, float b) { return std::abs(a - b) <= 1e-5F * std::abs(b); });
}

/// `ours(out, checks)` and `theirs(out)` compute the same.
template <class Ours, class Theirs>
void report(std::string_view name, const rs::Dims& shape, rs::DType dtype, rs::Device device,
            const Ours& ours, const Theirs& theirs) {
  const rs::Array found(shape, dtype, device);
  const rs::Array expected(shape, dtype, device);
  const int calls = device.kind == rs::DeviceKind::cuda ? 20 : 1;
  const auto time = [&](const auto& call) {
    return microseconds_per_call(calls, call, [&] { rs::synchronize(device); });
  };
  const double unchecked = time([&] { ours(found, rs::Checks::none); });
  const double checked = time([&] { ours(found, rs::Checks::bounds); });
  std::print("{:<28}{:>11.1f}{:>10.2f}x", name, unchecked, checked / unchecked);
  if (!peers_on(device)) return std::println();

  const double native = time([&] { theirs(expected); });
  rs::fill_(found, 0);
  rs::fill_(expected, 0);
  ours(found, rs::Checks::none);
  theirs(expected);
  std::println("{:>11.1f}{:>10.2f}x{}", native, unchecked / native,
               are_close(found, expected) ? "" : "  WRONG RESULT");
}

void report_device(rs::Device device) {
  const std::int64_t side = device.kind == rs::DeviceKind::cuda ? 8192 : 4000;
  const std::int64_t count = side * side;
  const Peers peers = peers_on(device).value_or(Peers{});
  const rs::Array a = random_array({side, side}, float32, device, 0.0625F);
  const rs::Array b = random_array({side, side}, float32, device, 0.0625F);
  const rs::Array bytes = random_array({4 * count}, uint8, device, std::uint8_t{1});
  const std::int64_t rows = count / twins::softmax_columns;
  const rs::View scores(a.data(), float32, {rows, twins::softmax_columns}, device);

  std::println("{}, {} x {}\n{:<28}{:>11}{:>11}{:>11}{:>11}", rs::capabilities(device).name, side,
               side, "microseconds", "unchecked", "checked", "native", "ours/that");
  using Out = const rs::Array&;
  report(
      "compare", a.shape(), boolean, device,
      [&](Out out, rs::Checks checks) { examples::greater(out, a, b, checks); },
      [&](Out out) {
        peers.greater(data<std::uint8_t>(out), data<float>(a), data<float>(b), count);
      });
  report(
      "histogram", {256}, uint32, device,
      [&](Out out, rs::Checks checks) { examples::histogram(out, bytes, checks); },
      [&](Out out) {
        peers.histogram(data<std::uint32_t>(out), data<std::uint8_t>(bytes), 4 * count,
                        8 * rs::capabilities(device).processors);
      });
  report(
      "softmax", scores.shape(), float32, device,
      [&](Out out, rs::Checks checks) { examples::softmax(out, scores, checks); },
      [&](Out out) { peers.softmax(data<float>(out), data<float>(a), rows); });
  const auto transpose = [&](std::string_view name, const auto& ours) {
    report(name, a.shape(), float32, device, ours,
           [&](Out out) { peers.transpose(data<float>(out), data<float>(a), side, side); });
  };
  transpose("transpose",
            [&](Out out, rs::Checks checks) { examples::tiled_transpose(out, a, checks); });
  transpose("  with no padding",
            [&](Out out, rs::Checks checks) { examples::tiled_transpose(out, a, checks, 0); });
  transpose("  with no tile",
            [&](Out out, rs::Checks checks) { examples::naive_transpose(out, a, checks); });
}

}  // namespace

int main(int argc, char** argv) {
  const auto devices = argc > 1 ? std::vector{rs::Device::named(argv[1])} : rs::devices();
  for (const rs::Device device : devices) report_device(device);
}
