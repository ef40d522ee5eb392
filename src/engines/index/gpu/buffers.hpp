// What a group keeps in shared memory between its updates and the destination: see Buffering. Each
// is cleared when it is made; a barrier must follow that, and precede a flush.
#pragma once

#include "engines/index/gpu/updates.hpp"

namespace restride::index {

/// Visits [0, count), spread over the group's threads.
inline void for_each_in_group(const lang::Value& count,
                              const std::function<void(const lang::Value&)>& visit) {
  lang::Builder& k = count.builder();
  k.for_range(k.position(lang::Position::thread), count, k.group_threads(), visit);
}

/// Each part of each cell, with its copies side by side.
class SharedTable {
 public:
  SharedTable(const Updater& updater, const lang::Value& cells, const lang::Value& copies);

  /// Its key is a cell of the table.
  void add(const Update& update) const;
  /// Of a cell's copies, as parts.
  [[nodiscard]] lang::Value total(const lang::Value& cell) const;
  /// `key_of` gives a cell's offset in the destination. Untouched cells are not written, so they
  /// need not exist.
  void flush(const std::function<lang::Value(const lang::Value& cell)>& key_of) const;

 private:
  [[nodiscard]] lang::Value address(const lang::Value& cell, int lane,
                                    const lang::Value& copy) const;

  const Updater* updater_;
  lang::Value cells_;
  lang::Value copies_;
};

/// The slots' keys, and then a plane of slots for each lane. Subgroups take turns among `copies`
/// interleaved caches, which shortens the queue at a hot key.
class SharedCache {
 public:
  SharedCache(const Updater& updater, const lang::Value& slots, const lang::Value& copies);

  /// The update stays live if its slot belongs to another key.
  void offer(Update& update) const;
  void flush() const;

 private:
  [[nodiscard]] lang::Value address(const lang::Value& slot, int lane) const;

  const Updater* updater_;
  lang::Value slots_;
  lang::Value copies_;
};

}  // namespace restride::index
