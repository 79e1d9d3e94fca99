#include "formats/pt/piece_decoder.h"

#include <fmt/format.h>
#include <intel-pt.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"
#include "formats/pt/quick_decoder.h"

namespace footfall::pt {

namespace {

using MarkKind = DecodedPiece::Mark::Kind;

// libipt's cache takes four bytes for each byte of a section. A section above this size is read one
// instruction at a time instead.
constexpr uint64_t kLargestSectionBytes = 256 << 20;
constexpr uint64_t kMostCachedSectionBytes = uint64_t{4} << 30;
// Each restart after an error rereads the segment. This limits the total.
constexpr size_t kMostRereadBytes = 8 << 20;
// The wrong binary may have a loop that consumes no packets, so decoding would never end.
constexpr uint16_t kEndlessInstructions = 60'000;
constexpr int kMostEndlessBlocks = 16;

pt_config config_for(const Processor& processor) {
  pt_config config;
  pt_config_init(&config);
  if (processor.family != 0) {
    config.cpu = {pcv_intel, static_cast<uint16_t>(processor.family),
                  static_cast<uint8_t>(processor.model), static_cast<uint8_t>(processor.stepping)};
    pt_cpu_errata(&config.errata, &config.cpu);
  }
  config.nom_freq = processor.nominal_ratio;
  config.mtc_freq = processor.mtc_period.value_or(0) % 16;
  config.cpuid_0x15_eax = processor.ticks_denominator;
  config.cpuid_0x15_ebx = processor.ticks_numerator;
  return config;
}

bool is_of_flow(PacketKind kind) {
  using enum PacketKind;
  return kind != kPsb && kind != kPsbEnd && kind != kTsc && kind != kTma && kind != kMtc &&
         kind != kCyc && kind != kCbr && kind != kPip;
}

}  // namespace

class PieceDecoder::Work final : QuickDecoder::Client {
 public:
  Work(const PieceDecoder& owner, const Stream& stream)
      : owner_(owner),
        spaces_(owner.spaces_),
        stream_(stream),
        config_(config_for(owner.trace_.processor)) {}

  void decode(const Segment& segment) {
    segment_ = &segment;
    const SyncState start = sync_state_of(segment.bytes);
    const uint64_t times_before = time_packets();
    if (const size_t fault = count_packets(segment.bytes, out.packets);
        fault != segment.bytes.npos) {
      out.losses.add("bad-packet", fmt::format("{} has bytes that are no packet, at offset {}; "
                                               "those up to the next PSB are not counted",
                                               stream_.name, segment.offset + fault));
    }
    has_later_times_ = start.ticks && time_packets() > times_before + 1;
    std::string patched;
    std::string_view bytes = segment.bytes;
    if (follow_quickly(start)) return note_gap();
    for (size_t reread = 0; !follow(bytes) && (reread += bytes.size()) < kMostRereadBytes;
         bytes = patched) {
      patched = from_next_known_address();
      if (patched.empty()) break;
    }
    note_gap();
  }

  DecodedPiece out;

 private:
  struct Image {
    std::unique_ptr<pt_image, void (*)(pt_image*)> image{pt_image_alloc(nullptr), pt_image_free};
    std::set<const MappedCode*> added;
  };

  // An entry of the direct-mapped cache of runs, which spares most blocks a hash table lookup.
  struct Recent {
    uint64_t address = 0;
    uint32_t shape = 0;
    uint32_t run = 0;
  };

  uint64_t time_packets() const {
    const auto count = [&](PacketKind kind) { return out.packets[static_cast<size_t>(kind)]; };
    return count(PacketKind::kTsc) + count(PacketKind::kMtc) + count(PacketKind::kCyc);
  }

  void note_gap() {
    if (!segment_->is_before_gap) return;
    lose("lost-trace",
         stream_.name + " has a gap, where its buffer was full; trace less, or record with --ring",
         "gap in the trace");
  }

