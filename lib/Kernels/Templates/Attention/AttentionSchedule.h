//===- AttentionSchedule.h - Attention's tiles ------------------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_ATTENTIONSCHEDULE_H
#define FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_ATTENTIONSCHEDULE_H

#include "fuser/Dialect/Extents.h"
#include "fuser/KernelDialect/AttentionOps.h"
#include "fuser/Support/Target.h"

namespace fuser {

/// The f16 terms of the operands of each product.
struct AttentionTerms {
  int64_t keys = 1, values = 1;
};

struct AttentionProblem {
  AttentionProblem(AttentionOp op, AttentionTerms terms,
                   const ExtentAnalysis &extents);
  /// For an op that has its planes.
  AttentionProblem(AttentionOp op, const ExtentAnalysis &extents);

  int64_t countPieces() const {
    return llvm::divideCeilSigned(width, pieceWidth);
  }

  /// The sums that a score is added up in, which keeps their truncation small.
  int64_t countScoreParts() const;
  /// The most steps of 16 channels that one of them takes.
  int64_t countPartSteps() const;

  /// What a consumer's thread spends on scores, weights and sums.
  int64_t countRegisters(int64_t keysOfTile) const;

  /// Before they are cut into shares. Open queries each count as a tile.
  Size countJobs() const;

  /// The dimensions of the heads, and their product.
  Extents batch;
  Size heads, queries, keys;
  /// The channels of a key and of a value, and those of a value in one job.
  int64_t depth, width, pieceWidth;
  AttentionTerms terms;
  bool isScaled, skipsTiles;
  /// Any other score function may need the registers of the weights, or call a
  /// subroutine, which no product may span.
  bool hasLightScores;
  /// What a survey has fixed, or 0.
  int64_t tileKeys;
};

/// docs/attention.md explains the numbers.
struct AttentionSchedule {
  int64_t tileKeys = 0, querySlots = 0, stages = 0, bandHeads = 0, shares = 0,
          blocks = 0;

  template <typename Visit>
  void visit(Visit each) {
    each("tile_keys", tileKeys);
    each("query_slots", querySlots);
    each("stages", stages);
    each("band_heads", bandHeads);
    each("shares", shares);
    each("blocks", blocks);
  }

  int64_t getSharedBytes(const AttentionProblem &problem) const;
};

/// Keeps the numbers of `fixed` that are not 0. Without any, there is always a
/// schedule.
std::optional<AttentionSchedule>
scheduleAttention(const AttentionProblem &problem,
                  const ExtentAnalysis &extents, const Target &target,
                  const AttentionSchedule &fixed = {});

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_ATTENTION_ATTENTIONSCHEDULE_H
