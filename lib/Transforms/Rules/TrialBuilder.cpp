//===- TrialBuilder.cpp - Builds ops that can be taken back ---------------===//

#include "TrialBuilder.h"
#include "mlir/IR/OperationSupport.h"

using namespace mlir;
using namespace fuser;
using namespace fuser::rules;

/// How far back to look for an op that is equal to a new one.
static constexpr size_t kMaxSearchedOps = 256;

TrialBuilder::TrialBuilder(Operation *root, Facts &facts)
    : TensorBuilder(root), facts(facts) {
  moveTo(root);
}

TrialBuilder::~TrialBuilder() { (void)prune({}); }

void TrialBuilder::moveTo(Operation *root) {
  setInsertionPoint(root);
  // The user's name is for the root's value alone.
  auto named = dyn_cast<NameLoc>(root->getLoc());
  setLoc(named ? named.getChildLoc() : root->getLoc());
  firstLocalOp = ops.size();
  rootType = elementTypeOf(root->getResult(0));
  computeType = rootType.isF64() ? rootType : getF32Type();
}

void TrialBuilder::restartInF64() {
  while (ops.size() > firstLocalOp)
    ops.pop_back_val()->erase();
  computeType = getF64Type();
}

ArrayRef<Operation *> TrialBuilder::prune(ValueRange results) {
  llvm::SmallPtrSet<Value, 4> needed(llvm::from_range, results);
  SmallVector<Operation *> kept;
  for (Operation *op : llvm::reverse(ops)) {
    if (op->use_empty() && !needed.contains(op->getResult(0)))
      op->erase();
    else
      kept.push_back(op);
  }
  ops.clear();
  ops.insert_range(llvm::reverse(kept));
  firstLocalOp = ops.size();
  return ops.getArrayRef();
}

Value TrialBuilder::adopt(Operation *op) {
  for (Operation *other :
       ops.getArrayRef().drop_front(firstLocalOp).take_back(kMaxSearchedOps)) {
    if (other->getName() == op->getName() &&
        OperationEquivalence::isEquivalentTo(
            other, op, OperationEquivalence::exactValueMatch, nullptr,
            OperationEquivalence::IgnoreLocations)) {
      op->erase();
      return other->getResult(0);
    }
  }
  ops.insert(insert(op));
  facts.update(op);
  return op->getResult(0);
}

bool TrialBuilder::tolerate(StringRef reason) {
  defect = reason;
  return true;
}

Value TrialBuilder::clone(Operation *op, ValueRange operands, Type type) {
  Operation *copy = op->clone();
  copy->setLoc(getLoc());
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return adopt(copy);
}
