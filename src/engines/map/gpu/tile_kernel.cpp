// The tiled strategy's kernel: see TilePlan.
#include "engines/map/gpu/chunk_writer.hpp"
#include "engines/map/gpu/staged_reader.hpp"

#include "engines/map/gpu/tile_recipe.hpp"
#include "engines/map/gpu/tile_runs.hpp"

namespace restride::map {
namespace {

using gpu::as_signed;
using gpu::Digits;
using lang::Value;

class Tracer {
 public:
  Tracer(lang::Builder& k, const gpu::TracedTable& table, const Signature& signature,
         const TileRecipe& recipe)
      : k_(k),
        table_(table),
        out_(k.argument(DType::uint64)),
        call_(k, signature),
        signature_(signature),
        recipe_(recipe),
        group_(gpu::group_index(k, table, recipe.grid)),
        thread_(k.position(lang::Position::thread)),
        tile_(table, recipe.tile_radix, group_),
        yes_(k.constant(DType::boolean, 1)) {}

  void trace() {
    const auto [meets_inside, meets_outside] = sides_met();
    Value works = recipe_.grid.folded != 0 ? group_ < table_[recipe_.tiles] : yes_;
    if (signature_.keeps_inside()) works = works & meets_outside;
    if (signature_.keeps_outside()) works = works & meets_inside;
    k_.when(works, [&, inside = meets_inside, outside = meets_outside] {
      for (std::size_t i = 0; i < signature_.inputs.size(); ++i) {
        const bool on_both = signature_.read_inside[i] == signature_.read_outside[i];
        const Value& needed = signature_.read_inside[i] ? inside : outside;
        inputs_.emplace_back(table_, recipe_.inputs.at(i), signature_.inputs[i], tile_);
        k_.when(on_both ? yes_ : needed, [&] { inputs_.back().stage(call_.input(i)); });
      }
      // Computed while the inputs are on their way.
      out_origin_ = tile_(recipe_.out.tile);
      line_origin_ = tile_(recipe_.line.coordinate.tile);
      const Digits seat(table_, recipe_.thread_radix, thread_);
      const Value first_column = seat(recipe_.thread_column);
      const Value first_run = seat(recipe_.thread_run);
      k_.barrier();
      k_.when(first_run < table_[recipe_.run_step], [&] {
        k_.for_range(first_column, table_[recipe_.columns], table_[recipe_.column_step],
                     [&](const Value& column) { write_column(column * recipe_.lanes, first_run); });
      });
    });
  }

 private:
  /// A chunk's place along a run, with its reads' shared addresses and its bands' sums.
  struct Along {
    Place place;
    std::vector<Value> inputs;
    std::vector<Value> bands;
  };

  /// Whether the tile has positions inside the root band, and outside it.
  std::pair<Value, Value> sides_met() {
    if (!signature_.sides) return {yes_, yes_};
    const TileRecipe::Cut& cut = recipe_.bands.at(signature_.sides->band);
    const Value origin = tile_(cut.sum.tile) - table_[cut.range.low];
    const Value least = as_signed(origin + table_[cut.least]);
    const Value greatest = as_signed(origin + table_[cut.greatest]);
    const Value width = as_signed(table_[cut.range.width]);
    return {(greatest >= 0) & (least <= width), (least < 0) | (greatest > width)};
  }

  /// In the given run, or else in the tile's first.
  Along along(const Value& first, int lanes, const Digits* run) {
    Along result{{table_, recipe_.along, first, lanes}, {}, {}};
    const auto plus_run = [&](const Value& origin, const TileRecipe::Linear& linear) {
      return run != nullptr ? origin + (*run)(linear.run) : origin;
    };
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const TileRecipe::Input& input = recipe_.inputs.at(i);
      result.inputs.push_back(result.place.reads(input.how.access, {input.shared.along},
                                                 plus_run(inputs_[i].origin(), input.shared)));
    }
    for (int band = 0; band < signature_.bands; ++band) {
      const TileRecipe::Linear& sum = recipe_.bands.at(band).sum;
      result.bands.push_back(band_sums(result.place, {sum.along}, plus_run(tile_(sum.tile), sum)));
    }
    return result;
  }

  /// From the tile's first run to another.
  [[nodiscard]] Along moved(Along chunk, const Digits& run) const {
    for (std::size_t i = 0; i < chunk.inputs.size(); ++i) {
      chunk.inputs[i] = chunk.inputs[i] + run(recipe_.inputs.at(i).shared.run);
    }
    for (std::size_t band = 0; band < chunk.bands.size(); ++band) {
      chunk.bands[band] = chunk.bands[band] + run(recipe_.bands.at(band).sum.run);
    }
    return chunk;
  }

  /// One run: it begins at `start` on its line, and at `out` in the output.
  struct Run {
    Digits number;
    Value start;
    Value out;
  };

  /// Writes the chunks that start `first` positions into each of the thread's runs.
  void write_column(const Value& first, const Value& first_run) {
    std::optional<Along> fixed;
    if (recipe_.realigns == 0) fixed = along(first, recipe_.lanes, nullptr);
    const Value out_along = Digits(table_, recipe_.along.radix, first)(recipe_.out.along);
    k_.for_range(
        first_run, table_[recipe_.runs], table_[recipe_.run_step], [&](const Value& number) {
          const Digits digits(table_, recipe_.run_radix, number);
          Value exists = yes_;
          for (int i = 0; i < recipe_.limit_count; ++i) {
            const auto& [coordinate, extent] = recipe_.limits.at(i);
            exists = exists & (tile_(coordinate.tile) + digits(coordinate.run) < table_[extent]);
          }
          const Run run{digits, line_origin_ + digits(recipe_.line.coordinate.run),
                        out_origin_ + digits(recipe_.out.run)};
          if (!fixed) return k_.when(exists, [&] { write_realigned(run, first); });
          const Value on_line = run.start + cast(first, run.start.dtype());
          const Value& line = table_[recipe_.line.extent];
          const auto whole = [&] { write(moved(*fixed, digits), run.out + out_along, on_line); };
          k_.when(exists & (on_line < line), [&] {
            if (recipe_.short_chunks == 0) return whole();
            k_.when(on_line + recipe_.lanes <= line, whole, [&] {
              const Value begin = as_signed(first);
              write_part(run, begin, begin, cast(line - run.start, DType::int32));
            });
          });
        });
  }

