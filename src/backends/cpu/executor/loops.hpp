// The table of SIMD loops. Each function finds a loop for the SIMD target that is current.
#pragma once

#include "backends/cpu/executor/step.hpp"
#include "lang/ir.hpp"
#include "restride/capabilities.hpp"

namespace restride::cpu {

/// Each narrow float has a loop to and from float32.
inline constexpr DTypeSet executor_conversions{DType::float16, DType::bfloat16,
                                               DType::float8_e4m3fn, DType::float8_e5m2};

/// From add to leading_zeros.
Loop arithmetic_loop(lang::Op op, DType dtype);
Loop fused_multiply_add_loop(DType dtype);
Loop compare_loop(lang::Op op, DType dtype);
/// Any byte but zero is true.
Loop select_loop(int bytes);
/// Op::convert that changes bits, or a saturating cast from a float to a narrow integer.
Loop convert_loop(DType from, DType to);
/// The step's immediate is the piece.
Loop slice_loop(int from_bytes, int to_bytes);
/// Two lanes of `bytes` become neighbours: Op::join, or the parts of a complex number.
Loop pair_loop(int bytes);
/// One part of each complex number.
Loop part_loop(int bytes, bool imaginary);
/// Fills a uniform register with the one element at its operand's place.
Loop broadcast_loop(int bytes);
Loop copy_loop(int bytes);

// Two operations in one pass. These give null for a pair that has no loop.

/// (a first b) second c
Loop chain_loop(lang::Op first, lang::Op second, DType dtype);
/// float32(a) op b, or for float32 operands, to(a op b).
Loop convert_with_loop(DType from, lang::Op op, DType to);
/// (a != 0) op (b != 0), for bytes and one of the three binary operations on bits. With
/// `negates`, the first test is a == 0.
Loop logic_loop(lang::Op op, bool negates);
/// a op b ? c : d, where all four have one width.
Loop compare_select_loop(lang::Op op, DType dtype);

inline constexpr std::size_t max_words = 4;

/// Loads or stores for `threads` threads whose accesses are adjacent: each word has its register.
using WordMover = void (*)(std::byte* memory, const std::array<std::byte*, max_words>& registers,
                           int threads);
WordMover word_mover(int word_bytes, int words, bool loads);

/// Copies bytes, writing the whole cache lines among them past the cache.
using StreamCopy = void (*)(std::byte* to, const std::byte* from, std::size_t bytes);
StreamCopy stream_copy();

}  // namespace restride::cpu
