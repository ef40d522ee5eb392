#include "engines/map/cpu_lookup/reader.hpp"

#include <atomic>
#include <cstring>

#include "engines/map/cpu/band_parts.hpp"

namespace restride::map::lookup {
namespace {

int root_of(const Job& job) { return static_cast<int>(job.function.size()) - 1; }

/// Adds a shift to dense offsets. Gives whether an index strayed.
bool add_shift(std::int64_t* offsets, const Shift shift, Extent extent) {
  bool strayed = false;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for (std::int64_t col = 0; col < extent.cols; ++col) {
      const std::int64_t index = shift.indices.at(row, col);
      strayed = strayed || shift.strays(index);
      *offsets++ += (shift.strays(index) ? 0 : index) * shift.pitch;
    }
  }
  return strayed;
}

/// Writes `fill` wherever the shift strays. Gives whether it does.
bool fill_strays(const Target& to, const Shift& shift, Extent extent, int width,
                 const ElementBits* fill) {
  const Extent span{shift.indices.col_step == 0 ? extent.cols : 1};
  bool strayed = false;
  for (std::int64_t row = 0; row < extent.rows; ++row) {
    for (std::int64_t col = 0; col < extent.cols; col += span.cols) {
      if (!shift.strays(shift.indices.at(row, col))) continue;
      if (fill == nullptr) return true;
      strayed = true;
      std::byte* const cell = to.data + (row * to.row_pitch) + (col * to.col_pitch);
      if (span.cols > 1) {
        copy_block({cell, to.col_pitch}, {reinterpret_cast<const std::byte*>(fill)}, span, width);
      } else {
        with_width(width, [&]<std::size_t Width>() { std::memcpy(cell, fill, Width); });
      }
    }
  }
  return strayed;
}

}  // namespace

/// The work on one block.
class Reader::Visit {
 public:
  Visit(const Reader& reader, const Bindings& bindings, const Block& block, Arena& arena)
      : reader_(reader), bindings_(bindings), block_(block), arena_(arena) {
    for (std::size_t input = 0; input < reader.operands_.size(); ++input) {
      const Operand& operand = reader.operands_[input];
      if (!operand.index) {
        indices_.push_back({});
        continue;
      }
      const Extent distinct = operand.variation.distinct(block.extent);
      Source source = in_place(input);
      if (!operand.lookups.empty()) {
        source = fetched(input, distinct).read();
        if (!operand.variation.cols) source.col_pitch = 0;
        if (!operand.variation.rows) source.row_pitch = 0;
      }
      indices_.push_back(operand.index->read(source, block.extent, arena));
    }
  }

  /// Copies a part of an input's block that starts at its corner.
  void fetch(Target to, std::size_t input, Extent extent, const Layers& layers = {}) {
    const Operand& operand = reader_.operands_[input];
    const int width = size_of(reader_.job_.inputs[input].dtype);
    Source source = in_place(input);
    const ByteRange valid = reader_.job_.inputs[input].valid;
    source.far = valid.end - valid.begin > tuning::cached_bytes;
    bool strayed = false;
    if (operand.offsets) {
      const Extent distinct = operand.offsets->distinct(block_.extent);
      auto* const offsets = arena_.take<std::int64_t>(distinct.size());
      std::fill_n(offsets, distinct.size(), 0);
      if (source.shift.pitch != 0) add_shift(offsets, source.shift, distinct);
      for (const Lookup& lookup : operand.lookups) {
        strayed = add_shift(offsets, shift_of(lookup, width), distinct) || strayed;
      }
      source.shift = {operand.offsets->spread(offsets, block_.extent), 1};
    } else {
      source.shift = shift_of(operand.lookups[0], width);
    }
    for (std::int64_t left = layers.count;;) {
      if (copy_block(to, source, extent, width) || strayed)
        settle_strays(to, operand, extent, width);
      if (--left == 0) return;
      to.data += layers.target_pitch;
      source.data += layers.table_pitch;
    }
  }

