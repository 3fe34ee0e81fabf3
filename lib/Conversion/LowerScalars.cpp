//===- LowerScalars.cpp - An elementwise op on one element ----------------===//

#include "LowerScalars.h"
#include "Formula.h"
#include "UpstreamNames.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace fuser;

Value fuser::buildScalar(ImplicitLocOpBuilder &builder, double number,
                         Type type) {
  return arith::ConstantOp::create(builder, builder.getFloatAttr(type, number));
}

Value fuser::convertScalar(ImplicitLocOpBuilder &builder, Value scalar,
                           Type type) {
  if (scalar.getType() == type)
    return scalar;
  unsigned from = scalar.getType().getIntOrFloatBitWidth();
  if (from < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(builder, type, scalar);
  // Between f16 and bf16.
  if (from == type.getIntOrFloatBitWidth())
    scalar = arith::ExtFOp::create(builder, builder.getF32Type(), scalar);
  return arith::TruncFOp::create(builder, type, scalar);
}

/// Builds the op of arith or math that is called `name` here, if there is one.
static Value buildUpstreamOp(ImplicitLocOpBuilder &builder, StringRef name,
                             ValueRange operands) {
  std::string upstream = ("math." + name).str();
  for (auto [ours, theirs] : kUpstreamNames)
    if (name == ours)
      upstream = theirs;
  if (!RegisteredOperationName::lookup(upstream, builder.getContext()))
    return {};
  OperationState state(builder.getLoc(), upstream, operands,
                       operands.front().getType());
  return builder.OpBuilder::create(state)->getResult(0);
}

static Value buildCall(ImplicitLocOpBuilder &builder, StringRef name,
                       ValueRange operands) {
  using Predicate = arith::CmpFPredicate;
  auto predicate = llvm::StringSwitch<std::optional<Predicate>>(name)
                       .Case("if_less", Predicate::OLT)
                       .Case("if_at_most", Predicate::OLE)
                       .Case("if_equal", Predicate::OEQ)
                       .Default(std::nullopt);
  if (!predicate)
    return buildUpstreamOp(builder, name == "pow" ? "powf" : name, operands);
  Value condition =
      builder.createOrFold<arith::CmpFOp>(*predicate, operands[0], operands[1]);
  return builder.createOrFold<arith::SelectOp>(condition, operands[2],
                                               operands[3]);
}

Value fuser::lowerScalarFunction(ImplicitLocOpBuilder &builder,
                                 const ScalarFunction &function,
                                 ValueRange operands) {
  if (Value result = buildUpstreamOp(builder, function.name, operands))
    return result;

  DenseMap<const Formula *, Value> built;
  auto build = [&](auto &build, const FormulaRef &node) -> Value {
    if (node->isNumber())
      return buildScalar(builder, node->number, operands.front().getType());
    if (node->isVariable()) {
      for (auto [key, operand] : llvm::zip(function.operands, operands))
        if (key.name == node->name)
          return operand;
      return {};
    }
    if (Value known = built.lookup(node.get()))
      return known;
    SmallVector<Value> arguments;
    for (const FormulaRef &operand : node->operands)
      if (!arguments.emplace_back(build(build, operand)))
        return {};
    return built[node.get()] = buildCall(builder, node->name, arguments);
  };
  FormulaRef formula = parseFormula(function.formula);
  return formula ? build(build, formula) : Value();
}
