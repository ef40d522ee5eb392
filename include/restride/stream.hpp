// Streams of the library's own, and events. To use a stream of yours, see Stream.
#pragma once

#include <memory>

#include "restride/device.hpp"

#pragma GCC visibility push(default)
namespace restride {

/// A new stream, which does not wait for the default one. Copies share it, and it must outlive the
/// buffers that were allocated on it.
class OwnedStream {
 public:
  explicit OwnedStream(Device device);

  operator Stream() const { return {device_, native_.get()}; }  // NOLINT(*-explicit-*)

 private:
  Device device_;
  std::shared_ptr<void> native_;
};

/// The moment at which a stream has done the work that was queued before the event was made.
class Event {
 public:
  explicit Event(Device device, Stream stream = {});

  /// Makes the host wait. Like synchronize(), it reports a kernel's stray access.
  void wait() const;
  /// Makes the later work of another stream on the same device wait, and not the host.
  void hold_back(Stream stream) const;
  /// Waits for both, which are on one device.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  Device device_;
  Stream stream_;
  /// The back end's Marker.
  std::shared_ptr<const void> marker_;
};

}  // namespace restride
#pragma GCC visibility pop
