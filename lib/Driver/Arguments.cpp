//===- Arguments.cpp - A model's data, from files or generated ------------===//

#include "fuser/Driver/Signature.h"
#include "fuser/Support/Limits.h"
#include "fuser/Support/Safetensors.h"
#include "fuser/Support/Spelling.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace fuser;

/// Sets `rows` from the first tensor of the file that has an open size.
static Expected<Tensor> readTensor(const SafetensorsFile &file,
                                   const ArgumentSpec &argument,
                                   std::optional<int64_t> &rows) {
  SmallVector<int64_t> shape;
  for (Extent size : argument.shape)
    shape.push_back(size.isStatic() ? size.constant : rows.value_or(-1));
  Expected<Tensor> tensor = file.get(argument.name, argument.type, shape);
  if (!tensor)
    return tensor;
  for (auto [wanted, found] : zip(shape, tensor->getShape()))
    if (wanted < 0)
      rows = found;
  // An empty tensor can claim any number of rows.
  if (rows > kMaxElements)
    return createStringError("the tensor " + quote(argument.name) + " has " +
                             Twine(*rows) + " rows, past the limit of 2^40");
  return tensor;
}

static Expected<Tensor> generateTensor(const ArgumentSpec &argument,
                                       int64_t rows) {
  SmallVector<int64_t> shape;
  for (Extent size : argument.shape)
    shape.push_back(size.at(rows));
  return generateUniform(argument.type, shape, argument.range.first,
                         argument.range.second, xxh3_64bits(argument.name));
}

static Expected<std::vector<Tensor>>
loadTensors(ArrayRef<ArgumentSpec> arguments,
            const std::optional<SafetensorsFile> &file,
            std::optional<int64_t> &rows, int64_t rowsHint) {
  std::vector<Tensor> tensors;
  for (const ArgumentSpec &argument : arguments) {
    Expected<Tensor> tensor =
        argument.builtIn ? *argument.builtIn
        : file           ? readTensor(*file, argument, rows)
                         : generateTensor(argument, rows.value_or(rowsHint));
    if (!tensor)
      return tensor.takeError();
    tensors.push_back(*tensor);
  }
  return tensors;
}

Expected<Arguments> fuser::loadArguments(const Signature &signature,
                                         StringRef inputsPath,
                                         StringRef weightsPath) {
  std::optional<SafetensorsFile> inputs, weights;
  if (!inputsPath.empty())
    if (Error error = SafetensorsFile::open(inputsPath).moveInto(inputs))
      return error;
  // A pipe can be read only once.
  if (weightsPath == inputsPath)
    weights = inputs;
  else if (!weightsPath.empty())
    if (Error error = SafetensorsFile::open(weightsPath).moveInto(weights))
      return error;

  Arguments arguments;
  std::optional<int64_t> rows;
  if (Error error =
          loadTensors(signature.inputs, inputs, rows, signature.rowsHint)
              .moveInto(arguments.inputs))
    return error;
  rows = arguments.rows = rows.value_or(signature.rowsHint);
  if (Error error =
          loadTensors(signature.params, weights, rows, signature.rowsHint)
              .moveInto(arguments.params))
    return error;
  return arguments;
}
