//===- ProductPlan.cpp - What a product's epilogue can take ---------------===//

#include "ProductOperands.h"
#include "ProductTemplate.h"
#include "Templates/Shared/Hopper.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/KernelDialect/ProductOps.h"
#include "fuser/Kernels/Planner.h"
#include "fuser/Kernels/Strides.h"
#include "llvm/ADT/SetOperations.h"

#include <numeric>

using namespace mlir;
using namespace fuser;

/// The longest run that a product's epilogue can reduce.
constexpr int64_t kMaxEpilogueRun = 128;
/// The rows that one warp of an epilogue holds. It can reduce runs that divide
/// them.
constexpr int64_t kEpilogueRows = 16;
/// The run of a partial reduction along rows. It divides the usual tiles.
constexpr int64_t kPartialRun = 64;
/// Shorter runs of rows would leave about as many bytes as the product has.
constexpr int64_t kMinRowRun = 4;
/// A permutation must leave this many elements adjacent, to fill a sector.
constexpr int64_t kMinStoredRun = 16;

std::pair<Size, bool> fuser::getInnermost(PermuteOp permute,
                                          const ExtentAnalysis &extents) {
  Extents shape = extents.getShape(permute.getInput());
  for (int64_t dim : llvm::reverse(permute.getDims()))
    if (shape[dim] != 1)
      return {shape[dim], multiply(ArrayRef(shape).drop_front(dim + 1)) == 1};
  return {1, true};
}

/// The view that `use` goes through, if it is one permutation and an
/// elementwise op takes each element once.
static PermuteOp findPermutation(OpOperand &use, const Planner &planner) {
  Operation *user = use.getOwner();
  auto permute = skipReshapes(use.get()).getDefiningOp<PermuteOp>();
  bool isAlone = permute && countRearrangements(use.get()) == 1 &&
                 !writesOperand(skipViews(use.get()).getDefiningOp());
  return isAlone && isa<ElementwiseOpInterface>(user) &&
                 planner.count(use.get()) == planner.count(user->getResult(0))
             ? permute
             : nullptr;
}

/// Whether lanes that are adjacent along a tile's rows, or else down its
/// columns, can store adjacent elements.
static bool canStoreThrough(PermuteOp permute, const Planner &planner) {
  const GroupPlan &plan = planner.plan;
  Value slice = plan.slices[plan.resident.at(skipViews(permute))].front();
  auto [size, staysLast] = getInnermost(permute, planner.extents);
  if (planner.count(permute) != planner.count(slice) ||
      planner.extents.estimate(size) < kMinStoredRun)
    return false;
  // A reduction has set the lanes' order already.
  if (plan.reduction)
    return staysLast && plan.reduction->isAlongRows();
  Extents shape = planner.extents.getShape(slice);
  Size columns = shape.pop_back_val();
  return staysLast ||
         lookAhead(permute, Index::inMatrix(multiply(shape), columns, 2),
                   planner.extents)
             .runsDownRows();
}

/// Elements stay in their threads, so each op needs all its resident operands
/// to have been moved alike.
static Refusal tracePermutations(Planner &planner) {
  constexpr Refusal kRearranges{
      "it rearranges elements that other threads compute"};
  GroupPlan &plan = planner.plan;
  for (Operation *op : planner.members) {
    SmallVector<PermuteOp, 2> moves;
    for (OpOperand &use : op->getOpOperands()) {
      Value made = skipViews(use.get());
      if (!plan.resident.contains(made))
        continue;
      PermuteOp earlier = plan.permuted.lookup(made),
                own = findPermutation(use, planner);
      if (own && (earlier || !canStoreThrough(own, planner)))
        return kRearranges;
      moves.push_back(own ? own : earlier);
    }
    if (!llvm::all_equal(moves))
      return kRearranges;
    if (moves.empty() || !moves.front())
      continue;
    if (plan.collectives.contains(op))
      return kRearranges;
    plan.permuted[op->getResult(0)] = moves.front();
  }
  return {};
}

static Refusal checkEpilogue(const Planner &planner) {
  const GroupPlan &plan = planner.plan;
  size_t parts = plan.slices.front().size();
  for (ArrayRef<Value> slice : plan.slices)
    if (slice.size() != parts || parts > 2 ||
        planner.count(slice.front()) != planner.count(slice.back()))
      return {"an epilogue combines slices of a product only in pairs"};
  for (Operation *op : planner.members)
    for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
      if (elementTypeOf(value).isF64() && !getNumber(value))
        return {"an epilogue computes in f32"};
  auto product = cast<PackedProductOp>(plan.anchor);
  if (product.getSwaps() && (parts > 1 || plan.reduction))
    return {"it needs more of a row at once than a tile holds"};
  if (!plan.reduction)
    return {};

  const Reduction &reduction = *plan.reduction;
  int64_t columns = shapeOf(plan.anchor->getResult(0)).back();
  int64_t length = reduction.length.constant;
  // Each matrix of a batch starts a tile.
  int64_t matrixRows = product.isBatched()
                           ? shapeOf(product->getResult(0)).drop_back().back()
                           : 0;
  bool takesRunsOfRows =
      !reduction.isAlongRows() && reduction.inner == columns && reduction.run &&
      !reduction.shares && kEpilogueRows % reduction.run == 0 &&
      length % reduction.run == 0 && ShapedType::isStatic(matrixRows) &&
      matrixRows % reduction.run == 0;
  if (!takesRunsOfRows &&
      (!reduction.isAlongRows() || !reduction.length.isStatic()))
    return {"it reduces over rows, which lie in different tiles"};
  if (plan.slices.size() > 1 || reduction.getInputCount() != plan.elements)
    return {"it does not reduce the whole product"};
  if (takesRunsOfRows)
    return {};
  int64_t run = reduction.run ? reduction.run : length;
  if (run * static_cast<int64_t>(parts) > kMaxEpilogueRun)
    return {"it needs more of a row at once than a tile holds"};
  if (product.getWeightTransposed() && run % 8 != 0 && 8 % run != 0)
    return {"its groups would start tiles where TMA cannot"};
  bool isWholeRow = length == columns;
  // Only the end of a row has room for a pack's padding.
  bool pads = llvm::any_of(planner.members, llvm::IsaPred<PackOp>) &&
              length % PackOp::kLineElements != 0;
  if (!isWholeRow && (columns % run != 0 || length % run != 0 || pads))
    return {"its groups do not divide the product's rows"};
  return {};
}

