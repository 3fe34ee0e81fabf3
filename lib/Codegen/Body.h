//===- Body.h - The straight-line part of a kernel --------------*- C++ -*-===//

#ifndef FUSER_LIB_CODEGEN_BODY_H
#define FUSER_LIB_CODEGEN_BODY_H

#include "Index.h"
#include "KernelInterface.h"
#include "fuser/Schedule/Group.h"

namespace fuser {

/// Where a kernel's threads stand.
struct Frame {
  /// The offset of `at` among the elements, and among the reduced values.
  Index elements, reduced;
  Size elementCount;
  /// Elements in a vector.
  int width = 1;
};

/// Turns values of a group into calls on a tile of stream/reduce.cuh. Views
/// become offsets, and a value that several passes over the tile need is kept.
class Body {
public:
  Body(const GroupPlan &plan, const ExtentAnalysis &extents, Frame frame,
       KernelInterface &interface)
      : plan(plan), extents(extents), frame(std::move(frame)),
        interface(interface) {}

  /// Adds the work that writes the group's results, or those of one slice.
  void storeResults(GroupOp group, std::optional<unsigned> slice = {});

  /// Prints the statements, each on lines of its own.
  std::string print(unsigned indent);

  /// Prints a function from `At` to the element of `value` at `offset`.
  std::string printFunction(mlir::Value value, const Index &offset,
                            unsigned indent);

  /// The most 32-bit words that are kept for one element at one time. Known
  /// once printed.
  int getKeptWords() const { return keptWords; }

  /// Whether it reads a tensor whose neighbours lie in adjacent rows.
  bool readsDownRows() const { return hasLoadDownRows; }

  /// The pointers that it reads element for element, such as a residual.
  llvm::ArrayRef<std::string> getWholeInputs() const { return wholeInputs; }

private:
  struct Node {
    enum Kind : uint8_t { Number, Expression, Reduce, Store };

    Kind kind;
    /// Whether it is computed once for the tile rather than for each element.
    bool isReduced;
    /// The text, where `$` stands for each operand in turn.
    std::string format;
    llvm::SmallVector<unsigned, 2> operands;
    /// The node whose statement computes it. A kept node is its own.
    std::optional<unsigned> owner;
    /// Whether it is a `float` in a kernel whose `T` is `double`.
    bool isNarrowed = false;
    /// Whether `format` depends on `at`.
    bool usesPlace = false;

    /// Whether its last operand is a function over the tile.
    bool isPass() const {
      return kind == Reduce || (kind == Store && !isReduced);
    }
  };

  /// The node that has a value's element at `offset`.
  struct Evaluation {
    Index offset;
    bool isReduced;
    unsigned node;
  };

  void store(mlir::Value value, llvm::StringRef pointer);
  void storeWeight(PackWeightOp pack, llvm::StringRef lines,
                   llvm::StringRef notes);
  unsigned evaluate(mlir::Value value, const Index &offset, bool isReduced);
  unsigned build(mlir::Value value, const Index &offset, bool isReduced);
  unsigned buildLoad(mlir::Value value, const Index &offset, bool isReduced);
  unsigned buildElementwise(mlir::Operation *op, const Index &offset,
                            bool isReduced);
  unsigned buildCast(CastOp op, unsigned operand);
  unsigned buildReduce(mlir::Operation *op, ReductionKind kind);
  unsigned buildConcat(ConcatOp op, const Index &offset, bool isReduced);
  unsigned add(Node::Kind kind, bool isReduced, std::string format,
               llvm::ArrayRef<unsigned> operands = {});
  unsigned convert(unsigned node, bool isNarrowed);

  void assignOwners();
  bool isKept(unsigned node) const;
  std::string printOperand(unsigned node) const;
  std::string printNode(const Node &node, unsigned owner,
                        unsigned indent) const;
  std::string printLambda(unsigned result, unsigned owner,
                          unsigned indent) const;

  const GroupPlan &plan;
  const ExtentAnalysis &extents;
  Frame frame;
  KernelInterface &interface;

  /// Each comes after its operands.
  std::vector<Node> nodes;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Evaluation, 1>> known;
  int keptWords = 0;
  llvm::SmallVector<std::string> wholeInputs;
  bool hasLoadDownRows = false;
};

} // namespace fuser

#endif // FUSER_LIB_CODEGEN_BODY_H
