// A short cut past libipt's block decoder, which decodes each taken branch anew, and takes locks
// whenever the code goes from one binary to another. This keeps the runs that it has met, linked to
// each other, and asks libipt's query decoder only which way each one goes.
//
// It knows plain 64-bit user code with system calls and interrupts. At anything else, and at any
// fault, it gives up, and the block decoder takes the whole segment.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "formats/pt/code_spaces.h"
#include "formats/pt/run.h"
#include "model/execution.h"

struct pt_config;
struct pt_event;
struct pt_query_decoder;

namespace footfall::pt {

// From version 2.1 on, libipt's first event after each PSB says whether tracing is on. Tracing does
// not start or stop there, and the event comes before the one with the CR3 that names the process.
bool repeats_tracing_state(const pt_event& event);

class QuickDecoder {
 public:
  // Whoever decodes the piece.
  class Client {
   public:
    virtual ~Client() = default;
    virtual uint32_t current_space() = 0;
    virtual uint32_t number_of(const Run& run) = 0;
    virtual void take(const pt_event& event) = 0;
    virtual void note_time(uint64_t ticks) = 0;
    // The packets have run out. There is an address if tracing is on.
    virtual void end_at(std::optional<uint64_t> address, bool is_32_bit) = 0;
  };

  explicit QuickDecoder(const CodeSpaces& spaces) : spaces_(spaces) {}

  // The client's numbers of runs start afresh.
  void begin_piece() { ++piece_; }

  // Adds the runs' numbers to `steps`. False if it gives up; what it has said is then void.
  bool follow(const pt_config& config, bool follows_time, Client& client,
              std::vector<uint32_t>& steps);

 private:
  struct Node {
    uint64_t address = 0;
    uint32_t space = 0;
    uint32_t piece = 0;  // for which `number` holds
    uint32_t number = 0;
    uint16_t instructions = 0;  // 0 until it has been read
    BlockExit exit{};
    // Of a conditional branch, not taken and taken; of an indirect one, the last target.
    std::array<Node*, 2> next{};
    std::vector<Node*> returns{};  // of its calls
  };

  Node& node_at(uint32_t space, uint64_t address);
  bool read(Node& node, std::optional<uint64_t> until);
  bool run(Node& node);
  int run_to_event(pt_query_decoder* decoder, bool follows_time);
  bool take(const pt_event& event);

  const CodeSpaces& spaces_;
  std::deque<Node> nodes_;
  boost::unordered_flat_map<std::pair<uint32_t, uint64_t>, Node*> by_address_;
  uint32_t piece_ = 0;

  // Of the segment.
  Client* client_ = nullptr;
  std::vector<uint32_t>* steps_ = nullptr;
  std::optional<uint64_t> address_;  // while tracing is on
  bool has_mode_ = false;
  std::array<Node*, 64> returns_{};  // as many as the processor keeps
  size_t top_ = 0;
};

}  // namespace footfall::pt
