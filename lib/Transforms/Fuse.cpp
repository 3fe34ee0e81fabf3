//===- Fuse.cpp - Gathers ops into groups, one for each kernel ------------===//

#include "Recompute.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Dialect/RemarkLock.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Transforms/KernelPipeline.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"

namespace fuser {
#define GEN_PASS_DEF_FUSEPASS
#include "fuser/Transforms/KernelPasses.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

static bool hasKernel(Operation *op) {
  if (auto linear = dyn_cast<LinearOp>(op))
    return !linear.getBias() ||
           (elementTypeOf(linear.getInput()) == elementTypeOf(linear) &&
            libraryTakesBias(linear.getWeight(), linear.getBias(),
                             elementTypeOf(linear)));
  return isFree(op) || isProduct(op) || needsWholeLines(op) ||
         isa<ElementwiseOpInterface, ConcatOp, func::ReturnOp>(op);
}

/// Whether a library can read `operand` as the transpose of what is in memory.
static bool isTransposeInMemory(Value operand) {
  auto permute = operand.getDefiningOp<PermuteOp>();
  if (!permute || permute.getDims().size() < 2)
    return false;
  SmallVector<int64_t> dims(permute.getDims());
  std::swap(dims.back(), dims[dims.size() - 2]);
  return llvm::is_sorted(dims) &&
         skipReshapes(permute.getInput()) == skipViews(operand) &&
         !getNumber(skipViews(operand));
}

/// Puts a copy in front of each user that needs a view or a number in memory.
static void copyViews(Block &block) {
  for (Operation &op : block) {
    if (!isProduct(&op) && !isa<func::ReturnOp>(op))
      continue;
    for (OpOperand &use : op.getOpOperands()) {
      Value value = use.get();
      Operation *source = skipReshapes(value).getDefiningOp();
      // The leading dimensions of a linear's input are rows, not a batch.
      bool readsTranspose = isa<MatmulOp>(op) ||
                            (isa<LinearOp>(op) && typeOf(value).getRank() == 2);
      if (!source || !isFree(source) ||
          (readsTranspose && isTransposeInMemory(value)))
        continue;
      OpBuilder builder(&op);
      use.set(CastOp::create(builder, value.getLoc(), value.getType(), value));
    }
  }
}

/// Puts a copy into each run of views that is too long to look through.
static void cutViews(Block &block) {
  for (Operation &op : block) {
    if (!isa<ViewOpInterface>(op) ||
        countRearrangements(op.getResult(0)) <= kMaxRearrangements)
      continue;
    Value input = op.getOperand(0);
    OpBuilder builder(&op);
    op.setOperand(0,
                  CastOp::create(builder, op.getLoc(), input.getType(), input));
  }
}

/// Repeats at `builder` the views and numbers that `value` is made by.
static void repeatFreeOps(OpBuilder &builder, Value value,
                          IRMapping &repeated) {
  SmallVector<Operation *> chain;
  for (Operation *op = value.getDefiningOp();
       op && isFree(op) && !repeated.contains(op->getResult(0));
       op = op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr)
    chain.push_back(op);
  for (Operation *op : llvm::reverse(chain))
    builder.clone(*op, repeated);
}

static void useOwnFreeOps(Operation *op, IRMapping &repeated) {
  OpBuilder builder(op);
  for (OpOperand &use : op->getOpOperands()) {
    repeatFreeOps(builder, use.get(), repeated);
    use.set(repeated.lookupOrDefault(use.get()));
  }
}

/// Moves the members into a new group at the end of their block.
static void outline(const Partition::Group &group, Block &block) {
  SmallVector<Value> outputs = getOutputs(group.members);
  OpBuilder builder(block.getTerminator());
  Location loc = group.members.front()->getLoc();
  auto groupOp =
      GroupOp::create(builder, loc, ValueRange(outputs).getTypes(), group.kind);
  Block *body = builder.createBlock(&groupOp.getRegion());
  IRMapping repeated;
  for (Operation *op : group.members) {
    op->moveBefore(body, body->end());
    useOwnFreeOps(op, repeated);
  }
  for (auto [output, result] : llvm::zip(outputs, groupOp.getOutputs()))
    output.replaceUsesWithIf(result, [&](OpOperand &use) {
      return use.getOwner()->getBlock() != body;
    });
  YieldOp::create(builder, loc, outputs);
}

/// Reports each op of the model that starts a kernel, but for products: they
/// always do, and the ops that feed them their operands share their locations.
static void reportRefusals(func::FuncOp function, const Partition &partition) {
  auto lock = lockRemarks();
  DenseSet<Location> reported;
  for (Operation &op : function.getOps())
    if (isProduct(&op))
      reported.insert(op.getLoc());
  for (auto [op, refusal] : partition.refusals)
    if (reported.insert(op->getLoc()).second)
      remark::missed(op->getLoc(), remark::RemarkOpts::name("fuse")
                                       .category("fuser-fuse")
                                       .function(function.getName()))
          << remark::reason("not fused: {0}", refusal.reason);
}

namespace {

struct FusePass : fuser::impl::FusePassBase<FusePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    for (Operation &op : function.getOps()) {
      if (!hasKernel(&op)) {
        op.emitOpError("has no kernel");
        return signalPassFailure();
      }
    }

    Block &block = function.front();
    eraseDeadOps(getOperation());
    cutViews(block);
    copyViews(block);
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    Partition groups = partition(block, *extents);
    if (function->hasAttr(FuserDialect::PrepareAttrHelper::getNameStr()))
      reportRefusals(function, groups);
    recompute(groups.groups, *extents);

    for (const Partition::Group &group : groups.groups)
      outline(group, block);
    IRMapping repeated;
    useOwnFreeOps(block.getTerminator(), repeated);
    eraseDeadOps(getOperation());
  }
};

} // namespace
