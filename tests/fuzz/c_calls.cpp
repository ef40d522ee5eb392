// One call of the C interface, with any arguments. If it is accepted it changes only its outputs'
// elements, if it is refused it changes nothing, and it ends soon either way.
#include <array>
#include <limits>
#include <memory>

#include "engines/map/hints.hpp"
#include "views.hpp"

namespace restride::fuzz {
namespace {

/// A scatter of more positions than this may rightly take long.
constexpr double most_positions = 1 << 17;

/// Arguments are drawn in the order of the statements, and of the lists in braces.
class Call {
 public:
  explicit Call(Draws& draws)
      : draws_(draws),
        views_(draws),
        shape_(views_.shape()),
        dtype_(draws.below(RESTRIDE_FLOAT8_E5M2 + 1)) {}

  void check() {
    constexpr std::array families{&Call::copy,   &Call::diagonal, &Call::triangle, &Call::compare,
                                  &Call::gather, &Call::scatter,  &Call::bincount, &Call::evaluate};
    if (succeeded((this->*families[draws_.below(families.size())])())) {
      views_.allow_writes(out_);
      views_.allow_writes(written_arg_);
    }
    require(views_.are_unchanged(), "a byte has changed that should not have");
  }

 private:
  using Handle = std::unique_ptr<restride_expr, decltype(&restride_expr_free)>;
  /// The status of a call that was not made.
  static constexpr restride_status passed_over = -1;

  static bool succeeded(restride_status status) {
    require(status != RESTRIDE_INTERNAL_ERROR, restride_last_error());
    require(status <= RESTRIDE_OK || *restride_last_error() != '\0', "a failure has no message");
    return status == RESTRIDE_OK;
  }

  const restride_view* out(const Numbers& shape, restride_dtype dtype) {
    return out_ = views_.view(shape, dtype);
  }
  const restride_view* out() { return out(shape_, dtype_); }
  const restride_view* x() { return views_.view(shape_, dtype_); }
  const restride_view* mask() { return views_.view(shape_, RESTRIDE_BOOL); }
  const restride_view* index(const Numbers& shape) {
    return views_.view(shape, draws_.one_of({RESTRIDE_INT64, RESTRIDE_INT32, RESTRIDE_UINT8}));
  }
  std::int64_t k() { return draws_.number(-3, 3); }
  std::int64_t axis() { return draws_.number(-2, 2); }
  /// An enumerator, or a little past the last.
  std::int32_t choice(int last) {
    return draws_.one_in(64) ? draws_.one_of({-1, last + 1}) : draws_.below(last + 1);
  }

  /// The extent of `shape_` on an axis, if it has that.
  [[nodiscard]] Numbers along(std::int64_t axis) const {
    const std::int64_t rank = std::ssize(shape_);
    return axis >= -rank && axis < rank ? Numbers{shape_[(axis + rank) % rank]} : Numbers{};
  }

  Numbers axes() {
    Numbers list(draws_.one_in(4) ? draws_.below(66) : shape_.size());
    for (std::int64_t i = 0; i < std::ssize(list); ++i) list[i] = std::ssize(list) - 1 - i;
    if (!list.empty() && draws_.one_in(4)) list[draws_.below(std::ssize(list))] = axis();
    return list;
  }

  restride_scalar scalar() {
    using Limits = std::numeric_limits<double>;
    const auto real = [&] {
      return draws_.one_of(
          {0.0, 1.0, -0.5, 1e300, 0x1p63, Limits::infinity(), Limits::quiet_NaN()});
    };
    return {choice(RESTRIDE_SCALAR_COMPLEX), draws_.number(0, 2), real(), real()};
  }

  restride_operand operand(const Numbers& shape) {
    if (draws_.one_in(3)) return {.scalar = scalar()};
    return {.array = views_.view(shape, dtype_)};
  }

  restride_index_options options() {
    return {choice(RESTRIDE_BOUNDS_WRAP), draws_.one_in(4), draws_.one_in(3), draws_.one_in(3),
            scalar()};
  }

