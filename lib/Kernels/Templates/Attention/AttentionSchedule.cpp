//===- AttentionSchedule.cpp - Attention's tiles --------------------------===//

#include "AttentionSchedule.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Dialect/Shapes.h"

using namespace mlir;
using namespace fuser;
using llvm::divideCeilSigned;

/// The widths that sm90/wgmma.cuh has, from 16 on.
constexpr std::array<int64_t, 10> kWidths{16, 32,  48,  64,  80,
                                          96, 112, 128, 192, 256};
constexpr int64_t kMaxTileKeys = 128;
/// With one block in a multiprocessor and with two: its shared memory, and what
/// a consumer's thread can spend on scores, weights and sums.
constexpr std::array<int64_t, 2> kSharedBytes{kMaxSharedBytes,
                                              kHalfSharedBytes},
    kMaxTileRegisters{192, 64};
/// With fewer stages the loads of a tile wait for the products of the last.
constexpr int64_t kEnoughStages = 4, kMaxStages = 8;
/// A tile takes about as long as so many more keys would.
constexpr int64_t kTileOverhead = 32;
/// The keys and values that stay in L2 while queries and results pass through.
constexpr int64_t kBandBytes = 16 << 20;
/// Joining shares takes about as long as so many keys do.
constexpr int64_t kMinShareKeys = 256;
/// Each warp of such a job has a counter.
constexpr int64_t kMaxShares = 16, kMaxSharedJobs = 256;

AttentionProblem::AttentionProblem(AttentionOp op, AttentionTerms terms,
                                   const ExtentAnalysis &extents)
    : batch(extents.getShape(op)), queries(batch[op.getQueryDim()]),
      keys(extents.getShape(op.getKey()).end()[-2]),
      depth(shapeOf(op.getKey()).back()), width(batch.pop_back_val().constant),
      terms(terms), isScaled(elementTypeOf(op.getKey()).isF32()),
      skipsTiles(op.getCausal() || op.getSurvey()),
      hasLightScores(ScoreGain::of(op.getFunction()).gain > 0 &&
                     llvm::none_of(op.getTerms(), holdsIntegers)),
      tileKeys(static_cast<int64_t>(op.getTileKeys().value_or(0))) {
  batch.erase(batch.begin() + op.getQueryDim());
  heads = multiply(batch);
  // Two terms need two sets of sums.
  int64_t pieces = divideCeilSigned(width * terms.values, kWidths.back());
  pieceWidth = *llvm::lower_bound(kWidths, divideCeilSigned(width, pieces));
}

AttentionProblem::AttentionProblem(AttentionOp op,
                                   const ExtentAnalysis &extents)
    : AttentionProblem(op,
                       {std::max<int64_t>(op.getKeyPlanes().size(), 1),
                        std::max<int64_t>(op.getValuePlanes().size(), 1)},
                       extents) {}

int64_t AttentionProblem::countScoreParts() const {
  constexpr int64_t kPartChannels = 64;
  return terms.values == 2 ? divideCeilSigned(depth, kPartChannels) : 1;
}

int64_t AttentionProblem::countPartSteps() const {
  return divideCeilSigned(depth, 16 * countScoreParts());
}

int64_t AttentionProblem::countRegisters(int64_t keysOfTile) const {
  int64_t scores = keysOfTile / 2, sums = pieceWidth / 2;
  // The second set of sums is free while the scores are in parts.
  return scores + scores * terms.values / 2 + sums +
         std::max((terms.values - 1) * sums, (countScoreParts() - 1) * scores);
}

Size AttentionProblem::countJobs() const {
  Size tiles =
      queries.isStatic()
          ? Size(divideCeilSigned(queries.constant, SurveyOp::kTileQueries))
          : queries;
  return heads * tiles * countPieces();
}

/// Returns 0 if it cannot have the shares that are `wanted`.
static int64_t chooseShares(const AttentionProblem &problem,
                            const Target &target, int64_t wanted) {
  Size jobs = problem.countJobs();
  int64_t most =
      jobs.isStatic() && jobs.constant <= kMaxSharedJobs ? kMaxShares : 1;
  if (wanted > 0)
    return wanted <= most ? wanted : 0;
  // An open length may grow, as that of a cache does.
  int64_t worthwhile = problem.keys.isStatic()
                           ? problem.keys.constant / kMinShareKeys
                           : kMaxShares;
  return std::clamp<int64_t>(
      std::min(target.multiprocessors / std::max<int64_t>(jobs.constant, 1),
               worthwhile),
      1, most);
}

