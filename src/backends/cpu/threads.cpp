#include "backends/cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <new>
#include <sstream>
#include <string>

#include "backends/cpu/workspace.hpp"
#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "restride/runtime.hpp"

namespace restride {
namespace {

constexpr int max_threads = 256;

/// Whether this process was forked and has not called exec since. Only Linux tells, and only its
/// libgomp needs to know.
bool born_of_fork() {
  constexpr unsigned forked_without_exec = 0x40;  // PF_FORKNOEXEC
  constexpr int fields_before_flags = 6;          // Counted from the end of the program's name.
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < fields_before_flags; ++i) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

struct Settings {
  /// A forked child inherits libgomp's pool without its threads, and would wait for them forever.
  std::atomic<bool> forked{false};
  std::atomic<int> limit{0};
};

Settings& settings() {
  static constinit Settings instance;
  return instance;
}

// At load, since the parent may fork before our first call, or may have forked already.
[[gnu::constructor]] void watch_for_forks() {
  settings().forked = born_of_fork();
  pthread_atfork(nullptr, nullptr, [] { settings().forked = true; });
}

/// The items of one thread's share that nobody has taken.
struct alignas(64) Share {  // Left uninitialised: only those in use are set.
  std::int64_t next;
  std::int64_t end;
};

bool has_workspace() {
  try {
    cpu::Workspace::reserve();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

void set_num_threads(int count) {
  if (count < 0) {
    refuse(ErrorKind::value, "set_num_threads",
           "the count must not be negative, but is {}; pass 0 to follow OpenMP's setting", count);
  }
  settings().limit = count;
}

int num_threads() {
  if (settings().forked) return 1;
  const int limit = settings().limit;
  return std::min(limit > 0 ? limit : omp_get_max_threads(), max_threads);
}

void cpu::run_in_parallel(std::int64_t count, std::int64_t grain, RangeBody body,
                          const void* context) {
  Workspace::reserve();
  const int team = num_threads();
  if (team == 1 || omp_in_parallel() != 0) {
    body(context, 0, count);
    return;
  }
  const int workers = static_cast<int>(std::min<std::int64_t>(team, ceil_div(count, grain)));
  std::array<Share, max_threads> storage;
  Share* const shares = storage.data();
  for (int i = 0; i < workers; ++i) shares[i] = {count * i / workers, count * (i + 1) / workers};

  // The whole team starts even for few workers: libgomp ends the threads that a team leaves out.
#pragma omp parallel num_threads(team)
  {
    const int self = omp_get_thread_num();
    // A thread that is out of memory leaves its share to the others.
    const bool works = self < workers && has_workspace();
    for (int i = 0; works && i < workers; ++i) {
      Share& share = shares[(self + i) % workers];
      const std::atomic_ref next(share.next);
      while (next.load(std::memory_order_relaxed) < share.end) {
        const std::int64_t begin = next.fetch_add(grain, std::memory_order_relaxed);
        if (begin < share.end) body(context, begin, std::min(begin + grain, share.end));
      }
    }
  }
}

}  // namespace restride
