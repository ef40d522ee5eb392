#include "backends/vulkan/pool.hpp"

#include <algorithm>
#include <bit>

#include "backends/vulkan/tuning.hpp"
#include "core/fail.hpp"

namespace restride::vulkan {
namespace {

constexpr std::size_t least_slot_bytes = 256;

std::size_t slot_bytes_for(std::size_t bytes) {
  if (bytes <= tuning::block_bytes) return std::bit_ceil(std::max(bytes, least_slot_bytes));
  return (bytes + tuning::block_bytes - 1) / tuning::block_bytes * tuning::block_bytes;
}

}  // namespace

Pool::Pool(Queue& queue) : queue_(&queue), capacity_bytes_(device_memory_bytes(queue.adapter())) {}

std::uint64_t Pool::allocate(std::size_t bytes) {
  const Capabilities& caps = queue_->adapter().capabilities;
  const std::size_t most = std::min<std::size_t>(caps.max_buffer_bytes, capacity_bytes_) /
                           tuning::block_bytes * tuning::block_bytes;
  if (bytes > most) {
    refuse(ErrorKind::memory, "vulkan",
           "could not allocate {} bytes: a buffer on {} has at most {}", bytes, caps.name, most);
  }
  const std::scoped_lock lock(mutex_);
  Block& block = block_with_room(slot_bytes_for(bytes));
  if (block.is_idle()) {
    block.idle_entry.splice(block.idle_entry.end(), idle_, block.idle_place);
    idle_bytes_ -= block.bytes;
  }
  const std::uint64_t address = block.free_slots.back();
  block.free_slots.pop_back();
  if (block.free_slots.empty()) {
    block.room_entry = with_room_.extract({block.slot_bytes, block.allocation->address()});
  }
  return address;
}

void Pool::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  Block& block = blocks_.lower_bound(address)->second;
  block.free_slots.push_back(address);
  with_room_.insert(std::move(block.room_entry));
  if (!block.is_idle()) return;
  add_idle(block);
  try {
    trim(capacity_bytes_ / tuning::idle_share);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a later release trims.
  }
}

Pool::Place Pool::find(std::string_view op, std::uint64_t address, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = blocks_.lower_bound(address); found != blocks_.end()) {
    const auto& [start, block] = *found;
    if (bytes <= block.bytes && address - start <= block.bytes - bytes) {
      return {block.allocation->buffer(), address - start};
    }
  }
  refuse(ErrorKind::value, op, "the {} bytes at {:#x} are not in a buffer on {}", bytes, address,
         queue_->adapter().capabilities.name);
}

std::pair<std::byte*, std::uint64_t> Pool::map(std::size_t bytes) {
  const std::size_t slot_bytes = slot_bytes_for(bytes);
  const std::scoped_lock lock(mutex_);
  if (slot_bytes > unmapped_bytes_) {
    const std::size_t block_bytes = std::max(slot_bytes, tuning::block_bytes);
    mapped_.emplace_back(queue_->adapter(), queue_->device(), block_bytes, Placement::host);
    unmapped_bytes_ = block_bytes;
  }
  unmapped_bytes_ -= slot_bytes;
  return {mapped_.back().on_host() + unmapped_bytes_, mapped_.back().address() + unmapped_bytes_};
}

Pool::Block& Pool::block_with_room(std::size_t slot_bytes) {
  const auto found = with_room_.lower_bound({slot_bytes, 0});
  if (found != with_room_.end() && found->first <= slot_bytes + (slot_bytes / 4)) {
    return blocks_.at(found->second);
  }
  try {
    return add_block(slot_bytes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
  }
  trim(0);
  queue_->finish();
  return add_block(slot_bytes);
}

Pool::Block& Pool::add_block(std::size_t slot_bytes) {
  const std::size_t bytes = std::max(slot_bytes, tuning::block_bytes);
  // Past its heap a driver may fall back on host memory, or fail only when the work runs.
  if (bytes > capacity_bytes_ - held_bytes_) {
    refuse(ErrorKind::memory, "vulkan",
           "could not allocate {} bytes: out of device memory, with {} of {} bytes in use",
           slot_bytes, held_bytes_, capacity_bytes_);
  }
  Block block{.allocation = std::make_shared<Allocation>(queue_->adapter(), queue_->device(), bytes,
                                                         Placement::device),
              .bytes = bytes,
              .slot_bytes = slot_bytes};
  const std::uint64_t start = block.allocation->address();
  ensure(start % 64 == 0, "the driver gave a buffer that is not aligned");
  for (std::size_t end = bytes; end > 0; end -= slot_bytes) {
    block.free_slots.push_back(start + end - slot_bytes);
  }
  Rooms room{{slot_bytes, start}};
  block.idle_entry = {start};
  Block& added = blocks_.emplace(start, std::move(block)).first->second;
  held_bytes_ += bytes;
  with_room_.merge(room);
  add_idle(added);
  return added;
}

void Pool::add_idle(Block& block) {
  block.idle_place = block.idle_entry.begin();
  idle_.splice(idle_.end(), block.idle_entry);
  idle_bytes_ += block.bytes;
}

void Pool::trim(std::size_t kept_bytes) {
  while (idle_bytes_ > kept_bytes) {
    queue_->keep(blocks_.at(idle_.front()).allocation);
    const auto oldest = blocks_.extract(idle_.front());
    const Block& block = oldest.mapped();
    idle_.pop_front();
    with_room_.erase({block.slot_bytes, oldest.key()});
    idle_bytes_ -= block.bytes;
    held_bytes_ -= block.bytes;
  }
}

}  // namespace restride::vulkan
