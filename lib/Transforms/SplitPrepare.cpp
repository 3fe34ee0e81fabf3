//===- SplitPrepare.cpp - Work on parameters becomes a function -----------===//

#include "fuser/Dialect/Ops.h"
#include "fuser/Dialect/Parameters.h"
#include "fuser/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace fuser {
#define GEN_PASS_DEF_SPLITPREPAREPASS
#include "fuser/Transforms/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

/// Whether repeating `op` in each call is better than storing its result.
static bool isFreeToRepeat(Operation *op) {
  Type type = op->getResult(0).getType();
  return isa<ConstantOp, ReshapeOp, BroadcastOp, UnfoldOp>(op) ||
         !isa<RankedTensorType>(type) ||
         !isa<FloatType>(getElementTypeOrSelf(type));
}

namespace {
/// Where a function is cut in two.
struct Boundary {
  explicit Boundary(func::FuncOp function) {
    ParameterAnalysis parameters(function);
    function.getBody().walk([&](Operation *op) {
      if (op->getNumResults() > 0 && parameters.isParameter(op->getResult(0)))
        return parameterOps.push_back(op);
      for (Value operand : op->getOperands())
        if (parameters.isParameter(operand))
          require(operand);
    });
  }

  void require(Value value) {
    Operation *op = value.getDefiningOp();
    while (op && isFreeToRepeat(op)) {
      if (op->getNumOperands() == 0)
        return;
      value = op->getOperand(0);
      op = value.getDefiningOp();
    }
    prepared.insert(value);
  }

  /// Each comes after those that it uses.
  SmallVector<Operation *> parameterOps;
  llvm::SetVector<Value> prepared;
};
} // namespace

static void eraseUnused(ArrayRef<Operation *> ops) {
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty())
      op->erase();
}

static func::FuncOp createPrepare(func::FuncOp function,
                                  const Boundary &boundary) {
  SmallVector<BlockArgument> params =
      llvm::filter_to_vector(function.getArguments(), isParamArgument);
  OpBuilder builder(function.getContext());
  auto prepare = func::FuncOp::create(
      function.getLoc(), (function.getName() + "_prepare").str(),
      builder.getFunctionType(ValueRange(ArrayRef(params)),
                              ValueRange(boundary.prepared.getArrayRef())));
  prepare.setVisibility(function.getVisibility());
  builder.setInsertionPointToStart(prepare.addEntryBlock());

  prepare.setAllArgAttrs(llvm::map_to_vector(params, [&](BlockArgument param) {
    return function.getArgAttrDict(param.getArgNumber());
  }));
  IRMapping mapping;
  for (auto [param, argument] : llvm::zip(params, prepare.getArguments())) {
    argument.setLoc(param.getLoc());
    mapping.map(param, argument);
  }
  SmallVector<Operation *> clones =
      llvm::map_to_vector(boundary.parameterOps, [&](Operation *op) {
        return builder.clone(*op, mapping);
      });
  func::ReturnOp::create(
      builder, function.getLoc(),
      llvm::map_to_vector(boundary.prepared,
                          [&](Value value) { return mapping.lookup(value); }));
  eraseUnused(clones);
  return prepare;
}

/// Makes `function` take the prepared values in place of its parameters.
static LogicalResult takePrepared(func::FuncOp function,
                                  const Boundary &boundary) {
  BitVector params;
  for (Value argument : function.getArguments())
    params.push_back(isParamArgument(argument));

  Builder builder(function.getContext());
  DictionaryAttr marker = builder.getDictionaryAttr(builder.getNamedAttr(
      FuserDialect::ParamAttrHelper::getNameStr(), builder.getUnitAttr()));
  SmallVector<DictionaryAttr> attributes;
  SmallVector<Location> locations;
  for (Value value : boundary.prepared) {
    auto argument = dyn_cast<BlockArgument>(value);
    attributes.push_back(
        argument ? function.getArgAttrDict(argument.getArgNumber()) : marker);
    locations.push_back(value.getLoc());
  }
  if (failed(function.insertArguments(
          SmallVector<unsigned>(locations.size(), params.size()),
          ValueRange(boundary.prepared.getArrayRef()), attributes, locations)))
    return failure();
  for (auto [value, argument] :
       llvm::zip(boundary.prepared,
                 function.getArguments().drop_front(params.size())))
    Value(value).replaceAllUsesWith(argument);

  eraseUnused(boundary.parameterOps);
  params.resize(function.getNumArguments());
  return function.eraseArguments(params);
}

namespace {
struct SplitPreparePass : fuser::impl::SplitPreparePassBase<SplitPreparePass> {
  using Base::Base;

  void runOnOperation() override {
    StringRef prepareAttr = FuserDialect::PrepareAttrHelper::getNameStr();
    SymbolTableCollection tables;
    SymbolUserMap users(tables, getOperation());
    auto functions = llvm::filter_to_vector(
        getOperation().getOps<func::FuncOp>(), [&](func::FuncOp function) {
          return !function.isExternal() && !function->hasAttr(prepareAttr) &&
                 users.useEmpty(function) &&
                 (always ||
                  llvm::any_of(function.getArguments(), isParamArgument));
        });
    for (func::FuncOp function : functions) {
      Boundary boundary(function);
      StringAttr name = tables.getSymbolTable(getOperation())
                            .insert(createPrepare(function, boundary),
                                    function->getIterator());
      function->setAttr(prepareAttr, FlatSymbolRefAttr::get(name));
      if (failed(takePrepared(function, boundary)))
        return signalPassFailure();
    }
  }
};
} // namespace
