//===- KernelTemplate.h - What a kind of kernel must say --------*- C++ -*-===//
//
// A template is a folder of lib/Kernels/Templates and a line of Templates.def.
// Fusion asks it to `plan`, `fuser-schedule` to `schedule`, and code generation
// to `emit`.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_KERNELS_KERNELTEMPLATE_H
#define FUSER_KERNELS_KERNELTEMPLATE_H

#include "fuser/Kernels/Group.h"
#include "fuser/Support/Target.h"

#include <variant>

namespace fuser {

class PhaseBuilder;
class Planner;

/// What a group becomes.
enum class GroupForm : uint8_t {
  Kernel,
  /// A device function, which a guard calls with blocks of `kStageThreads`.
  Stage,
};

inline constexpr int kStageThreads = 256;

/// A group in its surroundings: all that its schedule may depend on.
struct KernelSite {
  /// Fails, with a diagnostic, unless the group's template can run it so.
  static mlir::FailureOr<KernelSite> create(GroupOp group,
                                            const ExtentAnalysis &extents,
                                            const Target &target,
                                            GroupForm form);

  /// The widest vector that divides all of `sizes` and suits the group's types.
  int chooseWidth(llvm::ArrayRef<Size> sizes) const;

  /// Whether all its results are rounded to 16 bits.
  bool hasNarrowResults() const;

  /// Whether its results have no elements, so that it needs no kernel.
  bool isEmpty() const;

  mutable GroupOp group;
  GroupPlan plan;
  const ExtentAnalysis &extents;
  const Target &target;
  GroupForm form;
};

class KernelTemplate {
public:
  struct Traits {
    /// The kind of its groups, and the stem of its kernels' names.
    llvm::StringLiteral name;
    /// Whether its anchor reads its operands from memory, so that all other
    /// members are its epilogue.
    bool startsKernel = false;
    /// Whether an op that could join several kernels had best join this one.
    bool attractsOps = false;
    /// Whether, for all that, it may compute its first operand as it loads.
    bool takesPrologue = false;
    /// Whether it turns most of L1 into shared memory.
    bool shrinksCache = false;
    /// Whether it has the form `Stage`, which work on parameters needs.
    bool runsAsStage = false;
  };

  explicit KernelTemplate(const Traits &traits) : traits(traits) {}
  virtual ~KernelTemplate() = default;

  /// Whether a kernel of this kind can be built around `op`, its *anchor*. A
  /// group of just that op must then have a plan.
  virtual bool takes(mlir::Operation *op,
                     const ExtentAnalysis &extents) const = 0;

  /// Whether an anchor that starts its kernel can read `use`, which is a view
  /// or a number. If not, an earlier kernel stores it.
  virtual bool readsView(mlir::OpOperand &use,
                         const ExtentAnalysis &extents) const {
    return false;
  }

  /// Completes `planner.plan`, or says why its members cannot be one kernel.
  virtual Refusal plan(Planner &planner) const = 0;

  /// For a template that `attractsOps`: the run into which a reduction that its
  /// kernel cannot finish is best cut, so that the kernel starts it, or 0.
  /// `plan` has the last word.
  virtual int64_t offerRun(const Reduction &reduction) const { return 0; }

  /// Whether it can leave a gap after each `length` elements of a result, which
  /// is then a `JoinedPart`.
  virtual bool storesApart(mlir::Value value, int64_t length,
                           const GroupPlan &plan,
                           const ExtentAnalysis &extents) const {
    return false;
  }

  /// Returns the group's schedule, or null if there is nothing to choose.
  /// Numbers that the group has already are to be kept if that is legal; the
  /// caller reports those that were not. Schedule.h has helpers.
  virtual mlir::FailureOr<mlir::Attribute>
  schedule(const KernelSite &site) const {
    return mlir::Attribute();
  }

  /// Prints the kernel for the group's schedule, and adds its steps.
  virtual mlir::LogicalResult emit(const KernelSite &site,
                                   PhaseBuilder &phase) const = 0;

  const Traits traits;
};

/// In the order in which they are offered a group.
llvm::ArrayRef<const KernelTemplate *> getTemplates();

/// The first template that takes `op`, or null.
const KernelTemplate *findTemplate(mlir::Operation *op,
                                   const ExtentAnalysis &extents);

/// Whether that template has `op` start its kernel.
bool startsKernel(mlir::Operation *op, const ExtentAnalysis &extents);

/// Asks the first template that takes one of `members`, which are in the order
/// of their block.
std::variant<GroupPlan, Refusal>
planGroup(llvm::ArrayRef<mlir::Operation *> members,
          const ExtentAnalysis &extents);

#define FUSER_TEMPLATE(NAME) const KernelTemplate &get##NAME##Template();
#include "fuser/Kernels/Templates.def"

} // namespace fuser

#endif // FUSER_KERNELS_KERNELTEMPLATE_H