  void begin(const SyncState& start) {
    hints_ = {start.ticks, std::nullopt, start.address};
    ticks_ = start.ticks.value_or(0);
    is_placed_ = is_recovering_ = false;
    shift_ = resumed_at_ = 0;
    early_notes_.clear();
    decoder_.reset();
  }

  void aim_at(std::string_view bytes) {
    config_.begin = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    config_.end = config_.begin + bytes.size();
  }

  // Tries the quick decoder. If that gives up, restores the state at the segment's start.
  bool follow_quickly(const SyncState& start) {
    const std::array sizes = {out.steps.size(), out.marks.size(), out.texts.size()};
    const CodeSpaces::Position before = position_;
    begin(start);
    aim_at(segment_->bytes);
    if (owner_.quick_->follow(config_, has_later_times_, *this, out.steps)) return true;
    out.steps.resize(sizes[0]);
    out.marks.resize(sizes[1]);
    out.texts.resize(sizes[2]);
    position_ = before;
    begin(start);
    return false;
  }

  uint32_t current_space() override {
    if (!is_placed_) place(hints_.address);
    return position_.space;
  }

  // Decodes with libipt's block decoder. Returns false after an error.
  bool follow(std::string_view bytes) {
    aim_at(bytes);
    decoder_.reset(pt_blk_alloc_decoder(&config_));
    if (!decoder_) throw std::bad_alloc();
    pt_block_decoder* const decoder = decoder_.get();
    use_space(position_.space);
    pt_block block{};
    int endless = 0;
    int status = pt_blk_sync_set(decoder, 0);
    while (status >= 0) {
      if ((status & pts_event_pending) != 0) {
        pt_event event;
        status = pt_blk_event(decoder, &event, sizeof event);
        if (status >= 0) take(event);
        continue;
      }
      if (!is_placed_) place(hints_.address);
      if ((status & pts_eos) != 0) {
        const bool is_tracing = (status & pts_ip_suppressed) == 0;
        if (is_tracing) pt_blk_next(decoder, &block, sizeof block);  // for its address alone
        end_at(is_tracing ? std::optional(block.ip) : std::nullopt, block.mode != ptem_64bit);
        return true;
      }
      status = pt_blk_next(decoder, &block, sizeof block);
      // Code that does not fit the trace may not be what ran.
      if (block.ninsn > 0 && (status >= 0 || status == -pte_nomap)) add(block);
      if (uint64_t ticks = 0;
          has_later_times_ && pt_blk_time(decoder, &ticks, nullptr, nullptr) >= 0)
        note_time(ticks);
      endless = block.ninsn >= kEndlessInstructions ? endless + 1 : 0;
      if (endless > kMostEndlessBlocks) status = -pte_bad_query;
    }
    if (status == -pte_eos && segment_->next.empty()) {  // in the middle of a packet
      if (is_on_) note_open_end();
      return true;
    }
    fail(status, block.ip);
    return false;
  }

  void add(const pt_block& block) {
    if (block.isid <= 0) [[unlikely]] {
      adopt_code_at(block.ip);
    }
    const uint32_t shape = block.ninsn | (block.mode == ptem_64bit ? 0 : 1 << 16);
    Recent& recent = recent_[(block.ip ^ block.ip >> 12) % recent_.size()];
    if (recent.address != block.ip || recent.shape != shape) [[unlikely]] {
      recent = {block.ip, shape,
                number_of({block.ip, 0, position_.space, block.ninsn, block.mode != ptem_64bit})};
    }
    out.steps.push_back(recent.run);
  }

  uint32_t number_of(const Run& run) override {
    const auto [found, added] = numbers_.try_emplace(run, out.runs.size());
    if (added) out.runs.push_back(run);
    return found->second;
  }

  // Only the next segment can tell how much further the code got.
  void end_at(std::optional<uint64_t> address, bool is_32_bit) override {
    current_space();
    if (!address) return;
    const std::optional<uint64_t> until = sync_state_of(segment_->next).address;
    if (until && *until != *address) {
      adopt_code_at(*address);
      out.steps.push_back(number_of({*address, *until, position_.space, 0, is_32_bit}));
    } else if (!until && segment_->next.empty()) {
      mark_break(FlowBreak::kPause, *address);
      note_open_end();
    } else if (!until) {
      lose("lost-trace", stream_.name + " breaks off, and starts again", "the trace breaks off");
    }
  }

