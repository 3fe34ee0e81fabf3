//===- Guard.cpp - Kernels from torch/guard.cuh ---------------------------===//

#include "Guard.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;
using namespace fuser;

constexpr int64_t kGuardBlocks = kStampBytes / sizeof(uint32_t);
constexpr int64_t kRoundsBytes = 32;
/// A kernel's parameters may take 4 KiB.
constexpr size_t kMaxPointers = 500;
/// So many pointers go to shared memory from one warp.
constexpr size_t kPointersInWarp = 64;

/// NVRTC takes about a third of a second for each, and seldom do they run.
constexpr size_t kMaxOptimizedStages = 8;

/// Unlike factors keep two parameters from trading places unnoticed.
static unsigned getFactor(size_t position) { return 2 * position + 1; }

namespace {
/// Parameters that are sampled alike: their bytes, rows and columns.
using MatrixShape = std::tuple<int64_t, int64_t, int64_t>;

class GuardBuilder {
public:
  GuardBuilder(TrackedProgram &tracked, const Phase &prepare,
               ArrayRef<Kernel> stages, KernelTable &kernels)
      : tracked(tracked), prepare(prepare), stages(stages), kernels(kernels) {}

  void build();

private:
  /// The guard's number for one of the program's inputs.
  size_t number(unsigned input) {
    return pointers.try_emplace(input, pointers.size()).first->second;
  }
  /// These two come first, and in this order, since they number the tensors.
  std::string printSamples();
  std::string printUses();
  std::string printCalls();
  std::string printFunctions() const;
  std::string printPrefetch();
  std::string printPointers() const;
  std::string printBody();

  size_t countPassed() const { return std::min(pointers.size(), kMaxPointers); }
  int64_t getDraftsOffset() const { return prepare.workspaceBytes.constant; }
  int64_t getTableOffset() const {
    return getDraftsOffset() + sampledCount * kStampBytes;
  }

  void addTableFillers();
  void addLaunch(Kernel kernel, StringRef stem, int64_t blocks,
                 ArrayRef<Address> buffers, ArrayRef<unsigned> inputs);

  TrackedProgram &tracked;
  const Phase &prepare;
  ArrayRef<Kernel> stages;
  KernelTable &kernels;
  /// The program's inputs that the guard uses, each with its number.
  MapVector<unsigned, size_t> pointers;
  /// The workspace holds the stages' tensors, a draft of the stamp of each of
  /// these parameters, and a table of the pointers past `kMaxPointers`.
  size_t sampledCount = 0;
  std::vector<Step> steps;
};
} // namespace

static std::string printParameters(size_t pointers) {
  std::string list;
  for (size_t index = 0; index < pointers; ++index)
    list += formatv(",\n    char *tensor{0}", index);
  return list;
}

/// A table ends in a spare entry, since none may be empty.
static std::string printTable(StringRef type, StringRef name,
                              ArrayRef<std::string> entries) {
  constexpr size_t kEntriesInLine = 8;
  std::string text;
  for (auto [index, entry] : enumerate(entries))
    text +=
        formatv("{0}{1},", index % kEntriesInLine ? " " : "\n      ", entry);
  return formatv("  static __device__ constexpr {0} {1}[] = {{{2} {{}};\n",
                 type, name, text);
}

static MatrixShape getMatrixShape(const TensorSpec &spec) {
  int64_t elements = 1, columns = 1;
  for (const Size &size : spec.shape) {
    elements *= size.constant;
    columns = size.constant > 1 ? size.constant : columns;
  }
  return {getByteWidth(spec.type), elements / columns, columns};
}

std::string GuardBuilder::printSamples() {
  std::map<MatrixShape, SetVector<unsigned>> shapes;
  for (const StoredResult &result : tracked.stored)
    for (unsigned param : result.params)
      shapes[getMatrixShape(tracked.getParams()[param])].insert(param);

  constexpr std::array kBits = {"unsigned char", "unsigned short", "unsigned",
                                "Index"};
  std::string text;
  for (const auto &[shape, params] : shapes) {
    auto [bytes, rows, columns] = shape;
    if (rows > 0)
      text += formatv(
          "    hashSlices<{0}, {1}, {2}, {3}, {4}>(guard, slice, add);\n",
          kBits[Log2_64(bytes)], rows, columns, pointers.size(), params.size());
    for (unsigned param : params)
      number(tracked.inputCount + param);
  }
  sampledCount = pointers.size();
  return text;
}

