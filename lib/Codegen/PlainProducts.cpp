//===- PlainProducts.cpp - Products off fuser's tensor-core kernel --------===//

#include "PhaseBuilder.h"
#include "Views.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

/// What cuBLASLt's documentation recommends for Hopper and later.
constexpr int64_t kLibraryScratchBytes = 32 << 20;

namespace {
/// A `linear` or `matmul`, as a batch of `rows` x `inner` by `inner` x
/// `columns`.
struct BatchedSizes {
  BatchedSizes(Operation *product, const ExtentAnalysis &extents)
      : batch(extents.getShape(product->getResult(0))),
        columns(batch.pop_back_val()),
        inner(extents.getShape(product->getOperand(0)).back()) {
    rows = isa<MatmulOp>(product) ? batch.pop_back_val()
                                  : multiply(std::exchange(batch, {}));
  }

  Extents batch;
  Size columns, inner, rows;
};

/// A function of plain/product.cuh, and the results that a block of it takes.
struct PlainSchedule {
  StringRef function, name;
  int rows, columns, threads, residentBlocks;
};
} // namespace

constexpr PlainSchedule kTiled{
    "runPlainProduct", "plain product", 64, 64, 256, 1};
constexpr PlainSchedule kDeep{"runDeepProduct", "deep product", 8, 16, 128, 3};
static_assert(kTiled.threads == kStageThreads);

/// The results of the product, with each side padded to whole tiles.
static Size countPaddedResults(const BatchedSizes &sizes,
                               const PlainSchedule &schedule) {
  auto pad = [](const Size &size, int64_t tile) {
    return size.isStatic() ? Size(llvm::alignTo(size.constant, tile))
                           : size + (tile - 1);
  };
  return multiply(sizes.batch) * pad(sizes.rows, schedule.rows) *
         pad(sizes.columns, schedule.columns);
}

void PhaseBuilder::addPlainProduct(GroupOp group, const GroupPlan &plan) {
  BatchedSizes sizes(plan.product, extents);
  Size batch = multiply(sizes.batch);
  KernelInterface interface(group, memory);
  int64_t tiles = extents.estimate(countPaddedResults(sizes, kTiled)) /
                  kTiled.rows / kTiled.columns;
  bool isDeep = form == GroupForm::Kernel &&
                tiles < target.multiprocessors / 2 &&
                extents.estimate(sizes.inner) >= 64;
  const PlainSchedule &schedule = isDeep ? kDeep : kTiled;

  // The template walks each operand as lines along the inner size.
  auto printOperand = [&](unsigned index, const Size &lines) {
    Value operand = plan.product->getOperand(index);
    Index offset = Index::inMatrix(batch * lines, sizes.inner, 1);
    if (isa<MatmulOp>(plan.product)) {
      Extents shape = sizes.batch;
      shape.append({lines, sizes.inner});
      Extents strides =
          getBroadcastStrides(extents.getShape(operand), shape.size());
      if (index == 1)
        std::swap(strides.back(), strides[strides.size() - 2]);
      offset = offset.restride(shape, strides);
    }
    return Body(plan, extents, {}, interface).printFunction(operand, offset, 2);
  };
  std::string lhs = printOperand(0, sizes.rows),
              rhs = printOperand(1, sizes.columns);
  Body epilogue(
      plan, extents,
      {.elements = Index::inMatrix(batch * sizes.rows, sizes.columns, 1),
       .elementCount = plan.elements},
      interface);
  epilogue.storeResults(group);
  std::string arguments = formatv(
      "{{{0}, {1}, {2}, {3}}, {4}, {5}, [&](auto tile, auto product) {{\n{6}  "
      "}",
      printSize(batch), printSize(sizes.rows), printSize(sizes.columns),
      printSize(sizes.inner), lhs, rhs, epilogue.print(4));

  KernelConfig config;
  config.type("Scalar", interface.getScalarType())
      .number("kRows", schedule.rows)
      .number("kColumns", schedule.columns);
  addLaunch(
      group,
      callTemplate(interface, "plain/product.cuh", schedule.function, arguments,
                   config, schedule.threads, schedule.residentBlocks),
      schedule.name + " in " + getName(interface.getScalarType()), interface,
      {.work = countPaddedResults(sizes, schedule),
       .workPerCluster = int64_t{schedule.rows} * schedule.columns,
       .maxClusters = 16 * target.multiprocessors});
}

void PhaseBuilder::addLibraryProduct(GroupOp group, const GroupPlan &plan) {
  BatchedSizes sizes(plan.product, extents);
  bool isLinear = isa<LinearOp>(plan.product);
  // Fusion has left each operand in memory, at most transposed.
  auto describe = [&](unsigned index) {
    Value operand = plan.product->getOperand(index);
    return LibraryProduct::Operand{
        .address = memory.getAddress(skipViews(operand)),
        .transposed = isa_and_present<PermuteOp>(operand.getDefiningOp()) !=
                      (isLinear && index == 1),
        .shared =
            isLinear ||
            multiply(ArrayRef(extents.getShape(operand)).drop_back(2)) == 1};
  };
  std::optional<Address> bias;
  if (isLinear && cast<LinearOp>(plan.product).getBias())
    bias = memory.getAddress(cast<LinearOp>(plan.product).getBias());
  DType type = getDType(plan.product->getOperand(0).getType());
  phase.steps.push_back({LibraryProduct{
      .lhs = describe(0),
      .rhs = describe(1),
      .result = memory.getAddress(group.getResult(0)),
      .bias = bias,
      .type = type,
      .widensResult = type != getDType(group.getResult(0).getType()),
      .batch = multiply(sizes.batch),
      .m = sizes.rows,
      .n = sizes.columns,
      .k = sizes.inner,
      .allowsTf32 = target.precision == Precision::Tf32,
      .scratch = memory.getScratch(kLibraryScratchBytes),
      .scratchBytes = kLibraryScratchBytes}});
  if (sizes.inner.isStatic())
    return;
  // The library refuses a sum of no terms.
  phase.steps.back().guards = {{.size = sizes.inner, .min = 1}};
  phase.steps.push_back({Clear{memory.getAddress(group.getResult(0)),
                               getByteCount(group.getResult(0), extents)},
                         {{.size = sizes.inner, .max = 0}}});
}
