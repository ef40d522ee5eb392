// Seeded random kernels give the same bits on every device.
#include <random>

#include "kernel/fixture.hpp"

namespace restride::testing {
namespace {

using enum DType;

constexpr int result_count = 12;

/// Writes the same kernel for the same seed.
class Author {
 public:
  Author(Builder& k, std::uint64_t seed, DType widest_float, std::vector<Value> leaves)
      : k_(k), random_(seed), widest_float_(widest_float), pool_(std::move(leaves)) {}

  void write(const Out& out, const Value& thread) {
    for (int i = 0; i < result_count; ++i) {
      statements(4, 0);
      const Value v = pool_.back();
      // NaNs may differ in their payloads.
      const Value number = is_float(v.dtype())
                               ? bitcast(select(v == v, v, 7), unsigned_of_size(size_of(v.dtype())))
                               : v;  // NOLINT(*-redundant-*)
      out.store({i, thread}, cast(number, int64));
    }
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  Value any() {
    return pool_[below(2) == 0 ? below(std::ssize(pool_)) : pool_.size() - 1 - below(3)];
  }

  DType any_dtype() {
    const std::array choices{int8,  uint8,  int16,   int32,    int32,   uint32,       uint32,
                             int64, uint64, float16, bfloat16, float32, widest_float_};
    return choices[below(choices.size())];
  }

  Value operand_like(const Value& a) {
    if (below(3) != 0) return cast(any(), a.dtype());
    constexpr std::array<std::int64_t, 9> numbers{
        1, 3, 8, 31, 100, -1, -40, 0x7fffffe0, 0x7fffffffffffffe0};
    return k_.constant(a.dtype(), numbers[below(numbers.size())]);
  }

  Value condition() {
    const Value a = any();
    const Value b = below(2) == 0 ? any() : operand_like(a);
    return std::array{a<b, a <= b, a == b, a != b, a> b}[below(5)];
  }

  Value expression() {
    const Value given = any();
    const Value a = below(3) == 0 ? cast(given, any_dtype()) : given;
    const Value b = operand_like(a);
    const int choice = below(12);
    if (choice < 6) return std::array{a + b, a - b, a * b, minimum(a, b), abs(a), -a}[choice];
    if (choice < 8) return select(condition(), a, b);
    if (is_float(a.dtype())) {
      const Value x = cast(a, float32);
      return std::array{maximum(a, b), round_even(a), exp(x),
                        fma(x, x, cast(b, float32))}[choice - 8];
    }
    const int count = below(8);
    const Value divisor = (b & 63) + 1;
    return std::array{a & b, a ^ b, a << count, a >> count, a / divisor, a % divisor}[below(6)];
  }

  /// Traces a block that may change `variable`, and forgets its values.
  void block(const Variable& variable, int depth, std::uint64_t seed) {
    random_.seed(seed);
    const std::size_t outside = pool_.size();
    pool_.push_back(variable.get());
    statements(2, depth + 1);
    variable.set(cast(pool_.back(), pool_[outside].dtype()));
    pool_.resize(outside);
  }

  void statements(int count, int depth) {
    for (int i = 0; i < count; ++i) {
      const int choice = depth < 2 ? below(10) : 9;
      if (choice > 2) {
        pool_.push_back(expression());
        continue;
      }
      const Variable variable(any());
      // A branch that folds away is not traced, which must not change the rest.
      const std::uint64_t seed = random_();
      if (choice == 0) {
        k_.for_range(0, (cast(any(), int64) & 3) + 1, 1, [&](const Value& /*i*/) {
          block(variable, depth, seed);
          if (below(2) == 0) k_.break_if(condition());
        });
      } else {
        k_.when(
            condition(), [&] { block(variable, depth, seed); },
            [&] {
              if (choice == 1) block(variable, depth, seed + 1);
            });
      }
      random_.seed(seed + 2);
      pool_.push_back(variable.get());
    }
  }

  Builder& k_;
  std::mt19937_64 random_;
  DType widest_float_;
  std::vector<Value> pool_;
};

/// With `opaque`, positions come through memory, so that no back end can know their pattern.
Ints run(Device device, std::int64_t seed, DType widest_float, bool opaque) {
  static const Kernel kernel{
      "random", [](Builder& k, const Out& out, const In& numbers, std::int64_t author, DType widest,
                   bool hides) {
        std::vector<Value> leaves{k.thread_id(Axis::x), k.thread_id(Axis::y), k.global_id(),
                                  k.group_id()};
        if (hides) {
          for (Value& leaf : leaves) leaf = numbers[leaf];
        }
        leaves.push_back(cast(numbers[k.global_id()] * 7919 % 1001, float32) * 0.125);
        Author(k, author, widest, leaves).write(out, k.global_id());
      }};
  const Extents size = seed % 2 == 0 ? Extents{32, 2} : Extents{9, 5};
  const std::int64_t threads = 3 * size.x * size.y;
  const Array out({result_count, threads}, int64, device);
  kernel.launch(groups({3}, size), out, make_array(device, iota(threads), int64, {threads}), seed,
                widest_float, opaque);
  return values_of(out);
}

using RandomKernels = KernelTest;
RESTRIDE_TEST_ON(RandomKernels, plain_configurations());

TEST_P(RandomKernels, GiveTheSameBitsAsTheCpu) {
  const DType widest = capabilities(device()).has_float64 ? float64 : float32;
  std::mt19937_64 seeds(test_seed());
  for (int i = 0; i < case_count(60); ++i) {
    const auto seed = static_cast<std::int64_t>(seeds() >> 1U);
    const Ints found = run(device(), seed, widest, false);
    const Ints expected = run(Device::cpu(), seed, widest, true);
    const auto [wrong, right] = std::ranges::mismatch(found, expected);
    EXPECT_EQ(wrong, found.end()) << "seed " << seed << ": result " << wrong - found.begin()
                                  << std::hex << " is " << *wrong << ", not " << *right;
  }
}

}  // namespace
}  // namespace restride::testing
