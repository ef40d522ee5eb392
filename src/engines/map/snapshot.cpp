#include "engines/map/snapshot.hpp"

#include "core/axes.hpp"
#include "core/fail.hpp"
#include "core/layout.hpp"

namespace restride::map {

void copy(std::string_view op, const MutableView& to, const View& from, Stream stream) {
  ensure(to.dtype() == from.dtype(), "a plain copy is between two dtypes");
  const Node node{NodeOp::input, from.dtype(), {}};
  const Input input = reading(from);
  run({.op = op, .out = to, .function = {&node, 1}, .inputs = {&input, 1}}, stream);
}

Snapshot::Snapshot(std::string_view op, const Input& input, Stream stream) {
  const View& view = *input.view;
  const View& memory = input.backing != nullptr ? *input.backing : view;
  const Device device = view.device();
  const View elements = without_repeats(view);
  const ByteRange span = reach(memory);
  const std::int64_t span_bytes = span.end - span.begin;
  if (input.backing == nullptr && elements.size() < span_bytes / size_of(view.dtype())) {
    buffer_ = Buffer(elements.size() * size_of(view.dtype()), device, stream);
    const MutableView packed(buffer_.data(), view.dtype(), elements.shape(), device);
    copy(op, packed, elements, stream);
    view_.emplace(packed);
    return;
  }
  buffer_ = Buffer(span_bytes, device, stream);
  const std::byte* const first = memory.data() + span.begin;
  copy(op, {buffer_.data(), DType::uint8, {span_bytes}, device},
       {first, DType::uint8, {span_bytes}, device}, stream);
  const auto moved = [&](const View& old) {
    return View(buffer_.data() + (old.data() - first), old.dtype(), old.shape(), old.strides(),
                device);
  };
  view_.emplace(moved(view));
  if (input.backing != nullptr) backing_.emplace(moved(memory));
}

bool Staged::pays(const Call& call, int input) {
  const View* const backing = call.inputs[input].backing;
  if (call.lookups.empty() || backing == nullptr) return false;
  const ByteRange span = reach(*backing);
  return call.out.size() <= (span.end - span.begin) / size_of(call.out.dtype());
}

Staged::Staged(const Call& call, Stream stream)
    : buffer_(call.out.size() * size_of(call.out.dtype()), call.out.device(), stream),
      view_(buffer_.data(), call.out.dtype(), call.out.shape(),
            dense_like(call.out.shape(), call.out.strides()), call.out.device()),
      in_range_(
          run({call.op, view_, call.function, call.inputs, call.scalars, call.bands, call.lookups},
              stream)) {}

void Staged::copy_to(std::string_view op, const MutableView& out, Stream stream) const {
  copy(op, out, view_, stream);
}

}  // namespace restride::map
