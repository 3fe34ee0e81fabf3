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
  unsigned mostEdits = unknown.size() / 2 + 1;
  // Among equals, a name of the same length wins: letters are often swapped.
  std::pair<unsigned, bool> best = {mostEdits + 1, false};
  for (const StringRef &name : known) {
    std::pair distance = {
        unknown.edit_distance_insensitive(name, true, mostEdits),
        name.size() != unknown.size()};
    if (distance < best) {
      nearest = &name;
      best = distance;
    }
  }
  return nearest ? "; did you mean " + quote(*nearest) + "?" : "";
}
