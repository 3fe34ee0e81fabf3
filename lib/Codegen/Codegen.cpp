//===- Codegen.cpp - From fused IR to a Program ---------------------------===//

#include "fuser/Codegen/Codegen.h"
#include "PhaseBuilder.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Support/Limits.h"

using namespace mlir;
using namespace fuser;

constexpr StringLiteral kNameAttr = FuserDialect::NameAttrHelper::getNameStr();

/// Describes a tensor that the caller passes, and returns its address.
static Address addTensor(std::vector<TensorSpec> &tensors, Address::Space space,
                         StringAttr name, StringRef stem, Value value,
                         const ExtentAnalysis &extents) {
  unsigned index = tensors.size();
  Extents shape = extents.getShape(value);
  tensors.push_back({name ? name.str() : (stem + Twine(index)).str(),
                     getDType(value.getType()),
                     {shape.begin(), shape.end()}});
  return {space, index};
}

static Address addArgument(std::vector<TensorSpec> &tensors,
                           Address::Space space, StringRef stem,
                           BlockArgument argument,
                           const ExtentAnalysis &extents) {
  auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return addTensor(
      tensors, space,
      function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kNameAttr),
      stem, argument, extents);
}

/// The most rows at which a model keeps to the limits on one of static sizes.
static int64_t findMaxRows(func::FuncOp forward, const ExtentAnalysis &extents,
                           const Phase &phase) {
  int64_t maxRows = kMaxElements;
  auto bound = [&](Extent size, int64_t limit) {
    if (!size.isStatic())
      maxRows = std::min(maxRows, (limit - size.constant) / size.perRow);
  };
  forward.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      bound(extents.getElementCount(operand), kMaxElements);
  });
  for (const Step &step : phase.steps)
    if (const auto *launch = std::get_if<Launch>(&step.action))
      for (const auto &argument : launch->arguments)
        if (const auto *map = std::get_if<TensorMap>(&argument))
          for (const TensorMap::Dim &dim : map->dims)
            bound(dim.size, TensorMap::kMaxSide);
  return maxRows;
}

FailureOr<Program> fuser::generateProgram(func::FuncOp forward,
                                          const Target &target) {
  auto symbol = forward->getAttrOfType<FlatSymbolRefAttr>(
      FuserDialect::PrepareAttrHelper::getNameStr());
  auto prepare =
      symbol
          ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(forward, symbol)
          : nullptr;
  if (!prepare)
    return forward.emitOpError("has not been split from its prepare function");
  FailureOr<ExtentAnalysis> prepareExtents = ExtentAnalysis::create(prepare);
  FailureOr<ExtentAnalysis> extents = ExtentAnalysis::create(forward);
  if (failed(prepareExtents) || failed(extents))
    return failure();

  Program program{.target = target};
  if (auto name = forward->getParentOp()->getAttrOfType<StringAttr>(kNameAttr))
    program.name = name.str();

  SmallVector<Address> params, prepared, arguments, outputs;
  for (BlockArgument param : prepare.getArguments()) {
    if (!prepareExtents->getElementCount(param).isStatic())
      return emitError(param.getLoc(), "a parameter needs static sizes");
    params.push_back(addArgument(program.params, Address::Space::Param, "param",
                                 param, *prepareExtents));
  }
  for (Value value : prepare.front().getTerminator()->getOperands()) {
    prepared.push_back({Address::Space::Prepared, 0, program.preparedBytes});
    program.preparedBytes += llvm::alignTo(
        getByteCount(value, *prepareExtents).constant, kBufferAlignment);
  }
  for (BlockArgument input :
       forward.getArguments().drop_back(prepared.size())) {
    arguments.push_back(addArgument(program.inputs, Address::Space::Input,
                                    "arg", input, *extents));
    program.isDynamic |= !cast<ShapedType>(input.getType()).hasStaticShape();
  }
  arguments.append(prepared);
  for (auto [index, output] :
       llvm::enumerate(forward.front().getTerminator()->getOperands()))
    outputs.push_back(
        addTensor(program.outputs, Address::Space::Output,
                  forward.getResultAttrOfType<StringAttr>(index, kNameAttr),
                  "output", output, *extents));
  program.rowsHint = program.isDynamic ? extents->getRowsHint() : 0;

  KernelTable kernels(program);
  auto build = [&](func::FuncOp function, const ExtentAnalysis &sizes,
                   ArrayRef<Address> from, ArrayRef<Address> to) {
    return PhaseBuilder(sizes, MemoryPlan(function, sizes, from, to), target,
                        kernels)
        .build(function);
  };
  FailureOr<Phase> forwardPhase = build(forward, *extents, arguments, outputs);
  FailureOr<Phase> preparePhase =
      build(prepare, *prepareExtents, params, prepared);
  if (failed(forwardPhase) || failed(preparePhase))
    return failure();
  program.forward = std::move(*forwardPhase);
  program.prepare = std::move(*preparePhase);
  program.maxRows = findMaxRows(forward, *extents, program.forward);
  return program;
}
