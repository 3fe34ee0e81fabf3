//===- AffineForm.h - A tensor as a sum of products -------------*- C++ -*-===//
//
// A product is `sum(input * weight)` over a last dim, where the input has size
// 1 along the features and the weight has size 1 along the rows. A linear map
// along some dims then applies to whichever of the two varies there, and to
// each term of a sum on its own. That is the whole of folding and collapsing.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TRANSFORMS_RULES_AFFINEFORM_H
#define FUSER_TRANSFORMS_RULES_AFFINEFORM_H

#include "TensorBuilder.h"

namespace fuser::rules {

/// `coefficient * factors[0] * ... * sum(input * weight, last dim)`. A term
/// with no product stands for a bias or for a branch that cannot be seen into.
struct Term {
  double coefficient = 1;
  /// They have the form's rank, and broadcast to its shape.
  llvm::SmallVector<mlir::Value, 2> factors;
  /// They have one more dim, or are null.
  mlir::Value input, weight;
  /// The element type in which the model multiplies.
  mlir::Type type;

  bool isProduct() const { return input != nullptr; }
  /// Whether the weight is so narrow that the row kernel takes it.
  bool hasFewColumns() const;
  void forEachValue(llvm::function_ref<void(mlir::Value &)> visit);
};

/// A sum of terms. After a map fails, the form is of no use.
class AffineForm {
public:
  /// A form that is just `value`.
  static AffineForm getOpaque(TensorBuilder &builder, mlir::Value value);

  /// The form of a `linear` or a `matmul`. Its first term is the product.
  static AffineForm getProduct(TensorBuilder &builder, mlir::Operation *op);

  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  llvm::ArrayRef<Term> getTerms() const { return terms; }

  /// Removes the first term and returns it.
  Term takeFirstTerm();

  /// Whether a map has moved onto a weight, or onto a product's input.
  bool hasMappedWeight() const { return mappedWeight; }
  bool hasMappedInput() const { return mappedInput; }

  /// Has 16-bit products multiply in `type`, if that is wider. A sum in a wider
  /// type averages their roundings away, and one rounded operand would not.
  void widenProducts(mlir::Type type);

  void scale(double number);
  void scale(mlir::Value factor);
  mlir::LogicalResult add(AffineForm other);
  void broadcast(llvm::ArrayRef<int64_t> target);
  mlir::LogicalResult reshape(llvm::ArrayRef<int64_t> target);
  void permute(llvm::ArrayRef<int64_t> dims);
  void narrow(int64_t dim, int64_t start, int64_t length);
  /// Adds zeros to the last dim.
  mlir::LogicalResult pad(int64_t before, int64_t after);
  void unfold(int64_t size, int64_t step);
  /// A sum or a mean.
  mlir::LogicalResult reduce(ReductionKind kind, llvm::ArrayRef<int64_t> dims);
  /// `sum(form * other, dims)`, as a product of operands of type `type`.
  mlir::LogicalResult contract(mlir::Value other, llvm::ArrayRef<int64_t> dims,
                               mlir::Type type);

  /// Builds the cheapest ops that compute the form.
  mlir::Value build(mlir::Type elementType);

private:
  AffineForm(TensorBuilder &builder, llvm::ArrayRef<int64_t> shape)
      : builder(&builder), shape(shape) {}

  bool isParameter(mlir::Value value) const {
    return builder->getFacts().isParameter(value);
  }
  int64_t getRank() const { return std::ssize(shape); }

  void forEachValue(llvm::function_ref<void(mlir::Value &)> visit);
  void noteMap(const Term &term, llvm::ArrayRef<int64_t> dims);
  void multiply(Term &term, mlir::Value factor, unsigned depth = 0);
  mlir::LogicalResult gather(Term &term, llvm::ArrayRef<int64_t> dims);
  void mapLastDim(llvm::function_ref<mlir::Value(mlir::Value)> map);
  mlir::Value countAlong(int64_t dim);
  bool repeatsComputedValue(int64_t dim);
  const Term *findProductOfResidual(const Term &term,
                                    llvm::ArrayRef<int64_t> dims);
  mlir::Value takeSpanningFactor(Term &term, llvm::ArrayRef<int64_t> dims);
  mlir::Value joinInnerDims(mlir::Value operand, llvm::ArrayRef<int64_t> dims);
  mlir::LogicalResult contract(Term &term, mlir::Value other,
                               llvm::ArrayRef<int64_t> dims, mlir::Type type);

  bool isOffset(const Term &term) const;
  void insert(Term term);
  bool mergeProducts(Term &term, const Term &other);
  mlir::Value buildScale(double coefficient,
                         llvm::ArrayRef<mlir::Value> factors);
  mlir::Value buildScaled(mlir::Value operand, const Term &term);
  void foldIntoWeight(Term &term);
  double takeCommonCoefficient();
  mlir::Value buildTerm(const Term &term, mlir::Value bias = {});

  TensorBuilder *builder;
  Shape shape;
  llvm::SmallVector<Term, 2> terms;
  bool mappedWeight = false;
  bool mappedInput = false;
};

/// Whether a weight keeps its digits when it is scaled by `number`.
bool isModerate(double number);

/// Whether the result is larger than each operand.
bool isOuterProduct(MulOp mul);

} // namespace fuser::rules

#endif // FUSER_TRANSFORMS_RULES_AFFINEFORM_H
