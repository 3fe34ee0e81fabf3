//===- Explain.h - What the compiler did to a model, and why ----*- C++ -*-===//

#ifndef FUSER_DRIVER_EXPLAIN_H
#define FUSER_DRIVER_EXPLAIN_H

#include "fuser/Support/Program.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <memory>
#include <string>
#include <vector>

namespace fuser {

struct Explanation {
  /// A rule that fired, or a chance that was passed over.
  struct Note {
    /// The rule, or the name of the pass's remark.
    std::string rule;
    /// What it did, or why it did not.
    std::string text;
    /// The place in the model's file, or 0.
    unsigned line = 0;
    unsigned column = 0;
    int64_t savedFlops = 0;
  };

  /// A computation, with open sizes at their hints.
  struct Work {
    /// One formula for each line.
    std::vector<std::string> formulas;
    int64_t flops = 0;
    int64_t bytes = 0;
    /// One summary for each launch or library product.
    std::vector<std::string> kernels;
  };

  std::string name;
  /// The model as written, if each op were a kernel.
  Work original;
  std::vector<Note> rewrites;
  std::vector<Note> missed;
  Work prepare;
  Work forward;

  /// The text of `fuser explain`.
  std::string toText() const;
  /// The text of `fuser explain --json`.
  std::string toJson() const;
};

/// Watches one compilation. Call its methods in the order below.
class Explainer {
public:
  /// Takes in the function as written, just ahead of `fuser-simplify`, and
  /// takes over its context's remark engine.
  explicit Explainer(mlir::func::FuncOp original);
  ~Explainer();

  /// Takes in the function just after `fuser-simplify`.
  void recordSimplified(mlir::func::FuncOp simplified);

  Explanation finish(const Program &program);

private:
  struct State;
  std::shared_ptr<State> state;
};

} // namespace fuser

#endif // FUSER_DRIVER_EXPLAIN_H
