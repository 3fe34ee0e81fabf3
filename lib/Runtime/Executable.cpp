//===- Executable.cpp - Puts a Program's steps on a stream ----------------===//

#include "fuser/Runtime/Executable.h"

#include "CublasLt.h"
#include "CudaDriver.h"
#include "KernelLoader.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

using namespace fuser;
using namespace llvm;
using cuda::Driver;

Expected<Executable> Executable::load(Program program) {
  Expected<const Driver &> driver = Driver::get();
  if (!driver)
    return driver.takeError();
  Executable executable;
  if (Error error = driver->requireContext().moveInto(executable.firstContext))
    return error;
  executable.handles = std::make_shared<HandlesByContext>();
  if (Error error = executable.handles->get(program).takeError())
    return error;
  executable.program = std::move(program);
  return executable;
}

/// The arguments of one call of `prepare` or `forward`.
class Executable::Call {
public:
  const Executable &executable;
  ArrayRef<void *> inputs, params, outputs;
  void *prepared;
  void *workspace;
  int64_t rows;
  void *stream;
  const Driver &driver = cantFail(Driver::get());
  const Handles *handles = nullptr;

  Error run(const Phase &phase, StepObserver afterStep);

private:
  Error enterContext();
  char *locate(const Address &address) const;
  Error encode(const TensorMap &map, cuda::EncodedTensorMap &encoded) const;

  Error run(const Launch &launch) const;
  Error run(const Copy &copy) const;
  Error run(const Clear &clear) const;
  Error run(const LibraryProduct &product) const;
};

static Error checkPointer(void *pointer, bool isEmpty, const Twine &what) {
  if (isEmpty)
    return Error::success();
  if (!pointer)
    return createStringError(what + " is a null pointer");
  if (reinterpret_cast<uintptr_t>(pointer) % kPointerAlignment != 0)
    return createStringError(what + " is not aligned to " +
                             Twine(kPointerAlignment) + " bytes");
  return Error::success();
}

static Error checkTensors(ArrayRef<void *> pointers, ArrayRef<TensorSpec> specs,
                          int64_t rows, StringRef kind) {
  if (pointers.size() != specs.size())
    return createStringError("expected " + Twine(specs.size()) + " " + kind +
                             "s, but got " + Twine(pointers.size()));
  for (auto [pointer, spec] : zip_equal(pointers, specs)) {
    bool isEmpty =
        any_of(spec.shape, [&](Extent size) { return size.at(rows) == 0; });
    if (Error error =
            checkPointer(pointer, isEmpty, kind + " '" + spec.name + "'"))
      return error;
  }
  return Error::success();
}

Error Executable::prepare(ArrayRef<void *> params, void *prepared,
                          void *workspace, void *stream,
                          StepObserver afterStep) const {
  if (Error error = checkTensors(params, program.params, 0, "parameter"))
    return error;
  return Call{*this, {}, params, {}, prepared, workspace, 0, stream}.run(
      program.prepare, afterStep);
}

Error Executable::forward(ArrayRef<void *> inputs, ArrayRef<void *> outputs,
                          void *prepared, void *workspace, int64_t rows,
                          void *stream, StepObserver afterStep) const {
  if (!program.isDynamic)
    rows = program.rowsHint;
  if (rows < 0)
    return createStringError("the row count, " + Twine(rows) + ", is negative");
  if (rows > program.maxRows)
    return createStringError("the row count, " + Twine(rows) +
                             ", exceeds this model's limit of " +
                             Twine(program.maxRows));
  if (Error error = checkTensors(inputs, program.inputs, rows, "input"))
    return error;
  if (Error error = checkTensors(outputs, program.outputs, rows, "output"))
    return error;
  return Call{*this, inputs, {}, outputs, prepared, workspace, rows, stream}
      .run(program.forward, afterStep);
}

Error Executable::Call::run(const Phase &phase, StepObserver afterStep) {
  if (Error error =
          checkPointer(prepared, executable.program.preparedBytes == 0,
                       "the prepared buffer"))
    return error;
  if (Error error = checkPointer(workspace, phase.workspaceBytes.at(rows) == 0,
                                 "the workspace"))
    return error;
  if (Error error = enterContext())
    return error;

  for (auto [index, step] : enumerate(phase.steps)) {
    if (!step.runsAt(rows))
      continue;
    if (Error error = std::visit(
            [this](const auto &action) { return run(action); }, step.action))
      return error;
    if (afterStep)
      if (Error error = afterStep(index))
        return error;
  }
  return Error::success();
}

Error Executable::Call::enterContext() {
  void *current = nullptr;
  cuda::Result result = driver.cuCtxGetCurrent(&current);
  if (result == 0 && !current)
    result = driver.cuCtxSetCurrent(executable.firstContext);
  if (Error error = driver.check(result, "enter the CUDA context"))
    return error;
  Expected<const Handles &> found = executable.handles->get(executable.program);
  if (!found)
    return found.takeError();
  handles = &*found;
  return Error::success();
}

