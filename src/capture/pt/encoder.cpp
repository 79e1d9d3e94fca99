#include "capture/pt/encoder.h"

#include <fcntl.h>
#include <intel-pt.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/output.h"
#include "formats/pt/simple_pt.h"
#include "model/basic_blocks.h"
#include "symbols/disassembly.h"
#include "symbols/elf_layout.h"

namespace footfall::pt {

namespace {

struct EncodedBlock {
  bool is_empty = true;
  uint64_t address = 0;
  uint64_t end = 0;
  InstructionFlow flow;  // of its last instruction
};

// One thread's packets.
class StreamEncoder {
 public:
  StreamEncoder(const std::string& path, const RecordOptions& options, uint64_t cr3)
      : file_(path, OutputFile::Mode::kRecording),
        sync_bytes_(
            uint64_t{1} << (10 + std::clamp(options.psb.value_or(0) > 0 ? *options.psb : kUsualPsb,
                                            1U, 16U))),
        compresses_returns_(!options.has_no_ret_comp),
        cr3_(cr3) {
    pt_config config;
    pt_config_init(&config);
    config.begin = buffer_.data();
    config.end = config.begin + buffer_.size();
    encoder_.reset(pt_alloc_encoder(&config));
    if (!encoder_) throw std::bad_alloc();
  }

  void run(const EncodedBlock& block, uint64_t ticks) {
    arrive(block.address);
    if (file_.size() >= next_sync_) {
      synchronise(block.address, ticks);
    } else if (ticks != ticks_) {
      put({ppt_tsc, 0, {.tsc = {ticks_ = ticks}}});
    }
    if (!std::exchange(is_on_, true)) put_address(ppt_tip_pge, block.address);
    last_ = block;
  }

  // The thread was about to run the instruction there.
  void pause(uint64_t address) {
    arrive(address);
    interrupt(address);
  }

  void leave(uint64_t address) {
    arrive(address);
    if (std::exchange(is_on_, false)) put_address(ppt_tip_pgd, address);
  }

  // Returns its bytes.
  uint64_t finish() {
    const InstructionFlow& flow = last_.flow;
    if (flow.exit == BlockExit::kFallThrough || flow.is_far ||
        (flow.target && flow.exit != BlockExit::kBranch)) {
      pause(flow.target.value_or(last_.end));
    } else if (!last_.is_empty && is_on_) {
      put({ppt_tip_pgd, 0, {.ip = {pt_ipc_suppressed, 0}}});  // nothing says where it went
    }
    file_.commit();
    return file_.size();
  }

 private:
  static constexpr uint32_t kUsualPsb = 4;
  static constexpr size_t kRememberedReturns = 64;
  static constexpr uint8_t kShortOutcomes = 6;

  void arrive(uint64_t address) {
    if (std::exchange(last_.is_empty, true)) return;
    const InstructionFlow& flow = last_.flow;
    if (flow.is_far) {
      is_on_ = false;
      return put({ppt_tip_pgd, 0, {.ip = {pt_ipc_suppressed, 0}}});
    }
    if (flow.exit == BlockExit::kCall && flow.target != last_.end && compresses_returns_) {
      if (returns_.size() == kRememberedReturns) returns_.clear();
      returns_.push_back(last_.end);
    }
    if (flow.exit == BlockExit::kReturn && !returns_.empty() && returns_.back() == address) {
      returns_.pop_back();
      return put_outcome(true);
    }
    if (flow.exit == BlockExit::kReturn) returns_.clear();
    if (flow.exit != BlockExit::kFallThrough && !flow.target) return put_address(ppt_tip, address);
    const bool falls_through = flow.exit == BlockExit::kBranch && address == last_.end;
    if (flow.exit == BlockExit::kBranch) put_outcome(!falls_through);
    if (const uint64_t next = flow.target.value_or(last_.end); !falls_through && next != address)
      interrupt(next);
  }

  void interrupt(uint64_t address) {
    if (!std::exchange(is_on_, false)) return;
    put_address(ppt_fup, address);
    put({ppt_tip_pgd, 0, {.ip = {pt_ipc_suppressed, 0}}});
  }

