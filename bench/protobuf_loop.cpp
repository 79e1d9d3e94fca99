// The peer for reading .pb files: a loop over libprotobuf's generated parser, which does no more
// than add up what it reads.
#include <cstdio>
#include <cstring>
#include <vector>

#include "memsys.pb.h"

int main(int argc, char** argv) {
  std::FILE* const file = argc == 2 ? std::fopen(argv[1], "rb") : nullptr;
  if (file == nullptr) return 1;
  std::vector<char> buffer(256 << 10);
  memsys::MemoryTrace message;  // reused, so that nothing is allocated
  uint64_t events = 0;
  uint64_t writes = 0;
  size_t held = 0;
  while (const size_t got = std::fread(&buffer[held], 1, buffer.size() - held, file)) {
    const char* at = buffer.data();
    const char* const end = at + held + got;
    for (int32_t length = 0; end - at >= 4; at += 4 + length) {
      std::memcpy(&length, at, 4);
      if (end - at - 4 < length) break;
      if (!message.ParseFromArray(at + 4, length)) return 1;
      events += message.events_size();
      for (const memsys::Event& event : message.events()) writes += event.mem_op();
    }
    held = end - at;
    std::memmove(buffer.data(), at, held);
  }
  std::printf("%ju events, %ju writes\n", uintmax_t{events}, uintmax_t{writes});
  return 0;
}
