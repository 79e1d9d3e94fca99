// A fast path around libipt's block decoder, which decodes each taken branch anew and takes locks
// whenever execution moves between binaries. QuickDecoder caches the runs that it has seen as a
// graph, and asks libipt's query decoder only for the outcome of each branch. It handles plain
// 64-bit user code with system calls and interrupts. At anything else, and at any error, it gives
// up, and the block decoder redoes the whole segment.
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

  // Invalidates the cached run numbers, since the client numbers each piece's runs from 0.
  void begin_piece() { ++piece_; }

  // Appends run numbers to `steps`. If it returns false, the caller must discard all its output.
  bool follow(const pt_config& config, bool follows_time, Client& client,
              std::vector<uint32_t>& steps);

 private:
  struct Node {
    uint64_t address = 0;
    uint32_t space = 0;
    uint32_t piece = 0;  // the piece in which `number` is valid
    uint32_t number = 0;
    uint16_t instructions = 0;  // 0 until it has been read
    BlockExit exit{};
    // A conditional branch's not-taken and taken successors, or an indirect branch's last target.
    std::array<Node*, 2> next{};
    std::vector<Node*> returns{};  // the return addresses of the run's calls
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

  // The state of the current segment.
  Client* client_ = nullptr;
  std::vector<uint32_t>* steps_ = nullptr;
  std::optional<uint64_t> address_;  // while tracing is on
  bool has_mode_ = false;
  std::array<Node*, 64> returns_{};  // the return stack, as deep as the processor's
  size_t top_ = 0;
};

}  // namespace footfall::pt
