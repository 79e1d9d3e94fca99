// Follows one piece of a stream through the code, with libipt's block decoder where QuickDecoder
// gives up. Pieces are independent, so decoding them in parallel gives the same result.
#pragma once

#include <memory>

#include "formats/pt/code_spaces.h"
#include "formats/pt/packets.h"
#include "formats/pt/run.h"
#include "model/execution.h"
#include "model/losses.h"

struct pt_image_section_cache;

namespace footfall::pt {

class QuickDecoder;

struct DecodedPiece {
  struct Mark {
    enum class Kind : uint8_t {
      kPosition,  // streams are interleaved only here; `value` is the time in ticks, or 0
      kTime,
      kBreak,  // `value` is the address
      kNote,
    };

    size_t step = 0;  // the mark precedes this element of `steps`
    Kind kind{};
    FlowBreak cause{};
    uint64_t value = 0;
    CodeSpaces::Position position{};
    uint32_t text = 0;
  };

  std::vector<Run> runs;
  std::vector<uint32_t> steps;  // indices into `runs`, in execution order
  std::vector<Mark> marks;
  std::vector<std::string> texts{""};
  PacketCounts packets{};
  Losses losses;
};

// Each thread needs its own PieceDecoder.
class PieceDecoder {
 public:
  PieceDecoder(const Trace& trace, const CodeSpaces& spaces);

  DecodedPiece decode(const Stream& stream, const Piece& piece) const;

 private:
  class Work;

  const Trace& trace_;
  const CodeSpaces& spaces_;
  std::shared_ptr<pt_image_section_cache> sections_;
  std::shared_ptr<QuickDecoder> quick_;
};

}  // namespace footfall::pt
