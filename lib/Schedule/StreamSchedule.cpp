//===- StreamSchedule.cpp - Threads for the memory-bound kernels ----------===//

#include "fuser/Schedule/StreamSchedule.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace fuser;
using llvm::divideCeilSigned;

constexpr int64_t kWarp = 32;
constexpr int64_t kUsualThreads = 256;
/// Larger blocks would leave a thread fewer than 128 registers.
constexpr int64_t kMaxThreads = 512;
/// Of those registers, how many can hold a row.
constexpr int64_t kMaxKeptWords = 100;

static int64_t roundUpToPowerOfTwo(int64_t value) {
  return llvm::PowerOf2Ceil(std::max<int64_t>(value, 1));
}

RowSchedule fuser::scheduleRows(const StreamProblem &problem,
                                const Target &target) {
  int64_t vectors = divideCeilSigned(problem.length, problem.width);
  // Many loads in flight hide memory's latency, unless rows are so few that
  // more threads do it better.
  bool hasFewRows =
      problem.outer * vectors < target.multiprocessors * kMaxThreads * 8;
  int64_t wantedSlots =
      hasFewRows
          ? 2
          : std::clamp(32 / std::max(problem.keptWords, 1) / problem.width, 2,
                       8);
  int64_t lanes = divideCeilSigned(vectors, wantedSlots);
  // A row's threads read at least a cache line together.
  lanes =
      std::max(lanes, std::min(vectors, kWarp / std::min(problem.width, 4)));
  lanes = lanes <= kWarp
              ? roundUpToPowerOfTwo(lanes)
              : std::min<int64_t>(llvm::alignTo(lanes, kWarp), kMaxThreads);

  int64_t slots = divideCeilSigned(vectors, lanes);
  bool fits = problem.keptWords == 0
                  ? slots <= 8
                  : slots * problem.width * problem.keptWords <= kMaxKeptWords;
  return {
      .threads = static_cast<int>(lanes <= kWarp ? kUsualThreads / 2 : lanes),
      .lanes = static_cast<int>(lanes),
      .slots = fits && !problem.hasDynamicLength ? static_cast<int>(slots) : 0};
}

ColumnSchedule fuser::scheduleColumns(const StreamProblem &problem,
                                      const Target &target) {
  int64_t vectors = divideCeilSigned(problem.inner, problem.width);
  // Strips one cache line wide make the most blocks.
  int64_t lanes = std::min(roundUpToPowerOfTwo(vectors),
                           kWarp / std::min(problem.width, 4));
  bool hasFewBlocks = problem.outer * divideCeilSigned(vectors, lanes) <
                      4 * target.multiprocessors;
  int64_t threads = hasFewBlocks ? kMaxThreads : kUsualThreads;
  int64_t depth =
      std::min(threads / lanes, roundUpToPowerOfTwo(problem.length / 8));
  lanes = std::min(roundUpToPowerOfTwo(vectors),
                   std::max(lanes, kUsualThreads / depth));
  return {.threads = static_cast<int>(lanes * depth),
          .lanes = static_cast<int>(lanes)};
}

int64_t fuser::chooseReductionRun(const StreamProblem &problem,
                                  const Target &target) {
  // Below this many elements, a block ends sooner than a second kernel starts.
  constexpr int64_t kLongBlock = 64 << 10;
  int64_t strip = std::min(problem.inner, kWarp);
  int64_t blocks = problem.outer * divideCeilSigned(problem.inner, kWarp);
  if (problem.hasDynamicLength || blocks == 0 ||
      blocks >= target.multiprocessors * 3 / 4 ||
      problem.length * strip <= kLongBlock)
    return 0;
  int64_t runs = divideCeilSigned(4 * target.multiprocessors, blocks);
  return roundUpToPowerOfTwo(
      std::max(problem.length / runs, kLongBlock / 8 / strip));
}
