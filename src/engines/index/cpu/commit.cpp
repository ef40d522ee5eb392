#include "engines/index/cpu/commit.hpp"

#include <algorithm>

#include "engines/index/combine.hpp"
#include "engines/map/trace.hpp"
#include "lang/lanes.hpp"

namespace restride::index::host {
namespace {

using lang::Value;
using map::lookup::copy_block;
using map::lookup::Source;
using map::lookup::Target;
using Inputs = std::span<const Value>;

/// The element-wise steps of a commit.
class Steps {
 public:
  Steps(const Job& job, const Accumulators& accumulators)
      : job_(job),
        tally_(accumulators.tally()),
        values_{working_dtype(job)},
        tallies_{accumulators.tally_dtype(), tally_ == Tally::none} {}

  [[nodiscard]] cpu::BlockFunction merge_values() const {
    return merging([&](lang::Builder& /*builder*/, Inputs in) {
      if (!job_.rules.reduce) return select(in[3] != 0, in[2], in[0]);
      return combine(*job_.rules.reduce, in[0], in[2]);
    });
  }

  [[nodiscard]] cpu::BlockFunction merge_tallies() const {
    return merging([&](lang::Builder& /*builder*/, Inputs in) {
      if (tally_ != Tally::position) return tally_ == Tally::count ? in[1] + in[3] : in[1] | in[3];
      return select((in[1] == 0) | beats(reduce(), in[2], in[0]), in[3], in[1]);
    });
  }

  [[nodiscard]] cpu::BlockFunction finish(bool all_hit) const {
    return finishing([&](lang::Builder& /*builder*/, Inputs in) {
      const Rules& rules = job_.rules;
      const bool with_self = rules.reduce && rules.include_self;
      Value total = with_self ? combine(reduce(), widened(in[2]), in[0]) : in[0];
      if (rules.reduce == Reduce::mean) {
        total = mean_of(total, with_self ? in[1] + 1 : maximum(in[1], 1));
      }
      const Value result = cast(total, in[2].dtype());
      return all_hit ? result : select(touched(in[0], in[1]), result, in[2]);
    });
  }

  [[nodiscard]] cpu::BlockFunction finish_arg() const {
    return finishing([&](lang::Builder& /*builder*/, Inputs in) {
      if (!job_.rules.include_self) return in[1] - 1;
      return select(beats(reduce(), in[0], widened(in[2])), in[1] - 1, -1);
    });
  }

 private:
  [[nodiscard]] Reduce reduce() const { return job_.rules.reduce.value_or(Reduce::sum); }

  [[nodiscard]] cpu::BlockFunction merging(const cpu::BlockFunction::Body& body) const {
    return {std::array{values_, tallies_, values_, tallies_}, body};
  }
  [[nodiscard]] cpu::BlockFunction finishing(const cpu::BlockFunction::Body& body) const {
    const cpu::BlockInput old{map::storage_of(job_.dst.walk.dtype)};
    return {std::array{values_, tallies_, old}, body};
  }

  [[nodiscard]] Value widened(const Value& stored) const {
    return cast(cast(stored, job_.dst.walk.dtype), values_.dtype);
  }

  /// Without a tally, an accumulator that is still the identity would change nothing.
  [[nodiscard]] Value touched(const Value& value, const Value& tally) const {
    if (tally_ != Tally::none) return tally != 0;
    const auto differs = [](const Value& a, const Value& b) {
      return lang::bits_of(a) != lang::bits_of(b);
    };
    const Value identity = value.builder().constant_bits(value.dtype(), initial_bits(job_));
    if (!is_complex(value.dtype())) return differs(value, identity);
    const lang::Parts a = lang::parts_of(value);
    const lang::Parts b = lang::parts_of(identity);
    return differs(a.real, b.real) | differs(a.imaginary, b.imaginary);
  }

  const Job& job_;
  Tally tally_;
  cpu::BlockInput values_;
  cpu::BlockInput tallies_;
};

Rows from(const Rows& rows, std::int64_t row, std::int64_t col) {
  Rows rest = rows;
  rest.target.data += col * rows.target.col_pitch;
  if (rows.slots != nullptr) {
    rest.slots += row;
  } else {
    rest.target.data += row * rows.target.row_pitch;
  }
  return rest;
}

Source source_of(const Rows& rows) {
  if (rows.slots == nullptr) return rows.target.read();
  return {rows.target.data,
          rows.target.col_pitch,
          0,
          {{rows.slots, 0, 1}, rows.target.row_pitch},
          true};
}

}  // namespace

Committer::Writer::Writer(DType dtype)
    : width(size_of(dtype)),
      assign_elements(element_loop(std::nullopt, dtype)),
      assign_rows(row_loop(std::nullopt, dtype)) {}

void Committer::Writer::operator()(const cpu::BlockFunction& function,
                                   const std::byte* const* inputs, const Rows& to, Extent extent,
                                   Arena& arena) const {
  const Target& target = to.target;
  if (source_of(to).is_list(extent, width)) return function(target.data, inputs, extent.size());
  const Target buffer = Target::dense(arena.take(extent.size() * width), extent, width);
  function(buffer.data, inputs, extent.size());
  if (to.slots == nullptr) {
    copy_block(target, buffer.read(), extent, width);
  } else if (extent.cols == 1 || target.col_pitch == width) {
    (extent.cols == 1 ? assign_elements : assign_rows)(
        {target.data, target.row_pitch},
        {to.slots, any_slot, extent.rows, 0, extent.cols, buffer.data, buffer.row_pitch});
  } else {
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      copy_block({target.data + (to.slots[row] * target.row_pitch), target.col_pitch},
                 {buffer.data + (row * buffer.row_pitch), width}, {extent.cols}, width);
    }
  }
}

