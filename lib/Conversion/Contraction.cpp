//===- Contraction.cpp - A sum of products as linear or matmul ------------===//

#include "Contraction.h"

using namespace mlir;
using namespace fuser;

Contraction::Contraction(Value lhs, Value rhs, ArrayRef<int64_t> reducedDims)
    : lhs(lhs), rhs(rhs) {
  for (int64_t dim : llvm::seq(typeOf(lhs).getRank())) {
    bool isLeft = shapeOf(lhs)[dim] != 1, isRight = shapeOf(rhs)[dim] != 1;
    if (llvm::is_contained(reducedDims, dim))
      inner.push_back(dim);
    else if (isLeft)
      (isRight ? batch : rows).push_back(dim);
    else
      (isRight ? columns : ones).push_back(dim);
  }
}

static Shape getSizes(Value value, ArrayRef<int64_t> dims) {
  return llvm::map_to_vector<4>(
      dims, [&](int64_t dim) { return shapeOf(value)[dim]; });
}

template <typename... Lists>
static Axes join(const Lists &...lists) {
  Axes all;
  (llvm::append_range(all, lists), ...);
  return all;
}

/// Returns `value` with the dimensions `kept`, and then one for each group.
static Value gather(TensorBuilder &builder, Value value, const Axes &kept,
                    ArrayRef<Axes> groups) {
  Axes order = kept;
  Shape shape = getSizes(value, kept);
  for (const Axes &group : groups) {
    llvm::append_range(order, group);
    Shape sizes = getSizes(value, group);
    shape.push_back(ShapedType::isStaticShape(sizes)
                        ? ShapedType::getNumElements(sizes)
                        : ShapedType::kDynamic);
  }
  Axes all = llvm::to_vector(llvm::seq(typeOf(value).getRank()));
  return builder.reshape(builder.rearrange(value, all, order), shape);
}

Value Contraction::build(Raiser &raiser, Type type) {
  // The weight goes on the right: a parameter, else what has static sizes.
  auto suitsWeight = [&](Value factor) {
    return std::pair(raiser.parameters.isParameter(factor),
                     typeOf(factor).hasStaticShape());
  };
  if (batch.empty() && suitsWeight(lhs) > suitsWeight(rhs)) {
    std::swap(lhs, rhs);
    std::swap(rows, columns);
  }
  // Rows of size 1 stay rows.
  for (int64_t dim : ones)
    if (dim < (columns.empty() ? inner : columns).front())
      rows.insert(llvm::lower_bound(rows, dim), dim);

  TensorBuilder &builder = raiser.builder;
  Shape shape(
      join(getSizes(lhs, batch), getSizes(lhs, rows), getSizes(rhs, columns)));
  Value product;
  if (batch.empty()) {
    Value a = gather(builder, lhs, rows, {inner});
    Value b = gather(builder, rhs, {}, {columns, inner});
    product = a && b ? LinearOp::create(builder, a, b) : Value();
  } else {
    Value a = gather(builder, lhs, batch, {rows, inner});
    Value b = gather(builder, rhs, batch, {inner, columns});
    product = a && b ? MatmulOp::create(builder, a, b) : Value();
  }
  if (!product)
    return {};
  product.setType(typeOf(product).clone(type));
  return builder.rearrange(builder.reshape(product, shape),
                           join(batch, rows, columns),
                           llvm::to_vector(llvm::seq(typeOf(lhs).getRank())));
}
