//===- Benchmark.h - Times a Program on the GPU -----------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_BENCHMARK_H
#define FUSER_RUNTIME_BENCHMARK_H

#include "fuser/Runtime/Executable.h"

namespace fuser {

struct BenchmarkOptions {
  /// The bounds of each tensor's uniform random values, in the program's order.
  std::vector<std::pair<double, double>> inputRanges, paramRanges;
  SizeValues sizes;
  /// Whether to time each step too, in further runs.
  bool timesSteps = false;
};

struct StepTime {
  /// A kernel's name, or "copy", "clear" or "cuBLASLt".
  std::string name;
  std::string summary;
  double microseconds = 0;
};

struct PhaseTime {
  double microseconds = 0;
  /// The steps that ran. Events between them keep them from overlapping, so
  /// together they take a little longer than the phase.
  std::vector<StepTime> steps;
};

struct ProgramTime {
  PhaseTime prepare, forward;
};

/// The median of 25 runs between CUDA events. Each run starts with L2 emptied
/// and with the host ahead of the GPU.
llvm::Expected<ProgramTime> benchmark(const Executable &executable,
                                      const BenchmarkOptions &options);

} // namespace fuser

#endif // FUSER_RUNTIME_BENCHMARK_H
