//===- MemoryPlan.cpp - Where each tensor of a function lives -------------===//

#include "fuser/Kernels/MemoryPlan.h"
#include "fuser/Kernels/Group.h"

using namespace mlir;
using namespace fuser;

namespace {
/// A tensor in the workspace. Its size and its offset count its pool's units.
struct Tenant {
  OpResult value;
  /// The op whose result it is, and the groups that write it first and that
  /// read it last.
  int64_t made, first = made, last = made;
  int64_t size, offset = 0;
};
} // namespace

static int64_t alignBuffer(int64_t bytes) {
  return llvm::alignTo(bytes, kBufferAlignment);
}

/// Gives each tensor, from the largest on, the lowest offset that is free for
/// all its life. Leaves them in the order of those, and returns their end.
static int64_t pack(SmallVector<Tenant> &tenants) {
  llvm::sort(tenants, [](const Tenant &lhs, const Tenant &rhs) {
    return std::tuple(-lhs.size, lhs.made, lhs.value.getResultNumber()) <
           std::tuple(-rhs.size, rhs.made, rhs.value.getResultNumber());
  });
  SmallVector<Tenant> placed;
  int64_t end = 0;
  for (Tenant tenant : tenants) {
    for (const Tenant &other : placed) {
      if (other.offset >= tenant.offset + tenant.size)
        break;
      if (other.first <= tenant.last && tenant.first <= other.last)
        tenant.offset = std::max(tenant.offset, other.offset + other.size);
    }
    placed.insert(llvm::partition_point(placed,
                                        [&](const Tenant &other) {
                                          return other.offset <= tenant.offset;
                                        }),
                  tenant);
    end = std::max(end, tenant.offset + tenant.size);
  }
  tenants = std::move(placed);
  return end;
}

static bool isSame(const Address &lhs, const Address &rhs) {
  return lhs.space == rhs.space && lhs.index == rhs.index &&
         lhs.offsetBytes == rhs.offsetBytes;
}

MemoryPlan::MemoryPlan(func::FuncOp function, const ExtentAnalysis &extents,
                       ArrayRef<Address> arguments, ArrayRef<Address> results)
    : extents(extents) {
  for (auto [argument, address] :
       llvm::zip_equal(function.getArguments(), arguments))
    addresses[argument] = address;
  for (auto [result, address] : llvm::zip_equal(
           function.front().getTerminator()->getOperands(), results)) {
    auto [existing, isNew] =
        addresses.try_emplace(skipReshapes(result), address);
    if (!isNew && !isSame(existing->second, address))
      copies.push_back(
          {address, existing->second, getByteCount(result, extents)});
  }

  placeInWorkspace(function.front());
}

/// Tensors share a *pool* if their sizes are multiples of one *unit*, since
/// only then does it hold at all sizes that they do not overlap.
void MemoryPlan::placeInWorkspace(Block &block) {
  DenseMap<Operation *, int64_t> positions;
  for (auto [position, op] : llvm::enumerate(block))
    positions[&op] = static_cast<int64_t>(position);

  SmallVector<std::pair<Size, SmallVector<Tenant>>> pools;
  for (Operation &op : block) {
    if (!isa<GroupOp, ConcatOp>(op))
      continue;
    for (OpResult output : op.getResults()) {
      if (addresses.contains(output) || JoinedPart::of(output))
        continue;
      Size bytes = getByteCount(output, extents);
      Tenant tenant{.value = output,
                    .made = positions[&op],
                    .size = bytes.getCommonFactor()};
      // Only a `concat` has operands: the parts that groups write.
      for (Value part : op.getOperands())
        tenant.first = std::min(tenant.first,
                                positions[skipReshapes(part).getDefiningOp()]);
      for (Operation *user : output.getUsers())
        tenant.last = std::max(tenant.last,
                               positions[block.findAncestorOpInBlock(*user)]);
      Size unit = bytes.isStatic() ? 1 : *bytes.divideExactly(tenant.size);
      // Padding each element of a tokens x tokens tensor would multiply its
      // size.
      if (unit.getDegree() <= 1)
        tenant.size = alignBuffer(tenant.size);
      auto *pool = llvm::find_if(
          pools, [&](const auto &other) { return other.first == unit; });
      if (pool == pools.end())
        pool = &pools.emplace_back(unit, SmallVector<Tenant>());
      pool->second.push_back(tenant);
    }
  }

  for (auto &[unit, tenants] : pools) {
    Size start = workspaceBytes, end = unit * pack(tenants);
    int64_t offset = 0;
    for (const Tenant &tenant : tenants) {
      // What lies below gets room to round its address up.
      if (std::exchange(offset, tenant.offset) != tenant.offset &&
          unit.getDegree() > 1)
        start = start + kBufferAlignment;
      addresses[tenant.value] = {Address::Space::Workspace, 0,
                                 start + unit * offset};
    }
    workspaceBytes = start + end;
    if (workspaceBytes.getDegree() > 1)
      workspaceBytes = workspaceBytes + kBufferAlignment;
  }
}

Address MemoryPlan::getAddress(Value value) const {
  return addresses.at(skipReshapes(value));
}

Address MemoryPlan::reserve(int64_t bytes) {
  Address address{Address::Space::Workspace, 0, workspaceBytes};
  workspaceBytes = workspaceBytes + alignBuffer(bytes) +
                   (address.roundsUp() ? kBufferAlignment : 0);
  return address;
}

Address MemoryPlan::getScratch(int64_t bytes) {
  if (bytes > scratchBytes) {
    scratchBytes = llvm::PowerOf2Ceil(bytes);
    scratch = reserve(scratchBytes);
  }
  return scratch;
}