  void synchronise(uint64_t address, uint64_t ticks) {
    put({ppt_psb, 0, {}});
    next_sync_ = file_.size() + sync_bytes_;
    last_address_ = 0;
    returns_.clear();
    put({ppt_tsc, 0, {.tsc = {ticks_ = ticks}}});
    put({ppt_pip, 0, {.pip = {cr3_, 0}}});
    const pt_packet mode{
        ppt_mode, 0, {.mode = {pt_mol_exec, {.exec = pt_set_exec_mode(ptem_64bit)}}}};
    if (is_on_) {
      put(mode);
      put_address(ppt_fup, address);
    }
    put({ppt_psbend, 0, {}});
    if (!is_on_) put(mode);
  }

  void put_address(pt_packet_type type, uint64_t address) {
    const uint64_t changed = address ^ std::exchange(last_address_, address);
    put({type,
         0,
         {.ip = {changed >> 16 == 0   ? pt_ipc_update_16
                 : changed >> 32 == 0 ? pt_ipc_update_32
                                      : pt_ipc_sext_48,
                 address}}});
  }

  void put_outcome(bool is_taken) {
    outcomes_.payload = outcomes_.payload << 1 | (is_taken ? 1 : 0);
    if (++outcomes_.bit_size == kShortOutcomes)
      write({ppt_tnt_8, 0, {.tnt = std::exchange(outcomes_, {})}});
  }

  void put(const pt_packet& packet) {
    if (outcomes_.bit_size > 0) write({ppt_tnt_8, 0, {.tnt = std::exchange(outcomes_, {})}});
    write(packet);
  }

  void write(const pt_packet& packet) {
    pt_enc_sync_set(encoder_.get(), 0);
    file_.write({reinterpret_cast<const char*>(buffer_.data()),
                 static_cast<size_t>(std::max(pt_enc_next(encoder_.get(), &packet), 0))});
  }

  OutputFile file_;
  uint64_t sync_bytes_;
  bool compresses_returns_;
  uint64_t cr3_;
  std::array<uint8_t, 32> buffer_{};
  std::unique_ptr<pt_encoder, void (*)(pt_encoder*)> encoder_{nullptr, pt_free_encoder};
  EncodedBlock last_;  // whose way on has yet to be written
  bool is_on_ = false;
  uint64_t next_sync_ = 0;
  uint64_t ticks_ = 0;
  uint64_t last_address_ = 0;
  pt_packet_tnt outcomes_{};
  std::vector<uint64_t> returns_;
};

// The original can read only the place of a whole file.
CodeMapping as_whole_file(CodeMapping mapping) {
  constexpr uint64_t kPageBytes = 4096;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(mapping.binary.path, ignored)) return mapping;
  const Descriptor file(::open(mapping.binary.path.c_str(), O_RDONLY | O_CLOEXEC));
  const ElfLayout layout = elf_layout_of(file.get());
  for (const ElfLayout::Segment& segment : layout.code) {
    if (segment.offset / kPageBytes == mapping.offset / kPageBytes)
      return {mapping.start + (segment.offset - mapping.offset) - (segment.address - layout.start),
              0, 0, mapping.binary};
  }
  return mapping;
}

}  // namespace

class Encoder::Image final : public ExecutionSink {
 public:
  Image(Encoder& owner, uint32_t pid)
      : owner_(owner), pid_(pid), cr3_(uint64_t{++owner.images_} << 13) {}

  void define(BlockId id, const Block& block) override {
    if (id >= blocks_.size()) blocks_.resize(id + size_t{1});
    blocks_[id] = {block.record_words, {}};
    for (const Block& part : basic_blocks_of(block)) {
      const uint64_t last = part.instruction_address(part.retired - 1);
      const std::string_view code(reinterpret_cast<const char*>(part.code.data()),
                                  part.code.size());
      blocks_[id].parts.push_back(
          {false, part.address, part.address + code.size(),
           flow_of(code.substr(last - part.address), last, true).value_or(InstructionFlow{})});
    }
  }

  void execute(std::span<const uint64_t> records) override {
    if (records.empty()) return;
    std::unique_ptr<StreamEncoder>& stream = streams_[tid_];
    if (!stream)
      stream = std::make_unique<StreamEncoder>(
          owner_.prefix_ + "." + std::to_string(owner_.streams_++), owner_.options_, cr3_);
    const uint64_t* const end = records.data() + records.size();
    for (const uint64_t* record = records.data(); record != end; record += record_words(*record)) {
      for (const EncodedBlock& part : entry_for(std::span(blocks_), record, end).parts)
        stream->run(part, ticks_);
    }
  }