  void note_open_end() {
    if (!segment_->is_before_gap)
      out.losses.add("cut-file", stream_.name + " ends while tracing is on, so it has been cut");
  }

  void note_time(uint64_t ticks) override {
    ticks = unwrapped_ticks(ticks, ticks_);
    if (ticks <= ticks_) return;
    hints_.ticks = ticks_ = ticks;
    if (!is_placed_) return;
    // Only the kernel changes threads while tracing is on.
    if (!out.steps.empty() && out.runs[out.steps.back()].address >> 63 != 0 && is_on_)
      move_to(position_for(std::nullopt));
    out.marks.push_back({out.steps.size(), MarkKind::kTime, {}, ticks});
  }

  CodeSpaces::Position position_for(std::optional<uint64_t> address) {
    hints_.address = address;
    return spaces_.position_at(stream_, hints_, position_.space);
  }

  void place(std::optional<uint64_t> address) {
    is_placed_ = true;
    is_on_ = address.has_value();
    position_ = position_for(address);
    use_space(position_.space);
    out.marks.push_back(
        {out.steps.size(), MarkKind::kPosition, {}, hints_.ticks.value_or(0), position_});
    for (std::string& text : std::exchange(early_notes_, {})) note(std::move(text));
  }

  // Changes the address space or thread while tracing stays on.
  void move_to(const CodeSpaces::Position& position) {
    if (position.space == position_.space && position.thread == position_.thread) return;
    const auto image_of = [&](const CodeSpaces::Position& one) {
      return spaces_.spaces()[one.space].image;
    };
    if (position.thread != position_.thread || image_of(position) != image_of(position_))
      mark_break(FlowBreak::kLeft, 0);
    position_ = position;
    use_space(position_.space);
    out.marks.push_back(
        {out.steps.size(), MarkKind::kPosition, {}, hints_.ticks.value_or(0), position_});
  }

  void use_space(uint32_t space) {
    if (image_ == nullptr || space != space_in_use_) recent_.fill({});
    space_in_use_ = space;
    image_ = &images_[space];
    if (!image_->image) throw std::bad_alloc();
    pt_image_set_callback(image_->image.get(), read_code, this);
    if (decoder_) pt_blk_set_image(decoder_.get(), image_->image.get());
  }

  // libipt calls this for code that is not in its image, so only binaries that ran are opened.
  static int read_code(uint8_t* buffer, size_t size, const pt_asid* /*asid*/, uint64_t address,
                       void* context) {
    Work& work = *static_cast<Work*>(context);
    work.missing_ = address;
    const MappedCode* code = work.code_at(address);
    const size_t bytes =
        code != nullptr ? code->read(address, {reinterpret_cast<char*>(buffer), size}) : 0;
    return bytes > 0 ? static_cast<int>(bytes) : -pte_nomap;
  }

  const MappedCode* code_at(uint64_t address) {
    const MappedCode* code = spaces_.find(position_.space, address);
    return code != nullptr ? code : spaces_.find(position_for(address).space, address);
  }

  void adopt_code_at(uint64_t address) {
    if (spaces_.find(position_.space, address) == nullptr) move_to(position_for(address));
    const MappedCode* code = spaces_.find(position_.space, address);
    if (code == nullptr || code->bytes > kLargestSectionBytes || !image_->added.insert(code).second)
      return;
    const std::string path = fmt::format("/proc/self/fd/{}", code->file->located().file.get());
    const int section = pt_iscache_add_file(owner_.sections_.get(), path.c_str(), code->offset,
                                            code->bytes, code->start);
    if (section > 0)
      pt_image_add_cached(image_->image.get(), owner_.sections_.get(), section, nullptr);
  }

