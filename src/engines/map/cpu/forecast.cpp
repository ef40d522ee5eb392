#include "engines/map/cpu/forecast.hpp"

namespace restride::map::host {

void Forecast::add_array(const PassContext& context, int operand) {
  const Plan& plan = context.plan;
  const Operand& array = plan.operands[operand];
  if (plan.residence != Residence::memory || plan.stays_between_tiles(array)) return;
  const Span span = span_of(array, context.whole_tile, context.job.shape);
  // Loads of lone elements get many lines ahead by themselves.
  if (span.length() == array.width) return;
  Dims starts = Dims::filled(context.whole_tile.size(), 1);
  for (const int axis : std::span(array.order).subspan(span.axes)) {
    starts[axis] = context.whole_tile[axis];
  }
  for (const std::int64_t start : offsets_in(starts, array.steps)) {
    stretches.push_back(
        {start + span.bytes.begin, static_cast<std::int32_t>(span.length()), operand});
    fetch_bytes += fetched_bytes(span.length());
  }
}

void Forecast::add_copy(const cpu::Copier& copier) {
  work_bytes += copier.bytes();
  cycles += copier.plan().cycles;
}

}  // namespace restride::map::host
