#include "formats/pt/quick_decoder.h"

#include <intel-pt.h>

#include <utility>

#include "symbols/disassembly.h"

namespace footfall::pt {

bool repeats_tracing_state(const pt_event& event) {
  return event.status_update != 0 && (event.type == ptev_enabled || event.type == ptev_disabled);
}

QuickDecoder::Node& QuickDecoder::node_at(uint32_t space, uint64_t address) {
  Node*& node = by_address_[{space, address}];
  if (node == nullptr) node = &nodes_.emplace_back(Node{address, space});
  return *node;
}

// Disassembles a node up to `until` if that is given, or else to a branch that needs the trace.
bool QuickDecoder::read(Node& node, std::optional<uint64_t> until) {
  constexpr uint16_t kLongestRun = 4000;
  constexpr size_t kLongestInstruction = 15;
  std::array<char, 256> buffer;
  std::string_view bytes;
  node.returns.clear();
  uint64_t address = node.address;
  for (uint16_t count = 1; count < kLongestRun && address >> 63 == 0; ++count) {
    if (bytes.size() < kLongestInstruction) {
      const MappedCode* code = spaces_.find(node.space, address);
      bytes = {buffer.data(), code != nullptr ? code->read(address, buffer) : 0};
    }
    const std::optional<InstructionFlow> flow = flow_of(bytes, address, true);
    if (!flow || (flow->is_far && flow->exit != BlockExit::kSyscall)) return false;
    const uint64_t end = address + flow->length;
    // The processor does not count a call that only fetches its own address.
    if (flow->exit == BlockExit::kCall && flow->target != end)
      node.returns.push_back(&node_at(node.space, end));
    address = flow->target.value_or(end);
    bytes.remove_prefix(address == end ? flow->length : bytes.size());
    const bool needs_trace = flow->exit == BlockExit::kBranch ||
                             (flow->exit != BlockExit::kFallThrough && !flow->target);
    if (!needs_trace && address != until) continue;
    if (flow->exit == BlockExit::kBranch)
      node.next = {&node_at(node.space, end), &node_at(node.space, address)};
    node.exit = flow->exit;
    node.instructions = count;
    return needs_trace != until.has_value();
  }
  return false;
}

inline bool QuickDecoder::run(Node& node) {
  if (node.piece != piece_) [[unlikely]] {
    if (node.instructions == 0 && !read(node, std::nullopt)) return false;
    node.piece = piece_;
    node.number = client_->number_of({node.address, 0, node.space, node.instructions, false});
  }
  steps_->push_back(node.number);
  for (Node* back : node.returns) returns_[++top_ % returns_.size()] = back;
  return true;
}

// Returns libipt's status.
int QuickDecoder::run_to_event(pt_query_decoder* decoder, bool follows_time) {
  Node* node = &node_at(client_->current_space(), address_.value_or(0));
  int status = 0;
  for (uint64_t last_ticks = 0; status == 0;) {
    if (!run(*node) || node->exit == BlockExit::kSyscall) return -pte_not_supported;
    int is_taken = 0;
    const bool may_be_bit = node->exit == BlockExit::kBranch || node->exit == BlockExit::kReturn;
    status = may_be_bit ? pt_qry_cond_branch(decoder, &is_taken) : -pte_bad_query;
    if (node->exit == BlockExit::kBranch) {
      node = node->next[is_taken != 0 ? 1 : 0];
    } else if (status >= 0) {
      node = std::exchange(returns_[top_-- % returns_.size()], nullptr);
      if (node == nullptr || is_taken == 0 || node->space != client_->current_space())
        return -pte_bad_retcomp;
    } else if (uint64_t target = 0; status == -pte_bad_query) {
      status = pt_qry_indirect_branch(decoder, &target);
      if (status < 0 || (status & pts_ip_suppressed) != 0) return -pte_noip;
      if (node->next[0] == nullptr || node->next[0]->address != target)
        node->next[0] = &node_at(node->space, target);
      node = node->next[0];
    }
    if (uint64_t ticks = 0;
        follows_time && pt_qry_time(decoder, &ticks, nullptr, nullptr) >= 0 && ticks != last_ticks)
      client_->note_time(last_ticks = ticks);
  }
  address_ = node->address;
  return status;
}

bool QuickDecoder::take(const pt_event& event) {
  if (repeats_tracing_state(event)) return true;
  const auto& of = event.variant;
  switch (event.type) {
    case ptev_enabled:
      if (address_ || event.ip_suppressed != 0) return false;
      address_ = of.enabled.ip;
      break;
    case ptev_disabled: {
      if (!address_ || event.ip_suppressed == 0) return false;
      Node& node = node_at(client_->current_space(), *address_);
      if (!run(node) || node.exit != BlockExit::kSyscall) return false;
      address_.reset();
      break;
    }
    case ptev_async_disabled: {
      if (!address_) return false;
      Node part{*address_, client_->current_space()};
      if (part.address != of.async_disabled.at && !(read(part, of.async_disabled.at) && run(part)))
        return false;
      address_.reset();
      break;
    }
    case ptev_exec_mode:
      if (of.exec_mode.mode != ptem_64bit ||
          (event.ip_suppressed == 0 && address_ != of.exec_mode.ip))
        return false;
      has_mode_ = true;
      break;
    case ptev_cbr:
      break;
    default:
      if (event.status_update == 0) return false;
  }
  client_->take(event);
  return true;
}

bool QuickDecoder::follow(const pt_config& config, bool follows_time, Client& client,
                          std::vector<uint32_t>& steps) {
  const std::unique_ptr<pt_query_decoder, void (*)(pt_query_decoder*)> decoder(
      pt_qry_alloc_decoder(&config), pt_qry_free_decoder);
  client_ = &client;
  steps_ = &steps;
  returns_ = {};
  has_mode_ = false;
  uint64_t start = 0;
  int status = pt_qry_sync_set(decoder.get(), &start, 0);
  address_ = (status & pts_ip_suppressed) == 0 ? std::optional(start) : std::nullopt;
  while (status >= 0) {
    if ((status & pts_event_pending) != 0) {
      pt_event event;
      status = pt_qry_event(decoder.get(), &event, sizeof event);
      if (status >= 0 && !take(event)) return false;
    } else if (!has_mode_) {
      return false;
    } else if ((status & pts_eos) != 0) {
      client.end_at(address_, false);
      return true;
    } else {
      status = address_ ? run_to_event(decoder.get(), follows_time) : -pte_no_enable;
    }
  }
  return false;
}

}  // namespace footfall::pt
