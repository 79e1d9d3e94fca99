// Intel PT's packets, which can be read without the traced code.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace footfall::pt {

// Decoding can start at each of these packets, a PSB, and nowhere else.
constexpr std::string_view kSyncPattern =
    "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
// The packets that follow it up to a PSBEND take no more than this.
constexpr size_t kMostSyncBytes = 256;

// The first from `from` on, or npos.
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
  kOvf,  // a report always has these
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

// Its value as people read it.
std::string describe_value(const Packet& packet);

// Each takes bytes that start with a PSB, and gives the offset of the first that are no packet, or
// npos. A last packet that is cut is no fault. `visit` says whether to go on.
size_t for_each_packet(std::string_view bytes, const std::function<bool(const Packet&)>& visit);
size_t count_packets(std::string_view bytes, PacketCounts& counts);

// What the packets after a PSB say.
struct SyncState {
  std::optional<uint64_t> ticks;
  std::optional<uint64_t> address;  // unless tracing is off
};
SyncState sync_state_of(std::string_view bytes);

}  // namespace footfall::pt
