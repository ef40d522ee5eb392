// One call for each way in which the library does its work.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/devices.hpp"
#include "support/guarded.hpp"

namespace restride::testing {

struct NamedCall {
  std::string name;
  /// Gives the same bytes each time. A failure of the C interface is thrown as an Error.
  std::function<void()> run;
};

class Calls {
 public:
  /// The arrays are squares with this side, which is even.
  Calls(Device device, std::int64_t side);

  [[nodiscard]] const std::vector<NamedCall>& list() const { return list_; }
  /// All that the calls write.
  [[nodiscard]] const Memory& written() const { return *outputs_.memory(); }
  /// Gives that its initial bytes.
  void reset() const;

 private:
  void add_maps();
  void add_scatters();
  void add_user_kernel();
  void add_c_calls();

  std::int64_t side_;
  Guarded outputs_;
  /// Both lie in `outputs_`: int32, and int64.
  MutableView out_;
  MutableView wide_;
  Guarded x_;
  /// In [0, side).
  Guarded index_;
  Guarded bytes_;
  std::vector<NamedCall> list_;
};

/// Each device with default hints, and with each that leads to other strategies.
std::vector<Configuration> strategy_configurations();

}  // namespace restride::testing
