//===- ImageLayouts.h - Which images are channels-last ----------*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_PASSES_IMAGELAYOUTS_H
#define FUSER_LIB_KERNELS_PASSES_IMAGELAYOUTS_H

#include "fuser/Dialect/Extents.h"
#include "fuser/Dialect/Ops.h"
#include "fuser/Support/Target.h"
#include "fuser/Transforms/WeightMakeup.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace fuser {

/// Whether `value` has several channels and several pixels, and so two layouts.
bool hasLayouts(mlir::Value value);

/// Chooses the order in memory of the images between convolutions.
///
/// Only a convolution on the tensor cores reads one layout and writes the other
/// for nothing. Images that any other op joins form a *region* with one layout,
/// for which their producers and users vote with the elements that they would
/// otherwise move again.
class ImageLayouts {
public:
  ImageLayouts(mlir::func::FuncOp function, const ExtentAnalysis &extents,
               const Target &target);

  bool isChannelsLast(mlir::Value images) const {
    return channelsLast.contains(images);
  }

  /// Whether `op` works in either layout, and keeps the one that it is given.
  bool keepsLayout(mlir::Operation *op) const;
  bool isOnTensorCores(mlir::Operation *op) const;
  /// Whether `op` is a product if its input and its result are channels-last.
  bool isProduct(mlir::Operation *op) const { return products.contains(op); }
  /// Whether that product's rows are windows, rather than pixels.
  bool hasWindows(mlir::Operation *op) const { return products.lookup(op); }

private:
  void visit(mlir::Operation *op);
  void visitConvolution(ConvOp conv);
  /// A positive `share` of its elements is for channels-last.
  void vote(mlir::Value images, double share);
  double count(mlir::Value images) const;

  const ExtentAnalysis &extents;
  const Target &target;
  WeightMakeup makeup;
  llvm::DenseMap<mlir::Operation *, bool> products;
  llvm::EquivalenceClasses<mlir::Value> regions;
  llvm::DenseMap<mlir::Value, double> votes;
  /// What a convolution reads or writes. Other tensors may not be images.
  llvm::DenseSet<mlir::Value> convolved;
  llvm::DenseSet<mlir::Value> channelsLast;
};

} // namespace fuser

#endif // FUSER_LIB_KERNELS_PASSES_IMAGELAYOUTS_H
