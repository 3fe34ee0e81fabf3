//===- Trial.h - Compiles, runs and judges one case -------------*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_TRIAL_H
#define FUSER_TEST_RANDOM_TRIAL_H

#include "Judge.h"

#include <set>

namespace fuser::test {

/// How far a trial goes. Each stage includes those before it.
enum class Stage : uint8_t {
  /// The interpreter runs the simplified model.
  Rules,
  /// Kernels are generated, and the interpreter runs the IR behind them.
  Kernels,
  /// The GPU runs the kernels.
  Device,
};

struct Outcome {
  Finding finding;
  /// The rules, templates and options that the case reached.
  std::set<std::string> reached;
};

Outcome runTrial(const Case &model, Stage stage, mlir::MLIRContext &context);

/// What a long enough run must reach.
std::set<std::string> getGoals(Stage stage);

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_TRIAL_H
