//===- Partition.cpp - Decides which ops share a kernel -------------------===//
//
// Each op in turn joins the groups of its operands wherever that is legal. That
// pulls work as early as it can go, which may make a kernel store several
// values where the next could compute them from one. A second sweep hands such
// work on.
//
//===----------------------------------------------------------------------===//

#include "Partition.h"
#include "fuser/Dialect/Shapes.h"
#include "llvm/ADT/SetVector.h"

#include <queue>

using namespace mlir;
using namespace fuser;

/// A search for a cycle gives up past this many groups, which keeps time
/// linear.
constexpr size_t kMaxSearchedGroups = 128;

namespace {

using Members = SmallVector<Operation *>;

class Partitioner {
public:
  explicit Partitioner(const ExtentAnalysis &extents) : extents(extents) {}

  Partition run(Block &block) {
    for (Operation &op : block.without_terminator())
      if (!isFree(&op))
        place(&op);
    for (unsigned group : llvm::seq(groups.size()))
      for (unsigned reader : getReaders(group))
        handOn(group, reader);
    llvm::erase_if(refusals, [&](const Missed &missed) {
      return groupOf[missed.op] == groupOf[missed.producer];
    });
    return {sortGroups(),
            llvm::map_to_vector(refusals, [](const Missed &missed) {
              return std::pair(missed.op, missed.refusal);
            })};
  }

private:
  struct Missed {
    Operation *op, *producer;
    Refusal refusal;
  };

  void place(Operation *op);
  std::optional<Refusal> merge(unsigned from, unsigned into);
  void handOn(unsigned from, unsigned into);
  bool reachesIndirectly(unsigned from, unsigned to) const;
  std::vector<Partition::Group> sortGroups();

  /// The other groups that use the results of `group`.
  llvm::SmallSetVector<unsigned, 4> getReaders(unsigned group) const {
    llvm::SmallSetVector<unsigned, 4> readers;
    for (Operation *op : groups[group].members)
      for (Value result : op->getResults())
        visitUsers(result, [&](Operation *user) {
          if (unsigned reader = groupOf.lookup_or(user, group); reader != group)
            readers.insert(reader);
          return true;
        });
    return readers;
  }

  int64_t countStoredBytes(ArrayRef<Operation *> members) const {
    int64_t bytes = 0;
    for (Value output : getOutputs(members))
      bytes += estimateMovedBytes(output, extents);
    return bytes;
  }

  /// The same for the results that `reader` takes.
  int64_t countPassedBytes(unsigned group, unsigned reader) const {
    int64_t bytes = 0;
    for (Value output : getOutputs(groups[group].members))
      if (!visitUsers(output, [&](Operation *user) {
            return groupOf.lookup_or(user, group) != reader;
          }))
        bytes += estimateMovedBytes(output, extents);
    return bytes;
  }

  void assign(unsigned group, Members members, const KernelTemplate *kind) {
    for (Operation *op : members)
      groupOf[op] = group;
    groups[group] = {kind, std::move(members)};
  }

  const ExtentAnalysis &extents;
  /// A group that was merged into another is empty.
  std::vector<Partition::Group> groups;
  DenseMap<Operation *, unsigned> groupOf;
  SmallVector<Missed> refusals;
};

} // namespace

Members fuser::joinMembers(ArrayRef<Operation *> lhs,
                           ArrayRef<Operation *> rhs) {
  Members members = llvm::to_vector(llvm::concat<Operation *const>(lhs, rhs));
  llvm::sort(members, [](Operation *first, Operation *second) {
    return first->isBeforeInBlock(second);
  });
  return members;
}

void Partitioner::place(Operation *op) {
  groups.emplace_back();
  assign(groups.size() - 1, {op}, findTemplate(op, extents));
  // A pool starts a kernel, unless an epilogue takes it.
  const KernelTemplate::Traits &traits = groups.back().kind->traits;
  if (traits.startsKernel && traits.attractsOps) {
    Operation *producer = skipViews(op->getOperand(0)).getDefiningOp();
    if (traits.takesPrologue && groupOf.contains(producer) &&
        llvm::all_of(groups[groupOf[producer]].members, isPointwise))
      (void)merge(groupOf[producer], groupOf[op]);
    return;
  }

  Members producers;
  for (Value operand : op->getOperands())
    if (Operation *producer = skipViews(operand).getDefiningOp();
        groupOf.contains(producer) &&
        (!traits.startsKernel ||
         groups[groupOf[producer]].kind->traits.attractsOps))
      producers.push_back(producer);
  // Joining a product saves storing it. Otherwise the latest operand is the
  // least likely to be needed in memory anyway.
  llvm::sort(producers, [&](Operation *lhs, Operation *rhs) {
    bool lhsAttracts = groups[groupOf[lhs]].kind->traits.attractsOps;
    bool rhsAttracts = groups[groupOf[rhs]].kind->traits.attractsOps;
    return lhsAttracts != rhsAttracts ? lhsAttracts : rhs->isBeforeInBlock(lhs);
  });
  for (Operation *producer : producers) {
    std::optional<Refusal> refusal = merge(groupOf[op], groupOf[producer]);
    if (refusal && producer == producers.front())
      refusals.push_back({op, producer, *refusal});
  }
}