  /// Where a leaf's elements are, fetched if they must be.
  Source leaf(const Node& node) {
    const std::size_t position = node.operands[0];
    if (node.op == NodeOp::scalar) {
      return {reinterpret_cast<const std::byte*>(&bindings_.scalars[position])};
    }
    if (node.op == NodeOp::band) return mask(reader_.job_.bands[position]).read();
    if (reader_.operands_[position].lookups.empty()) return in_place(position);
    return fetched(position, block_.extent).read();
  }

  void evaluate(std::byte* out, bool stream) {
    SmallVector<const std::byte*, cpu::BlockFunction::max_inputs> arguments;
    for (const auto& [node, route] : reader_.feeds_) {
      const Source source = leaf(node);
      arguments.push_back(route == host::Route::uniform
                              ? source.data
                              : densely(source, block_.extent, size_of(node.dtype), arena_));
    }
    cpu::Lookahead idle;
    reader_.formula_(out, arguments.data(), block_.extent.size(), {.stream = stream}, idle);
  }

  Target buffer(Extent extent, DType dtype) {
    return Target::dense(arena_.take(extent.size() * size_of(dtype)), extent, size_of(dtype));
  }

 private:
  [[nodiscard]] Source in_place(std::size_t input) const {
    return source_of(reader_.job_.inputs[input], bindings_.inputs[input], block_,
                     reader_.row_axis_);
  }

  Target fetched(std::size_t input, Extent extent) {
    const Target target = buffer(extent, reader_.job_.inputs[input].dtype);
    fetch(target, input, extent);
    return target;
  }

  Shift shift_of(const Lookup& lookup, int width) {
    Indices indices = indices_[lookup.index];
    if (lookup.bounds == Bounds::wrap) {
      const IndexReader& index = *reader_.operands_[lookup.index].index;
      indices = index.wrapped(indices, lookup.extent, block_.extent, arena_);
    }
    return {indices, lookup.extent > 1 ? lookup.stride * width : 0,
            static_cast<std::uint64_t>(lookup.extent - 1)};
  }

  /// Where several lookups skip an element, the last one's fill stands.
  [[gnu::noinline]] void settle_strays(const Target& to, const Operand& operand, Extent extent,
                                       int width) {
    if (to.stream) cpu::fence_streams();
    for (const Lookup& lookup : operand.lookups) {
      if (lookup.bounds == Bounds::skip && lookup.fill >= 0) {
        fill_strays(to, shift_of(lookup, width), extent, width, &bindings_.scalars[lookup.fill]);
      } else if (lookup.bounds == Bounds::raise &&
                 fill_strays(to, shift_of(lookup, width), extent, width, nullptr)) {
        std::atomic_ref(*bindings_.stray).store(1, std::memory_order_relaxed);
      }
    }
  }

  Target mask(const Band& band) {
    const Target target = buffer(block_.extent, DType::boolean);
    const std::int64_t corner = dot(block_.corner, band.steps);
    const std::int64_t cols = block_.extent.cols;
    for (std::int64_t row = 0; row < block_.extent.rows; ++row) {
      const std::int64_t first = corner + ((block_.picks != nullptr ? block_.picks[row] : row) *
                                           along(band.steps, reader_.row_axis_));
      const host::Part part =
          host::part_within(band.low - first, band.high - first, band.steps[0], cols);
      std::byte* const line = target.data + (row * cols);
      std::fill_n(line, cols, std::byte{0});
      std::fill_n(line + part.begin, part.end - part.begin, std::byte{1});
    }
    return target;
  }

  const Reader& reader_;
  const Bindings& bindings_;
  const Block& block_;
  Arena& arena_;
  /// Of the inputs that are indices.
  SmallVector<Indices, max_inputs> indices_;
};

