//===- ProductOperands.cpp - The arguments of product/operand.cuh ---------===//

#include "ProductOperands.h"
#include "Templates/Shared/Hopper.h"
#include "Templates/Shared/Images.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Index.h"
#include "fuser/Kernels/PhaseBuilder.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

ProductOperands::ProductOperands(PackedProductOp product,
                                 const ExtentAnalysis &extents)
    : terms(static_cast<int>(product.getTerms())), extents(extents) {
  std::tie(input, weight) = getSides(product);
  Extents leading = extents.getShape(product->getResult(0));
  leading.pop_back();
  rows = product.isBatched() ? leading.pop_back_val()
                             : multiply(std::exchange(leading, {}));
  batch = multiply(leading);
  if (!input.axes.empty()) {
    windows.assign(
        ArrayRef(extents.getShape(product->getResult(0))).slice(1, 2));
    inner = getInnerSize(weight);
    return;
  }
  // Either side may be padded.
  inner = std::min(getInnerSize(input), getInnerSize(weight),
                   [&](const Size &lhs, const Size &rhs) {
                     return extents.estimate(lhs) < extents.estimate(rhs);
                   });
}

int64_t ProductOperands::countLines() const {
  return llvm::divideCeilSigned(extents.estimate(inner) * terms *
                                    getElementBytes(weight.values),
                                kLineBytes);
}

bool ProductOperands::isTf32() const {
  return elementTypeOf(weight.values).isF32();
}

bool ProductOperands::isBatched(const PackedOperand &side) const {
  return batch != 1 &&
         multiply(ArrayRef(extents.getShape(side.values)).drop_back(2)) != 1;
}

ProductProblem ProductOperands::describe() const {
  return {.batch = std::max<int64_t>(extents.estimate(batch), 1),
          .isBatchOpen = !batch.isStatic(),
          .isInputTransposed = input.isTransposed,
          .isWeightTransposed = weight.isTransposed,
          .lines = countLines(),
          .terms = terms,
          .reuse = countReuse(input.axes),
          .splitsInput = input.format == OperandFormat::SplitOnChip,
          .counters = PhaseBuilder::kCounters};
}

ProductProblem fuser::describeBoth(const ProductOperands &first,
                                   const ProductOperands &second) {
  ProductProblem both = first.describe(), other = second.describe();
  auto countOwnLines = [](const ProductProblem &problem) {
    return static_cast<double>(problem.lines) / problem.reuse;
  };
  double ownLines = countOwnLines(both) + countOwnLines(other);
  both.parts = both.products = 2;
  both.lines += other.lines;
  both.reuse = static_cast<double>(both.lines) / ownLines;
  return both;
}

std::string ProductOperands::printWindows() const {
  if (input.axes.empty())
    return "NoWindows";
  return formatv("Windows<{0}, {1}, {2}>", printSlide(input.axes[0]),
                 printSlide(input.axes[1]), inner.constant);
}

KernelConfig ProductOperands::printConfig() const {
  auto printKind = [&](const PackedOperand &side) -> std::string {
    return formatv("OperandKind<Format::{0}, {1}, {2}, {3}, {4}>",
                   stringifyOperandFormat(side.format), side.isTransposed,
                   isBatched(side), side.scalesBlocks(), side.guard != nullptr);
  };
  KernelConfig config;
  config
      .type("Element",
            isTf32() ? "Tf32" : getCudaName(getDType(weight.values.getType())))
      .type("Input", printKind(input))
      .type("Weight", printKind(weight))
      .flag("kIsStacked", !weight.stacked.empty())
      .number("kTerms", terms)
      .number("kInner", inner.isStatic() ? inner.constant : 0)
      .type("InputWindows", printWindows());
  if (weight.format == OperandFormat::Noted)
    config.number("kNoteWords", shapeOf(weight.exact).back());
  return config;
}