std::string GuardBuilder::printUses() {
  size_t firstResult = tracked.program.inputs.size() - tracked.stored.size();
  std::vector<unsigned> factors(sampledCount);
  SmallVector<std::string> uses, firstUses{"0"};
  for (auto [index, result] : enumerate(tracked.stored)) {
    number(firstResult + index);
    for (auto [position, param] : enumerate(result.params)) {
      size_t own = number(tracked.inputCount + param);
      factors[own] += getFactor(position);
      uses.push_back(formatv("{{{0}, {1}}", own, getFactor(position)));
    }
    firstUses.push_back(utostr(uses.size()));
  }
  return printTable(
             "unsigned", "kFactors",
             map_to_vector(factors, [](unsigned sum) { return utostr(sum); })) +
         printTable("ParamUse", "kUses", uses) +
         printTable("unsigned", "kFirstUses", firstUses);
}

std::string GuardBuilder::printCalls() {
  SmallVector<std::string> calls, arguments;
  for (const Step &step : prepare.steps) {
    const auto &launch = std::get<Launch>(step.action);
    calls.push_back(formatv("{{{0}, {1}}", launch.kernel, arguments.size()));
    for (const auto &argument : launch.arguments) {
      const auto &address = std::get<Address>(argument);
      arguments.push_back(formatv("{{{0}, {1}}",
                                  address.space == Address::Space::Workspace
                                      ? "-1"
                                      : utostr(number(address.index)),
                                  address.offsetBytes.constant));
    }
  }
  return printTable("StageCall", "kCalls", calls) +
         printTable("StageArgument", "kArguments", arguments);
}

std::string GuardBuilder::printFunctions() const {
  std::map<size_t, size_t> argumentCounts;
  for (const Step &step : prepare.steps) {
    const auto &launch = std::get<Launch>(step.action);
    argumentCounts[launch.kernel] = launch.arguments.size();
  }
  std::string text;
  for (auto [function, count] : argumentCounts) {
    text += formatv("    case {0}:\n      return {1}(share", function,
                    stages[function].name);
    for (size_t index : seq(count))
      text += formatv(", argument({0})", index);
    text += ");\n";
  }
  return text;
}

std::string GuardBuilder::printPrefetch() {
  ArrayRef<TensorSpec> inputs = tracked.getInputs();
  if (inputs.empty())
    return "";
  auto getBytes = [](const TensorSpec &spec) {
    return multiply(spec.shape) * getByteWidth(spec.type);
  };
  const TensorSpec *largest = max_element(inputs, [&](auto &lhs, auto &rhs) {
    SizeValues hints = getHints(tracked.program.sizes);
    return getBytes(lhs).at(hints) < getBytes(rhs).at(hints);
  });
  return formatv("    prefetchStart(guard.getTensor({0}), {1});\n",
                 number(largest - inputs.begin()),
                 printSize(getBytes(*largest)));
}

/// No index reaches a kernel's parameters, so they are copied.
std::string GuardBuilder::printPointers() const {
  std::string text =
      formatv("  __shared__ char *passed[{0}];\n", countPassed());
  for (size_t first = 0; first < countPassed(); first += kPointersInWarp) {
    text +=
        formatv("  if (threadIdx.x == {0}) {{\n", first / kPointersInWarp * 32);
    for (size_t index :
         seq(first, std::min(first + kPointersInWarp, countPassed())))
      text += formatv("    passed[{0}] = tensor{0};\n", index);
    text += "  }\n";
  }
  return text;
}

void GuardBuilder::addLaunch(Kernel kernel, StringRef stem, int64_t blocks,
                             ArrayRef<Address> buffers,
                             ArrayRef<unsigned> inputs) {
  Launch launch{.kernel = kernels.intern(std::move(kernel), stem),
                .arguments = {buffers.begin(), buffers.end()},
                .work = blocks,
                .maxClusters = blocks,
                .overlapsPrevious = tracked.program.target.arch >= 90};
  for (unsigned index : inputs)
    launch.arguments.emplace_back(Address{Address::Space::Input, index});
  steps.push_back({std::move(launch)});
}

