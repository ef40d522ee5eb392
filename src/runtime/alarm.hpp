// How a kernel tells the host about a bad index, at no cost while there is none.
#pragma once

#include <list>
#include <string_view>

#include "runtime/backend.hpp"

namespace restride {

class Alarm {
 public:
  /// Refuses a stream that cannot be waited for.
  Alarm(std::string_view op, Device device, Stream stream);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  /// A word on the device, zero at first. A kernel sets it to raise the alarm.
  [[nodiscard]] std::uint32_t* word() const { return word_.on_device; }

  /// Waits for the stream.
  [[nodiscard]] bool rang() const;

 private:
  /// Null on the CPU, where `own_` serves.
  Backend* backend_ = nullptr;
  Stream stream_;
  std::uint32_t own_ = 0;
  MappedWord word_{&own_, &own_};
  /// The word's place in the list of spares, so that giving it back needs no memory.
  std::list<MappedWord> borrowed_;
  mutable bool waited_ = false;
};

}  // namespace restride