/// Whether a kernel that runs both beats one that stores the first, and one
/// that reads it back. The rest of their epilogues changes little about that.
static bool gainsByPairing(PackedProductOp first, PackedProductOp second,
                           const ExtentAnalysis &extents) {
  constexpr int kInstructions = 4;
  ProductOperands one(first, extents), other(second, extents);
  auto estimate = [&](ProductProblem problem, int tensors) {
    problem.sliceColumns = {shapeOf(first.getResult(0)).back()};
    problem.width = 4;
    problem.instructions = kInstructions * problem.products;
    problem.epilogueBytes =
        static_cast<double>(tensors * getElementBytes(first.getWeight()));
    return estimateCycles(problem, extents.estimate(one.rows), Target());
  };
  return estimate(describeBoth(one, other), 1) <
         estimate(one.describe(), 1) + kLaunchCycles +
             estimate(other.describe(), 2);
}

/// Whether `op` needs each of `products`, through the members ahead of it.
static bool needsAll(Operation *op, ArrayRef<Operation *> products,
                     ArrayRef<Operation *> members) {
  llvm::SmallPtrSet<Operation *, 16> needed{op};
  for (Operation *member : llvm::reverse(members))
    if (needed.contains(member))
      for (Value operand : member->getOperands())
        needed.insert(skipViews(operand).getDefiningOp());
  return llvm::set_is_subset(products, needed);
}

/// Two products can be the parts of one slice, as a layer and its shortcut are.
static Refusal pairProducts(Planner &planner) {
  SmallVector<Operation *> products =
      llvm::filter_to_vector(planner.members, llvm::IsaPred<PackedProductOp>);
  if (products.size() != 2)
    return {};
  auto first = cast<PackedProductOp>(products[0]),
       second = cast<PackedProductOp>(products[1]);
  Value sums = first.getResult(0), others = second.getResult(0);
  if (!first.isPlain() || !second.isPlain() ||
      elementTypeOf(first.getWeight()) != elementTypeOf(second.getWeight()) ||
      shapeOf(sums).back() != shapeOf(others).back() ||
      planner.count(sums) != planner.count(others))
    return {"a kernel runs two products only if they are alike"};
  for (Value output : getOutputs(planner.members))
    if (!needsAll(output.getDefiningOp(), products, planner.members))
      return {"one of its two products is needed in memory too"};
  if (!gainsByPairing(first, second, planner.extents))
    return {"its two products are faster apart"};
  planner.addSource(second);
  return {};
}

bool ProductTemplate::takes(Operation *op, const ExtentAnalysis &) const {
  return isa<PackedProductOp>(op);
}

Refusal ProductTemplate::plan(Planner &planner) const {
  if (Refusal refusal = pairProducts(planner))
    return refusal;
  if (Refusal refusal = planner.checkMembers())
    return refusal;
  if (Refusal refusal = planner.traceResidents([&](OpOperand &use) {
        return static_cast<bool>(findPermutation(use, planner));
      }))
    return refusal;
  // Swapped columns come from the same sums.
  for (SmallVector<Value, 2> &slice : planner.plan.slices) {
    llvm::SmallSetVector<Value, 2> parts;
    for (Value result : slice)
      parts.insert(
          result.getDefiningOp<PackedProductOp>().getUnswapped(result));
    slice.assign(parts.begin(), parts.end());
  }
  if (Refusal refusal = tracePermutations(planner))
    return refusal;
  if (Refusal refusal = checkEpilogue(planner))
    return refusal;
  return planner.checkEvaluations();
}

int64_t ProductTemplate::offerRun(const Reduction &reduction) const {
  if (!reduction.length.isStatic())
    return 0;
  int64_t length = reduction.length.constant;
  if (reduction.isAlongRows())
    return length > kMaxEpilogueRun ? kPartialRun : 0;
  int64_t run = std::gcd(length, kEpilogueRows);
  return length > 0 && run >= kMinRowRun ? run : 0;
}

bool ProductTemplate::storesApart(Value value, int64_t, const GroupPlan &plan,
                                  const ExtentAnalysis &extents) const {
  Value slice = plan.slices[plan.resident.at(value)].front();
  return (!plan.reduction || plan.reduction->isAlongRows()) &&
         extents.getElementCount(value) == extents.getElementCount(slice);
}

const KernelTemplate &fuser::getProductTemplate() {
  static const ProductTemplate instance;
  return instance;
}
