// Sorts a scatter's updates into bins that share no cell, so that threads can share one table.
#pragma once

#include "backends/cpu/threads.hpp"
#include "engines/index/cpu/feed.hpp"

namespace restride::index::host {

/// Each bin gets pages from all over the table, and keeps its updates in their order. A chunk of
/// blocks is sorted on its own, in the cache; a bin is then one segment of each chunk.
class Bins {
 public:
  /// The updates of some consecutive chunks, once they are sorted.
  struct Round {
    std::byte* scratch = nullptr;
    std::int64_t chunks = 0;
    /// Whether an index was out of range. Such updates are left out.
    bool strayed = false;
  };

  /// The table's slots are about `slot_bytes` apart. `feed` must outlive this.
  Bins(const Job& job, const Plan& plan, const Feed& feed, Layout layout, std::int64_t slot_bytes);

  /// Whether this call is faster with bins than with a thread for each panel.
  [[nodiscard]] bool pay(const Bindings& bindings) const;

  [[nodiscard]] std::int64_t count() const { return std::int64_t{1} << bin_bits_; }
  /// More than one if that bounds the scratch memory.
  [[nodiscard]] std::int64_t rounds() const { return ceil_div(chunks_, round_chunks_); }
  /// A multiple of a cache line.
  [[nodiscard]] std::int64_t scratch_bytes() const { return round_chunks_ * chunk_bytes_; }

  [[nodiscard]] Round sort(std::int64_t round, const Bindings& bindings, std::byte* scratch) const;
  /// The number of updates in a bin.
  [[nodiscard]] std::int64_t size(const Round& round, std::int64_t bin) const;

  /// Calls `use(batch)` on a bin's updates, in order. Their slots are the layout's own.
  template <class Use>
  void read(const Round& round, std::int64_t bin, Arena& arena, const Use& use) const {
    for (Cursor cursor; cursor.chunk < round.chunks;) {
      arena.reset();
      const Batch batch{gather(round, bin, cursor, arena)};
      if (batch.updates.count > 0) use(batch);
    }
  }

  /// read() for every bin, on many threads.
  template <class Use>
  void read_all(const Round& round, const Use& use) const {
    cpu::parallel_for(count(), 1, [&](std::int64_t begin, std::int64_t end) {
      Arena arena;
      for (; begin < end; ++begin) read(round, begin, arena, use);
    });
  }

 private:
  struct Chunk;
  /// How far a bin has been read.
  struct Cursor {
    std::int64_t chunk = 0;
    std::int64_t taken = 0;
  };

  /// Of a chunk's `starts`.
  [[nodiscard]] std::int64_t header_bytes() const {
    return round_up((count() + 1) * std::int64_t{sizeof(std::int32_t)}, cpu::line_bytes);
  }
  [[nodiscard]] Chunk chunk_at(std::byte* scratch, std::int64_t number) const;
  /// Gives whether an index strayed.
  bool sort_chunk(std::int64_t number, const Chunk& chunk, const Bindings& bindings,
                  Arena& arena) const;
  [[nodiscard]] Updates gather(const Round& round, std::int64_t bin, Cursor& cursor,
                               Arena& arena) const;

  const Feed& feed_;
  Layout layout_;
  std::int64_t least_threads_;
  /// Of an update's values: their number and their bytes.
  std::int64_t width_;
  std::int64_t row_bytes_;
  bool has_positions_;
  UpdateLoop place_values_;
  UpdateLoop place_positions_;
  int page_bits_;
  int bin_bits_;
  std::int64_t chunk_blocks_;
  std::int64_t chunk_updates_;
  std::int64_t chunk_bytes_;
  std::int64_t chunks_;
  std::int64_t round_chunks_;
};

}  // namespace restride::index::host
