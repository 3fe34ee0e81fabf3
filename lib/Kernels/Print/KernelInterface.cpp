//===- KernelInterface.cpp - What surrounds a kernel's body ---------------===//

#include "fuser/Kernels/KernelInterface.h"
#include "fuser/Dialect/Shapes.h"
#include "fuser/Dialect/Types.h"
#include "fuser/Kernels/Index.h"
#include "fuser/Support/Check.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace fuser;
using llvm::formatv;

StringRef fuser::getCudaName(DType type) {
  switch (type) {
  case DType::F16:
    return "Half";
  case DType::BF16:
    return "BFloat";
  case DType::F32:
    return "float";
  case DType::F64:
    return "double";
  case DType::Bool:
    return "Boolean";
  case DType::I32:
    return "int";
  case DType::I64:
    return "Integer";
  }
  FUSER_FAIL("unknown element type");
}

KernelConfig &KernelConfig::type(StringRef name, DType type) {
  return this->type(name, getCudaName(type));
}

KernelConfig &KernelConfig::type(StringRef name, StringRef type) {
  text += formatv("  using {0} = {1};\n", name, type);
  return *this;
}

KernelConfig &KernelConfig::number(StringRef name, int64_t value) {
  text += formatv("  static constexpr int {0} = {1};\n", name, value);
  return *this;
}

KernelConfig &KernelConfig::constant(StringRef type, StringRef name,
                                     StringRef value) {
  text += formatv("  static constexpr {0} {1} = {2};\n", type, name, value);
  return *this;
}

KernelConfig &KernelConfig::flag(StringRef name, bool value) {
  text += formatv("  static constexpr bool {0} = {1};\n", name, value);
  return *this;
}

KernelInterface::KernelInterface(GroupOp group)
    : body(group.getBody()), wide(fuser::isWide(group)) {}

KernelInterface::KernelInterface(GroupOp group, const MemoryPlan &memory)
    : KernelInterface(group) {
  this->memory = &memory;
}

Address KernelInterface::getAddress(Value value) const {
  return memory ? memory->getAddress(value) : Address();
}

std::string KernelInterface::pass(StringRef type, StringRef name,
                                  KernelArgument argument) {
  parameters.push_back((type + name).str());
  arguments.push_back(std::move(argument));
  return name.str();
}

std::string KernelInterface::read(Value value, int64_t start) {
  auto [entry, isNew] =
      inputs.try_emplace({value, start}, "in" + llvm::utostr(inputs.size()));
  if (isNew) {
    DType type = getDType(value.getType());
    Address address = getAddress(value);
    address.offsetBytes = address.offsetBytes + start * getByteWidth(type);
    pass(formatv("const {0} *", getCudaName(type)).str(), entry->second,
         address);
  }
  return entry->second;
}

std::pair<std::string, int64_t> KernelInterface::readFrom(Value value,
                                                          int64_t first) {
  // No vector is wider, so each stays aligned.
  constexpr int64_t kStep = 16;
  int64_t start =
      starts.try_emplace(value, first / kStep * kStep).first->second;
  if (start < 0 || start > first || getAddress(value).roundsUp())
    start = 0;
  return {read(value, start), start};
}

std::string KernelInterface::write(OpResult result) {
  DType type = getDType(result.getType());
  std::optional<JoinedPart> part = JoinedPart::of(result);
  Address address = getAddress(part ? Value(part->whole) : result);
  int64_t start = part ? part->start : 0;
  if (!address.roundsUp())
    address.offsetBytes =
        address.offsetBytes + std::exchange(start, 0) * getByteWidth(type);
  std::string name =
      pass(formatv("{0} *", getCudaName(type)).str(),
           "out" + llvm::utostr(result.getResultNumber()), address);
  return start == 0 ? name : formatv("{0} + {1}", name, start);
}

std::string KernelInterface::declare(const ScalarFunction &function,
                                     bool isForFloats) {
  return (isForFloats ? functionSpace : "ops") + "::" +
         (functions[&function] =
              llvm::convertToCamelFromSnakeCase(function.name, true));
}

static std::string printStruct(const ScalarFunction &function, StringRef name) {
  auto operands = llvm::map_range(function.operands, [](const auto &operand) {
    return "T " + operand.name.str();
  });
  std::string formula;
  for (StringRef line : llvm::split(function.formula.trim(), '\n'))
    formula += formatv("    {0}\n", line.trim());
  return formatv(R"(namespace fuser::ops {{
struct {0} {{
  template <class T> __device__ __forceinline__ T operator()({1}) const {{
{2}  }
};
} // namespace fuser::ops)",
                 name, llvm::join(operands, ", "), formula);
}

Kernel KernelInterface::define(StringRef header, const KernelConfig &config,
                               int threads, StringRef first,
                               StringRef statement) const {
  Kernel kernel{.includes = {header.str()},
                .config = KernelConfig().number("kThreads", threads).text +
                          config.text,
                .parameters = first.str(),
                .body = formatv("  using T [[maybe_unused]] = {0};\n  {1};\n",
                                getCudaName(getScalarType()), statement),
                .threads = threads};
  for (StringRef other : headers)
    kernel.includes.push_back(other.str());
  for (const auto &[function, name] : functions)
    kernel.declarations.push_back(printStruct(*function, name));
  for (StringRef parameter : parameters)
    kernel.parameters += formatv(",\n    {0}", parameter);
  return kernel;
}

Kernel KernelInterface::finish(StringRef header, const KernelConfig &config,
                               int threads, int minBlocks, int clusterSize,
                               StringRef statement) const {
  std::string cluster =
      clusterSize > 1
          ? formatv(" __cluster_dims__({0}, 1, 1)", clusterSize).str()
          : "";
  int sizeCount = std::max<int>(memory->getExtents().countSymbols(), 1);
  Kernel kernel = define(header, config, threads,
                         printSizeParameters(sizeCount), statement);
  kernel.qualifiers = formatv("__global__ void __launch_bounds__({0}, {1}){2}",
                              threads, minBlocks, cluster);
  kernel.sizeCount = sizeCount;
  kernel.clusterSize = clusterSize;
  return kernel;
}

Kernel KernelInterface::finishStage(StringRef header,
                                    const KernelConfig &config, int threads,
                                    StringRef statement) const {
  Kernel stage = define(header, config, threads, "Share share", statement);
  stage.qualifiers = "__device__ __noinline__ void";
  return stage;
}
