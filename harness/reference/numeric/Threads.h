#pragma once

#include "llvm/Support/ThreadPool.h"

#include <atomic>

namespace chert::reference {

/// It starts no thread before it is needed, and leaves none behind, so the caller may still fork.
class Threads {
public:
  /// Calls `task` on the ranges of `step` indices that make up `count`.
  void forRanges(int64_t count, int64_t step, llvm::function_ref<void(int64_t, int64_t)> task) {
    std::atomic<int64_t> next = 0;
    auto work = [&] {
      for (int64_t first = 0; (first = next.fetch_add(step)) < count;)
        task(first, std::min(count, first + step));
    };
    for (int64_t more = std::min<int64_t>(pool.getMaxConcurrency(), count / step) - 1; more > 0;
         --more)
      pool.async(work);
    work();
    pool.wait();
  }

private:
  llvm::DefaultThreadPool pool;
};

} // namespace chert::reference
