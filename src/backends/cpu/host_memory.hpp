// Host memory for results and temporaries. Page faults are most of the cost of a large new array.
#pragma once

#include <cstddef>

namespace restride::cpu {

/// Memory aligned to a cache line or more, on huge pages if it is large. Null if there is none.
[[nodiscard]] std::byte* allocate(std::size_t bytes);

/// Like allocate(), but zeroed. The pages of a large block cost nothing until they are touched, so
/// it suits a result of which little is written.
[[nodiscard]] std::byte* allocate_zeroed(std::size_t bytes);

/// Frees what either function gave. Null is allowed.
///
/// Up to four large blocks, 1 GiB in all, stay mapped for the next allocate() of a similar size,
/// which then faults no page in. The system takes back the pages of one over 32 MiB whenever it
/// needs them, and all are freed before a new large block is made.
void deallocate(void* memory) noexcept;

/// Asks for huge pages under memory that is about to be written for the first time, whoever
/// allocated it. It does nothing for a small range.
void advise_huge_pages(void* memory, std::size_t bytes) noexcept;

}  // namespace restride::cpu
