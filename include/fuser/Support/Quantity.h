//===- Quantity.h - Amounts as people read them -----------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_QUANTITY_H
#define FUSER_SUPPORT_QUANTITY_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"

#include <cmath>
#include <string>

namespace fuser {

/// Three digits and a decimal prefix, as in "33.6 MFLOP".
inline std::string formatQuantity(double amount, llvm::StringRef unit) {
  llvm::StringRef prefix, larger = "kMGTPE";
  while (std::abs(amount) >= 999.5 && !larger.empty()) {
    amount /= 1000;
    prefix = larger.take_front();
    larger = larger.drop_front();
  }
  std::string text;
  llvm::raw_string_ostream(text)
      << llvm::format("%.3g ", amount) << prefix << unit;
  return text;
}

} // namespace fuser

#endif // FUSER_SUPPORT_QUANTITY_H