  void take(const pt_event& event) override {
    const auto& of = event.variant;
    const auto address = [&](uint64_t ip) { return event.ip_suppressed != 0 ? 0 : ip; };
    if (repeats_tracing_state(event)) return;
    if (event.has_tsc != 0) note_time(event.tsc);
    switch (event.type) {
      case ptev_enabled:
        is_recovering_ = false;
        return place(of.enabled.ip);
      case ptev_disabled:
        is_on_ = false;
        return mark_break(address(of.disabled.ip) != 0 ? FlowBreak::kLeft : FlowBreak::kPause,
                          address(of.disabled.ip));
      case ptev_async_disabled:
        is_on_ = false;
        return mark_break(FlowBreak::kPause, of.async_disabled.at);
      case ptev_async_branch:
        // An asynchronous branch to user space is the abort of a transaction.
        return mark_break(of.async_branch.to >> 63 != 0 ? FlowBreak::kInterrupt : FlowBreak::kLeft,
                          of.async_branch.from);
      case ptev_paging:
      case ptev_async_paging:
        hints_.cr3 = event.type == ptev_paging ? of.paging.cr3 : of.async_paging.cr3;
        if (is_placed_ && is_on_) move_to(position_for(std::nullopt));
        return;
      case ptev_overflow:
        lose("trace-overflow",
             "the processor had no room for some packets; ask for fewer times with --cyc and "
             "--mtc, or trace less",
             "overflow");
        is_on_ = false;
        if (event.ip_suppressed == 0) place(of.overflow.ip);
        return;
      case ptev_tsx:
        if (event.status_update == 0)
          note(of.tsx.aborted != 0       ? "aborted"
               : of.tsx.speculative != 0 ? "transaction"
                                         : "committed");
        return;
      case ptev_cbr:
        return note(fmt::format("frequency {}", of.cbr.ratio));
      case ptev_ptwrite:
        return note(fmt::format("ptwrite {:x}", of.ptwrite.payload));
      case ptev_stop:
        return note("stopped");
      case ptev_pwre:
        return note(fmt::format("sleep in C{}", (of.pwre.state + 1) % 16));
      case ptev_pwrx:
        return note("awake");
      default:
        return;
    }
  }

  void add_mark(DecodedPiece::Mark mark, std::string text) {
    mark.step = out.steps.size();
    mark.text = text.empty() ? 0 : out.texts.size();
    if (!text.empty()) out.texts.push_back(std::move(text));
    out.marks.push_back(mark);
  }

  void mark_break(FlowBreak cause, uint64_t address, std::string text = "") {
    if (!is_placed_) place(hints_.address);
    add_mark({0, MarkKind::kBreak, cause, address}, std::move(text));
  }

  // A note from a segment's first packets is held back until the thread is known.
  void note(std::string text) {
    if (is_recovering_) return;
    is_placed_ ? add_mark({0, MarkKind::kNote}, std::move(text))
               : early_notes_.push_back(std::move(text));
  }

  // Returns the decoder's offset in the original segment.
  size_t offset() const {
    uint64_t offset = segment_->bytes.size();
    if (decoder_) pt_blk_get_offset(decoder_.get(), &offset);
    return offset - std::min<uint64_t>(offset, shift_);
  }

  void lose(LossKind kind, std::string_view detail, std::string_view what) {
    out.losses.add(kind, detail);
    mark_break(
        FlowBreak::kLost, 0,
        fmt::format("{} ({}, offset {:#x})", what, stream_.name, segment_->offset + offset()));
  }

  void fail(int status, uint64_t address) {
    if (status != -pte_nomap) {
      const MappedCode* code = spaces_.find(position_.space, address);
      return lose("decode-error",
                  code != nullptr ? "the trace does not fit the code of " + code->file->path() +
                                        "; is that the very file that ran?"
                                  : stream_.name + " cannot be decoded in places",
                  fmt::format("{} at {:x}", pt_errstr(pt_errcode(status)), address));
    }
    const MappedCode* code = code_at(missing_);
    std::string why =
        "the trace leads to code that is in no known file; name it with --elf FILE, or "
        "FILE@ADDRESS if it is position-independent, or give the --sideband";
    if (code != nullptr) {
      const std::string& doubt = code->file->located().doubt;
      why = "the trace leads into " + code->file->path() +
            (!code->file->path().starts_with('/') || code->file->path().starts_with("//")
                 ? ", which is no file here"
             : code->file->located().file ? ", beyond the end of the file here"
             : doubt.empty()              ? ", which is not here; name it with --elf"
                                          : ", but " + doubt);
    } else if (missing_ >> 63 != 0) {
      why =
          "the trace leads into the kernel, whose code is not here; name a copy of /proc/kcore "
          "with --elf, or record with --no-kernel";
    }
    lose("missing-code", why, fmt::format("no code at {:x}", missing_));
  }