  void write_realigned(const Run& run, const Value& column) {
    const Value& start = run.start;
    const Value& out = run.out;
    const auto early_at = [&](const Value& offset) {
      return (cast(offset, DType::uint32) + table_[recipe_.phase]) & table_[recipe_.mask];
    };
    const Value first = as_signed(column - early_at(out));
    const Value last = first + recipe_.lanes;
    const Value& length = table_[recipe_.run_length];
    const Value& reach_back = table_[recipe_.reach_back];
    const Value left = as_signed(table_[recipe_.line.extent] - start);
    const Value seam = length - minimum(cast(early_at(out + length), length.dtype()), reach_back);
    const Value begin = -cast(minimum(start, reach_back), DType::int32);
    const Value end = cast(minimum(left, as_signed(seam)), DType::int32);
    k_.when((first >= begin) & (last <= end), [&] { write_at(run, first, recipe_.lanes); },
            [&] { write_part(run, first, maximum(first, begin), minimum(last, end)); });
  }

  /// Writes positions [begin, end) of the chunk at `first`: aligned pieces, then what is left over.
  void write_part(const Run& run, const Value& first, const Value& begin, const Value& end) {
    if (recipe_.short_chunks == 0) return;
    const int piece = edge_piece(recipe_.lanes);
    const auto one = [&](const Value& position) { write_at(run, position, 1); };
    if (piece == 1) return k_.for_range(begin, end, 1, one);
    const Value pieces_begin = minimum(begin + ((first - begin) & (piece - 1)), end);
    const Value pieces_end = maximum(end - ((end - first) & (piece - 1)), pieces_begin);
    const Value covered = pieces_end - pieces_begin;
    k_.for_range(pieces_begin, pieces_end, piece,
                 [&](const Value& position) { write_at(run, position, piece); });
    k_.for_range(begin, end - covered, 1,
                 [&](const Value& i) { one(select(i < pieces_begin, i, i + covered)); });
  }

  /// `position` is signed, and counts from the start of a run whose elements are adjacent.
  void write_at(const Run& run, const Value& position, int lanes) {
    Value staged = bitcast(position, DType::uint32);
    if (recipe_.realigns != 0) staged = staged + table_[recipe_.halo];
    const Value offset = cast(position, run.out.dtype());
    write(along(staged, lanes, &run.number), run.out + offset, run.start + offset);
  }

  void write(const Along& along, const Value& out, const Value& on_line) {
    const int lanes = along.place.lanes();
    const Value address = gpu::element_address(out_, out, signature_.out());
    TracedCall::Chunk chunk{lanes, {}, {}};
    for (std::size_t band = 0; band < along.bands.size(); ++band) {
      chunk.band_bits.push_back(
          band_bits(table_, recipe_.bands.at(band).range, along.place, along.bands[band]));
    }
    const auto compute = [&] {
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        chunk.inputs.push_back(inputs_[i].read(along.place, along.inputs[i]));
      }
      return result_of(call_, chunk, address, recipe_.element_alignment_bytes);
    };
    k_.when(writes_any(signature_, chunk.band_bits, lanes, k_), [&] {
      const int bytes = lanes * size_of(signature_.out());
      if (recipe_.prefetch == Prefetch::each) k_.prefetch(address);
      if (recipe_.prefetch == Prefetch::line_ends) {
        prefetch_beside_gap(address, bytes, on_line == 0,
                            on_line + lanes == table_[recipe_.line.extent]);
      }
      const int alignment = lanes * recipe_.element_alignment_bytes;
      if (lanes < recipe_.lanes || bytes < 4 || !has_constant_outside())
        return k_.store(address, compute(), alignment);
      // Threads on both sides of the band store together, so that they write whole sectors.
      const lang::Variable words(
          bitcast(call_.evaluate(signature_.sides->outside, chunk), DType::uint32));
      k_.when(chunk.band_bits[signature_.sides->band] != 0,
              [&] { words.set(bitcast(compute(), DType::uint32)); });
      k_.store(address, words.get(), alignment);
    });
  }

  [[nodiscard]] bool has_constant_outside() const {
    return signature_.sides && signature_.function[signature_.sides->outside].op == NodeOp::scalar;
  }

  // NOLINTBEGIN(*-ref-data-members): it lives for one call.
  lang::Builder& k_;
  const gpu::TracedTable& table_;
  Value out_;
  TracedCall call_;
  const Signature& signature_;
  const TileRecipe& recipe_;
  // NOLINTEND(*-ref-data-members)
  Value group_;
  Value thread_;
  Digits tile_;
  Value yes_;
  std::vector<StagedInput> inputs_;
  /// At the tile's first position: the output's offset, and the place on the line.
  Value out_origin_;
  Value line_origin_;
};

}  // namespace

void trace_tiles(lang::Builder& k, const gpu::TracedTable& table, const Signature& signature,
                 const TileRecipe& recipe) {
  Tracer(k, table, signature, recipe).trace();
}

}  // namespace restride::map
