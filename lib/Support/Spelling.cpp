//===- Spelling.cpp - Names in messages -----------------------------------===//

#include "fuser/Support/Spelling.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

/// More of a name than this helps nobody, and comparing costs its square.
static constexpr size_t kLongestName = 200;

std::string fuser::quote(StringRef text) {
  std::string quoted = "'";
  for (char byte : text) {
    bool continuesCharacter = (byte & 0xC0) == 0x80;
    if (quoted.size() > kLongestName && !continuesCharacter)
      return quoted + "...'";
    if (isPrint(byte) || !isASCII(byte))
      quoted += byte;
    else
      quoted += byte == '\n' ? "\\n" : "\\x" + toHex(StringRef(&byte, 1));
  }
  return quoted + "'";
}

std::string fuser::suggest(StringRef unknown, ArrayRef<StringRef> known) {
  if (unknown.size() > kLongestName)
    return "";
  const StringRef *nearest = nullptr;
  unsigned bound = unknown.size() / 2 + 2;
  for (const StringRef &name : known) {
    unsigned distance = unknown.edit_distance_insensitive(name, true, bound);
    if (distance < bound) {
      nearest = &name;
      bound = distance;
      if (bound == 0)
        break;
    }
  }
  return nearest ? "; did you mean " + quote(*nearest) + "?" : "";
}
