//===- Translate.h - From CUDA to plain C++ ---------------------*- C++ -*-===//

#ifndef FUSER_TEST_EMULATOR_TRANSLATE_H
#define FUSER_TEST_EMULATOR_TRANSLATE_H

#include <string>
#include <string_view>

namespace emulator {

/// Rewrites, in preprocessed source, what no macro can: inline
/// PTX, `__shared__` variables, vector accesses and kernels' attributes. Lines
/// keep their places.
std::string translate(std::string_view source);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_TRANSLATE_H