std::optional<Refusal> Partitioner::merge(unsigned from, unsigned into) {
  if (from == into)
    return std::nullopt;
  Members members = joinMembers(groups[from].members, groups[into].members);
  std::variant<GroupPlan, Refusal> plan = planGroup(members, extents);
  if (auto *refusal = std::get_if<Refusal>(&plan))
    return *refusal;
  if (reachesIndirectly(from, into) || reachesIndirectly(into, from))
    return Refusal{"it also needs a result of a later kernel"};
  groups[from].members.clear();
  assign(into, std::move(members), std::get<GroupPlan>(plan).kind);
  return std::nullopt;
}

bool Partitioner::reachesIndirectly(unsigned from, unsigned to) const {
  llvm::SmallSetVector<unsigned, 4> reached = getReaders(from);
  reached.remove(to);
  for (size_t next = 0; next < reached.size(); ++next) {
    reached.insert_range(getReaders(reached[next]));
    if (reached.contains(to) || reached.size() > kMaxSearchedGroups)
      return true;
  }
  return false;
}

/// Of the elementwise ops that only `into` needs, moves it the last few, so
/// that `from` stores the least.
void Partitioner::handOn(unsigned from, unsigned into) {
  if (llvm::all_of(groups[from].members, isPointwise))
    return;
  Members kept = groups[from].members, moved, bestKept, bestMoved;
  int64_t fewestBytes = countStoredBytes(kept),
          otherBytes = fewestBytes - countPassedBytes(from, into);
  for (Operation *op : llvm::reverse(groups[from].members)) {
    if (!isa<ElementwiseOpInterface>(op) ||
        !visitUsers(op->getResult(0), [&](Operation *user) {
          return groupOf.lookup_or(user, from) == into ||
                 llvm::is_contained(moved, user);
        }))
      continue;
    moved.push_back(op);
    llvm::erase(kept, op);
    int64_t bytes = countStoredBytes(kept);
    // Saving a few small vectors is not worth reading their sources again.
    if (bytes - otherBytes > (fewestBytes - otherBytes) / 4 * 3 ||
        std::holds_alternative<Refusal>(planGroup(kept, extents)))
      continue;
    std::variant<GroupPlan, Refusal> plan =
        planGroup(joinMembers(moved, groups[into].members), extents);
    if (std::holds_alternative<GroupPlan>(plan))
      std::tie(fewestBytes, bestKept, bestMoved) = std::tie(bytes, kept, moved);
  }
  if (bestMoved.empty())
    return;
  assign(into, joinMembers(bestMoved, groups[into].members), groups[into].kind);
  groups[from].members = std::move(bestKept);
}

std::vector<Partition::Group> Partitioner::sortGroups() {
  std::vector<unsigned> waitingFor(groups.size());
  for (unsigned group : llvm::seq(groups.size()))
    for (unsigned reader : getReaders(group))
      ++waitingFor[reader];
  // The earliest ready group goes first, which keeps the model's own order.
  std::priority_queue<unsigned, std::vector<unsigned>, std::greater<>> ready;
  for (unsigned group : llvm::seq(groups.size()))
    if (waitingFor[group] == 0 && !groups[group].members.empty())
      ready.push(group);
  std::vector<Partition::Group> sorted;
  while (!ready.empty()) {
    unsigned group = ready.top();
    ready.pop();
    sorted.push_back(groups[group]);
    for (unsigned reader : getReaders(group))
      if (--waitingFor[reader] == 0)
        ready.push(reader);
  }
  return sorted;
}

Partition fuser::partition(Block &block, const ExtentAnalysis &extents) {
  return Partitioner(extents).run(block);
}
