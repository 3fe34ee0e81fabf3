//===- Body.h - The straight-line part of a kernel --------------*- C++ -*-===//

#ifndef FUSER_KERNELS_BODY_H
#define FUSER_KERNELS_BODY_H

#include "fuser/Kernels/Group.h"
#include "fuser/Kernels/Index.h"
#include "fuser/Kernels/KernelInterface.h"

namespace fuser {

/// Where a kernel's threads stand.
struct Frame {
  /// The offset of `at` among the elements, and among the reduced values.
  Index elements, reduced;
  Size elementCount;
  /// Elements in a vector.
  int width = 1;
  /// Whether reduced values lie otherwise than elements, and must `spread`.
  bool spreadsReduced = false;
};

/// Prints a number as a kernel's `T`, which is `double` if it `isWide`.
std::string printNumber(double value, bool isWide);

/// Turns values of a group into calls on a tile of stream/reduce.cuh. Views
/// become offsets, and a value that several passes over the tile need is kept.
class Body {
public:
  Body(const GroupPlan &plan, const ExtentAnalysis &extents, Frame frame,
       KernelInterface &interface)
      : plan(plan), extents(extents), frame(std::move(frame)),
        interface(interface) {}

  const Frame &getFrame() const { return frame; }

  /// Takes `value` from the template, as an expression in `at`. That suits a
  /// value that is needed at one place, as a resident is.
  void bind(mlir::Value value, std::string expression);
  /// The same, but `print` gives the expression for the elements at an offset.
  void bind(mlir::Value value, std::function<std::string(const Index &)> print);
  /// Takes a value of rank 0 to be the element of `source` at `offset`.
  void bind(mlir::Value value, mlir::Value source, const Index &offset);

  /// Adds the work that writes the group's results, or those of one slice.
  void storeResults(GroupOp group, std::optional<unsigned> slice = {});

  /// Adds the work that writes `value` to `pointer`. It has either the frame's
  /// elements or its reduced values.
  void store(mlir::Value value, llvm::StringRef pointer);

  /// Adds the statement `callee(arguments..., function)`, whose last argument
  /// gives the elements of `value` at an `At`.
  void addPass(std::string callee, llvm::ArrayRef<std::string> arguments,
               mlir::Value value);

  /// Prints the statements, each on lines of its own.
  std::string print(unsigned indent);

  /// Prints a function from `At` to the element of `value` at `offset`.
  std::string printFunction(mlir::Value value, const Index &offset,
                            unsigned indent, llvm::StringRef parameters = kAt);

  /// The most 32-bit words that are kept for one element at one time.
  int getKeptWords();

  /// Whether it reads a tensor whose neighbours lie in adjacent rows.
  bool readsDownRows() const;

  /// The pointers that it reads at `offset`, as it does a residual.
  llvm::SmallVector<std::string> getInputsAt(const Index &offset) const;

  /// A function from a tile to what base/held.cuh holds for it.
  struct EarlyLoads {
    std::string text;
    /// What it holds for each element.
    int bytes;
  };

  /// Leaves up to `limit` of its loads to the template, which starts them early
  /// and hands them back as `name`. Those that `waitInPairs` take half the
  /// registers if they have 16 bits, and are converted at each use.
  EarlyLoads takeLoads(llvm::StringRef name, size_t limit, bool waitInPairs,
                       llvm::function_ref<bool(const Index &)> isWanted);

private:
  /// The C++ type of a node's elements. A boolean is 0 or 1 in a float.
  enum class Scalar : uint8_t {
    T,
    /// In a kernel whose `T` is `double`.
    Float,
    Integer,
  };

  static constexpr llvm::StringLiteral kAt = "At at";

