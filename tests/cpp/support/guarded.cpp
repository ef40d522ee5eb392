#include "support/guarded.hpp"

#include <cstring>

#include "core/layout.hpp"
#include "core/text.hpp"

namespace restride::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;

constexpr std::int64_t guard_bytes = 64;

ElementBits element_at(const std::vector<std::byte>& bytes, std::int64_t byte, DType dtype) {
  ElementBits bits{};
  std::memcpy(bits.data(), &bytes.at(byte), size_of(dtype));
  return bits;
}

std::shared_ptr<const Memory> memory_for(const Tensor& values, Device device) {
  const int width = size_of(values.dtype);
  std::vector<std::byte> bytes((values.elements.size() * width) + (2 * guard_bytes),
                               std::byte{0xa5});
  for (std::size_t i = 0; i < values.elements.size(); ++i) {
    std::memcpy(&bytes[guard_bytes + (i * width)], values.elements[i].data(), width);
  }
  return std::make_shared<Memory>(std::move(bytes), device);
}

/// Compares the elements that `next` gives, one for each index in row-major order.
AssertionResult matches(const View& view, const Tensor& expected,
                        const std::function<ElementBits(const Dims&)>& next) {
  const DType dtype = view.dtype();
  if (dtype != expected.dtype || view.shape() != expected.shape) {
    return AssertionFailure() << "got " << name_of(dtype) << to_string(view.shape())
                              << ", expected " << name_of(expected.dtype)
                              << to_string(expected.shape);
  }
  std::string first;
  std::int64_t wrong = 0;
  const ElementBits* wanted = expected.elements.data();
  for_each_index(view.shape(), [&](const Dims& index) {
    const ElementBits got = next(index);
    const bool right =
        got == *wanted || (expected.computed && same_value(got, *wanted, dtype)) ||
        (expected.any_zero && std::is_eq(compare(decode(got, dtype), decode(*wanted, dtype))));
    if (!right && wrong++ < 3) {
      first += formatted("\n  {} is {}, not {}", to_string(index), describe(got, dtype),
                         describe(*wanted, dtype));
    }
    ++wanted;
  });
  if (wrong == 0) return ::testing::AssertionSuccess();
  return AssertionFailure() << wrong << " of " << view.size() << " elements are wrong:" << first;
}

}  // namespace

Memory::Memory(std::vector<std::byte> bytes, Device device)
    : initial(std::move(bytes)), buffer(initial.size(), device) {
  upload(buffer.data(), initial, device);
}

std::vector<std::byte> Memory::now() const {
  std::vector<std::byte> bytes(initial.size());
  download(bytes, buffer.data(), buffer.device());
  return bytes;
}

Guarded::Guarded(std::shared_ptr<const Memory> memory, std::int64_t offset_bytes, DType dtype,
                 const Dims& shape, const Dims& strides)
    : memory_(std::move(memory)),
      view_(memory_->buffer.data() + offset_bytes, dtype, shape, strides,
            memory_->buffer.device()) {}

Guarded::Guarded(const Tensor& values, Device device)
    : Guarded(memory_for(values, device), guard_bytes, values.dtype, values.shape,
              row_major_strides(values.shape)) {}

Guarded Guarded::as_strided(const Dims& shape, const Dims& strides, std::int64_t offset) const {
  return {memory_, byte_of({}) + (offset * size_of(view_.dtype())), view_.dtype(), shape, strides};
}

std::string Guarded::description() const {
  return formatted("{}{} with strides {}, {} bytes into {}", name_of(view_.dtype()),
                   to_string(view_.shape()), to_string(view_.strides()), byte_of({}),
                   static_cast<const void*>(memory_->buffer.data()));
}

Tensor Guarded::values() const {
  return Tensor::generate(view_.dtype(), view_.shape(), [&](const Dims& index) {
    return element_at(memory_->initial, byte_of(index), view_.dtype());
  });
}

AssertionResult Guarded::holds(const Tensor& expected) const {
  const std::vector<std::byte> now = memory_->now();
  std::vector<std::byte> allowed = memory_->initial;
  AssertionResult result = matches(view_, expected, [&](const Dims& index) {
    const std::int64_t byte = byte_of(index);
    std::memcpy(&allowed.at(byte), &now[byte], size_of(view_.dtype()));
    return element_at(now, byte, view_.dtype());
  });
  if (!result || std::memcmp(now.data(), allowed.data(), now.size()) == 0) return result;
  return AssertionFailure() << "byte " << std::ranges::mismatch(now, allowed).in1 - now.begin()
                            << " of the memory, outside the view, has changed";
}

std::int64_t Guarded::byte_of(const Dims& index) const {
  std::int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * view_.strides()[axis];
  return (view_.data() - memory_->buffer.data()) + (offset * size_of(view_.dtype()));
}

AssertionResult holds(const Array& array, const Tensor& expected) {
  if (array.view().strides() != row_major_strides(array.shape())) {
    return AssertionFailure() << "not row-major: " << to_string(array.view().strides());
  }
  const int width = size_of(array.dtype());
  std::vector<std::byte> bytes(array.view().size() * width);
  download(bytes, array.data(), array.device());
  std::int64_t count = 0;
  return matches(array, expected,
                 [&](const Dims&) { return element_at(bytes, width * count++, array.dtype()); });
}

}  // namespace restride::testing
