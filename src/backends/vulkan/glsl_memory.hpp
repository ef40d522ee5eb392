// GLSL for loads, stores and atomics.
#pragma once

#include <set>
#include <span>
#include <string>

#include "backends/vulkan/dialect.hpp"
#include "lang/ir.hpp"

namespace restride::vulkan {

class MemoryPrinter {
 public:
  struct Address {
    std::string name;
    bool is_shared;
    bool is_coherent = false;
  };

  MemoryPrinter(const lang::Program& program, const Dialect& dialect);

  /// An expression for 1 to 16 bytes, of piece_type(bytes).
  std::string load(const Address& address, int bytes);
  /// Statements that store the bytes, which come in u32 pieces.
  std::string store(const Address& address, int bytes, std::span<const std::string> pieces);
  /// Statements that declare `old`, with the cell's earlier value.
  std::string atomic(AtomicOp op, DType dtype, const Address& address,
                     std::span<const std::string> values, std::string_view old);

  /// What the code so far needs.
  [[nodiscard]] std::string declarations() const;

  /// "u32", "uvec2" or "uvec4".
  static std::string piece_type(int bytes);

 private:
  /// Whether cell() can name something of this type there.
  [[nodiscard]] bool has_view(const Address& address) const;
  std::string cell(const Address& address, std::string_view type, int bytes);
  /// The word of shared memory that holds the byte at an offset, and the byte's place in it in
  /// bits.
  std::pair<std::string, std::string> word_at(const std::string& offset, int word_bytes);
  std::string exchange_loop(AtomicOp op, DType dtype, const Address& address,
                            std::span<const std::string> values, std::string_view old);

  /// Where shared memory is a single array, the size of its words. Otherwise zero.
  int word_bytes_;
  std::set<std::string> declarations_;
};

}  // namespace restride::vulkan
