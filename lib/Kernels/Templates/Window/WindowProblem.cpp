//===- WindowProblem.cpp - An op as the window kernels see it -------------===//

#include "WindowProblem.h"
#include "fuser/Dialect/Views.h"
#include "fuser/KernelDialect/ConvolutionOps.h"
#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Strides.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace fuser;
using llvm::divideCeilSigned;

int64_t SizedAxis::countSteps() const {
  return divideCeilSigned(taps,
                          countPhases() / std::gcd(countPhases(), dilation));
}

int64_t SizedAxis::getMovePerStep() const {
  return dilation / std::gcd(countPhases(), dilation);
}

int64_t SizedAxis::countStrips(int64_t count, int64_t length) const {
  return std::min(countPhases(), count) *
         divideCeilSigned(count, countPhases() * length);
}

/// Whether the rows of `matrix`, which has this shape, are adjacent in memory.
static bool isStoredByColumns(Value matrix, const Size &rows,
                              const Size &columns,
                              const ExtentAnalysis &extents) {
  if (countRearrangements(matrix) > kMaxRearrangements)
    return false;
  // Only a vector can be scattered.
  return lookThroughViews(matrix, Index::inMatrix(rows, columns, 2), extents)
      .runsDownRows();
}

WindowProblem::WindowProblem(Operation *op, const ExtentAnalysis &extents)
    : op(op) {
  auto resample = dyn_cast<ResampleOp>(op);
  WindowAxes own = resample ? WindowAxes(resample.getSteps().size())
                            : cast<WindowOpInterface>(op).getAxes();
  axisCount = own.size();
  Extents input = extents.getShape(op->getOperand(0)),
          result = extents.getShape(op->getResult(0));
  for (auto [axis, given] : llvm::zip(llvm::reverse(axes), llvm::reverse(own)))
    axis = {given, input.pop_back_val(), result.pop_back_val()};
  isChannelsLast = isStoredByColumns(op->getOperand(0), multiply(input),
                                     countPixels(&SizedAxis::inputs), extents);

  if (isa<ConvOp, MarkedConvOp>(op))
    weight = op->getOperand(1);
  features = weight || isChannelsLast ? result.pop_back_val() : 1;
  images = multiply(result);
  if (weight) {
    groupChannels = shapeOf(weight)[1];
    int64_t channels = shapeOf(op->getOperand(0))[1];
    groupFeatures = channels ? features.constant / (channels / groupChannels)
                             : features.constant;
  }
}

Size WindowProblem::countPixels(Size SizedAxis::*side) const {
  return axes[0].*side * axes[1].*side * axes[2].*side;
}

int64_t WindowProblem::countTerms() const {
  Size terms = groupChannels;
  for (const SizedAxis &axis : axes)
    terms = terms * axis.countSteps();
  return terms.constant;
}

bool WindowProblem::isSmall() const {
  // A patch may hang over the end by so many outputs, and a pass by so many
  // steps.
  constexpr int64_t kOverhang = 16;
  Size reach = 1;
  for (const SizedAxis &axis : ArrayRef(axes).take_back(axisCount))
    reach = reach * (axis.inputs + axis.outputs + std::abs(axis.before) +
                     std::abs(axis.after) + Size(axis.taps) * axis.dilation +
                     Size(kOverhang) * axis.stride * axis.dilation);
  if (auto resample = dyn_cast<ResampleOp>(op))
    for (auto [axis, step, start] :
         llvm::zip_equal(ArrayRef(axes).take_back(axisCount),
                         resample.getSteps(), resample.getStarts()))
      reach = reach +
              std::llround(std::fabs(start) +
                           std::fabs(step) *
                               static_cast<double>(axis.outputs.constant - 1));
  // Threads count the patches of an image, and the taps of a feature.
  Size count = reach * (features + groupChannels) * 2;
  return count.isStatic() && reach.constant < 1 << 28 &&
         count.constant < int64_t{1} << 32;
}
