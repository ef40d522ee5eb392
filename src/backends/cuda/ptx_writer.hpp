// What the parts of the PTX printer share: types, the names of registers, and lines.
//
// A value narrower than 32 bits lives in a 32-bit register: sign-extended if it is a signed
// integer, and zero-extended otherwise. The registers %q (pred), %h (b16), %t and %u (b32) are
// scratch within one instruction.
#pragma once

#include <algorithm>
#include <format>
#include <string>

#include "core/text.hpp"
#include "lang/ir.hpp"

namespace restride::cuda {

inline int bits_of(DType dtype) { return size_of(dtype) * 8; }
inline int register_bits(DType dtype) { return std::max(bits_of(dtype), 32); }
inline bool is_narrow(DType dtype) { return dtype != DType::boolean && size_of(dtype) < 4; }

inline std::string untyped(DType dtype) {
  return dtype == DType::boolean ? "pred" : formatted("b{}", register_bits(dtype));
}

/// The type in which a register's value is computed.
inline std::string typed(DType dtype) {
  if (is_float(dtype)) return formatted("f{}", register_bits(dtype));
  return formatted("{}{}", is_signed(dtype) ? 's' : 'u', register_bits(dtype));
}

/// Appends the lines of one instruction to a kernel's body.
class PtxWriter {
 public:
  PtxWriter(const lang::Program& program, lang::Id id, std::string& text)
      : program_(&program), id_(id), text_(&text) {}

  [[nodiscard]] const lang::Program& program() const { return *program_; }
  [[nodiscard]] lang::Id id() const { return id_; }
  [[nodiscard]] const lang::Instruction& instruction() const { return program()[id_]; }

  [[nodiscard]] std::string result() const { return name(id_); }
  [[nodiscard]] std::string operand(std::size_t i) const { return name(instruction().operands[i]); }
  [[nodiscard]] DType operand_dtype(std::size_t i) const {
    return program()[instruction().operands[i]].dtype;
  }

  template <class... Args>
  void line(std::format_string<Args...> format, Args&&... args) const {
    text_->append(std::string_view("  "));
    append(*text_, format, std::forward<Args>(args)...);
    text_->append(std::string_view(";\n"));
  }
  void label(char kind, lang::Id id) const { append(*text_, "${}{}:\n", kind, id); }

  /// "opcode.type result, operands..."
  void plain(std::string_view opcode, std::string_view type) const {
    std::string operands;
    for (const lang::Id id : instruction().operands) operands += ", " + name(id);
    line("{}.{} {}{}", opcode, type, result(), operands);
  }

 private:
  [[nodiscard]] std::string name(lang::Id id) const {
    const DType dtype = program()[id].dtype;
    if (dtype == DType::boolean) return formatted("%p{}", id);
    return formatted("%{}{}", size_of(dtype) == 8 ? 'd' : 'r', id);
  }

  const lang::Program* program_;
  lang::Id id_;
  std::string* text_;
};

/// An instruction for which lang::is_pure holds.
void print_value(const PtxWriter& writer);

/// A load, one of its words, a store, a stage or an atomic.
void print_access(const PtxWriter& writer);

}  // namespace restride::cuda