  // Returns the segment, patched so that tracing is off up to the next address that has code. The
  // decoder can resume there with the right time and page table. It is empty if there is none.
  std::string from_next_known_address() {
    const size_t failed_at = std::max(offset(), resumed_at_);
    std::string bytes(segment_->bytes);
    std::optional<Packet> target;
    uint64_t bits = 64;
    for_each_packet(segment_->bytes, [&](const Packet& packet) {
      if (packet.kind == PacketKind::kModeExec) bits = packet.value.value_or(bits);
      if (is_of_flow(packet.kind)) bytes.replace(packet.offset, packet.bytes, packet.bytes, '\0');
      if (packet.offset < failed_at || !packet.value ||
          (packet.kind != PacketKind::kTip && packet.kind != PacketKind::kTipPge))
        return true;
      const MappedCode* code = code_at(*packet.value);
      if (code != nullptr && code->file->located().file) target = packet;
      return !target;
    });
    if (!target) return "";
    ByteWriter start;
    start.bytes(bits == 64 ? "\x99\x01\xd1" : "\x99\x02\xd1");  // MODE.Exec, and TIP.PGE in full
    start.fixed(target->value.value_or(0));
    resumed_at_ = target->offset + target->bytes;
    shift_ = start.size();
    is_recovering_ = true;
    is_on_ = false;
    return bytes.insert(resumed_at_, start.take());
  }

  const PieceDecoder& owner_;
  const CodeSpaces& spaces_;
  const Stream& stream_;
  pt_config config_;
  std::map<uint32_t, Image> images_;  // by space
  Image* image_ = nullptr;
  uint32_t space_in_use_ = 0;
  std::unique_ptr<pt_block_decoder, void (*)(pt_block_decoder*)> decoder_{nullptr,
                                                                          pt_blk_free_decoder};
  boost::unordered_flat_map<Run, uint32_t, RunHash> numbers_;
  std::array<Recent, 4096> recent_{};

  const Segment* segment_ = nullptr;
  CodeSpaces::PositionHints hints_;
  CodeSpaces::Position position_;
  bool is_placed_ = false;
  bool is_on_ = false;
  std::vector<std::string> early_notes_;
  uint64_t ticks_ = 0;
  bool has_later_times_ = false;
  uint64_t missing_ = 0;  // the last address that libipt asked for
  // The state for resuming after an error.
  bool is_recovering_ = false;
  size_t resumed_at_ = 0;
  size_t shift_ = 0;
};

PieceDecoder::PieceDecoder(const Trace& trace, const CodeSpaces& spaces)
    : trace_(trace),
      spaces_(spaces),
      sections_(pt_iscache_alloc(nullptr), pt_iscache_free),
      quick_(std::make_shared<QuickDecoder>(spaces)) {
  if (!sections_) throw std::bad_alloc();
  pt_iscache_set_limit(sections_.get(), kMostCachedSectionBytes);
}

DecodedPiece PieceDecoder::decode(const Stream& stream, const Piece& piece) const {
  const std::string bytes = trace_.store.fetch(piece.place);
  quick_->begin_piece();
  Work work(*this, stream);
  // A byte of trace holds up to six branch outcomes.
  work.out.steps.reserve(std::min<size_t>(piece.bytes, 1 << 20) * 6);
  for (const Segment& segment : stream.segments_of(piece, bytes)) work.decode(segment);
  return std::move(work.out);
}

}  // namespace footfall::pt
