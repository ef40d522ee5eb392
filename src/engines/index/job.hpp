// A scatter in normal form: what the planners see.
#pragma once

#include "engines/index/index.hpp"
#include "engines/map/job.hpp"
#include "runtime/alarm.hpp"

namespace restride::index {

/// An array with a cell for each index.
struct Table {
  /// Its stride along the job's indexed axis is zero.
  map::Walk walk;
  /// In elements, from one index to the next.
  std::int64_t step = 0;
};

struct Job {
  /// The positions, in the order of the destination's strides, and their values. Its `out` gives
  /// only a dtype, in which the values have the bits of the destination's. It has no `sides`.
  map::Job source;
  /// The indexed axis. It is never merged with another, runs forwards, and may have extent 1.
  int axis = 0;
  map::Walk index;
  /// The number of indices that are in range.
  std::int64_t extent = 1;
  Table dst;
  std::optional<Table> arg;
  Rules rules;

  /// The positions along the indexed axis.
  [[nodiscard]] std::int64_t length() const { return source.shape[axis]; }
  /// The positions across it: the cells that one index has.
  [[nodiscard]] std::int64_t width() const { return source.size() / length(); }
};

/// What changes between calls that share a plan: the origins.
struct Bindings {
  /// Its `out` is the destination.
  map::Bindings source;
  const std::byte* index;
  std::byte* arg;
  /// Set with Bounds::raise.
  const Alarm* alarm;
  const Fill* fill = nullptr;

  /// Every plan calls this once: after all that can refuse the call, its allocations too, and
  /// before it reads or writes the destination or `arg`.
  void begin_writing(Stream stream) const;
};

/// A plan with its compiled code. Many threads may run it at once.
class Prepared {
 public:
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  virtual ~Prepared() = default;

  /// False, with nothing written, if an index is out of range under Bounds::raise.
  [[nodiscard]] virtual bool run(const Bindings& bindings, Stream stream) const = 0;
};

}  // namespace restride::index