Reader::Reader(Job job, int row_axis, bool picked)
    : job_(std::move(job)),
      row_axis_(row_axis),
      picked_(picked),
      operands_(make_operands()),
      feeds_(make_feeds()),
      formula_(job_.function, root_of(job_), feeds_) {}

std::vector<Reader::Operand> Reader::make_operands() const {
  std::vector<Operand> operands(job_.inputs.size());
  for (std::size_t input = 0; input < operands.size(); ++input) {
    Operand& operand = operands[input];
    operand.variation = Variation::of(job_.inputs[input], row_axis_);
    Variation moves{.rows = picked_ && operand.variation.rows};
    const std::size_t own_shifts = moves.rows ? 1 : 0;
    for (const Lookup& lookup : job_.lookups) {
      if (std::cmp_not_equal(lookup.input, input)) continue;
      Operand& index = operands[lookup.index];
      if (!index.index) index.index.emplace(job_.inputs[lookup.index].dtype, index.variation);
      operand.lookups.push_back(lookup);
      moves |= index.variation;
    }
    operand.variation |= moves;
    if (own_shifts + operand.lookups.size() > 1) operand.offsets = moves;
  }
  return operands;
}

std::vector<host::Feed> Reader::make_feeds() const {
  std::vector<host::Feed> feeds;
  for (const Node& leaf : host::leaves_under(job_.function, std::array{root_of(job_)})) {
    bool uniform = leaf.op == NodeOp::scalar;
    if (leaf.op == NodeOp::input) {
      const Operand& operand = operands_[leaf.operands[0]];
      uniform = !operand.variation.cols && !operand.variation.rows;
    }
    feeds.push_back({leaf, uniform ? host::Route::uniform : host::Route::staged});
  }
  return feeds;
}

BlockCost Reader::cost() const {
  BlockCost cost{.per_element = size_of(job_.out.dtype)};
  const auto charge_fetch = [&](const Operand& operand) {
    if (operand.offsets) operand.offsets->charge(cost, sizeof(std::int64_t));
    for (const Lookup& lookup : operand.lookups) {
      if (lookup.bounds != Bounds::wrap) continue;
      operands_[lookup.index].variation.charge(cost, sizeof(std::int64_t));
    }
  };
  for (const Operand& operand : operands_) {
    if (!operand.index) continue;
    operand.index->charge(cost, picked_ || !operand.lookups.empty());
    charge_fetch(operand);
  }
  for (const host::Feed& feed : feeds_) {
    if (feed.leaf.op == NodeOp::scalar) continue;
    if (feed.leaf.op == NodeOp::input) charge_fetch(operands_[feed.leaf.operands[0]]);
    if (formula_.computes()) cost.per_element += size_of(feed.leaf.dtype);
  }
  return cost;
}

Source Reader::read(const Bindings& bindings, const Block& block, Arena& arena) const {
  Visit visit(*this, bindings, block, arena);
  if (!formula_.computes()) return visit.leaf(job_.function.back());
  const Target values = visit.buffer(block.extent, job_.out.dtype);
  visit.evaluate(values.data, false);
  return values.read();
}

void Reader::write(const Target& to, const Bindings& bindings, const Block& block, Arena& arena,
                   const Layers& layers) const {
  const Node& root = job_.function.back();
  const int width = size_of(root.dtype);
  const bool dense = to.read().is_list(block.extent, width);
  // Rows that share cache lines are put together before they are streamed.
  const bool joins = to.stream && dense && block.extent.cols * width < tuning::long_row_bytes &&
                     (address_of(to.data) | to.row_pitch) % cpu::line_bytes != 0;
  if (root.op == NodeOp::input && !joins) {
    Visit(*this, bindings, block, arena).fetch(to, root.operands[0], block.extent, layers);
  } else if (dense) {
    Visit(*this, bindings, block, arena).evaluate(to.data, to.stream);
  } else {
    copy_block(to, read(bindings, block, arena), block.extent, width);
  }
}

}  // namespace restride::map::lookup
