#include "backends/vulkan/staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/vulkan/tuning.hpp"

namespace restride::vulkan {
namespace {

constexpr std::size_t piece_bytes = tuning::staging_bytes;

/// The piece of `total` bytes that starts at `first`.
struct Piece {
  Piece(std::size_t first, std::size_t total)
      : staged(first % (2 * piece_bytes)), bytes(std::min(piece_bytes, total - first)) {}

  std::size_t staged;
  std::size_t bytes;
};

}  // namespace

Staging::Staging(Queue& queue)
    : queue_(&queue), pieces_(queue.adapter(), queue.device(), 2 * piece_bytes, Placement::host) {}

void Staging::upload(Pool::Place to, std::span<const std::byte> from) {
  const std::scoped_lock lock(mutex_);
  queue_->wait(last_);
  for (std::size_t first = 0; first < from.size(); first += piece_bytes) {
    const auto [staged, bytes] = Piece(first, from.size());
    std::memcpy(pieces_.on_host() + staged, &from[first], bytes);
    const Ticket sent =
        queue_->copy(to.buffer, pieces_.buffer(), {staged, to.offset_bytes + first, bytes});
    queue_->wait(std::exchange(last_, sent));
  }
  queue_->wait(last_);
}

void Staging::download(std::span<std::byte> to, Pool::Place from) {
  const std::scoped_lock lock(mutex_);
  const auto ask_for = [&](std::size_t first) {
    const auto [staged, bytes] = Piece(first, to.size());
    last_ = queue_->copy(pieces_.buffer(), from.buffer, {from.offset_bytes + first, staged, bytes});
  };
  ask_for(0);
  for (std::size_t first = 0; first < to.size(); first += piece_bytes) {
    const Ticket wanted = last_;
    if (first + piece_bytes < to.size()) ask_for(first + piece_bytes);
    queue_->wait(wanted);
    const auto [staged, bytes] = Piece(first, to.size());
    std::memcpy(&to[first], pieces_.on_host() + staged, bytes);
  }
}

}  // namespace restride::vulkan
