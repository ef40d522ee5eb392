#include "backends/vulkan/glsl_memory.hpp"

#include <algorithm>
#include <array>

#include "backends/vulkan/glsl_values.hpp"
#include "core/text.hpp"
#include "lang/semantics.hpp"

namespace restride::vulkan {
namespace {

using lang::Op;

/// A narrower atomic can be made of a wider one, but not the reverse.
int shared_word_bytes(const lang::Program& program) {
  const auto is_wide_shared_atomic = [&](const lang::Instruction& instruction) {
    return (instruction.op == Op::atomic || instruction.op == Op::atomic_reduce) &&
           size_of(instruction.dtype) == 8 &&
           program[instruction.operands[0]].dtype == DType::uint32;
  };
  return std::ranges::any_of(program.instructions, is_wide_shared_atomic) ? 8 : 4;
}

std::string stored_type(int bytes) {
  return bytes < 4 ? formatted("uint{}_t", bytes * 8) : MemoryPrinter::piece_type(bytes);
}

/// What an atomic leaves in a cell that held `old`.
std::string updated(AtomicOp op, DType dtype, const std::string& old,
                    std::span<const std::string> values) {
  if (op == AtomicOp::load) return old;
  if (op < AtomicOp::compare_exchange) return values[0];
  if (op == AtomicOp::compare_exchange) {
    return formatted("{0} == {1} ? {2} : {0}", old, values[0], values[1]);
  }
  constexpr std::array from_add{Op::add,     Op::minimum, Op::maximum,
                                Op::bit_and, Op::bit_or,  Op::bit_xor};
  const Op pure = from_add.at(static_cast<int>(op) - static_cast<int>(AtomicOp::add));
  return expression({pure, dtype}, dtype, std::array{old, values[0]});
}

}  // namespace

MemoryPrinter::MemoryPrinter(const lang::Program& program, const Dialect& dialect)
    : word_bytes_(dialect.aliases_shared ? 0 : shared_word_bytes(program)) {}

std::string MemoryPrinter::piece_type(int bytes) {
  return bytes <= 4 ? "u32" : formatted("uvec{}", bytes / 4);
}

std::string MemoryPrinter::load(const Address& address, int bytes) {
  if (has_view(address)) {
    return formatted("{}({})", piece_type(bytes), cell(address, stored_type(bytes), bytes));
  }
  std::vector<std::string> pieces;
  for (int offset = 0; offset < bytes; offset += 4) {
    const auto [word, shift] = word_at(formatted("({} + {}u)", address.name, offset), word_bytes_);
    const DType piece = unsigned_of_size(std::min(bytes, 4));
    pieces.push_back(
        size_of(piece) == word_bytes_ ? word : as_bits(piece, formatted("{} >> {}", word, shift)));
  }
  return formatted("{}({})", piece_type(bytes), join(pieces));
}

std::string MemoryPrinter::store(const Address& address, int bytes,
                                 std::span<const std::string> pieces) {
  if (has_view(address)) {
    const std::string type = stored_type(bytes);
    return formatted("{} = {}({});", cell(address, type, bytes), type, join(pieces));
  }
  const int piece_bytes = std::min(bytes, 4);
  std::vector<std::string> statements;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto [word, shift] = word_at(formatted("({} + {}u)", address.name, 4 * i), word_bytes_);
    // Other threads may be storing to the rest of the word.
    statements.push_back(
        piece_bytes == word_bytes_
            ? formatted("{} = {};", word, pieces[i])
            : formatted("atomicAnd({0}, ~(u{2}({3:#x}u) << {1})); atomicOr({0}, u{2}({4}) << {1});",
                        word, shift, word_bytes_ * 8, lang::all_ones(piece_bytes), pieces[i]));
  }
  return join(statements, " ");
}

std::string MemoryPrinter::atomic(AtomicOp op, DType dtype, const Address& address,
                                  std::span<const std::string> values, std::string_view old) {
  // A float add in shared memory is a loop on most GPUs anyway, and this one keeps subnormals.
  const bool is_direct = has_view(address) ? !(address.is_shared && is_float(dtype))
                                           : is_unsigned(dtype) && size_of(dtype) == word_bytes_;
  if (!is_direct) return exchange_loop(op, dtype, address, values, old);

  constexpr std::array functions{"Load", "Store", "Exchange", "CompSwap", "Add",
                                 "Min",  "Max",   "And",      "Or",       "Xor"};
  const std::string type = number_type(dtype);
  std::string place = cell(address, type, size_of(dtype));
  std::string pointer;
  if (!address.is_shared) {
    // SPIRV-Cross takes an atomic only through a variable.
    pointer = formatted("global_{0} at_{1} = global_{0}({2}); ", type, old, address.name);
    place = formatted("at_{}.cell", old);
  }
  std::string call = formatted("atomic{}({}", functions.at(static_cast<std::size_t>(op)), place);
  for (const std::string& value : values) call += ", " + as_number(dtype, value);
  if (op <= AtomicOp::store) {
    call += formatted(", gl_Scope{}, 0, 0", address.is_shared ? "Workgroup" : "Device");
  }
  if (op == AtomicOp::store) return pointer + call + ");";
  return formatted("{}{} {} = {};", pointer, register_type(dtype), old, as_bits(dtype, call + ")"));
}

std::string MemoryPrinter::declarations() const { return join(declarations_, ""); }

bool MemoryPrinter::has_view(const Address& address) const {
  return !address.is_shared || word_bytes_ == 0;
}

std::string MemoryPrinter::cell(const Address& address, std::string_view type, int bytes) {
  if (!address.is_shared) {
    const std::string block = formatted("{}_{}", address.is_coherent ? "coherent" : "global", type);
    declarations_.insert(formatted(
        "layout(buffer_reference, buffer_reference_align = {}) {}buffer {} {{ {} cell; }};\n",
        bytes, address.is_coherent ? "coherent " : "", block, type));
    return formatted("{}({}).cell", block, address.name);
  }
  const std::string array = formatted("{0} shared_{0}[SHARED_BYTES / {1}];", type, bytes);
  declarations_.insert(word_bytes_ == 0 ? formatted("shared Shared_{} {{ {} }};\n", type, array)
                                        : formatted("shared {}\n", array));
  return formatted("shared_{}[{} / {}u]", type, address.name, bytes);
}

std::pair<std::string, std::string> MemoryPrinter::word_at(const std::string& offset,
                                                           int word_bytes) {
  return {cell({offset, true}, register_type(unsigned_of_size(word_bytes)), word_bytes),
          formatted("({} % {}u * 8u)", offset, word_bytes)};
}

std::string MemoryPrinter::exchange_loop(AtomicOp op, DType dtype, const Address& address,
                                         std::span<const std::string> values,
                                         std::string_view old) {
  const int word_bytes = std::max(word_bytes_, size_of(dtype));
  const auto [word, shift] = word_at(address.name, word_bytes);
  const int bits = word_bytes * 8;
  const std::string by = word_bytes > size_of(dtype) ? shift : "0";
  const std::string changed = formatted("seen ^ u{}({} ^ ({})) << {}", bits, old,
                                        updated(op, dtype, std::string(old), values), by);
  return formatted(
      "{0} {1}; for (u{2} seen = atomicLoad({3}, gl_ScopeWorkgroup, 0, 0);;) {{ "
      "{1} = {0}(seen >> {4}); u{2} found = atomicCompSwap({3}, seen, {5}); "
      "if (found == seen) break; seen = found; }}",
      register_type(dtype), old, bits, word, by, changed);
}

}  // namespace restride::vulkan
