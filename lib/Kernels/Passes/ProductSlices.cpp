//===- ProductSlices.cpp - The columns that a product's users take --------===//

#include "ProductSlices.h"
#include "Rotation.h"
#include "TrialEpilogue.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/KernelDialect/ProductOps.h"

using namespace mlir;
using namespace fuser;

/// Every slice takes whole tiles, so many narrow ones are better stored as one.
constexpr size_t kMaxSlices = 8;

SmallVector<NarrowOp> fuser::getSlices(Value product) {
  SmallVector<NarrowOp> slices;
  int64_t spareColumns = shapeOf(product).back();
  for (Operation *user : product.getUsers()) {
    auto slice = dyn_cast<NarrowOp>(user);
    if (!slice || slice.getDim() + 1 != shapeOf(product).size() ||
        shapeOf(slice).back() == 0)
      return {};
    spareColumns -= shapeOf(slice).back();
    slices.push_back(slice);
  }
  if (spareColumns < 0 || slices.size() > kMaxSlices)
    return {};
  llvm::sort(slices, [](NarrowOp lhs, NarrowOp rhs) {
    return lhs.getStart() < rhs.getStart();
  });
  return slices;
}

static bool feedsElementwiseOps(Operation *op) {
  return llvm::all_of(op->getUsers(), [](Operation *user) {
    return isReshaping(user) ? feedsElementwiseOps(user)
                             : isa<ElementwiseOpInterface>(user);
  });
}

/// Whether a kernel would need `part` copied.
static bool isNeededInMemory(Operation *part) {
  return !visitUsers(part->getResult(0), [](Operation *user) {
    return !isa<LinearOp, PackedProductOp, PackedConvOp>(user);
  });
}

/// The elementwise ops and then the reshapes that are all that uses `product`.
static SmallVector<Operation *> followOnlyUsers(Value product) {
  SmallVector<Operation *> chain;
  bool isReshaped = false;
  for (Value last = product; last.hasOneUse();
       last = chain.back()->getResult(0)) {
    Operation *user = *last.user_begin();
    isReshaped |= isReshaping(user);
    if (isReshaped ? !isReshaping(user)
                   : !isa<ElementwiseOpInterface>(user) ||
                         shapeOf(user->getResult(0)) != shapeOf(product))
      break;
    chain.push_back(user);
  }
  return chain;
}

/// Builds `length` columns from `start` on of the last elementwise op of
/// `chain`, from those of `product`.
static Value buildColumns(TensorBuilder &builder, Value product,
                          ArrayRef<Operation *> chain, int64_t start,
                          int64_t length) {
  auto take = [&](Value value) {
    ArrayRef<int64_t> shape = shapeOf(value);
    return shape.empty() || shape.back() == 1
               ? value
               : builder.narrow(value, std::ssize(shape) - 1, start, length);
  };
  Value whole = product, part = take(product);
  for (Operation *op : chain.take_until(isReshaping)) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return operand == whole ? part : take(operand);
    });
    whole = op->getResult(0);
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(typeOf(whole).clone(shapeOf(part)));
    part = copy->getResult(0);
  }
  return part;
}

void fuser::hoistSlices(Value product, ExtentAnalysis &extents) {
  SmallVector<Operation *> chain = followOnlyUsers(product);
  if (chain.empty())
    return;
  Value whole = chain.back()->getResult(0);
  SmallVector<Operation *> users(whole.getUsers());
  int64_t columns = shapeOf(product).back(), spareColumns = columns;
  for (Operation *user : users) {
    auto part = dyn_cast<NarrowOp>(user);
    if (!part || llvm::is_contained(shapeOf(part), 0) ||
        multiplySizes(shapeOf(whole).drop_front(part.getDim())) != columns)
      return;
    spareColumns -= multiplySizes(shapeOf(part).drop_front(part.getDim()));
  }
  if (users.size() < 2 || users.size() > kMaxSlices || spareColumns < 0 ||
      !(llvm::all_of(users, feedsElementwiseOps) ||
        llvm::any_of(users, isNeededInMemory)))
    return;

  for (Operation *user : users) {
    auto part = cast<NarrowOp>(user);
    NewOps built(part);
    TensorBuilder builder(part);
    int64_t step = multiplySizes(shapeOf(part).drop_front(part.getDim() + 1));
    Extents shape = extents.getShape(product);
    shape.back() = shapeOf(part)[part.getDim()] * step;
    Value slice = buildColumns(builder, product, chain,
                               part.getStartAttr().getInt() * step,
                               shape.back().constant);
    part.replaceAllUsesWith(extents.reshape(builder, part.getLoc(), slice,
                                            shape, extents.getShape(part)));
    // The whole has passed the same check.
    (void)built.addTo(extents);
    part.erase();
  }
  for (Operation *op : llvm::reverse(chain))
    op->erase();
}

/// Whether the statistics of a norm start within some `steps` of `value`.
static bool feedsRowReduction(Value value, int steps = 3) {
  return !visitUsers(value, [&](Operation *user) {
    if (auto reduce = dyn_cast<ReduceOp>(user))
      return !reducesLastDim(reduce);
    return steps == 1 || !isa<ElementwiseOpInterface>(user) ||
           !feedsRowReduction(user->getResult(0), steps - 1);
  });
}

ConcatOp fuser::findSwapped(Value slice) {
  // The norm's kernel reads the slice from memory, in any order.
  if (feedsRowReduction(slice))
    return nullptr;
  ConcatOp found;
  visitUsers(slice, [&](Operation *user) {
    auto concat = dyn_cast<ConcatOp>(user);
    Value runs = concat ? findUnswapped(concat) : nullptr;
    if (!runs || skipReshapes(runs) != slice)
      return true;
    int64_t length = shapeOf(runs).back(), columns = shapeOf(slice).back();
    if (PackedProductOp::canSwap(length / 2) && columns % length == 0 &&
        shapeOf(runs).size() > 1 && shapeOf(runs).end()[-2] == columns / length)
      found = concat;
    return !found;
  });
  return found;
}
