//===- PhaseBuilder.h - From a function's groups to steps -------*- C++ -*-===//

#ifndef FUSER_LIB_CODEGEN_PHASEBUILDER_H
#define FUSER_LIB_CODEGEN_PHASEBUILDER_H

#include "Body.h"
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

/// What a group becomes.
enum class GroupForm : uint8_t {
  Kernel,
  /// A device function, which a guard calls with blocks of `kStageThreads`.
  Stage,
};

inline constexpr int kStageThreads = 256;

class PhaseBuilder {
public:
  PhaseBuilder(const ExtentAnalysis &extents, MemoryPlan memory,
               const Target &target, KernelTable &kernels,
               GroupForm form = GroupForm::Kernel)
      : extents(extents), memory(std::move(memory)), target(target),
        kernels(kernels), form(form) {}

  mlir::FailureOr<Phase> build(mlir::func::FuncOp function);

private:
  // One for each kind of group.
  void addRows(GroupOp group, const GroupPlan &plan);
  void addColumns(GroupOp group, const GroupPlan &plan);
  mlir::LogicalResult addProduct(GroupOp group, const GroupPlan &plan);
  void addPlainProduct(GroupOp group, const GroupPlan &plan);
  void addLibraryProduct(GroupOp group, const GroupPlan &plan);

  /// Rows for an elementwise group such that a transposed operand runs down
  /// them, if it has one.
  std::optional<Reduction> cutAcrossTranspose(GroupOp group,
                                              const GroupPlan &plan) const;

  /// Returns the kernel or the stage that calls a template's `function`.
  Kernel callTemplate(const KernelInterface &interface, llvm::StringRef header,
                      llvm::StringRef function, llvm::StringRef arguments,
                      const KernelConfig &config, int threads,
                      int minBlocks = 1, int clusterSize = 1) const;

  /// Adds a step for the kernel. `schedule` describes it for people.
  Step &addLaunch(GroupOp group, Kernel kernel, const llvm::Twine &schedule,
                  const KernelInterface &interface, Launch launch);

  /// The widest vector that divides all of `sizes` and suits the group's types.
  int chooseWidth(GroupOp group, const KernelInterface &interface,
                  llvm::ArrayRef<Size> sizes) const;

  const ExtentAnalysis &extents;
  MemoryPlan memory;
  const Target &target;
  KernelTable &kernels;
  GroupForm form;
  Phase phase;
  /// A product turns most of L1 into shared memory, and it stays so for as long
  /// as kernels overlap.
  bool isL1Small = false;
  /// Clears the counters of split products, at the sizes that have one.
  std::optional<Step> counterClearing;
};

} // namespace fuser

#endif // FUSER_LIB_CODEGEN_PHASEBUILDER_H
