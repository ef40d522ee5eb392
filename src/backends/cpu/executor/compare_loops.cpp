// Loops that compare and select.
#include "backends/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/executor/compare_loops.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which includes this file once for each target.
#include "backends/cpu/executor/chunks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::cpu::HWY_NAMESPACE {
namespace {

template <Op op, DType dtype>
HWY_INLINE void compare_chunk(std::uint8_t* out, const Element<dtype>* a, const Element<dtype>* b) {
  using T = Element<dtype>;
#if HWY_TARGET == HWY_AVX2
  if constexpr (sizeof(T) >= 4) {
    using Mask = hwy::MakeSigned<T>;
    Chunk<Mask> masks;
    each_lane(
        masks.data(), [](T x, T y) -> Mask { return lang::apply<op, dtype>(x, y) != 0 ? -1 : 0; },
        a, b);
    Chunk<std::int8_t> bytes;
    pack_chunk(bytes.data(), masks);
    each_lane(out, [](std::int8_t mask) -> std::uint8_t { return mask & 1; }, bytes.data());
    return;
  }
#endif
  each_lane(out, [](T x, T y) { return lang::apply<op, dtype>(x, y); }, a, b);
}

template <Op op, DType dtype>
void compare(const Step& step, const Frame& frame) {
  for_each_chunk<std::uint8_t, Element<dtype>, Element<dtype>>(step, frame,
                                                               compare_chunk<op, dtype>);
}

template <class T>
void select(const Step& step, const Frame& frame) {
  for_each_lane<std::uint8_t, T, T>(
      step, frame, [](std::uint8_t condition, T a, T b) { return condition != 0 ? a : b; });
}

template <Op op, DType dtype>
void compare_select(const Step& step, const Frame& frame) {
  using T = Element<dtype>;
  using Bits = lang::Bits<dtype>;
  for_each_lane<T, T, Bits, Bits>(step, frame, [](T a, T b, Bits c, Bits d) {
    return lang::apply<op, dtype>(a, b) != 0 ? c : d;
  });
}

template <Op op, bool negates>
void logic(const Step& step, const Frame& frame) {
  for_each_lane<std::uint8_t, std::uint8_t>(step, frame, [](std::uint8_t a, std::uint8_t b) {
    constexpr std::uint8_t one = 1;
    return lang::apply<op, DType::uint8>(std::min(a, one) ^ (negates ? one : 0), std::min(b, one));
  });
}

Loop find_logic(Op op, bool negates) {
  const auto pick = [negates]<Op known>() {
    return negates ? logic<known, true> : logic<known, false>;
  };
  if (op == Op::bit_and) return pick.operator()<Op::bit_and>();
  return op == Op::bit_or ? pick.operator()<Op::bit_or>() : pick.operator()<Op::bit_xor>();
}

Loop find_compare(Op op, DType dtype) {
  Loop loop = nullptr;
  with_operation<Op::equal, Op::less_equal>(
      op, dtype, [&]<Op known, DType type>() { loop = compare<known, type>; });
  return loop;
}

Loop find_select(int bytes) {
  return with_word(bytes, []<class T>() -> Loop { return select<T>; });
}

Loop find_compare_select(Op op, DType dtype) {
  Loop loop = nullptr;
  with_operation<Op::equal, Op::less_equal>(op, dtype, [&]<Op known, DType type>() {
    if constexpr (known != Op::not_equal) loop = compare_select<known, type>;
  });
  return loop;
}

}  // namespace
}  // namespace restride::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::cpu {

HWY_EXPORT(find_compare);
HWY_EXPORT(find_logic);
HWY_EXPORT(find_select);
HWY_EXPORT(find_compare_select);

Loop compare_loop(lang::Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_compare)(op, dtype);
}

Loop logic_loop(lang::Op op, bool negates) { return HWY_DYNAMIC_DISPATCH(find_logic)(op, negates); }

Loop select_loop(int bytes) { return HWY_DYNAMIC_DISPATCH(find_select)(bytes); }

Loop compare_select_loop(lang::Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_compare_select)(op, dtype);
}

}  // namespace restride::cpu
#endif
