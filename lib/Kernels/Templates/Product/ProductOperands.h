//===- ProductOperands.h - The arguments of product/operand.cuh -*- C++ -*-===//

#ifndef FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTOPERANDS_H
#define FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTOPERANDS_H

#include "ProductSchedule.h"
#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/KernelInterface.h"

namespace fuser {

/// The two sides of a `packed_product`, as its kernel takes them.
class ProductOperands {
public:
  ProductOperands(PackedProductOp product, const ExtentAnalysis &extents);

  /// Whether the tensor cores take both as they are, in f32.
  bool isTf32() const;

  /// A bare product, with nothing said of its epilogue.
  ProductProblem describe() const;

  KernelConfig printConfig() const;
  /// The type of product/windows.cuh that says what the input's rows are.
  std::string printWindows() const;

  /// Passes their tensors under names that end in `suffix`, and prints both
  /// `Operand`s. TMA loads `boxRows` of the weight at a time.
  std::string passSides(KernelInterface &interface, llvm::StringRef suffix,
                        const ProductSchedule &schedule, int boxRows) const;
  /// Passes the further matrices of the weight, and prints the `Slice`s.
  std::string passSlices(KernelInterface &interface, const GroupPlan &plan,
                         int boxRows) const;

  PackedOperand input, weight;
  int terms;
  /// The matrices of the result, and the rows of each.
  Size batch = 1, rows;
  Size inner;
  /// If the input has windows: those of an image, down and across.
  Extents windows;

private:
  /// The inner size at the hints, in 128-byte lines of an operand.
  int64_t countLines() const;
  Size getInnerSize(const PackedOperand &side) const {
    return side.getInnerSize(extents.getShape(side.getUnpacked()));
  }
  bool isBatched(const PackedOperand &side) const;
  std::string passMap(KernelInterface &interface, const llvm::Twine &name,
                      const PackedOperand &side, mlir::Value plane,
                      const Size &sideRows, int boxRows) const;
  std::string pass(KernelInterface &interface, const llvm::Twine &name,
                   const PackedOperand &side, const Size &sideRows,
                   int boxRows) const;

  const ExtentAnalysis &extents;
};

/// Two products that are the parts of one slice.
ProductProblem describeBoth(const ProductOperands &first,
                            const ProductOperands &second);

} // namespace fuser

#endif // FUSER_LIB_KERNELS_TEMPLATES_PRODUCT_PRODUCTOPERANDS_H
