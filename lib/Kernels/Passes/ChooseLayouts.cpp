//===- ChooseLayouts.cpp - Images with their channels last ----------------===//
//
// A tensor lies in memory in the order of its type. So an op on channels-last
// images is *moved*: built again on permuted operands. Convolutions and pools
// cannot be, and nor can what their epilogues take. A copy through a
// permutation ends such a chain, and the same kernel stores it.
//
//===----------------------------------------------------------------------===//

#include "ConvolutionChoice.h"
#include "ImageLayouts.h"
#include "Templates/Convolution/ConvolutionTemplate.h"
#include "WindowProduct.h"
#include "fuser/Kernels/Passes.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace fuser {
#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// A tensor with one channel or one pixel needs only a reshape.
static Value moveChannels(TensorBuilder &builder, Value value, int64_t from,
                          int64_t to) {
  ArrayRef<int64_t> shape = shapeOf(value);
  Dims order = moveDim(std::ssize(shape), from, to);
  Shape moved = select(shape, order);
  bool keepsOrder =
      shape[from] == 1 || dropOnes(shape.drop_front()).size() == 1;
  return keepsOrder ? builder.reshape(value, moved)
                    : builder.permute(value, order);
}

static Value toChannelsLast(TensorBuilder &builder, Value images) {
  return moveChannels(builder, images, 1, typeOf(images).getRank() - 1);
}

static Value toChannelsFirst(TensorBuilder &builder, Value pixels) {
  return moveChannels(builder, pixels, typeOf(pixels).getRank() - 1, 1);
}

static Value storeChannelsLast(TensorBuilder &builder, Value images) {
  return builder.round(toChannelsLast(builder, images), elementTypeOf(images));
}

static Value moveConvolution(TensorBuilder &builder, ConvOp conv,
                             const Target &target) {
  Value input = conv.getInput();
  // A pool with one tap picks the pixels of a stride, at any sizes.
  Value rows = llvm::product_of(conv.getStrides()) == 1
                   ? toChannelsLast(builder, input)
                   : storeChannelsLast(
                         builder, PoolOp::create(builder, elementTypeOf(input),
                                                 ReductionKind::Max, input,
                                                 conv.getAxes()));
  Value weight = builder.reshape(conv.getWeight(),
                                 shapeOf(conv.getWeight()).take_front(2));
  return buildAsProduct(builder, conv, rows, weight, target);
}

static Value moveOp(TensorBuilder &builder, Operation *op) {
  RankedTensorType type = typeOf(op->getResult(0));
  int64_t rank = type.getRank();
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    if (shapeOf(operand).empty())
      return operand;
    return toChannelsLast(
        builder, isReshaping(op) ? operand : builder.raiseRank(operand, rank));
  });
  Operation *moved = builder.clone(*op);
  moved->setOperands(operands);
  moved->getResult(0).setType(
      type.clone(select(type.getShape(), moveDim(rank, 1, rank - 1))));

  Dims places = moveDim(rank, rank - 1, 1);
  if (auto reduction = dyn_cast<ReductionOpInterface>(moved)) {
    Dims dims = select(places, reduction.getDims());
    llvm::sort(dims);
    moved->setAttr("dims", builder.getDenseI64ArrayAttr(dims));
  } else if (auto concat = dyn_cast<ConcatOp>(moved)) {
    concat.setDim(places[concat.getDim()]);
  } else if (auto narrow = dyn_cast<NarrowOp>(moved)) {
    narrow.setDim(places[narrow.getDim()]);
  }
  return moved->getResult(0);
}

/// An epilogue ends where it stores through a permutation. So an activation
/// that follows one, as where pixels have become tokens, goes ahead of it.
static void hoistActivations(ConvOp conv) {
  Value images = conv;
  SmallVector<Operation *> views;
  for (Value last = images; last.hasOneUse();) {
    Operation *op = *last.user_begin();
    if (isReshaping(op) || isa<PermuteOp>(op)) {
      views.push_back(op);
      last = op->getResult(0);
      continue;
    }
    if (!isa<ElementwiseOpInterface>(op))
      return;
    Value result = op->getResult(0);
    if (views.empty()) {
      last = images = result;
      continue;
    }
    if (result.getType() != last.getType() ||
        !llvm::all_of(op->getOperands(), [&](Value operand) {
          return operand == last || shapeOf(operand).empty();
        }))
      return;
    last.replaceAllUsesWith(images);
    result.replaceAllUsesWith(last);
    result.setType(images.getType());
    views.front()->setOperand(0, images = result);
    for (Operation *view : llvm::reverse(views))
      view->moveAfter(op);
  }
}

namespace {

class LayoutChanger {
public:
  LayoutChanger(const ImageLayouts &layouts, const Target &target)
      : layouts(layouts), target(target) {}

