//===- Plugin.cpp - fuser in the stock mlir-opt ---------------------------===//

#include "fuser/Pipelines/Passes.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

#include <mutex>

/// mlir-opt may load the plugin as both kinds, and MLIR refuses a pipeline that
/// is registered twice.
static void registerPassesOnce() {
  static std::once_flag flag;
  std::call_once(flag, fuser::registerPasses);
}

extern "C" [[gnu::visibility("default")]] mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "fuser", FUSER_VERSION, registerPassesOnce};
}

/// Needed only to parse the fuser dialect, as the passes load it themselves.
extern "C" [[gnu::visibility("default")]] mlir::DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "fuser", FUSER_VERSION,
          [](mlir::DialectRegistry *registry) {
            fuser::registerDialects(*registry);
            registerPassesOnce();
          }};
}