  restride_status copy() {
    const Numbers list = axes();
    const auto count = static_cast<std::int32_t>(list.size());
    const restride_view* const from = x();
    switch (draws_.below(5)) {
      case 0:
        return restride_copy(out(), from, nullptr);
      case 1:
        return restride_contiguous(out(), from, nullptr);
      case 2:
        return restride_permute(out({shape_.rbegin(), shape_.rend()}, dtype_), from, list.data(),
                                count, nullptr);
      case 3:
        return restride_flip(out(), from, list.data(), count, nullptr);
      default:
        out();
        return restride_fill(out_, scalar(), nullptr);
    }
  }

  restride_status diagonal() {
    const auto [offset, axis1, axis2] = std::array{k(), axis(), axis()};
    const restride_view* const from = x();
    const restride_operand values = operand(along(-1));
    const std::int64_t side = draws_.below(12);
    const Numbers shape = draws_.one_of<Numbers>({shape_, {side, side}, {side}, {2, side, side}});
    out(shape, dtype_);
    switch (draws_.below(8)) {
      case 0:
        return restride_diag(out_, from, offset, nullptr);
      case 1:
        return restride_diagflat(out_, from, offset, nullptr);
      case 2:
        return restride_diag_embed(out_, from, offset, axis1, axis2, nullptr);
      case 3:
        return restride_diagonal(out_, from, offset, axis1, axis2, nullptr);
      case 4:
        return restride_diagonal_scatter(out_, from, values, offset, axis1, axis2, nullptr);
      case 5:
        return restride_set_diagonal(out_, values, offset, nullptr);
      case 6:
        return restride_add_diagonal(out_, values, offset, nullptr);
      default:
        return restride_eye(out_, offset, nullptr);
    }
  }

  restride_status triangle() {
    const auto [low, high] = std::array{k(), k()};
    const restride_scalar fill = scalar();
    out();
    switch (draws_.below(6)) {
      case 0:
        return restride_triu(out_, x(), low, fill, nullptr);
      case 1:
        return restride_tril(out_, x(), high, fill, nullptr);
      case 2:
        return restride_band(out_, x(), low, high, fill, nullptr);
      case 3:
        return restride_fill_upper(out_, fill, low, nullptr);
      case 4:
        return restride_fill_lower(out_, fill, high, nullptr);
      default:
        return restride_symmetrize(out_, draws_.one_in(2), nullptr);
    }
  }

  restride_status compare() {
    const auto [a, b] = std::array{operand(shape_), operand(shape_)};
    const restride_view* const condition = mask();
    switch (draws_.below(4)) {
      case 0:
        return restride_where(out(), condition, a, b, nullptr);
      case 1:
        return restride_masked_fill(out(), a.array, condition, b, nullptr);
      case 2:
        return restride_logical_not(out(shape_, RESTRIDE_BOOL), a.array, nullptr);
      default:
        out(shape_, RESTRIDE_BOOL);
    }
    return draws_.one_of({restride_equal, restride_not_equal, restride_less, restride_less_equal,
                          restride_greater, restride_greater_equal, restride_logical_and,
                          restride_logical_or, restride_logical_xor})(out_, a, b, nullptr);
  }

  restride_status gather() {
    const bool slices = draws_.one_in(2);
    const std::int64_t on = axis();
    const restride_index_options how = options();
    const auto [to, from, indices] = std::array{out(), x(), index(slices ? along(on) : shape_)};
    return (slices ? restride_index_select : restride_gather)(to, from, on, indices, &how, nullptr);
  }