  /// Returns whether it changed anything.
  bool run(Block &block) {
    for (Operation &op : block.without_terminator())
      plan(&op);
    for (Operation *op : unmoved)
      store(op);
    for (Operation *op : moved)
      move(op);
    return !unmoved.empty() || !moved.empty();
  }

private:
  void plan(Operation *op);
  Operation *findHost(Operation *op) const;
  bool canFollow(Operation *op, Value operand) const;
  void store(Operation *op);
  void move(Operation *op);

  const ImageLayouts &layouts;
  const Target &target;
  /// The convolution or pool in whose epilogue each op is expected to run.
  DenseMap<Operation *, Operation *> hosts;
  llvm::SetVector<Operation *> moved;
  /// Those with a result to store.
  SmallVector<Operation *> unmoved;
};

} // namespace

/// Whether `op` could take `operand` in the epilogue that makes it.
bool LayoutChanger::canFollow(Operation *op, Value operand) const {
  Operation *host = hosts.lookup(operand.getDefiningOp());
  if (!host)
    return false;
  if (isa<ElementwiseOpInterface>(op))
    return shapeOf(operand) == shapeOf(op->getResult(0)) &&
           llvm::all_of(operand.getUsers(),
                        llvm::IsaPred<ElementwiseOpInterface>);
  if (!operand.hasOneUse() || moved.contains(host) ||
      !layouts.isOnTensorCores(host))
    return false;
  auto pool = dyn_cast<PoolOp>(op);
  return pool ? getCellWindow(pool, shapeOf(pool).size()).has_value()
              : isa<ReductionOpInterface>(op);
}

/// A product reads a residual best. Otherwise the latest kernel has the rest.
Operation *LayoutChanger::findHost(Operation *op) const {
  Operation *best = nullptr;
  for (Value operand : op->getOperands()) {
    if (!canFollow(op, operand))
      continue;
    Operation *host = hosts.at(operand.getDefiningOp());
    if (moved.contains(host) && operand.hasOneUse())
      return host;
    if (!best || best->isBeforeInBlock(host))
      best = host;
  }
  return best;
}

void LayoutChanger::plan(Operation *op) {
  bool writesLast = layouts.isChannelsLast(op->getResult(0));
  bool readsLast =
      op->getNumOperands() > 0 && layouts.isChannelsLast(op->getOperand(0));
  if (!writesLast && !(readsLast && isa<ReductionOpInterface>(op)))
    return;
  if (!isa<ConvOp>(op) && !layouts.keepsLayout(op))
    return;
  Operation *host = findHost(op);
  if (!host && isa<WindowOpInterface, ResampleOp>(op))
    host = op;
  if (host)
    hosts[op] = host;
  if (!host || moved.contains(host) || (readsLast && layouts.isProduct(op)))
    moved.insert(op);
  else if (writesLast)
    unmoved.push_back(op);
}

void LayoutChanger::store(Operation *op) {
  Value images = op->getResult(0);
  SmallVector<OpOperand *> readers;
  for (OpOperand &use : images.getUses())
    if (hosts.lookup(use.getOwner()) != hosts.at(op))
      readers.push_back(&use);
  if (readers.empty())
    return;
  TensorBuilder builder(op);
  builder.setInsertionPointAfter(op);
  Value stored = toChannelsFirst(builder, storeChannelsLast(builder, images));
  for (OpOperand *use : readers)
    use->set(stored);
}

void LayoutChanger::move(Operation *op) {
  TensorBuilder builder(op);
  auto conv = dyn_cast<ConvOp>(op);
  Value pixels =
      !conv ? moveOp(builder, op)
      : layouts.hasWindows(conv)
          ? buildWindowProduct(builder, conv,
                               toChannelsLast(builder, conv.getInput()))
          : moveConvolution(builder, conv, target);
  op->replaceAllUsesWith(ValueRange(toChannelsFirst(builder, pixels)));
  op->erase();
}

namespace {

struct ChooseLayoutsPass
    : fuser::impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.getOps<ConvOp>().empty())
      return;
    llvm::for_each(function.getOps<ConvOp>(), hoistActivations);
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    Target target{.multiprocessors = multiprocessors,
                  .precision = precision,
                  .avoidsLibrary = avoidsLibrary,
                  .convolutionPrecision = convolutionPrecision};
    ImageLayouts layouts(function, *extents, target);
    // Folding joins the model's own permutations with the new ones.
    if (LayoutChanger(layouts, target).run(function.front()))
      (void)applyPatternsGreedily(
          function, RewritePatternSet(&getContext()),
          GreedyRewriteConfig().enableConstantCSE(false));
  }
};

} // namespace