char *Executable::Call::locate(const Address &address) const {
  void *base = workspace;
  switch (address.space) {
  case Address::Space::Input:
    base = inputs[address.index];
    break;
  case Address::Space::Param:
    base = params[address.index];
    break;
  case Address::Space::Output:
    base = outputs[address.index];
    break;
  case Address::Space::Prepared:
    base = prepared;
    break;
  case Address::Space::Workspace:
    break;
  }
  return base ? static_cast<char *>(base) + address.offsetBytes.at(rows)
              : nullptr;
}

Error Executable::Call::encode(const TensorMap &map,
                               cuda::EncodedTensorMap &encoded) const {
  constexpr std::array kTypes = {
      cuda::kTensorMapFloat16, cuda::kTensorMapBFloat16,
      cuda::kTensorMapFloat32, cuda::kTensorMapFloat64};
  const uint64_t sizes[] = {uint64_t(map.columns), uint64_t(map.rows.at(rows))};
  const uint64_t pitches[] = {uint64_t(map.pitchBytes)};
  const uint32_t box[] = {uint32_t(map.boxColumns), uint32_t(map.boxRows)};
  const uint32_t steps[] = {1, 1};
  return driver.check(
      driver.cuTensorMapEncodeTiled(
          &encoded, kTypes[static_cast<int>(map.type)], 2, locate(map.address),
          sizes, pitches, box, steps, cuda::kTensorMapInterleaveNone,
          cuda::kTensorMapSwizzle128B, cuda::kTensorMapL2Promotion256B,
          cuda::kTensorMapFillZeros),
      "encode the tensor map of a " + Twine(sizes[1]) + " x " +
          Twine(sizes[0]) + " matrix");
}

Error Executable::Call::run(const Launch &launch) const {
  int64_t clusters = launch.getClusterCount(rows);
  if (clusters <= 0)
    return Error::success();
  const Kernel &kernel = executable.program.kernels[launch.kernel];
  int64_t blocks = clusters * kernel.clusterSize;
  if (blocks > std::numeric_limits<int32_t>::max())
    return createStringError("kernel " + kernel.name + " needs " +
                             Twine(blocks) + " blocks, more than a grid holds");

  // No more fit in the 4 KiB that a kernel's parameters may take.
  std::array<cuda::EncodedTensorMap, 32> maps;
  size_t mapCount = 0;
  SmallVector<char *, 32> pointers(launch.arguments.size());
  long long rowCount = rows;
  SmallVector<void *, 33> arguments = {&rowCount};
  for (auto [argument, pointer] : zip_equal(launch.arguments, pointers)) {
    if (const auto *address = std::get_if<Address>(&argument)) {
      pointer = locate(*address);
      arguments.push_back(static_cast<void *>(&pointer));
      continue;
    }
    cuda::EncodedTensorMap &map = maps.at(mapCount++);
    if (Error error = encode(std::get<TensorMap>(argument), map))
      return error;
    arguments.push_back(&map);
  }

  cuda::LaunchAttribute overlap{cuda::kLaunchProgrammaticSerialization, {1}};
  cuda::LaunchConfig config{{unsigned(blocks), 1, 1},
                            {unsigned(kernel.threads), 1, 1},
                            unsigned(kernel.sharedBytes),
                            stream,
                            launch.overlapsPrevious ? &overlap : nullptr,
                            launch.overlapsPrevious ? 1U : 0U};
  return driver.check(driver.cuLaunchKernelEx(&config,
                                              handles->functions[launch.kernel],
                                              arguments.data(), nullptr),
                      Twine("launch kernel ") + kernel.name);
}

Error Executable::Call::run(const Copy &copy) const {
  int64_t bytes = copy.bytes.at(rows);
  if (bytes == 0)
    return Error::success();
  return driver.check(driver.cuMemcpyDtoDAsync(
                          locate(copy.to), locate(copy.from), bytes, stream),
                      "copy on the GPU");
}

Error Executable::Call::run(const Clear &clear) const {
  int64_t bytes = clear.bytes.at(rows);
  if (bytes == 0)
    return Error::success();
  return driver.check(
      driver.cuMemsetD8Async(locate(clear.to), 0, bytes, stream),
      "clear GPU memory");
}

Error Executable::Call::run(const LibraryProduct &product) const {
  return cublas::multiply(handles->productLibrary, product,
                          {locate(product.lhs.address),
                           locate(product.rhs.address), locate(product.result),
                           product.bias ? locate(*product.bias) : nullptr,
                           locate(product.scratch)},
                          rows, stream);
}