  restride_status scatter() {
    const bool slices = draws_.one_in(2);
    const std::int64_t on = axis();
    restride_index_options how = options();
    const restride_operand src = draws_.one_in(4) ? term(2) : operand(shape_);
    const auto [dst, indices] = std::array{out(), index(slices ? along(on) : shape_)};
    if (size_of(indices) * (slices ? std::min(size_of(dst), most_positions) : 1) > most_positions)
      return passed_over;
    if (draws_.one_in(4))
      return (slices ? restride_index_copy : restride_scatter)(dst, on, indices, src, &how,
                                                               nullptr);
    if (draws_.one_in(3)) how.arg = written_arg_ = views_.view(shape_, RESTRIDE_INT64);
    return (slices ? restride_index_reduce : restride_scatter_reduce)(
        dst, on, indices, src, choice(RESTRIDE_MAX), &how, nullptr);
  }

  restride_status bincount() {
    const restride_view* const values = index(along(0));
    const restride_view* const weights = draws_.one_in(2) ? views_.view(along(0), dtype_) : nullptr;
    if (size_of(values) > most_positions) return passed_over;
    out(along(-1), weights != nullptr ? dtype_ : RESTRIDE_INT64);
    return restride_bincount(out_, values, weights, draws_.one_in(2), nullptr);
  }

  restride_status evaluate() {
    const restride_expr* const result = expr(4);
    restride_view described{};
    if (!succeeded(restride_expr_describe(&described, result))) return passed_over;
    return restride_evaluate(
        out({described.shape, described.shape + described.rank}, described.dtype), result, nullptr);
  }

  restride_operand term(int depth) {
    return draws_.one_in(3) ? operand(shape_) : restride_operand{.expr = expr(depth)};
  }

  /// A step that is refused gives its operand.
  const restride_expr* expr(int depth) {
    restride_expr* made = nullptr;
    const restride_expr* const operand = depth > 0 && !draws_.one_in(4) ? expr(depth - 1) : nullptr;
    const bool good =
        succeeded(operand != nullptr ? step(&made, operand, depth - 1) : restride_lazy(&made, x()));
    require(good == (made != nullptr), "the handle does not match the status");
    handles_.emplace_back(made, restride_expr_free);
    return good ? made : operand;
  }

  restride_status step(restride_expr** made, const restride_expr* from, int depth) {
    const Numbers list = axes();
    const auto count = static_cast<std::int32_t>(list.size());
    const auto [low, high] = std::array{k(), k()};
    const int kind = draws_.below(9);
    const restride_operand other = kind < 3 ? term(depth) : restride_operand{};
    switch (kind) {
      case 0:
        return restride_expr_binary(made,
                                    RESTRIDE_ADD + choice(RESTRIDE_LOGICAL_XOR - RESTRIDE_ADD),
                                    {.expr = from}, other);
      case 1:
        return restride_expr_where(made, {.array = mask()}, {.expr = from}, other);
      case 2:
        return restride_expr_masked_fill(made, from, {.array = mask()}, other);
      case 3:
        return restride_expr_astype(made, from, choice(RESTRIDE_FLOAT8_E5M2));
      case 4:
        return restride_expr_unary(made, choice(RESTRIDE_LOGICAL_NOT), from);
      case 5:
        return restride_expr_permute(made, from, list.data(), count);
      case 6:
        return restride_expr_flip(made, from, list.data(), count);
      case 7:
        return restride_expr_band(made, from, low, high, scalar());
      default:
        break;
    }
    const restride_index_options how = options();
    const restride_operand indices =
        draws_.one_in(4) ? term(depth) : restride_operand{.array = index(along(0))};
    return restride_expr_index_select(made, from, axis(), indices, &how);
  }

  Draws& draws_;
  Views views_;
  /// Most arguments have these, so that many calls are accepted.
  Numbers shape_;
  restride_dtype dtype_;
  const restride_view* out_ = nullptr;
  const restride_view* written_arg_ = nullptr;
  std::vector<Handle> handles_;
};

}  // namespace
}  // namespace restride::fuzz

/// A large temporary is then refused, as on a machine with little memory.
extern "C" const char* __asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  restride::fuzz::Draws draws({bytes, count});
  restride_set_num_threads(1);
  const restride::map::ScopedHints hints({.assume_large = draws.one_in(2)});
  restride::fuzz::Call(draws).check();
  return 0;
}