Committer::Committer(const Job& job, const Accumulators& accumulators, bool all_hit)
    : accumulators_(accumulators),
      value_bytes_(size_of(working_dtype(job))),
      write_dst_(job.dst.walk.dtype),
      write_arg_(DType::int64),
      merge_values_(Steps(job, accumulators).merge_values()),
      finish_(Steps(job, accumulators).finish(all_hit)) {
  const Steps steps(job, accumulators);
  if (accumulators.tally() != Tally::none) merge_tallies_ = steps.merge_tallies();
  if (job.arg) finish_arg_ = steps.finish_arg();
}

Committer::Merged Committer::merge(const Parts& parts, Extent extent, Arena& arena) const {
  const int tally_bytes = size_of(accumulators_.tally_dtype());
  const bool spreads = merge_tallies_ && accumulators_.tallies_rows();
  const auto tally_buffer = [&](bool needed) {
    return needed ? arena.take(extent.size() * tally_bytes) : nullptr;
  };
  const auto read = [&](std::int64_t number, std::byte* buffer) -> Merged {
    const Partial part = parts.first.shifted(number * parts.pitch);
    if (!merge_tallies_) return {part.values, part.values};
    if (!spreads) return {part.values, part.tallies};
    copy_block(Target::dense(buffer, extent, tally_bytes), {part.tallies, 0, tally_bytes}, extent,
               tally_bytes);
    return {part.values, buffer};
  };

  Merged merged = read(0, tally_buffer(spreads));
  if (parts.count == 1) return merged;
  std::byte* const values = arena.take(extent.size() * value_bytes_);
  std::byte* const tallies = tally_buffer(merge_tallies_.has_value());
  std::byte* const spread = tally_buffer(spreads);
  for (std::int64_t number = 1; number < parts.count; ++number) {
    const Merged later = read(number, spread);
    // Merged values never depend on the earlier tallies, so those are replaced first.
    const std::array inputs{merged.values, merged.tallies, later.values, later.tallies};
    if (merge_tallies_) (*merge_tallies_)(tallies, inputs.data(), extent.size());
    merge_values_(values, inputs.data(), extent.size());
    merged = {values, merge_tallies_ ? tallies : later.tallies};
  }
  return merged;
}

void Committer::commit_piece(const Parts& parts, const Rows& dst, const Rows& arg, Extent extent,
                             Arena& arena) const {
  arena.reset();
  const Merged merged = merge(parts, extent, arena);
  const std::array inputs{merged.values, merged.tallies,
                          densely(source_of(dst), extent, write_dst_.width, arena)};
  if (finish_arg_) write_arg_(*finish_arg_, inputs.data(), arg, extent, arena);
  write_dst_(finish_, inputs.data(), dst, extent, arena);
}

void Committer::operator()(const Parts& parts, const Rows& dst, const Rows& arg, Extent extent,
                           Arena& arena) const {
  // Merged, old and new values, and three tallies or args.
  const std::int64_t cell_bytes = value_bytes_ + (2 * write_dst_.width) +
                                  (merge_tallies_ ? 3 * size_of(accumulators_.tally_dtype()) : 0);
  const std::int64_t capacity = map::lookup::tuning::block_bytes / cell_bytes & -cpu::line_bytes;
  const std::int64_t cols = std::min(extent.cols, capacity);
  const std::int64_t rows = capacity / cols;
  const Partial cells{parts.first.values, parts.first.tallies, extent.cols};
  for (std::int64_t row = 0; row < extent.rows; row += rows) {
    for (std::int64_t col = 0; col < extent.cols; col += cols) {
      commit_piece({accumulators_.from(cells, row, col), parts.count, parts.pitch},
                   from(dst, row, col), finish_arg_ ? from(arg, row, col) : arg,
                   {std::min(cols, extent.cols - col), std::min(rows, extent.rows - row)}, arena);
    }
  }
}

}  // namespace restride::index::host
