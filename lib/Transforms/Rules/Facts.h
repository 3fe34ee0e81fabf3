//===- Facts.h - What the rules know about a function -----------*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_FACTS_H
#define FUSER_TRANSFORMS_RULES_FACTS_H

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Schedule/Flops.h"
#include "fuser/Support/Target.h"

namespace fuser::rules {

/// What some ops add to each call.
struct Cost {
  double flops = 0;
  /// In units of the time to move one byte.
  double time = 0;

  Cost &operator+=(Cost other) {
    flops += other.flops;
    time += other.time;
    return *this;
  }

  /// The two measures must agree, so that the gain holds on any machine. A gain
  /// must be more than the rounding of the sums.
  bool isCheaperThan(Cost other) const {
    return time < other.time * (1 - 1e-12) && flops <= other.flops;
  }
};

/// Which f32 ops the back end may round to 11 bits.
struct Tf32Use {
  bool products = false, convolutions = false;
};

inline constexpr llvm::StringLiteral kSharedRounding =
    "another layer shares the weight, and its rounding to TF32";

/// The analyses of one function, kept current as the rules change it.
class Facts {
public:
  Facts(mlir::func::FuncOp function, const ProductRates &rates, Tf32Use tf32)
      : allowsTf32(tf32.products), allowsTf32InConvolutions(tf32.convolutions),
        rates(rates), parameters(function), work(function) {}

  /// Takes in an op that was added or changed.
  void update(mlir::Operation *op) {
    parameters.update(op);
    work.update(op);
  }

  bool isParameter(mlir::Value value) const {
    return parameters.isParameter(value);
  }
  bool isInPrepare(mlir::Operation *op) const {
    return op->getNumResults() > 0 && isParameter(op->getResult(0));
  }
  double countElements(mlir::Value value) const {
    return work.countElements(value);
  }

  /// Whether a product this wide runs as plain sums, which read f32 weights
  /// beside an input of any type.
  bool areFewColumns(int64_t columns) const {
    return mlir::ShapedType::isStatic(columns) && columns <= rates.fewColumns;
  }

  /// Whether TF32 may round the weight of one of these products or convolutions
  /// alike in another. That cancels in their difference, unless one collapses.
  bool sharesRoundedWeight(llvm::ArrayRef<mlir::Operation *> layers) const;

  /// The cost model. Work on parameters is free.
  Cost getCost(mlir::Operation *op) const;

  /// Whether `softmax` has a product of two inputs on both sides.
  bool isInAttention(SoftmaxOp softmax) const;

  /// If `product` is one of an attention's, the time that their one kernel
  /// saves over the ops' own costs.
  double getAttentionGain(ContractionOpInterface product) const;

  /// Whether a large f32 product may round its operands to 11 bits.
  const bool allowsTf32;
  const bool allowsTf32InConvolutions;
  const ProductRates rates;

private:
  double getRate(ContractionOpInterface product) const;
  double getRate(ConvOp conv) const;

  ParameterAnalysis parameters;
  WorkCounter work;
};

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_FACTS_H
