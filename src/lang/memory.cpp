// The builder's loads and stores: lanes of any dtype, as the IR's aligned words.
#include <algorithm>
#include <bit>

#include "lang/builder.hpp"
#include "lang/lanes.hpp"

namespace restride::lang {
namespace {

constexpr int widest_access_bytes = 16;

struct Access {
  int offset_bytes;
  DType word;
  int words;
};

/// The widest accesses that cover `lanes` elements. Words are 32 bits unless the dtype has 64.
std::vector<Access> cut_into_accesses(DType dtype, int lanes, int alignment) {
  require(lanes > 0 && alignment >= 0, "an access needs a lane and an alignment");
  const int total = lanes * size_of(dtype);
  const auto aligned = static_cast<unsigned>(alignment == 0 ? total : alignment);
  const int widest = std::min(1 << std::countr_zero(aligned), widest_access_bytes);
  std::vector<Access> accesses;
  for (int offset = 0; offset < total;) {
    const int bytes =
        std::min(widest, static_cast<int>(std::bit_floor(static_cast<unsigned>(total - offset))));
    const int word_bytes = std::min(bytes, std::max(4, alignment_of(dtype)));
    accesses.push_back({offset, unsigned_of_size(word_bytes), bytes / word_bytes});
    offset += bytes;
  }
  return accesses;
}

Id address_of(const Value& base, const Access& access) {
  require(base.lanes() == 1, "an address is one lane");
  return (base + access.offset_bytes).registers()[0];
}

std::vector<Value> load_words(const Value& address, const std::vector<Access>& accesses,
                              CacheHint hint) {
  Builder& builder = address.builder();
  std::vector<Value> words;
  for (const Access& access : accesses) {
    const auto count = static_cast<std::uint64_t>(access.words);
    words.push_back(words_from(
        builder, builder.emit(Op::load, access.word, {address_of(address, access)}, count, hint)));
  }
  return words;
}

Value unpack(const std::vector<Value>& words, DType dtype) {
  PackedBytes bytes(words[0].builder());
  for (const Value& value : words) {
    for (const Id word : value.registers()) bytes.append(word);
  }
  return cast(bytes.as(stored_as(dtype)), dtype);
}

}  // namespace

Value Builder::load(const Value& address, DType dtype, int lanes, int alignment, CacheHint hint) {
  return unpack(load_words(address, cut_into_accesses(dtype, lanes, alignment), hint), dtype);
}

Value Builder::load_if(const Value& condition, const Value& address, DType dtype, int lanes,
                       int alignment, CacheHint hint) {
  if (const std::optional<bool> truth = known_truth(condition)) {
    return *truth ? load(address, dtype, lanes, alignment, hint) : constant(dtype, 0).spread(lanes);
  }
  const std::vector<Access> accesses = cut_into_accesses(dtype, lanes, alignment);
  std::vector<Variable> variables;
  variables.reserve(accesses.size());
  for (const Access& access : accesses) {
    variables.emplace_back(constant(access.word, 0).spread(access.words));
  }
  std::vector<Value> words;
  when(condition, [&] {
    words = load_words(address, accesses, hint);
    for (std::size_t i = 0; i < words.size(); ++i) variables[i].set(words[i]);
  });
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = variables[i].get();
  return unpack(words, dtype);
}

void Builder::store(const Value& address, const Value& value, int alignment) {
  const PackedBytes bytes(cast(value, stored_as(value.dtype())));
  for (const Access& access : cut_into_accesses(value.dtype(), value.lanes(), alignment)) {
    const int word_bytes = size_of(access.word);
    std::vector<Id> operands{address_of(address, access)};
    for (int i = 0; i < access.words; ++i) {
      operands.push_back(bytes.word(access.offset_bytes + (i * word_bytes), word_bytes));
    }
    emit(Op::store, access.word, std::move(operands));
  }
}

void Builder::stage(const Value& shared_address, const Value& global_address, CacheHint hint) {
  if (!capabilities().has_async_copy) {
    store(shared_address, load(global_address, DType::uint8, widest_access_bytes));
    return;
  }
  emit(Op::stage, DType::boolean, {shared_address.registers()[0], global_address.registers()[0]}, 0,
       hint);
}

void Builder::prefetch(const Value& global_address) {
  emit(Op::prefetch, DType::boolean, {global_address.registers()[0]});
}

}  // namespace restride::lang
