#include "call.hpp"

namespace restride::python {
namespace {

/// Below this a CPU call takes a few microseconds, and getting the GIL back can take far longer.
constexpr std::int64_t long_work_elements = std::int64_t{1} << 15U;

}  // namespace

Operand Call::operand(nb::handle object) {
  if (library_of(op_, object) == nullptr) return to_scalar(op_, object);
  return input(object);
}

const MutableView& Call::destination(nb::handle array) {
  const MutableView& view = open(array, Use::write);
  opened().back().imported.destination = array;
  return view;
}

void Call::revisit(const Expr& expr) {
  for (const std::shared_ptr<void>& owner : expr.owners()) {
    const auto& leaf = *static_cast<const Imported*>(owner.get());
    leaf.library->reopen(op_, leaf);
    join(leaf);
  }
}

const MutableView& Call::allocate(const Dims& shape, DType dtype, Device device,
                                  Stream /*stream*/) {
  released_gil_.reset();
  Imported& result = next_slot();
  library_->allocate(op_, shape, dtype, device, result);
  weigh(*result.view);
  release_gil_if_long();
  return *result.view;
}

const MutableView* Call::allocate_zeros(const Dims& shape, DType dtype, Device /*device*/) {
  released_gil_.reset();
  Imported& result = next_slot();
  if (!library_->allocate_zeros(op_, shape, dtype, result)) return nullptr;
  weigh(*result.view);
  release_gil_if_long();
  return &*result.view;
}

Imported& Call::next_slot() {
  auto* imported = new (&arrays_.at(count_).imported) Imported;
  ++count_;
  return *imported;
}

const MutableView& Call::open(nb::handle array, Use use) {
  Imported& imported = next_slot();
  import_any(op_, array, use, imported, count_ > 1 ? arrays_[0].imported.library : nullptr);
  join(imported);
  return *imported.view;
}

void Call::join(const Imported& imported) {
  Library& library = *imported.library;
  const Device device = imported.view->device();
  weigh(*imported.view);
  const bool is_first = library_ == nullptr;
  if (is_first) {
    library_ = &library;
    first_ = imported.array;
    device_ = device;
  }
  require_same_device(op_, device_, device);
  if (device == Device::cpu() || (!is_first && &library == library_)) return;
  const Stream theirs(device, library.current_stream(imported));
  must_wait_ |= library.has_hidden_streams();
  if (is_first) {
    stream_ = theirs;
  } else if (theirs.native() != stream_.native()) {
    const ReleasedGil released;
    synchronize(device, theirs);
    must_wait_ = true;
  }
}

void Call::weigh(const View& view) {
  // A launch may compile, or block on a full queue whose host callbacks need the GIL.
  may_take_long_ |= view.size() >= long_work_elements || view.device() != Device::cpu();
}

void Call::release_gil_if_long() {
  if (may_take_long_ && !released_gil_) released_gil_.emplace();
}

nb::object Call::announce_writes() {
  nb::handle first;
  for (const Slot& slot : opened()) {
    const Imported& imported = slot.imported;
    if (!imported.destination) continue;
    imported.library->wrote(imported);
    if (!first) first = imported.destination;
  }
  return nb::borrow(first);
}

}  // namespace restride::python
