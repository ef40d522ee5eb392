#include "restride/stream.hpp"

#include "core/fail.hpp"
#include "runtime/backend.hpp"
#include "runtime/faults.hpp"

namespace restride {
namespace {

const Marker& as_marker(const std::shared_ptr<const void>& marker) {
  return *static_cast<const Marker*>(marker.get());
}

}  // namespace

OwnedStream::OwnedStream(Device device)
    : device_(device), native_(backend_of(device).make_stream()) {}

Event::Event(Device device, Stream stream) : device_(device), stream_(stream) {
  require_stream_on("Event", device, stream);
  marker_ = backend_of(device).mark(stream);
}

void Event::wait() const {
  as_marker(marker_).wait();
  report_fault(device_, stream_);
}

void Event::hold_back(Stream stream) const {
  require_stream_on("hold_back", device_, stream);
  as_marker(marker_).hold_back(stream);
}

double Event::seconds_since(const Event& earlier) const {
  if (earlier.device_ != device_) {
    refuse(ErrorKind::value, "seconds_since", "the events must be on one device, got {} and {}",
           to_string(device_), to_string(earlier.device_));
  }
  earlier.wait();
  wait();
  return as_marker(marker_).seconds_since(as_marker(earlier.marker_));
}

}  // namespace restride
