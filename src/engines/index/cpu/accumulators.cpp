#include "engines/index/cpu/accumulators.hpp"

#include <cstring>
#include <utility>

#include "engines/index/combine.hpp"

namespace restride::index::host {
namespace {

DType dtype_of(Tally tally, const Job& job) {
  if (tally == Tally::none || tally == Tally::flag) return DType::uint8;
  const bool few = tally == Tally::count && std::in_range<std::int32_t>(job.length());
  return few ? DType::int32 : DType::int64;
}

}  // namespace

ElementBits initial_bits(const Job& job) {
  if (!job.rules.reduce) return {};
  return identity_of(*job.rules.reduce, accumulator_of(job.dst.walk.dtype));
}

Accumulators::Accumulators(const Job& job, const Plan& plan)
    : value_bytes_(size_of(working_dtype(job))),
      identity_(initial_bits(job)),
      tally_(tally_of(job)),
      tally_dtype_(dtype_of(tally_, job)),
      tally_bytes_(tally_ == Tally::none ? 0 : size_of(tally_dtype_)),
      tallies_rows_(plan.by_rows && tally_ != Tally::position),
      update_((plan.by_rows ? row_loop : element_loop)(job.rules.reduce, fed_dtype(job, plan))),
      update_tally_(element_loop(tally_ == Tally::count ? std::optional(Reduce::sum) : std::nullopt,
                                 tally_dtype_)) {
  if (job.arg && job.rules.reduce) {
    update_with_arg_ =
        (plan.by_rows ? row_arg_loop : element_arg_loop)(*job.rules.reduce, working_dtype(job));
  }
}

std::int64_t Accumulators::bytes(std::int64_t slots, std::int64_t width) const {
  return round_up(slots * width * value_bytes_, cpu::line_bytes) +
         round_up(slots * tally_pitch(width), cpu::line_bytes);
}

Partial Accumulators::place(std::byte* memory, std::int64_t slots, std::int64_t width) const {
  return {memory, memory + round_up(slots * width * value_bytes_, cpu::line_bytes), width};
}

Partial Accumulators::from(const Partial& rows, std::int64_t slot, std::int64_t col) const {
  return {
      rows.values + (((slot * rows.width) + col) * value_bytes_),
      rows.tallies + (slot * tally_pitch(rows.width)) + (tallies_rows_ ? 0 : col * tally_bytes_),
      rows.width};
}

void Accumulators::clear(const Partial& rows, std::int64_t slots) const {
  map::lookup::copy_block({rows.values, value_bytes_},
                          {reinterpret_cast<const std::byte*>(&identity_)}, {slots * rows.width},
                          value_bytes_);
  std::memset(rows.tallies, 0, static_cast<std::size_t>(slots * tally_pitch(rows.width)));
}

bool Accumulators::add(const Partial& rows, std::int64_t col, const Batch& batch,
                       Access access) const {
  const Partial first = from(rows, 0, col);
  const Cells values = batch.cells(first.values, rows.width * value_bytes_, access);
  const Cells tallies = batch.cells(first.tallies, tally_pitch(rows.width), access);
  const Updates& updates = batch.updates;
  if (tally_ == Tally::position) return update_with_arg_(values, tallies, updates);
  if (tally_ != Tally::none && col == 0) {
    static constexpr ElementBits one{1};
    Updates ones = updates;
    ones.values = reinterpret_cast<const std::byte*>(&one);
    ones.pitch = ones.line_pitch = 0;
    update_tally_(tallies, ones);
  }
  return update_(values, updates);
}

}  // namespace restride::index::host
