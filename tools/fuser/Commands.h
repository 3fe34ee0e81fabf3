//===- Commands.h - What each command does ----------------------*- C++ -*-===//

#ifndef FUSER_TOOLS_COMMANDS_H
#define FUSER_TOOLS_COMMANDS_H

#include "fuser/Driver/Model.h"

namespace fuser {

enum class Format : uint8_t { Cuda, Mlir, Linalg, Torch };

struct RunOptions {
  /// Without it, the interpreter runs the model.
  std::optional<Device> device;
  std::vector<std::string> inputPaths, weightPaths;
};

/// A path of "-" is standard output, and an empty one is none.
llvm::Error runCompile(Model &model, Format format, llvm::StringRef outputPath,
                       llvm::StringRef constantsPath);
llvm::Error runExplain(Model &model, bool asJson);
llvm::Error runModel(Model &model, const RunOptions &options,
                     llvm::StringRef outputPath);
llvm::Error runCheck(Model &model, const RunOptions &options,
                     Precision precision);
llvm::Error runBench(Model &model, const Device &device, bool asJson);

} // namespace fuser

#endif // FUSER_TOOLS_COMMANDS_H