  struct Number {
    double value;
  };
  /// What the template has bound.
  struct Given {
    std::string expression;
  };
  /// An operand, if there is one, is the same in all lanes and adds to
  /// `offset`.
  struct Load {
    /// An `arange` has none.
    std::optional<std::string> pointer;
    Index offset;
    bool isNarrow = false;
  };
  /// One load, from the last part whose start `coordinate` has reached.
  struct JoinedLoad {
    struct Part {
      int64_t start;
      Load load;
    };
    Index coordinate;
    std::vector<Part> parts;
  };
  /// A function object on the operands.
  struct Apply {
    std::string function;
    /// What it is initialised with.
    std::string members;
  };
  /// The first operand where `coordinate` is below `start`, else the second.
  struct Select {
    Index coordinate;
    int64_t start;
    bool isScalar;
  };
  /// A reduction of the operand over the tile.
  struct Reduce {
    ReductionKind kind;
    /// What a mean divides by.
    std::optional<Size> count;
    /// Whether it is a mean in f64 of terms that were floats.
    bool isOfFloats = false;
  };
  /// Its reduced operand as a function of `At`.
  struct Spread {};
  /// A statement that takes the operands after its own arguments.
  struct Call {
    std::string callee;
    llvm::SmallVector<std::string, 1> arguments;
  };
  using Action = std::variant<Number, Given, Load, JoinedLoad, Apply, Select,
                              Reduce, Spread, Call>;

  struct Node {
    Action action;
    /// Whether it is computed once for the tile rather than for each element.
    bool isReduced;
    llvm::SmallVector<unsigned, 2> operands;
    /// The node whose statement computes it. A kept node is its own.
    std::optional<unsigned> owner;
    Scalar scalar = Scalar::T;

    template <typename T>
    bool is() const {
      return std::holds_alternative<T>(action);
    }
    /// Whether its last operand is a function over the tile.
    bool isPass() const { return is<Reduce>() || (is<Call>() && !isReduced); }
    /// Whether its own text needs `at`.
    bool usesPlace() const;
  };

  /// The node that has a value's element at `offset`.
  struct Evaluation {
    Index offset;
    bool isReduced;
    unsigned node;
  };

  /// The offset of `at` among the elements of a resident `value`.
  Index locate(mlir::Value value) const;
  void scatter(mlir::Value value, llvm::StringRef pointer, const Index &offset);
  void storeWeight(PackWeightOp pack, llvm::StringRef lines,
                   llvm::StringRef notes);
  unsigned evaluate(mlir::Value value, const Index &offset, bool isReduced);
  unsigned build(mlir::Value value, const Index &offset, bool isReduced);
  Load describeLoad(mlir::Value value, const Index &offset);
  /// The load that gives `value`, if it is a view of memory.
  std::optional<Load> findLoad(mlir::Value value, const Index &offset);
  unsigned buildElementwise(mlir::Operation *op, const Index &offset,
                            bool isReduced);
  unsigned buildChoice(mlir::Operation *op,
                       llvm::MutableArrayRef<unsigned> operands, Scalar floats,
                       bool isReduced);
  unsigned buildCast(CastOp op, unsigned operand);
  unsigned buildReduce(mlir::Operation *op, ReductionKind kind);
  unsigned buildConcat(ConcatOp op, const Index &offset, bool isReduced);
  unsigned buildGather(GatherOp op, const Index &offset, bool isReduced);
  unsigned add(Action action, bool isReduced,
               llvm::ArrayRef<unsigned> operands = {},
               Scalar scalar = Scalar::T);
  unsigned convert(unsigned node, Scalar scalar);
  unsigned round(unsigned node, DType type);
  /// The narrowest that holds the elements of `value`.
  Scalar getScalar(mlir::Value value) const;
  static llvm::StringRef printScalar(Scalar scalar);

  void assignOwners();
  bool isKept(unsigned node) const;
  std::string printLoad(const Load &load, const Node &node) const;
  std::string printRead(llvm::StringRef address, Index::Lanes lanes,
                        Scalar scalar) const;
  static std::string printAddress(const Load &load);
  static std::string printAddress(const Index &coordinate,
                                  llvm::ArrayRef<JoinedLoad::Part> parts);
  std::string printOperand(unsigned node) const;
  std::string printNode(const Node &node, unsigned owner,
                        unsigned indent) const;
  std::string printLambda(unsigned result, unsigned owner, unsigned indent,
                          llvm::StringRef parameters = kAt) const;

  const GroupPlan &plan;
  const ExtentAnalysis &extents;
  Frame frame;
  KernelInterface &interface;

  /// Each comes after its operands.
  std::vector<Node> nodes;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Evaluation, 1>> known;
  llvm::DenseMap<mlir::Value, std::function<std::string(const Index &)>> bound;
};

} // namespace fuser

#endif // FUSER_KERNELS_BODY_H
