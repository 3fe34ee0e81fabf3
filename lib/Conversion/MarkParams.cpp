//===- MarkParams.cpp - Names parameters from outside the IR --------------===//

#include "fuser/Conversion/Passes.h"
#include "fuser/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace fuser {
#define GEN_PASS_DEF_MARKPARAMSPASS
#include "fuser/Conversion/Passes.h.inc"
} // namespace fuser

using namespace mlir;
using namespace fuser;

static LogicalResult mark(ModuleOp module, StringRef param) {
  auto refuse = [&] {
    return emitError(module.getLoc(), "the parameter '") << param << "' ";
  };
  auto [name, positions] =
      param.contains(':') ? param.rsplit(':') : std::pair(StringRef(), param);
  auto [from, to] = positions.contains('-') ? positions.split('-')
                                            : std::pair(positions, positions);
  unsigned first = 0, last = 0;
  if (from.getAsInteger(10, first) || to.getAsInteger(10, last) || first > last)
    return refuse() << "is not like 1, 1-4 or forward:1";

  SmallVector<func::FuncOp> functions;
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal() &&
        (name.empty() ? function.isPublic() : function.getName() == name))
      functions.push_back(function);
  if (functions.empty())
    return refuse() << "is of no function that the module defines";
  if (functions.size() > 1)
    return refuse() << "must name one of the module's public functions, as in '"
                    << functions.front().getName() << ":" << positions << "'";

  func::FuncOp function = functions.front();
  if (last >= function.getNumArguments())
    return refuse() << "is past the " << function.getNumArguments()
                    << " arguments of @" << function.getName();
  for (unsigned position : llvm::seq_inclusive(first, last))
    function.setArgAttr(position, FuserDialect::ParamAttrHelper::getNameStr(),
                        UnitAttr::get(module.getContext()));
  return success();
}

namespace {

struct MarkParamsPass : fuser::impl::MarkParamsPassBase<MarkParamsPass> {
  using Base::Base;

  void runOnOperation() override {
    for (const std::string &param : params)
      if (failed(mark(getOperation(), param)))
        return signalPassFailure();
  }
};

} // namespace
