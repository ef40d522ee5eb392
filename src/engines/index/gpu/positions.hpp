// Reads a scatter's indices and values inside a kernel.
#pragma once

#include "engines/gpu/checked_index.hpp"
#include "engines/index/job.hpp"
#include "engines/map/gpu/chunk_reader.hpp"

namespace restride::index {

/// The job's source, with the index as its last input.
map::Job with_index(const Job& job);

/// A table's cells, as a function of the position and the index.
struct TableRecipe {
  TableRecipe() = default;
  TableRecipe(const map::ChunkGridWriter& writer, const Table& table)
      : across(writer.add_linear(table.walk.strides)),
        step(writer.table().add(writer.dtype(), table.step)) {}

  map::Linear across;
  gpu::Slot step = map::no_slot;
};

/// What the reading code depends on, besides the signature of with_index(job).
struct PositionRecipe {
  PositionRecipe(const map::ChunkGridWriter& writer, const Job& job, const map::ChunkPlan& plan);

  map::ChunkRecipe source;
  /// The coordinate along the indexed axis.
  map::Linear along;
  gpu::Slot extent;
  std::int16_t bounds;
  /// Whether the index's dtype holds only numbers in range.
  std::int16_t trusted;
  std::int16_t dtype;
};

/// For a kernel that takes one position at a time, wherever it chooses.
PositionRecipe single_positions(gpu::ArgumentTable& table, const Job& job, bool wide);

class PositionReader {
 public:
  /// Declares the arguments that PositionKernel::bound passes.
  PositionReader(lang::Builder& k, const gpu::TracedTable& table, const map::Signature& signature,
                 const PositionRecipe& recipe);
  PositionReader(const PositionReader&) = delete;
  PositionReader& operator=(const PositionReader&) = delete;
  ~PositionReader() = default;

  struct Entry {
    map::Place place;
    /// One lane if the whole chunk shares it.
    gpu::CheckedIndex index;
    /// In the destination's storage dtype.
    lang::Value value;
  };

  /// The chunk that begins at a flat position.
  [[nodiscard]] map::Place place(const lang::Value& first) const {
    return {*table_, recipe_->source.grid, first, recipe_->source.grid.lanes};
  }

  /// What a kernel does not use is never loaded.
  [[nodiscard]] std::vector<Entry> read(std::span<const map::Place> places) const;
  [[nodiscard]] Entry read(const map::Place& place) const { return read({&place, 1}).front(); }

  /// The index `steps` positions further along the indexed axis, each of `stride` elements.
  [[nodiscard]] gpu::CheckedIndex index_after(const map::Place& place, const lang::Value& steps,
                                              const lang::Value& stride) const;
  /// The source's value if it is one scalar.
  [[nodiscard]] lang::Value constant() const;

  /// The offset of the first lane's cell in a table, and of each lane's.
  [[nodiscard]] lang::Value first_cell(const TableRecipe& cells, const map::Place& place,
                                       const lang::Value& index) const {
    return place.at_first(cells.across) + (index * (*table_)[cells.step]);
  }
  [[nodiscard]] lang::Value each_cell(const TableRecipe& cells, const map::Place& place,
                                      const lang::Value& index) const {
    return place.at_each(cells.across) + (index * (*table_)[cells.step]);
  }

 private:
  [[nodiscard]] gpu::CheckedIndex checked(const lang::Value& index) const;
  [[nodiscard]] std::size_t index_input() const { return call_.signature().inputs.size() - 1; }

  const gpu::TracedTable* table_;
  const PositionRecipe* recipe_;
  map::TracedCall call_;
  map::ChunkReader reader_;
};

/// A kernel that reads a job's positions. Its further arguments follow the reader's.
class PositionKernel {
 public:
  using Body = std::function<void(lang::Builder&, const gpu::TracedTable&, const PositionReader&)>;

  /// `setup` has all but the body, and the key but for `recipe`.
  PositionKernel(const Job& job, const PositionRecipe& recipe, gpu::KernelSetup setup,
                 const Body& body, Backend& backend);

  [[nodiscard]] gpu::Kernel::Call bound(const Bindings& bindings) const;

 private:
  gpu::Kernel kernel_;
  map::CallBinder binder_;
  std::size_t source_inputs_;
};

}  // namespace restride::index
