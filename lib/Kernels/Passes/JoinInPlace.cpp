//===- JoinInPlace.cpp - Concatenations that take no kernel ---------------===//

#include "Templates/Shared/Hopper.h"
#include "TrialEpilogue.h"
#include "fuser/Dialect/DeadCode.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Kernels/Passes.h"
#include "llvm/ADT/SmallBitVector.h"

namespace fuser {
#define GEN_PASS_DEF_JOININPLACEPASS
#include "fuser/Kernels/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// Parts that are multiples of this many elements keep all vectors whole.
constexpr int64_t kPartAlignment = 8;

/// The `concat` that is all that `group` does, if its parts suit whole vectors
/// and each fill a sector of memory.
static ConcatOp findLoneConcat(GroupOp group, const ExtentAnalysis &extents) {
  SmallVector<Operation *> members = getMembers(group);
  auto concat = dyn_cast<ConcatOp>(members.front());
  if (!concat || members.size() != 1 || !holdsFloats(concat) ||
      !ShapedType::isStaticShape(shapeOf(concat).drop_front(concat.getDim())))
    return nullptr;
  for (auto [index, part] : llvm::enumerate(concat.getInputs())) {
    int64_t length = JoinedPart::of(concat, index).length;
    Extents shape = extents.getShape(concat);
    shape[concat.getDim()] = shapeOf(part)[concat.getDim()];
    if (extents.getShape(part) != shape || length % kPartAlignment != 0 ||
        length * getElementBytes(concat) < kSectorBytes)
      return nullptr;
  }
  return concat;
}

static Operation *getYield(GroupOp group) {
  return group.getBody()->getTerminator();
}

/// Whether anything but one operand of `concat` reads `source`.
static bool isNeededElsewhere(Value source, ConcatOp concat) {
  if (!source.hasOneUse())
    return true;
  Operation *user = *source.user_begin();
  return user != concat &&
         (!isReshaping(user) || isNeededElsewhere(user->getResult(0), concat));
}

/// Makes the group of `source` yield it a second time, and returns that copy.
static Value yieldAgain(OpResult source, ExtentAnalysis &extents) {
  Operation *yield = getYield(cast<GroupOp>(source.getOwner()));
  Value value = yield->getOperand(source.getResultNumber());
  // Nothing may follow a copy that is stored channels-last.
  if (auto earlier = value.getDefiningOp<CastOp>())
    value = earlier.getInput();
  OpBuilder builder(yield);
  auto copy = CastOp::create(builder, source.getLoc(), source.getType(), value);
  yield->insertOperands(yield->getNumOperands(), copy.getResult());
  // The original has passed the same check.
  (void)extents.update(copy);
  return copy;
}

static bool storesApart(GroupOp group, Value value, int64_t length,
                        const ExtentAnalysis &extents) {
  std::variant<GroupPlan, Refusal> planned =
      planGroup(getMembers(group), extents);
  auto *plan = std::get_if<GroupPlan>(&planned);
  return plan && plan->kind->storesApart(value, length, *plan, extents);
}

/// The operands of `concat` that their groups cannot write in place.
static llvm::SmallBitVector findCopied(ConcatOp concat,
                                       ExtentAnalysis &extents) {
  llvm::SmallBitVector isCopied(concat.getInputs().size(), true);
  llvm::SmallPtrSet<Operation *, 4> grown;
  for (auto [index, part] : llvm::enumerate(concat.getInputs())) {
    auto maker = skipReshapes(part).getDefiningOp<GroupOp>();
    if (!maker || elementTypeOf(part) != elementTypeOf(concat))
      continue;
    auto source = cast<OpResult>(skipReshapes(part));
    Operation *yield = getYield(maker);
    int64_t length = JoinedPart::of(concat, index).length;
    if (!isNeededElsewhere(source, concat)) {
      Value value = yield->getOperand(source.getResultNumber());
      isCopied[index] = !storesApart(maker, value, length, extents);
    } else if (grown.insert(maker).second) {
      Value copy = yieldAgain(source, extents);
      isCopied[index] = !storesApart(maker, copy, length, extents);
      yield->eraseOperand(yield->getNumOperands() - 1);
      copy.getDefiningOp()->erase();
    }
  }
  return isCopied;
}

/// Returns a further result of the group of `source`, with the same elements.
static Value storeAgain(OpResult source, ExtentAnalysis &extents) {
  yieldAgain(source, extents);
  auto maker = cast<GroupOp>(source.getOwner());
  OpBuilder builder(maker);
  auto grown = GroupOp::create(builder, maker.getLoc(),
                               getYield(maker)->getOperandTypes(),
                               maker.getKind(), Attribute());
  grown.getRegion().takeBody(maker.getRegion());
  maker->replaceAllUsesWith(grown.getResults().drop_back());
  maker.erase();
  // What it yields has passed the same check.
  (void)extents.update(grown);
  return grown.getResults().back();
}

/// Makes the group of `concat` join only `count` operands, from `first` on.
static LogicalResult keepOperands(ConcatOp concat, int first, int count,
                                  ExtentAnalysis &extents) {
  auto group = concat->getParentOfType<GroupOp>();
  SmallVector<Value> kept(concat.getInputs().slice(first, count));
  concat.getInputsMutable().assign(kept);
  RankedTensorType type = concat.getType().clone(
      *inferConcatShape(kept, concat.getDimAttr().getInt()));
  concat.getResult().setType(type);
  group.getResult(0).setType(type);
  eraseDeadOps(group);
  return success(succeeded(extents.update(concat)) &&
                 succeeded(extents.update(group)));
}

/// Leaves the group of `concat` only the operands that it must copy, if they
/// are adjacent and so still take one kernel.
static LogicalResult joinInPlace(ConcatOp concat, ExtentAnalysis &extents) {
  llvm::SmallBitVector isCopied = findCopied(concat, extents);
  int first = isCopied.find_first(), count = static_cast<int>(isCopied.count());
  if (isCopied.all() ||
      (count > 0 && isCopied.find_last() != first + count - 1))
    return success();

  auto group = concat->getParentOfType<GroupOp>();
  Value copied = group.getResult(0);
  NewOps built(group->getNextNode());
  OpBuilder builder(group->getNextNode());
  for (OpOperand &part : concat.getInputsMutable()) {
    if (isCopied[part.getOperandNumber()])
      continue;
    Extents shape = extents.getShape(part.get());
    Value source = skipReshapes(part.get());
    if (isNeededElsewhere(source, concat))
      source = storeAgain(cast<OpResult>(source), extents);
    part.set(extents.reshape(builder, concat.getLoc(), source,
                             extents.getShape(source), shape));
  }
  SmallVector<Value> parts(concat.getInputs());
  if (count > 0) {
    parts[first] = copied;
    parts.erase(parts.begin() + first + 1, parts.begin() + first + count);
  }
  auto whole = ConcatOp::create(builder, concat.getLoc(), concat.getType(),
                                parts, concat.getDim());
  copied.replaceAllUsesExcept(whole, whole);

  if (count > 0 && failed(keepOperands(concat, first, count, extents)))
    return failure();
  LogicalResult analysed = built.addTo(extents);
  if (count == 0)
    group.erase();
  return analysed;
}

namespace {

struct JoinInPlacePass : fuser::impl::JoinInPlacePassBase<JoinInPlacePass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    // Only `forward` names a `prepare`, whose own kernels run once.
    if (!function->hasAttr(FuserDialect::PrepareAttrHelper::getNameStr()))
      return;
    FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(function);
    if (failed(extents))
      return signalPassFailure();
    for (GroupOp group : llvm::make_early_inc_range(function.getOps<GroupOp>()))
      if (ConcatOp concat = findLoneConcat(group, *extents);
          concat && failed(joinInPlace(concat, *extents)))
        return signalPassFailure();
  }
};

} // namespace
