// What the binding needs from each array library.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "restride/view.hpp"

namespace restride::python {

namespace nb = nanobind;

/// Why an array is imported.
enum class Use : std::uint8_t {
  read,
  write,
  /// Read later, as a leaf of an expression.
  defer,
  /// Only its library and device matter.
  locate,
};

/// Thrown, before anything is written, for an array that a framework is tracing or differentiating.
/// The call then starts again in Python: see function.hpp.
struct Traced {};

class Library;

/// A Python array with its memory in view.
struct Imported {
  Library* library = nullptr;
  /// The caller's array, if the call writes it.
  nb::handle destination;
  /// The array, or the private copy that the view is of.
  nb::object array;
  /// Whatever else keeps the memory valid.
  nb::object guard;
  /// Writable only if it was imported for writing.
  std::optional<MutableView> view;
  /// With Use::defer: the array's values are those in memory, conjugated or negated.
  bool conjugated = false;
  bool negated = false;
};

/// One library's arrays. Everything here is called with the GIL held, and `op` is for messages.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;

  /// Called before a call opens arrays of this library. Throws Traced if calls are being recorded.
  virtual void enter() {}
  /// Fills in the view of `imported.array`, or refuses the array.
  virtual void open(std::string_view op, Use use, Imported& imported) = 0;
  /// Refuses a leaf whose memory has gone since it was opened.
  virtual void reopen(std::string_view /*op*/, const Imported& /*leaf*/) {}
  /// Called after work that writes the array has been queued.
  virtual void wrote(const Imported& /*imported*/) {}
  /// Whether the user has asked the library for the same bits on every run.
  [[nodiscard]] virtual bool wants_determinism() const { return false; }

  /// The stream on which the library's work on a GPU is queued now.
  virtual void* current_stream(const Imported& /*on_gpu*/) { return nullptr; }
  /// Whether the library may reuse an array's GPU memory in an order that current_stream() does
  /// not follow, so that work on it must end before the array is let go.
  [[nodiscard]] virtual bool has_hidden_streams() const { return false; }

  /// Sets `result.array` to a new row-major array, and fills in its view.
  virtual void allocate(std::string_view op, const Dims& shape, DType dtype, Device device,
                        Imported& result) = 0;
  /// The same in zeroed CPU memory, if that costs no writes.
  virtual bool allocate_zeros(std::string_view /*op*/, const Dims& /*shape*/, DType /*dtype*/,
                              Imported& /*result*/) {
    return false;
  }
  /// What the caller gets for an allocated array, whose work has been queued. `like` is the array
  /// that chose this library.
  virtual nb::object deliver(nb::object array, nb::handle /*like*/) { return array; }
};

/// Memory on loan, with the stream to use it on: a buffer of XLA's for one step of its program, or
/// any view of an Array.
struct Borrowed {
  MutableView view;
  nb::object owner;
  void* stream = nullptr;
};

/// The library of an array, or nullptr if the object is none. It imports nothing new.
Library* library_of(std::string_view op, nb::handle object);

/// Opens an array of any library, or a NumPy scalar as an array of rank 0. `entered` is a library
/// of which this call has opened an array already.
void import_any(std::string_view op, nb::handle object, Use use, Imported& imported,
                const Library* entered = nullptr);

// Each of these imports its library at first use, and is never destroyed.
Library& numpy_library();
Library& torch_library();
Library& cupy_library();
Library& jax_library();
Library& restride_library();
Library& borrowed_library();
/// Any other producer of DLPack.
Library& dlpack_library();

/// Makes a `T` at first use. Unlike a plain static it takes no lock, on which a thread would
/// deadlock if T's constructor let go of the GIL.
template <class T>
T& immortal() {
  static T* instance = nullptr;
  if (instance == nullptr) instance = new T;
  return *instance;
}

}  // namespace restride::python
