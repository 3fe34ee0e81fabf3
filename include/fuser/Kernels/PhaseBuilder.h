//===- PhaseBuilder.h - From a function's groups to steps -------*- C++ -*-===//

#ifndef FUSER_KERNELS_PHASEBUILDER_H
#define FUSER_KERNELS_PHASEBUILDER_H

#include "fuser/Kernels/Body.h"
#include "fuser/Kernels/KernelTemplate.h"
#include "llvm/ADT/StringMap.h"

namespace fuser {

/// A program's kernels, each of them once.
class KernelTable {
public:
  explicit KernelTable(Program &program) : program(program) {}

  /// Names the kernel after `stem` if it is new, and returns its index.
  unsigned intern(Kernel kernel, llvm::StringRef stem);

private:
  Program &program;
  llvm::StringMap<unsigned> indices;
};

/// Asks each group's template to emit itself, and serves it while it does.
class PhaseBuilder {
public:
  PhaseBuilder(const ExtentAnalysis &extents, MemoryPlan memory,
               const Target &target, KernelTable &kernels,
               GroupForm form = GroupForm::Kernel)
      : extents(extents), memory(std::move(memory)), target(target),
        kernels(kernels), form(form) {}

  mlir::FailureOr<Phase> build(mlir::func::FuncOp function);

  MemoryPlan &getMemory() { return memory; }

  /// Returns the kernel or the stage that calls a template's `function`.
  Kernel callTemplate(const KernelInterface &interface, llvm::StringRef header,
                      llvm::StringRef function, llvm::StringRef arguments,
                      const KernelConfig &config, int threads,
                      int minBlocks = 1, int clusterSize = 1) const;

  /// Adds a step for the kernel. `schedule` describes it for people.
  Step &addLaunch(const KernelSite &site, Kernel kernel,
                  const llvm::Twine &schedule, const KernelInterface &interface,
                  Launch launch);

  /// Returns the expression that tells a kernel to go through its rows or its
  /// images from the last. It then starts with what the kernel before it has
  /// left in L2.
  std::string passDirection(KernelInterface &interface);

  void addStep(Step step) { phase.steps.push_back(std::move(step)); }

  /// Takes an operand that its kernel hardly ever reads out of the moved bytes.
  void discount(mlir::Value operand) {
    phase.movedBytes -= estimateMovedBytes(operand, extents);
  }

  /// Returns `kCounters` words, which are 0 when a kernel starts if it leaves
  /// them so. `guards` are those of its step.
  Address getCounters(llvm::ArrayRef<SizeRange> guards);
  static constexpr int64_t kCounters = 4096;

private:
  const ExtentAnalysis &extents;
  MemoryPlan memory;
  const Target &target;
  KernelTable &kernels;
  GroupForm form;
  Phase phase;
  /// Once a kernel has shrunk L1, it stays so for as long as kernels overlap.
  bool isL1Small = false;
  /// The way in which the current group had best go, if that matters.
  std::optional<bool> mayRunBackwards;
  /// Whether the last group that filled L2 ran forwards.
  bool hasCachedEnd = false;
  /// Clears the counters at the sizes where a kernel uses them.
  std::optional<Step> counterClearing;
};

} // namespace fuser

#endif // FUSER_KERNELS_PHASEBUILDER_H
