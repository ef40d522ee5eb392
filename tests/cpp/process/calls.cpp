#include "process/calls.hpp"

#include <cstdio>
#include <cstdlib>

#include "core/axes.hpp"
#include "restride/kernel.hpp"
#include "restride/restride.h"
#include "restride/restride.hpp"

namespace restride::testing {
namespace {

using enum DType;

Guarded scrambled(DType dtype, std::int64_t side, Device device) {
  return {Tensor::generate(
              dtype, {side, side},
              [&](const Dims& at) {
                return encode(Number::whole(((at[0] * at[0]) + (7 * at[1] * at[1])) % side), dtype);
              }),
          device};
}

MutableView row_of(const View& x) { return restrided(x, 0, {x.shape()[1]}, {1}); }
MutableView flat(const View& x) { return restrided(x, 0, {x.size()}, {1}); }
MutableView turned(const View& x) { return permuted(x, {1, 0}); }

restride_view to_c(const MutableView& x) {
  return {x.data(),           static_cast<restride_dtype>(x.dtype()),
          x.rank(),           x.shape().data(),
          x.strides().data(), {static_cast<std::int32_t>(x.device().kind), x.device().index}};
}

/// Making the Error takes memory, so its lack must be told from a wrong status first.
void check(restride_status status) {
  if (status == RESTRIDE_OK) return;
  if (status != RESTRIDE_MEMORY_ERROR || *restride_last_error() == '\0') {
    std::fputs(restride_last_error(), stderr);
    std::abort();
  }
  throw Error(ErrorKind::memory, restride_last_error());
}

/// It keeps all its terms at once, which is more than fits the executor's stack frame.
Expr long_sum(const Expr& x) {
  std::vector<Expr> terms{x.astype(int64)};
  while (terms.size() < 60) terms.push_back(terms.back() + x);
  Expr sum = terms.back();
  for (; !terms.empty(); terms.pop_back()) sum = sum ^ terms.back();
  return sum;
}

}  // namespace

Calls::Calls(Device device, std::int64_t side)
    : side_(side),
      outputs_(Tensor::counting(int64, {2, side, side}), device),
      out_(outputs_.view().data(), int32, {side, side}, device),
      wide_(restrided(outputs_, side * side, {side, side}, {side, 1})),
      x_(Tensor::counting(int32, {side, side}), device),
      index_(scrambled(int64, side, device)),
      bytes_(scrambled(uint8, side, device)) {
  add_maps();
  add_scatters();
  add_user_kernel();
  if (device.kind != DeviceKind::simulated) add_c_calls();
}

void Calls::reset() const { upload(written().buffer.data(), written().initial, out_.device()); }

void Calls::add_maps() {
  list_.push_back({"a transpose with a cast", [this] { copy_(wide_, turned(x_)); }});
  list_.push_back({"a transpose in place", [this] { copy_(out_, turned(out_)); }});
  list_.push_back({"a triangle", [this] { triu(out_, x_, 1, 5); }});
  list_.push_back({"diagflat in two steps",
                   [this] { diagflat(out_, restrided(x_, 0, {side_ / 2, 2}, {1, side_})); }});
  list_.push_back({"a new result", [this] {
                     Array mask;
                     less(mask, x_, turned(index_));
                     masked_fill_(out_, mask, -3);
                   }});
  list_.push_back({"a long expression", [this] { evaluate(wide_, long_sum(lazy(x_))); }});
  list_.push_back({"temporaries inside each other", [this] {
                     Expr x = lazy(x_);
                     for (int i = 0; i < 16; ++i)
                       x = index_select(tril(x, i), 0, row_of(index_), {Bounds::wrap});
                     evaluate(out_, x);
                   }});
  list_.push_back({"a gather", [this] { gather(out_, x_, 0, index_); }});
  list_.push_back({"a gather in place", [this] { index_select(out_, out_, 0, row_of(index_)); }});
}

void Calls::add_scatters() {
  list_.push_back({"assignments", [this] { scatter_(out_, 1, index_, x_); }});
  list_.push_back(
      {"sums of rows", [this] { index_reduce_(out_, 0, row_of(index_), x_, Reduce::sum); }});
  list_.push_back({"sums of the destination", [this] {
                     scatter_reduce_(out_, 0, index_, turned(out_), Reduce::sum,
                                     {.bounds = Bounds::skip});
                   }});
  list_.push_back({"sums across the source",
                   [this] { scatter_reduce_(out_, 0, turned(index_), turned(x_), Reduce::sum); }});
  list_.push_back({"a few means", [this] {
                     scatter_reduce_(flat(out_), 0, row_of(index_), row_of(x_), Reduce::mean);
                   }});
  list_.push_back({"means", [this] {
                     scatter_reduce_(row_of(out_), 0, flat(index_), flat(x_), Reduce::mean);
                   }});
  list_.push_back({"maxima with arg", [this] {
                     index_reduce_(out_, 0, row_of(index_), x_, Reduce::max, {.arg = &wide_});
                   }});
  list_.push_back({"bincount with a length", [this] {
                     const View weights = flat(x_);
                     bincount(row_of(out_), flat(index_), {.weights = &weights, .length = side_});
                   }});
  list_.push_back(
      {"bincount", [this] { bincount(flat(wide_), flat(index_), {.minlength = wide_.size()}); }});
  list_.push_back({"bincount of bytes",
                   [this] { bincount(row_of(wide_), flat(bytes_), {.minlength = side_}); }});
}

void Calls::add_user_kernel() {
  list_.push_back({"a user's kernel", [this] {
                     const Kernel twice{"twice", [](Builder& k, const In& x, const Out& out) {
                                          k.for_range(
                                              k.global_id(), out.size(), k.global_size(),
                                              [&](const Value& i) { out.store(i, x[i] * 2); });
                                        }};
                     twice.launch(over(out_.size()), flat(x_), flat(out_));
                   }});
}

void Calls::add_c_calls() {
  list_.push_back({"an expression in C", [this] {
                     const restride_view x = to_c(x_);
                     const restride_view out = to_c(out_);
                     restride_expr* sum = nullptr;
                     check(
                         restride_expr_binary(&sum, RESTRIDE_ADD, {.array = &x}, {.array = &out}));
                     const restride_status status = restride_evaluate(&out, sum, nullptr);
                     restride_expr_free(sum);
                     check(status);
                   }});
  list_.push_back({"a buffer and bincount in C", [this] {
                     const MutableView values = flat(index_);
                     const MutableView bins = row_of(wide_);
                     const restride_view x = to_c(values);
                     const restride_view out = to_c(bins);
                     restride_buffer* buffer = nullptr;
                     check(restride_buffer_new(&buffer, 100, x.device, nullptr));
                     restride_buffer_free(buffer);
                     check(restride_bincount(&out, &x, nullptr, false, nullptr));
                   }});
}

std::vector<Configuration> strategy_configurations() {
  std::vector<Configuration> list = scatter_configurations();
  const std::string best = cpu::simd_target();
  std::erase_if(list, [&](const Configuration& c) {
    return c.hints.assume_wide || (!c.simd_target.empty() && c.simd_target != best);
  });
  return list;
}

}  // namespace restride::testing