void GuardBuilder::addTableFillers() {
  auto inputs = to_vector(pointers.keys());
  for (size_t first = kMaxPointers; first < inputs.size();
       first += kMaxPointers) {
    ArrayRef<unsigned> part =
        ArrayRef(inputs).drop_front(first).take_front(kMaxPointers);
    std::string stores;
    for (size_t index = 0; index < part.size(); ++index)
      stores += formatv("  table[{0}] = tensor{0};\n", index);
    Kernel kernel{.summary = "table of the guard's pointers",
                  .includes = {"torch/guard.cuh"},
                  .qualifiers = "__global__ void __launch_bounds__(1, 1)",
                  .parameters =
                      "Index rows, char **table" + printParameters(part.size()),
                  .body = "  followPreviousKernel();\n" + stores,
                  .threads = 1};
    int64_t offset =
        getTableOffset() + (first - kMaxPointers) * sizeof(uint64_t);
    addLaunch(std::move(kernel), "table", 1,
              Address{Address::Space::Workspace, 0, offset}, part);
  }
}

std::string GuardBuilder::printBody() {
  std::string samples = printSamples(), tables = printUses();
  tables += printCalls();
  std::string prefetch = printPrefetch();
  std::string guard = formatv(
      "Guard<{0}, {1}, {2}, {3}, {4}> guard{{passed, table, kFactors, kUses, "
      "kFirstUses, kCalls, kArguments, {5}}",
      sampledCount, tracked.stored.size(), prepare.steps.size(), countPassed(),
      pointers.size() - countPassed(), getDraftsOffset());
  return formatv(
      R"(  static_assert(kGuardThreads == {0} && kGuardBlocks == {1} && sizeof(Rounds) <= {2});
{3}  {4};
  runGuard(guard, *rounds, workspace, [&](unsigned slice, auto add) {{
{5}  }, [&] {{
{6}  }, [](unsigned function, Share share, auto argument) {{
    switch (function) {{
{7}    }
  });
)",
      kStageThreads, kGuardBlocks, kRoundsBytes, printPointers() + tables,
      guard, samples, prefetch, printFunctions());
}

void GuardBuilder::build() {
  std::string body = printBody();
  auto inputs = to_vector(pointers.keys());
  size_t passed = countPassed();
  int64_t tableOffset = getTableOffset();

  SetVector<StringRef> includes, declarations;
  includes.insert("torch/guard.cuh");
  for (const Kernel &stage : stages) {
    includes.insert_range(stage.includes);
    declarations.insert_range(stage.declarations);
  }
  Kernel kernel{.summary = "guard of the prepared weights",
                .includes = {includes.begin(), includes.end()},
                .declarations = {declarations.begin(), declarations.end()},
                .threads = kStageThreads,
                .compilesQuickly = stages.size() > kMaxOptimizedStages,
                .sizeCount = std::max<int>(tracked.program.sizes.size(), 1)};
  for (const Kernel &stage : stages)
    kernel.declarations.push_back(stage.getDefinition("static"));
  kernel.qualifiers =
      formatv("__global__ void __launch_bounds__({0}, 2)", kStageThreads);
  kernel.parameters = printSizeParameters(kernel.sizeCount) +
                      ", Rounds *rounds, char *workspace, char **table" +
                      printParameters(passed);
  kernel.body = std::move(body);

  addTableFillers();
  addLaunch(std::move(kernel), "guard", kGuardBlocks,
            {{Address::Space::Prepared},
             {Address::Space::Workspace},
             {Address::Space::Workspace, 0, tableOffset}},
            ArrayRef(inputs).take_front(passed));

  Phase &forward = tracked.program.forward;
  forward.steps.insert(forward.steps.begin(), steps.begin(), steps.end());
  forward.workspaceBytes.constant = std::max<int64_t>(
      forward.workspaceBytes.constant,
      tableOffset + (inputs.size() - passed) * sizeof(uint64_t));
  tracked.program.preparedBytes = kRoundsBytes;
}

void fuser::addGuard(TrackedProgram &tracked, const Phase &prepare,
                     ArrayRef<Kernel> stages, KernelTable &kernels) {
  GuardBuilder(tracked, prepare, stages, kernels).build();
}
