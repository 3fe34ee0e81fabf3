//===- ReassembleProducts.cpp - A linear layer as one op again ------------===//

#include "Raising.h"

using namespace mlir;
using namespace fuser;

namespace {

/// Replaces the one user of a product by a product.
class Reassembler {
public:
  Reassembler(LinearOp product, Operation *user)
      : builder(product.getLoc(), OpBuilder(user)), product(product),
        user(user), type(typeOf(user->getResult(0))) {}

  /// linear(x, w) + b -> linear(x, w, b)
  Value takeBias() {
    Value bias = user->getOperand(user->getOperand(0) == product ? 1 : 0);
    int64_t width = type.getShape().back();
    if (product.getBias() || type != product.getType() ||
        getFastMath(user) != getFastMath(product) ||
        elementTypeOf(bias) != type.getElementType() || shapeOf(bias).empty() ||
        shapeOf(bias).back() != width ||
        !isSameButForOnes(shapeOf(bias), width))
      return {};
    return rebuild(product.getInput(), builder.reshape(bias, width));
  }

  /// unflatten(linear(flatten(x), w)) -> linear(x, w)
  Value takeRank() {
    auto flatten = product.getInput().getDefiningOp<ReshapeOp>();
    if (!flatten || type.getRank() == 0 || type.getNumDynamicDims() > 1 ||
        type.getShape().back() != shapeOf(product).back())
      return {};
    Shape shape(type.getShape());
    shape.back() = shapeOf(flatten).back();
    if (ArrayRef(shape) != shapeOf(flatten.getInput()))
      return {};
    return rebuild(flatten.getInput(), product.getBias());
  }

  /// cast(linear(x, w)) -> linear(x, w), back to the type of x and w
  Value takeType() {
    if (type.getElementType() != elementTypeOf(product.getWeight()) ||
        !elementTypeOf(product).isF32() || type.getElementTypeBitWidth() != 16)
      return {};
    return rebuild(product.getInput(), product.getBias());
  }

private:
  Value rebuild(Value input, Value bias) {
    return withFastMath(
        LinearOp::create(builder, type, input, product.getWeight(), bias),
        getFastMath(product));
  }

  FormulaBuilder builder;
  LinearOp product;
  Operation *user;
  RankedTensorType type;
};

} // namespace

void fuser::reassembleProducts(Block &block) {
  for (Operation &user : llvm::make_early_inc_range(block)) {
    if (!isa<AddOp, ReshapeOp, CastOp>(user) || user.use_empty())
      continue;
    for (Value operand : user.getOperands()) {
      auto product = operand.getDefiningOp<LinearOp>();
      if (!product || !product->hasOneUse() || product->getBlock() != &block)
        continue;
      Reassembler reassembler(product, &user);
      Value whole = isa<AddOp>(user)       ? reassembler.takeBias()
                    : isa<ReshapeOp>(user) ? reassembler.takeRank()
                                           : reassembler.takeType();
      if (!whole)
        continue;
      user.getResult(0).replaceAllUsesWith(whole);
      user.erase();
      break;
    }
  }
}
