// The shared ring, which a traced program with a wild pointer can fill with anything.
#include <sys/mman.h>

#include "capture/valgrind/image_reader.h"
#include "capture/valgrind/protocol.h"
#include "capture/valgrind/socket.h"
#include "model/block_expander.h"
#include "support/made_up_execution.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  Catalog catalog;
  Symbolizer symbolizer(catalog, {});
  DataNamer namer(catalog);
  Losses losses;
  SystemTimeMeter system_time;
  system_time.finish();  // It then starts no thread.
  test::AccessLog log(catalog);
  auto [ours, engines] = make_socket_pair();
  ImageReader reader({catalog, symbolizer, namer, losses, system_time, kFfMinRingBytes}, 1, {},
                     std::move(ours), BlockExpander(log).begin_image({}, nullptr));

  const Message welcome = receive_message(engines.get()).value_or(Message{});
  constexpr size_t kBytes = size_t{kFfControlBytes} + kFfMinRingBytes;
  void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, welcome.file.get(), 0);
  size = std::string_view(data, size)
             .copy(static_cast<char*>(memory) + kFfControlBytes, kFfMinRingBytes);
  auto* control = static_cast<FfControl*>(memory);
  control->published = size / 32 * 24;
  control->cursor = size;
  reader.finish();
  ::munmap(memory, kBytes);
  return 0;
}
