//===- Formula.h - Scalar formulas as trees ---------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FORMULA_H
#define FUSER_LIB_CONVERSION_FORMULA_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <memory>

namespace fuser {

struct Formula;
using FormulaRef = std::shared_ptr<const Formula>;

/// A number, a variable or a call. Operators are calls to the dialect's ops:
/// `a + b` is `add(a, b)`, and `a < b ? c : d` is `if_less(a, b, c, d)`. A
/// comparison on its own is 1 or 0.
struct Formula {
  /// Empty for a number.
  llvm::StringRef name;
  llvm::SmallVector<FormulaRef, 2> operands;
  double number = 0;

  bool isNumber() const { return name.empty(); }
  bool isVariable() const { return !isNumber() && operands.empty(); }
};

FormulaRef makeCall(llvm::StringRef name,
                    llvm::SmallVector<FormulaRef, 2> operands);

/// Parses the C++ that the records of ElementwiseOps.td are written in: any
/// number of `T name = ...;` and `if (...) return ...;`, and then `return ...;`
/// or a bare expression. Returns null for anything else. The result refers to
/// `text`, and the uses of a local share one tree.
FormulaRef parseFormula(llvm::StringRef text);

} // namespace fuser

#endif // FUSER_LIB_CONVERSION_FORMULA_H
