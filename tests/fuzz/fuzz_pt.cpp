#include <string>

#include "formats/pt/packets.h"
#include "fuzz/analyse.h"

// A sideband, or else packets that lead into the code of a binary that every machine has.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace std::string_literals;
  const std::string bytes(data, size);
  if (size % 8 == 0) {
    footfall::test::analyse("meta family 6\n" + bytes, "");
  } else {
    // PSBEND, MODE.Exec, and TIP.PGE to 0x2400.
    footfall::test::decode_trace(
        std::string(footfall::pt::kSyncPattern) + "\x02\x23\x99\x01\x31\x00\x24"s + bytes,
        "/bin/true");
  }
  return 0;
}
