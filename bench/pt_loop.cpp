// The peer for decoding Intel PT: libipt's block decoder, with nothing done but a count.
// Its arguments are a stream, and then each piece of code as a path, offset, size and address.
#include <fmt/format.h>
#include <intel-pt.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

int main(int argc, char** argv) {
  std::error_code error;
  const uintmax_t bytes = argc > 1 ? std::filesystem::file_size(argv[1], error) : 0;
  if (bytes == 0 || error) return 2;
  std::vector<uint8_t> trace(bytes);
  std::ifstream(argv[1], std::ios::binary)
      .read(reinterpret_cast<char*>(trace.data()), std::ssize(trace));
  pt_config config;
  pt_config_init(&config);
  config.begin = trace.data();
  config.end = trace.data() + trace.size();
  pt_block_decoder* decoder = pt_blk_alloc_decoder(&config);
  pt_image_section_cache* sections = pt_iscache_alloc(nullptr);
  pt_iscache_set_limit(sections, UINT32_MAX);
  for (int i = 2; i + 3 < argc; i += 4) {
    const auto number = [&](int word) { return std::strtoull(argv[i + word], nullptr, 0); };
    pt_image_add_cached(pt_blk_get_image(decoder), sections,
                        pt_iscache_add_file(sections, argv[i], number(1), number(2), number(3)),
                        nullptr);
  }

  uint64_t instructions = 0;
  for (int status = 0; (status = pt_blk_sync_forward(decoder)) >= 0;) {
    while (status >= 0) {
      pt_event event;
      pt_block block;
      block.ninsn = 0;
      status = (status & pts_event_pending) != 0 ? pt_blk_event(decoder, &event, sizeof event)
                                                 : pt_blk_next(decoder, &block, sizeof block);
      instructions += block.ninsn;
    }
  }
  std::puts(fmt::format_int(instructions).c_str());
  pt_blk_free_decoder(decoder);
  pt_iscache_free(sections);
}
