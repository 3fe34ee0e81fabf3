//===- Executable.cpp - Puts a Program's steps on a stream ----------------===//

#include "fuser/Runtime/Executable.h"

#include "CudaDriver.h"
#include "KernelLoader.h"
#include "llvm/ADT/STLExtras.h"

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
  return run(program.prepare, {{}, params, {}, prepared, workspace, 0, stream},
             afterStep);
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
  return run(program.forward,
             {inputs, {}, outputs, prepared, workspace, rows, stream},
             afterStep);
}

/// Gives the thread `fallback` if it has no context.
static Error enterContext(void *fallback) {
  const Driver &driver = cantFail(Driver::get());
  void *current = nullptr;
  cuda::Result result = driver.cuCtxGetCurrent(&current);
  if (result == 0 && !current)
    result = driver.cuCtxSetCurrent(fallback);
  return driver.check(result, "enter the CUDA context");
}

Error Executable::run(const Phase &phase, const CallArguments &call,
                      StepObserver afterStep) const {
  if (Error error = checkPointer(call.prepared, program.preparedBytes == 0,
                                 "the prepared buffer"))
    return error;
  if (Error error =
          checkPointer(call.workspace, phase.workspaceBytes.at(call.rows) == 0,
                       "the workspace"))
    return error;
  if (Error error = enterContext(firstContext))
    return error;
  Expected<const Handles &> loaded = handles->get(program);
  if (!loaded)
    return loaded.takeError();

  for (auto [index, step] : enumerate(phase.steps)) {
    if (!step.runsAt(call.rows))
      continue;
    if (Error error = enqueue(step, program, *loaded, call))
      return error;
    if (afterStep)
      if (Error error = afterStep(index))
        return error;
  }
  return Error::success();
}
