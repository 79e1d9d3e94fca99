#include "formats/pt/packets.h"

#include <fmt/format.h>
#include <intel-pt.h>

#include <bit>
#include <cstring>
#include <memory>

namespace footfall::pt {

namespace {

PacketKind kind_of(const pt_packet& packet) {
  using enum PacketKind;
  // In the order of pt_packet_type.
  constexpr std::array kKinds = {kPad,    kPad,    kPad,   kPsb,  kPsbEnd,   kFup,  kTip,
                                 kTipPge, kTipPgd, kTnt,   kTnt,  kModeExec, kPip,  kVmcs,
                                 kCbr,    kTsc,    kTma,   kMtc,  kCyc,      kStop, kOvf,
                                 kMnt,    kExstop, kMwait, kPwre, kPwrx,     kPtw};
  static_assert(kKinds[ppt_ptw] == kPtw && kKinds[ppt_tnt_64] == kTnt);
  return packet.type == ppt_mode && packet.payload.mode.leaf == pt_mol_tsx ? kModeTsx
                                                                           : kKinds[packet.type];
}

// Decompresses an address. Most packets hold only the low bits that differ from the last address.
std::optional<uint64_t> expand(const pt_packet_ip& packet, uint64_t& last) {
  const auto update = [&](uint64_t mask) { return last = (last & ~mask) | (packet.ip & mask); };
  switch (packet.ipc) {
    case pt_ipc_update_16:
      return update(UINT16_MAX);
    case pt_ipc_update_32:
      return update(UINT32_MAX);
    case pt_ipc_update_48:
      return update(UINT64_MAX >> 16);
    case pt_ipc_sext_48:
      return last = static_cast<int64_t>(packet.ip << 16) >> 16;
    case pt_ipc_full:
      return last = packet.ip;
    default:
      return std::nullopt;
  }
}

std::optional<uint64_t> value_of(const pt_packet& packet, uint64_t& last_address) {
  const auto& payload = packet.payload;
  switch (kind_of(packet)) {
    using enum PacketKind;
    case kTip:
    case kTipPge:
    case kTipPgd:
    case kFup:
      return expand(payload.ip, last_address);
    case kPsb:
    case kOvf:
      last_address = 0;
      return std::nullopt;
    case kTnt:
      return uint64_t{1} << payload.tnt.bit_size | payload.tnt.payload;
    case kMtc:
      return payload.mtc.ctc;
    case kCyc:
      return payload.cyc.value;
    case kTsc:
      return payload.tsc.tsc;
    case kModeExec:
      return payload.mode.bits.exec.csl != 0 ? 64 : payload.mode.bits.exec.csd != 0 ? 32 : 16;
    case kModeTsx:
      return payload.mode.bits.tsx.abrt != 0 ? 2 : uint64_t{payload.mode.bits.tsx.intx};
    case kPip:
      return payload.pip.cr3;
    case kVmcs:
      return payload.vmcs.base;
    case kCbr:
      return payload.cbr.ratio;
    case kTma:
      return payload.tma.ctc << 16 | payload.tma.fc;
    case kMnt:
      return payload.mnt.payload;
    case kMwait:
      return payload.mwait.hints;
    case kPwre:
      return payload.pwre.state;
    case kPwrx:
      return payload.pwrx.deepest;
    case kPtw:
      return payload.ptw.payload;
    default:
      return std::nullopt;
  }
}

template <class Visit>
size_t scan_packets(std::string_view bytes, Visit visit) {
  pt_config config;
  pt_config_init(&config);
  config.begin = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  config.end = config.begin + bytes.size();
  const std::unique_ptr<pt_packet_decoder, void (*)(pt_packet_decoder*)> decoder(
      pt_pkt_alloc_decoder(&config), pt_pkt_free_decoder);
  if (!decoder || pt_pkt_sync_set(decoder.get(), 0) < 0) return 0;
  pt_packet packet;
  for (size_t offset = 0;; offset += packet.size) {
    const int status = pt_pkt_next(decoder.get(), &packet, sizeof packet);
    if (status == -pte_eos) return bytes.npos;
    if (status < 0 || packet.type < ppt_pad || packet.type > ppt_ptw) return offset;
    if (!visit(packet, offset)) return bytes.npos;
  }
}

}  // namespace

size_t find_sync(std::string_view bytes, size_t from) {
  if (from >= bytes.size()) return bytes.npos;
  const void* found =
      ::memmem(bytes.data() + from, bytes.size() - from, kSyncPattern.data(), kSyncPattern.size());
  if (found == nullptr) return bytes.npos;
  // The previous packet may end in the two bytes that a PSB repeats.
  size_t at = static_cast<const char*>(found) - bytes.data();
  while (bytes.substr(at + 2).starts_with(kSyncPattern)) at += 2;
  return at;
}

std::string describe_value(const Packet& packet) {
  if (!packet.value) return "";
  const uint64_t value = *packet.value;
  switch (packet.kind) {
    using enum PacketKind;
    case kTnt: {
      std::string outcomes;
      for (int bit = 62 - std::countl_zero(value); bit >= 0; --bit)
        outcomes += (value >> bit & 1) != 0 ? 'T' : 'N';
      return outcomes;
    }
    case kModeExec:
      return fmt::format("{}-bit", value);
    case kModeTsx:
      return value == 2 ? "aborted" : value == 1 ? "in a transaction" : "in no transaction";
    case kTma:
      return fmt::format("ctc {} fc {}", value >> 16, value & UINT16_MAX);
    case kMtc:
    case kCyc:
    case kTsc:
    case kCbr:
      return std::to_string(value);
    default:
      return fmt::format("{:#x}", value);
  }
}

size_t for_each_packet(std::string_view bytes, const std::function<bool(const Packet&)>& visit) {
  uint64_t last_address = 0;
  return scan_packets(bytes, [&](const pt_packet& packet, size_t offset) {
    return visit({kind_of(packet), offset, packet.size, value_of(packet, last_address)});
  });
}

size_t count_packets(std::string_view bytes, PacketCounts& counts) {
  return scan_packets(bytes, [&](const pt_packet& packet, size_t /*offset*/) {
    ++counts[static_cast<size_t>(kind_of(packet))];
    return true;
  });
}

SyncState sync_state_of(std::string_view bytes) {
  SyncState state;
  for_each_packet(bytes.substr(0, kMostSyncBytes), [&](const Packet& packet) {
    if (packet.kind == PacketKind::kTsc) state.ticks = packet.value;
    if (packet.kind == PacketKind::kFup) state.address = packet.value;
    return packet.kind != PacketKind::kPsbEnd && packet.kind != PacketKind::kOvf;
  });
  return state;
}

}  // namespace footfall::pt
