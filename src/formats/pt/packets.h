// Intel PT's packets, which can be read without the traced code.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace footfall::pt {

// The bytes of a PSB packet. Decoding can start at any PSB, and nowhere else.
constexpr std::string_view kSyncPattern =
    "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
// An upper bound on the size of the packets from a PSB to its PSBEND.
constexpr size_t kMostSyncBytes = 256;

// Returns the offset of the first PSB at or after `from`, or npos.
size_t find_sync(std::string_view bytes, size_t from = 0);

enum class PacketKind : uint8_t {
  kPsb,
  kTnt,
  kTip,
  kTipPge,
  kTipPgd,
  kFup,
  kMtc,
  kCyc,
  kTsc,
  kOvf,  // a report always lists the kinds up to here
  kPsbEnd,
  kPad,
  kModeExec,
  kModeTsx,
  kPip,
  kVmcs,
  kCbr,
  kTma,
  kStop,
  kMnt,
  kExstop,
  kMwait,
  kPwre,
  kPwrx,
  kPtw,
};
constexpr std::array<std::string_view, 25> kPacketNames = {
    "PSB",       "TNT",    "TIP",    "TIP.PGE",   "TIP.PGD",  "FUP",  "MTC",  "CYC", "TSC",
    "OVF",       "PSBEND", "PAD",    "MODE.Exec", "MODE.TSX", "PIP",  "VMCS", "CBR", "TMA",
    "TraceStop", "MNT",    "EXSTOP", "MWAIT",     "PWRE",     "PWRX", "PTW"};
using PacketCounts = std::array<uint64_t, kPacketNames.size()>;

struct Packet {
  PacketKind kind{};
  size_t offset = 0;
  size_t bytes = 0;
  // An address in full, a time, a CR3 and so on; for a TNT, its bits after a leading 1.
  std::optional<uint64_t> value;
};

std::string describe_value(const Packet& packet);

// `bytes` must start with a PSB. Both functions return the offset of the first invalid packet, or
// npos. A truncated last packet is not an error. `visit` returns false to stop.
size_t for_each_packet(std::string_view bytes, const std::function<bool(const Packet&)>& visit);
size_t count_packets(std::string_view bytes, PacketCounts& counts);

// The state given by the packets between a PSB and its PSBEND.
struct SyncState {
  std::optional<uint64_t> ticks;
  std::optional<uint64_t> address;  // unless tracing is off
};
SyncState sync_state_of(std::string_view bytes);

}  // namespace footfall::pt
