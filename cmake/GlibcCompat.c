// LLVM's and libstdc++'s archives import arc4random from glibc 2.36. Defining
// it here lets the programs run on glibc 2.34.

#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

__attribute__((visibility("hidden"))) uint32_t arc4random(void) {
  uint32_t value;
  if (getentropy(&value, sizeof value) != 0)
    abort();
  return value;
}