/// Makes a map of a matrix one of the windows over images of this `shape`.
static void slideWindows(TensorMap &map, ArrayRef<Size> shape,
                         ArrayRef<WindowAxis> axes) {
  map.dims.front().size = shape[2];
  for (size_t dim : {1, 0})
    map.dims.insert(
        map.dims.begin(),
        {shape[dim], 1, shape[dim + 1] * map.dims.front().pitchBytes});
  for (auto [slide, axis] : llvm::zip(map.slides.emplace(), axes))
    slide = {static_cast<int>(axis.stride), static_cast<int>(-axis.before),
             static_cast<int>(axis.after - axis.getSpan() + 1)};
}

std::string ProductOperands::passMap(KernelInterface &interface,
                                     const Twine &name,
                                     const PackedOperand &side, Value plane,
                                     const Size &sideRows, int boxRows) const {
  if (!plane)
    return "nullptr";
  DType type = getDType(plane.getType());
  auto width = static_cast<int>(getByteWidth(type));
  Size columns = extents.getShape(plane).back();
  Size lines = side.isTransposed ? inner : sideRows;
  TensorMap map{
      interface.getAddress(plane),
      type,
      {{lines, side.isTransposed ? 64 / terms : boxRows, columns * width},
       {columns, kLineBytes / width}}};
  map.roundsToTf32 = isTf32();
  if (!side.axes.empty())
    slideWindows(map, extents.getShape(plane), side.axes);
  if (isBatched(side))
    map.dims.insert(map.dims.begin(), {batch, 1, lines * (columns * width)});
  return "&" + interface.passMap(name, map);
}

std::string ProductOperands::pass(KernelInterface &interface, const Twine &name,
                                  const PackedOperand &side,
                                  const Size &sideRows, int boxRows) const {
  auto passPointer = [&](Value tensor) {
    return tensor ? interface.read(skipReshapes(tensor)) : "nullptr";
  };
  bool hasLines = !side.isTransposed && (side.format == OperandFormat::Scaled ||
                                         side.format == OperandFormat::Noted);
  // Braces fix the order in which the parameters are declared.
  std::array members{
      passMap(interface, name, side, side.values, sideRows, boxRows),
      passMap(interface, name + "Low", side, side.low, sideRows, boxRows),
      passPointer(hasLines ? side.values : nullptr),
      passPointer(side.scales),
      passPointer(side.exact),
      passPointer(side.guard)};
  std::string counts;
  for (const Size &count : ArrayRef(windows).take_front(side.axes.size()))
    counts += ", unsigned(" + printSize(count) + ")";
  return formatv(
      "      {{{0}, int({7}), {{{1}, {2}}, {3}, {4}, {5}, {6}{8}},\n",
      printSize(sideRows), members[0], members[1], members[2], members[3],
      members[4], members[5], printSize(inner), counts);
}

std::string ProductOperands::passSides(KernelInterface &interface,
                                       StringRef suffix,
                                       const ProductSchedule &schedule,
                                       int boxRows) const {
  std::string text = pass(interface, "input" + suffix, input, rows,
                          schedule.loadedRows / schedule.clusterColumns);
  return text + pass(interface, "weight" + suffix, weight,
                     shapeOf(weight.values)[weight.getRowDim()], boxRows);
}

std::string ProductOperands::passSlices(KernelInterface &interface,
                                        const GroupPlan &plan,
                                        int boxRows) const {
  SmallVector<std::string> maps{"&weight"};
  for (Value matrix : weight.stacked)
    maps.push_back(passMap(interface, "weight" + Twine(maps.size()), weight,
                           matrix, shapeOf(matrix).front(), boxRows));

  auto slices = llvm::map_range(plan.slices, [&](ArrayRef<Value> slice) {
    SmallVector<std::string> starts, matrices;
    for (Value part : slice) {
      ArrayRef<int64_t> all = part.getDefiningOp<PackedProductOp>().getStarts();
      auto [matrix, start] =
          weight.findRow(all[cast<OpResult>(part).getResultNumber()]);
      starts.push_back(std::to_string(start));
      if (!weight.stacked.empty())
        matrices.push_back(maps[matrix]);
    }
    return formatv("{{{0}, {{{1}}, {{{2}}}", shapeOf(slice.front()).back(),
                   llvm::join(starts, ", "), llvm::join(matrices, ", "))
        .str();
  });
  return "{" + llvm::join(slices, ", ") + "}";
}