  void event(const Event& event) override {
    using enum EventKind;
    if (event.kind == kThreadSwitch) tid_ = event.values[0];
    // Each has a time of its own, by which a decoder tells files that take turns at one address.
    if (event.kind == kMap && !event.text.empty()) mapped_at_[std::string(event.text)] = ++ticks_;
    if (event.kind == kModule)
      owner_.sideband_ += sideband_line(mapped_at_[std::string(event.text)], pid_, cr3_,
                                        {event.values[0], 0, 0, {std::string(event.text)}});
    if (event.kind == kTime) {
      if (owner_.first_time_ == 0) owner_.first_time_ = event.values[0];
      ticks_ = std::max(ticks_, event.values[0] - std::min(event.values[0], owner_.first_time_));
    }
    const auto stream = streams_.find(tid_);
    if (stream == streams_.end()) return;
    if (event.kind == kSignalEnter) stream->second->pause(event.values[3]);
    if (event.kind == kFlowBreak)
      event.values[0] == static_cast<uint64_t>(FlowBreak::kLeft)
          ? stream->second->leave(event.values[1])
          : stream->second->pause(event.values[1]);
    if (event.kind == kThreadExit) owner_.bytes_ += streams_.extract(stream).mapped()->finish();
  }

  void set_stack(std::span<const Frame> /*frames*/) override {}

  void finish() override {
    for (const auto& [tid, stream] : streams_) owner_.bytes_ += stream->finish();
  }

 private:
  struct Entry {
    uint16_t record_words = kUndefinedBlockWords;
    std::vector<EncodedBlock> parts;
  };

  Encoder& owner_;
  uint32_t pid_;
  uint64_t cr3_;
  std::vector<Entry> blocks_;
  std::map<uint64_t, std::unique_ptr<StreamEncoder>> streams_;
  std::map<std::string, uint64_t> mapped_at_;
  uint64_t tid_ = 0;
  uint64_t ticks_ = 1;
};

Encoder::Encoder(std::string prefix, const RecordOptions& options)
    : prefix_(std::move(prefix)), options_(options) {
  constexpr uint32_t kTicksInNanoseconds = 10;
  Processor made_up;
  made_up.nominal_ratio = kTicksInNanoseconds;
  sideband_ = sideband_head(made_up);
}

std::unique_ptr<ExecutionSink> Encoder::begin_image(const ImageInfo& image,
                                                    ExecutionSink* /*parent*/) {
  return std::make_unique<Image>(*this, image.pid);
}

uint64_t Encoder::finish() {
  replace_file(prefix_ + ".sideband", sideband_);
  replace_file(prefix_ + ".cpuid", "No PT support\n");
  return bytes_;
}

uint64_t write_simple_pt(const Trace& trace, const std::string& prefix) {
  uint64_t bytes = 0;
  for (const Stream& stream : trace.streams) {
    if (stream.pieces().empty()) continue;
    OutputFile file(prefix + "." + std::to_string(stream.number), OutputFile::Mode::kRecording);
    // These stand for a wrapped ring's first bytes, and an OVF packet for a gap.
    file.write(std::string(stream.unsynced_bytes(), '\xff'));
    for (const Piece& piece : stream.pieces()) {
      const std::string kept = trace.store.fetch(piece.place);
      for (const Segment& segment : stream.segments_of(piece, kept)) {
        file.write(segment.bytes);
        if (segment.is_before_gap) file.write("\x02\xf3");
      }
    }
    file.commit();
    bytes += file.size();
  }
  std::string sideband = sideband_head(trace.processor);
  for (const Change& change : trace.changes) {
    if (change.kind == Change::Kind::kMap && !change.mapping.binary.path.starts_with("//") &&
        !change.mapping.binary.path.empty())
      sideband += sideband_line(change.time, change.pid, 0, as_whole_file(change.mapping));
  }
  replace_file(prefix + ".sideband", sideband);
  return bytes;
}

}  // namespace footfall::pt
