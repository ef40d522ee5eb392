// Repeated calls stay off the heap.
#include "process/heap.hpp"
#include "restride/restride.hpp"
#include "support/known.hpp"

namespace restride::testing {
namespace {

using enum DType;

using Repeats = Known;
RESTRIDE_TEST_ON(Repeats, real_configurations());

TEST_P(Repeats, DoNotAllocate) {
  const Array x = to_device(counting(float32, {64, 64}), device());
  const Array y({64, 64}, float32, device());
  const Array mask({64, 64}, boolean, device());
  const Array halves({64, 64}, float16, device());
  const Array row = x.select(0, 0);
  const Array even = y.slice(1, {.step = 2});
  const Array odd = y.slice(1, {.start = 1, .step = 2});
  const Array block = x.slice(0, {.stop = 8}).slice(1, {.stop = 8});
  const Expr expr = tril(where(lazy(x) > row, x, 0.5));
  const auto calls = [&](double threshold) {
    copy_(halves, x);
    permute(y, x, {1, 0});
    flip(y, x, {1});
    fill_(y, threshold);
    diag(y, row);
    diagflat(y, block);
    diagonal_scatter(y, x, row);
    add_diagonal_(y, threshold);
    eye(y, 64, 64);
    triu(y, x, 1, threshold);
    less(mask, x, threshold);
    where(y, mask, x, row);
    evaluate(halves, expr);
    // Nor do these need a temporary.
    triu(y, y);
    symmetrize_(y);
    masked_fill_(y, mask, threshold);
    copy_(even, odd);
  };
  calls(1);
  const std::int64_t before = allocations_by_this_thread();
  calls(2);
  EXPECT_EQ(allocations_by_this_thread(), before);
  synchronize(device());
}

}  // namespace
}  // namespace restride::testing
