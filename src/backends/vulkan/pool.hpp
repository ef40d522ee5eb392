// Device memory. The queue runs in order, so what is released can be handed out again at once.
#pragma once

#include <list>
#include <map>
#include <set>

#include "backends/vulkan/queue.hpp"

namespace restride::vulkan {

/// Many threads may use it at once.
class Pool {
 public:
  struct Place {
    VkBuffer buffer;
    std::size_t offset_bytes;
  };

  explicit Pool(Queue& queue);

  /// Throws an Error of kind `memory` if there is none, even after all unused memory is given back.
  std::uint64_t allocate(std::size_t bytes);
  void release(std::uint64_t address);
  /// Refuses a range that is not within one block.
  Place find(std::string_view op, std::uint64_t address, std::size_t bytes);
  /// Host memory that kernels can write, by its two addresses. It is never released.
  std::pair<std::byte*, std::uint64_t> map(std::size_t bytes);

 private:
  using Rooms = std::set<std::pair<std::size_t, std::uint64_t>>;

  /// One allocation, cut into equal slots.
  struct Block {
    std::shared_ptr<const Allocation> allocation;
    std::size_t bytes;
    std::size_t slot_bytes;
    std::vector<std::uint64_t> free_slots;
    /// Its place in idle_, if it is there.
    std::list<std::uint64_t>::iterator idle_place;
    /// Its entries of with_room_ and idle_ while they are not there: releasing must not allocate.
    Rooms::node_type room_entry;
    std::list<std::uint64_t> idle_entry;

    [[nodiscard]] bool is_idle() const { return free_slots.size() * slot_bytes == bytes; }
  };

  Block& block_with_room(std::size_t slot_bytes);
  Block& add_block(std::size_t slot_bytes);
  void add_idle(Block& block);
  /// Gives back the blocks that have been idle longest.
  void trim(std::size_t kept_bytes);

  Queue* queue_;
  std::size_t capacity_bytes_;
  std::mutex mutex_;
  /// By address, downwards, so that lower_bound finds the one that holds an address.
  std::map<std::uint64_t, Block, std::greater<>> blocks_;
  /// The slot size and address of each block that has a free slot.
  Rooms with_room_;
  /// The addresses of the blocks that are wholly free, in the order in which they became so.
  std::list<std::uint64_t> idle_;
  std::size_t held_bytes_ = 0;
  std::size_t idle_bytes_ = 0;
  /// For map(). The last is free below `unmapped_bytes_`.
  std::vector<Allocation> mapped_;
  std::size_t unmapped_bytes_ = 0;
};

}  // namespace restride::vulkan
