#include "engines/map/gpu/chunk_place.hpp"

#include "engines/map/gpu/geometry.hpp"

namespace restride::map {

using lang::Value;

ChunkGridWriter::ChunkGridWriter(gpu::ArgumentTable& table, const Dims& shape,
                                 const ChunkPlan& plan)
    : table_(&table),
      dtype_(plan.wide ? DType::uint64 : DType::uint32),
      repeat_axis_(plan.repeat_axis),
      period_(plan.period),
      shape_(shape),
      grid_{.lanes = static_cast<std::int16_t>(plan.lanes),
            .items = static_cast<std::int16_t>(plan.items),
            .rows = plan.rows} {
  if (repeat_axis_) {
    shape_[*repeat_axis_] = ceil_div(shape[*repeat_axis_], plan.items);
    grid_.repeat_extent = table.add(dtype_, shape[*repeat_axis_]);
    Dims unit = Dims::filled(shape.size(), 0);
    unit[*repeat_axis_] = plan.items;
    grid_.repeat_coordinate = gpu::add_form(table, shape_, unit, dtype_);
  }
  if (period_ != 0) {
    grid_.period = table.add(dtype_, period_);
    grid_.period_radix = gpu::add_radix(table, {period_, 1}, dtype_);
    grid_.first_chunk = gpu::add_form(table, {period_, 1}, {1, period_ * plan.items}, dtype_);
  }
  grid_.radix = gpu::add_radix(table, shape_, dtype_);
  grid_.chunks = table.add(dtype_, volume_of(shape_) / plan.lanes);
  if (plan.rows == Rows::two) grid_.row_length = table.add(dtype_, shape_[0]);
  if (const std::int64_t tail = volume_of(shape_) % plan.lanes)
    grid_.tail = table.add(dtype_, tail);
}

std::int64_t ChunkGridWriter::batches(int threads) const {
  const std::int64_t chunks = volume_of(shape_) / grid_.lanes;
  if (period_ != 0) return ceil_div(ceil_div(chunks, period_ * grid_.items) * period_, threads);
  return ceil_div(chunks, std::int64_t{threads} * (repeat_axis_ ? 1 : grid_.items));
}

Linear ChunkGridWriter::add_linear(Dims strides) const {
  Linear linear;
  if (repeat_axis_ && strides[*repeat_axis_] != 0) {
    linear.repeat_step = table_->add(dtype_, strides[*repeat_axis_]);
    strides[*repeat_axis_] *= grid_.items;
  }
  linear.form = gpu::add_form(*table_, shape_, strides, dtype_);
  return linear;
}

Place::Place(const gpu::TracedTable& table, const ChunkGrid& grid, Value first, int lanes,
             std::optional<Value> repeat)
    : table_(&table),
      grid_(&grid),
      first_(std::move(first)),
      lanes_(lanes),
      repeat_(std::move(repeat)),
      exists_(first_.builder().constant(DType::boolean, 1)) {}

std::vector<Place> Place::in_batch(const gpu::TracedTable& table, const ChunkGrid& grid,
                                   const Value& batch) {
  lang::Builder& k = batch.builder();
  const Value& chunks = table[grid.chunks];
  const bool repeats = grid.repeat_extent != no_slot;
  const int threads = k.group_threads();
  const bool periodic = grid.period != no_slot;
  Value start =
      (cast(batch, chunks.dtype()) * (repeats || periodic ? threads : threads * grid.items)) +
      cast(k.position(lang::Position::thread), chunks.dtype());
  if (periodic) start = gpu::Digits(table, grid.period_radix, start)(grid.first_chunk);
  const Value step =
      periodic ? table[grid.period] : k.constant(chunks.dtype(), repeats ? 0 : threads);
  std::vector<Place> places;
  for (int item = 0; item < grid.items; ++item) {
    const Value chunk = start + (step * item);
    Place& place =
        places.emplace_back(table, grid, minimum(chunk, chunks - 1) * grid.lanes, grid.lanes);
    place.exists_ = chunk < chunks;
    if (!repeats || item == 0) continue;
    const Value left =
        table[grid.repeat_extent] - place.digits(place.first_)(grid.repeat_coordinate);
    place.repeat_ = minimum(left - 1, item);
    place.exists_ = place.exists_ & (left > item);
  }
  return places;
}

void Place::in_tail(const gpu::TracedTable& table, const ChunkGrid& grid, const Value& chosen,
                    const std::function<void(const Place&)>& visit) {
  if (grid.tail == no_slot) return;
  lang::Builder& k = chosen.builder();
  const Value& chunks = table[grid.chunks];
  const Value thread = cast(k.position(lang::Position::thread), chunks.dtype());
  k.when(chosen & (thread < table[grid.tail]),
         [&] { visit({table, grid, (chunks * grid.lanes) + thread, 1}); });
}

Value Place::at(const Linear& linear, const Value& index) const {
  Value value = digits(index)(linear.form);
  if (!repeat_ || linear.repeat_step == no_slot) return value;
  return value + (*repeat_ * (*table_)[linear.repeat_step]);
}

Value Place::at_each(const Linear& linear, lang::Operand base) const {
  const Value lane = gpu::ramp(first_.builder(), first_.dtype(), lanes_);
  const bool one_row = rows() == Rows::one || linear.form.terms == 1;
  if (!one_row && rows() == Rows::many) return at(linear, first_ + lane) + base;
  const Value& step = (*table_)[linear.form.first];
  const Value steps = cast(lane, step.dtype()) * step;
  const Value first = at_first(linear) + base;
  if (one_row) return first + steps;
  return by_row(first, at_last(linear) + base - (step * (lanes_ - 1))) + steps;
}

Value Place::reads(Access access, const Linear& linear, lang::Operand base) const {
  if (access == Access::gathered) return at_each(linear, base);
  if (access != Access::per_row || lanes_ == 1) return at_first(linear) + base;
  return concat(std::array{at_first(linear), at_last(linear)}) + base;
}

Value Place::arranged(Access access, const Value& loaded) const {
  if (lanes_ == 1) return loaded;
  if (access == Access::per_row) return by_row(loaded.lane(0), loaded.lane(1));
  return access == Access::backward ? loaded.reversed() : loaded;
}

Value Place::lanes_in_first_row() const {
  const Value next_row = (digits(first_).row() + 1) * (*table_)[grid_->row_length];
  return cast(minimum(next_row - first_, lanes_), DType::uint32);
}

Value Place::by_row(const Value& early, const Value& late) const {
  return select(gpu::ramp(first_.builder(), DType::uint32, lanes_) < lanes_in_first_row(), early,
                late);
}

}  // namespace restride::map
