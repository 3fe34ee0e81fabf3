//===- OutputFile.cpp - Writing a file whole or not at all ----------------===//

#include "fuser/Support/OutputFile.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

/// A stream that is destroyed with an error ends the process, so this takes the
/// error out of it.
static Error finish(raw_fd_ostream &out) {
  out.flush();
  std::error_code problem = out.error();
  out.clear_error();
  return errorCodeToError(problem);
}

static Error writeOrReplace(StringRef path,
                            function_ref<void(raw_ostream &)> write) {
  bool isDeviceOrPipe = false;
  if (path == "-" ||
      (!sys::fs::is_other(path, isDeviceOrPipe) && isDeviceOrPipe)) {
    std::error_code problem;
    raw_fd_ostream out(path, problem);
    if (problem)
      return errorCodeToError(problem);
    write(out);
    return finish(out);
  }
  SmallString<128> target;
  if (sys::fs::real_path(path, target))
    target = path;
  return writeToOutput(target, [&](raw_ostream &out) {
    write(out);
    // For any path but "-" and a device, this is the temporary file's stream.
    return finish(static_cast<raw_fd_ostream &>(out));
  });
}

Error fuser::writeFile(StringRef path,
                       function_ref<void(raw_ostream &)> write) {
  if (Error error = writeOrReplace(path, write))
    return createStringError(path + ": cannot write: " +
                             errorToErrorCode(std::move(error)).message());
  return Error::success();
}
