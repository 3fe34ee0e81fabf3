//===- AttentionMoves.h - Attention in random spellings ---------*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_ATTENTIONMOVES_H
#define FUSER_TEST_RANDOM_ATTENTIONMOVES_H

#include "MaskMoves.h"

namespace fuser::test {

class AttentionMoves : protected MaskMoves {
protected:
  using MaskMoves::MaskMoves;

  /// Starts the model. It is refused if its random sizes are too large.
  void addAttention();

private:
  int64_t pickLength(int64_t bound);
  void chooseSizes(bool isProjected);
  void openSize(const std::string &name, int64_t &size);
  /// The batch, if there is one, and then `sizes`.
  Shape withBatch(llvm::ArrayRef<int64_t> sizes) const;
  Shape getScoreShape() const;

  void declareOperands();
  void projectOperands();
  Node project(const Node &input, int64_t width);
  Node splitHeads(const Node &input, int64_t length, int64_t count,
                  int64_t size);
  Node rotate(Node input, int64_t length);
  Node repeatHeads(const Node &input);

  /// A number that hides a score, or nearly does.
  double pickHidden();
  Node makeAdditiveMask(llvm::ArrayRef<int64_t> shape, DType maskType);
  void addOperator();
  void addWrittenOut();
  Node multiply(const Node &lhs, const Node &rhs);
  void changeScores();
  void addSoftmax();
  /// Makes weights that a kernel for attention may not be able to take.
  void addLookalike();
  void joinHeads();

  DType type = DType::F32;
  Shape batch;
  /// Without heads, tensors have no dimension for them.
  bool hasHeads = true, isSelf = true;
  int64_t heads = 1, sharedHeads = 1, queries = 1, keys = 1, depth = 1,
          valueDepth = 1;
  Node query, key, value;
};

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_ATTENTIONMOVES_H
