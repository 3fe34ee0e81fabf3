//===- AffineRegion.h - Linear maps from products to a root -----*- C++ -*-===//

#ifndef FUSER_TRANSFORMS_RULES_AFFINEREGION_H
#define FUSER_TRANSFORMS_RULES_AFFINEREGION_H

#include "AffineForm.h"

namespace fuser::rules {

/// The operands in which `op` is an affine map, if any.
llvm::SmallVector<mlir::Value, 2> getAffineOperands(mlir::Operation *op,
                                                    const Facts &facts);

/// Whether `op` multiplies or divides, and not by a number.
bool scalesByTensor(mlir::Operation *op);

/// The ops that lead from products to some roots, and are all affine.
class AffineRegion {
public:
  /// How far the region goes on from a product that is no root.
  enum class Depth : uint8_t { Stop, ThroughUnsharedInputs, ThroughAllInputs };

  struct Options {
    Depth depth = Depth::Stop;
    /// Whether to take in ops that have users outside the region. Those stay,
    /// so their work is not saved.
    bool takesSharedOps = false;
    /// Whether to go on past a scale that is a tensor.
    bool takesTensorScales = true;
  };

  AffineRegion(llvm::ArrayRef<mlir::Operation *> roots, const Facts &facts,
               Options options);

  /// Whether `value` is an affine map of a product in the region.
  bool comesFromProduct(mlir::Value value) const {
    return ops.contains(value.getDefiningOp());
  }

  /// Those that are no roots.
  llvm::SmallVector<mlir::Operation *> getProducts() const;

  /// How many operands in the region come from a product.
  size_t countLinks() const;

  /// Whether two paths in the region meet in one value.
  bool hasFork() const { return countLinks() > ops.size(); }

  /// A use from outside of a value that is no root's, or null.
  mlir::OpOperand *findOutsideUse() const;

  /// The form of a root's result. Fails if the root's map cannot be moved.
  std::optional<AffineForm> expand(mlir::Operation *root,
                                   AlgebraBuilder &builder) const;

private:
  llvm::SmallVector<mlir::Value, 2> findSources(mlir::Operation *op) const;

  const Facts &facts;
  Options options;
  llvm::SmallVector<mlir::Operation *, 1> roots;
  /// The operands to follow from each op, as of before any ops were built.
  llvm::SmallDenseMap<mlir::Operation *, llvm::SmallVector<mlir::Value, 2>>
      sources;
  /// Without the roots.
  llvm::SmallSetVector<mlir::Operation *, 8> ops;

  class Expander;
};

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_AFFINEREGION_H