/// Small heads are bound by the latency of their softmax, which the warps of a
/// second block hide.
static int64_t chooseBlocks(const AttentionProblem &problem,
                            const ExtentAnalysis &extents, const Target &target,
                            const AttentionSchedule &fixed) {
  constexpr int64_t kMaxChannels = 32, kMaxKeys = 64;
  if (problem.isScaled || !problem.hasLightScores ||
      std::max(problem.depth, problem.width) > kMaxChannels ||
      std::max(fixed.tileKeys, problem.tileKeys) > kMaxKeys)
    return 1;
  int64_t jobs = extents.estimate(problem.heads) *
                 divideCeilSigned(extents.estimate(problem.queries),
                                  SurveyOp::kTileQueries);
  return fixed.blocks == 2 ||
                 (fixed.blocks == 0 && jobs > target.multiprocessors)
             ? 2
             : 1;
}

int64_t
AttentionSchedule::getSharedBytes(const AttentionProblem &problem) const {
  int64_t queryLines =
      divideCeilSigned(problem.depth, problem.isScaled ? 32 : 64);
  int64_t stageLines =
      std::max(problem.terms.keys * divideCeilSigned(problem.depth, 64),
               problem.terms.values * divideCeilSigned(problem.pieceWidth, 64));
  int64_t lines = querySlots * queryLines * SurveyOp::kTileQueries +
                  stages * stageLines * tileKeys;
  // The units, jobs, tiles and barriers.
  int64_t rest = querySlots * (4 * problem.depth + 40) +
                 (querySlots + 1) * 4 * problem.width + stages * 24;
  return lines * kLineBytes + divideCeilSigned(rest, 1024) * 1024;
}

std::optional<AttentionSchedule>
fuser::scheduleAttention(const AttentionProblem &problem,
                         const ExtentAnalysis &extents, const Target &target,
                         const AttentionSchedule &fixed) {
  auto allows = [](int64_t wanted, int64_t number) {
    return wanted == 0 || wanted == number;
  };
  int64_t keys = std::max<int64_t>(extents.estimate(problem.keys), 1);
  int64_t headBytes = keys * 2 *
                      (problem.depth * problem.terms.keys +
                       problem.width * problem.terms.values);
  int64_t bandHeads =
      fixed.bandHeads > 0  ? std::min(fixed.bandHeads, kBandBytes)
      : problem.skipsTiles ? std::max<int64_t>(kBandBytes / headBytes, 1)
                           : 1;

  int64_t shares = chooseShares(problem, target, fixed.shares);
  if (shares == 0)
    return std::nullopt;

  std::optional<AttentionSchedule> best;
  auto rank = [&](const AttentionSchedule &schedule) {
    return std::tuple(schedule.stages > 2,
                      -divideCeilSigned(keys, schedule.tileKeys) *
                          (schedule.tileKeys + kTileOverhead) *
                          (schedule.stages < kEnoughStages ? 5 : 4),
                      schedule.querySlots, schedule.stages);
  };
  int64_t blocks = chooseBlocks(problem, extents, target, fixed);
  for (int64_t tileKeys : kWidths) {
    if (tileKeys > kMaxTileKeys ||
        problem.countRegisters(tileKeys) > kMaxTileRegisters[blocks - 1] ||
        !allows(fixed.tileKeys, tileKeys) ||
        !allows(problem.tileKeys, tileKeys))
      continue;
    for (int64_t slots : {1, 2}) {
      for (int64_t stages : llvm::seq_inclusive<int64_t>(2, kMaxStages)) {
        AttentionSchedule schedule{tileKeys,  slots,  stages,
                                   bandHeads, shares, blocks};
        if (allows(fixed.querySlots, slots) && allows(fixed.stages, stages) &&
            schedule.getSharedBytes(problem) <= kSharedBytes[blocks - 1] &&
            (!best || rank(schedule) > rank(*best)))
          best = schedule;
      }
    }
  }
  return best;
}
