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

class PhaseBuilder {
public:
  PhaseBuilder(const ExtentAnalysis &extents, MemoryPlan memory,
               const Target &target, KernelTable &kernels)
      : extents(extents), memory(std::move(memory)), target(target),
        kernels(kernels) {}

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

  /// Adds a step for the kernel. `schedule` describes it for people.
  Step &addLaunch(GroupOp group, Kernel kernel, const llvm::Twine &schedule,
                  const KernelInterface &interface, Launch launch);

  /// The widest vector that divides all of `sizes` and suits the group's types.
  int chooseWidth(GroupOp group, const KernelInterface &interface,
                  llvm::ArrayRef<Extent> sizes) const;

  const ExtentAnalysis &extents;
  MemoryPlan memory;
  const Target &target;
  KernelTable &kernels;
  Phase phase;
  /// A product turns most of L1 into shared memory, and it stays so for as long
  /// as kernels overlap.
  bool isL1Small = false;
  /// Clears the counters of split products, for the row counts that have one.
  std::optional<Step> counterClearing;
};

} // namespace fuser

#endif // FUSER_LIB_CODEGEN_PHASEBUILDER_H
