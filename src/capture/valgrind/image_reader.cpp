#include "capture/valgrind/image_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <csignal>
#include <utility>

#include "base/text.h"
#include "capture/engine/hook_kind.h"
#include "capture/valgrind/protocol.h"
#include "capture/valgrind/socket.h"

namespace footfall {

namespace {

static_assert(kFfReallocatesSized == static_cast<int>(HookKind::kReallocatesSized));
static_assert(kFfSyscall == static_cast<int>(BlockExit::kSyscall));
static_assert(kFfRecordingStop == static_cast<int>(EventKind::kRecordingStop));
static_assert(kFfThreadJoin == static_cast<int>(EventKind::kThreadJoin));
static_assert(kFfRegionEnd == static_cast<int>(EventKind::kRegionEnd));
static_assert(kFfMapByAllocator == kMapByAllocator && kFfMapForStack == kMapForStack);
static_assert(kFfAdvise == static_cast<int>(EventKind::kAdvise) && kFfMapShared == kMapShared &&
              kFfMapMoved == kMapMoved);
static_assert(kFfMapPageSizeShift == kMapPageSizeShift && kFfMapInodeShift == kMapInodeShift);
static_assert(record_header(1, 0) == 1 << kFfRecordIdShift);

template <class T>
std::string_view as_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

ImageReader::ImageReader(const CaptureContext& context, uint32_t id, ImageInfo info,
                         Descriptor socket, std::unique_ptr<ExecutionSink> sink)
    : context_(context),
      id_(id),
      info_(std::move(info)),
      socket_(std::move(socket)),
      ring_(context.ring_bytes),
      sink_(std::move(sink)),
      modules_{{&context.symbolizer.open("[anonymous code]", 0, {}), 0}} {
  send_message(socket_.get(), as_bytes(FfWelcome{id, context.ring_bytes}), ring_.take_file().get());
}

void ImageReader::read_messages() {
  while (std::optional<Message> message = receive_message(socket_.get())) {
    if (message->bytes[0] == kFfModuleFile) {
      module_files_.push_back(std::move(message->file));
    } else if (message->bytes[0] != kFfDoorbell) {
      engine_messages_.add(message->bytes);
    }
  }
}

bool ImageReader::read_some() {
  read_messages();
  return ending_ == Ending::kBrokenRing || read_packets();
}

bool ImageReader::read_packets() {
  const uint64_t stop = bytes_read_ + context_.ring_bytes;
  const auto release = [&] {
    if (ring_.release()) send_message(socket_.get(), as_bytes(uint8_t{kFfDoorbell}));
  };
  try {
    for (uint64_t released = bytes_read_; bytes_read_ < stop;) {
      const std::optional<RingReader::Packet> packet = ring_.next();
      if (!packet) break;
      handle(*packet);
      bytes_read_ += packet->body.size() + sizeof(FfPacket);
      if (bytes_read_ - released >= context_.ring_bytes / kFfSegments) {
        release();
        released = bytes_read_;
      }
    }
  } catch (const BadData& error) {
    ending_ = Ending::kBrokenRing;
    ending_detail_ = error.what();
  }
  release();
  if (!sink_->wants_records()) ring_.mute();
  return bytes_read_ < stop;
}

void ImageReader::note_time() {
  if (std::exchange(bytes_at_last_time_, bytes_read_) != bytes_read_) {
    owes_time_ = true;
  } else if (std::exchange(owes_time_, false)) {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    sink_->event({EventKind::kTime, {static_cast<uint64_t>(now.count())}});
  }
}

void ImageReader::finish() {
  if (read_some() && ending_ != Ending::kBrokenRing) {
    try {
      execute(ring_.unpublished());
    } catch (const BadData& error) {
      ending_ = Ending::kBrokenRing;
      ending_detail_ = error.what();
    }
  }
  sink_->finish();
}

std::optional<int> ImageReader::exit_status() const {
  constexpr int kKilled = 128;
  // SIGKILL leaves no word from the engine, and any other failure of the engine does.
  if (ending_ == Ending::kNone && !engine_messages_.failure()) return kKilled + SIGKILL;
  if (ending_ != Ending::kExit) return std::nullopt;
  return fatal_signal_ != 0 ? kKilled + fatal_signal_ : exit_code_;
}

void ImageReader::execute(std::string_view records) {
  if (records.empty()) return;
  // An exec that was announced has failed, if the program goes on.
  if (ending_ == Ending::kExec || ending_ == Ending::kUntracedExec) ending_ = Ending::kNone;
  sink_->execute({reinterpret_cast<const uint64_t*>(records.data()), records.size() / 8});
}

void ImageReader::handle(const RingReader::Packet& packet) {
  ByteReader body(packet.body);
  switch (packet.type) {
    case kFfRecords:
      return execute(packet.body);
    case kFfModule:
      return add_module(body);
    case kFfBlock:
      return add_block(body);
    case kFfEvent: {
      const auto event = body.fixed<FfEvent>();
      return sink_->event({static_cast<EventKind>(event.kind), std::to_array(event.values),
                           body.bytes(event.text.text_bytes)});
    }
    case kFfShortEvent: {
      const auto event = body.fixed<FfShortEvent>();
      return sink_->event({static_cast<EventKind>(event.kind), {event.values[0], event.values[1]}});
    }
    case kFfUndecodable:
      return note_undecodable(body);
    case kFfExec:
    case kFfUntracedExec:
      ending_ = packet.type == kFfExec ? Ending::kExec : Ending::kUntracedExec;
      ending_detail_ = body.bytes(body.fixed<FfText>().text_bytes);
      return;
    case kFfExit:
      ending_ = Ending::kExit;
      return;
    case kFfExitCode:
      exit_code_ = static_cast<uint8_t>(body.fixed<uint64_t>());
      return;
    case kFfRead:
      return answer_read(body);
    case kFfKilled:
      fatal_signal_ = static_cast<int>(body.fixed<uint64_t>());
      return;
    default:
      throw BadData("a packet is of no known type");
  }
}

void ImageReader::add_module(ByteReader body) {
  const auto head = body.fixed<FfModule>();
  const std::string path(body.bytes(head.path.text_bytes));
  if (head.id != modules_.size()) throw BadData("modules are out of order");
  for (const std::string_view runtime : {"libasan.", "libtsan.", "libclang_rt."}) {
    if (!base_name(path).starts_with(runtime)) continue;
    context_.losses.add(
        "address-space",
        shell_words(info_.command) +
            " uses a sanitizer, which cannot run under Valgrind; use --engine native");
  }
  Descriptor file;
  if (head.has_file != 0) {
    if (module_files_.empty()) read_messages();
    if (module_files_.empty()) throw BadData("a module's file is missing");
    file = std::move(module_files_.front());
    module_files_.pop_front();
  }
  const LoadedModule& loaded = modules_.emplace_back(
      LoadedModule{&context_.symbolizer.open(path, head.inode, std::move(file)), head.bias, path,
                   info_.is_branch_trace ? nullptr : &context_.namer});
  announced_units_.clear();
  loaded.announce(*sink_, !info_.is_branch_trace);
  if (info_.is_branch_trace) return;
  for (const auto& [address, hook] : loaded.hooks()) {
    if (is_watched_in_translation(hook)) ring_.add_hook(address, hook % kHookMayThrow);
  }
}

const LoadedModule& ImageReader::module(uint32_t id) const {
  if (id >= modules_.size()) throw BadData("code is in no known module");
  return modules_[id];
}

void ImageReader::add_block(ByteReader body) {
  const auto head = body.fixed<FfBlock>();
  if (head.id != ++last_block_) throw BadData("blocks are out of order");
  const LoadedModule& loaded = module(head.module);
  ByteReader accesses(body.bytes(head.accesses * sizeof(FfAccess)));
  const std::string_view lengths = body.bytes(head.instructions);
  const std::string_view code = body.bytes(head.code_bytes);

  block_.address = head.address;
  block_.exit = static_cast<BlockExit>(head.exit);
  block_.record_words = head.record_words;
  block_.retired = head.retired;
  block_.lengths.assign(lengths.begin(), lengths.end());
  block_.code.assign(code.begin(), code.end());
  block_.stack_pointer.reset();
  if (head.has_stack_pointer != 0) block_.stack_pointer = {head.stack_offset, head.stack_word};

  block_.accesses.clear();
  block_.last_source_line = {};
  while (!accesses.empty()) {
    const auto access = accesses.fixed<FfAccess>();
    if (access.size == 0 || access.size > kMaxAccessBytes) throw BadData("an access has no size");
    const uint64_t address = block_.instruction_address(access.instruction);
    const Site site = loaded.site_at(address, access.size);
    block_.last_source_line = site.place.line;
    block_.accesses.push_back({{access.offset, access.word},
                               context_.catalog.intern(site, access.write != 0),
                               access.instruction});
  }
  loaded.name_block(block_, context_.wants_places, info_.is_branch_trace);
  block_.check();
  loaded.announce_types(block_, announced_units_, *sink_);
  sink_->define(head.id, block_);
}

void ImageReader::answer_read(ByteReader body) {
  if (!context_.read_counts) return;
  const std::vector<std::string_view> names =
      split(body.bytes(body.fixed<FfText>().text_bytes), '\n');
  ring_.answer(context_.read_counts(*sink_, {names.begin(), names.end()}));
}

void ImageReader::note_undecodable(ByteReader body) {
  const auto found = body.fixed<FfUndecodable>();
  const Place where = module(found.module).place_at(found.address);
  const SourceLine line = context_.catalog.source_line(where.line);
  const Function function = context_.catalog.function(where.function);
  const std::string place = fmt::format(
      "{} ({})",
      function.name.empty() ? fmt::format("code at {:#x}", found.address) : function.name,
      line.file.empty() ? function.module : fmt::format("{}:{}", line.file, line.line));

  if (found.is_avx512 != 0) {
    ending_ = Ending::kAvx512;
    ending_detail_ = place;
    return;
  }
  context_.losses.add(
      "unsupported-instruction",
      fmt::format(
          "{} has an instruction that the recorder cannot run (bytes {:02x}), so the program "
          "got SIGILL; build it with -march=x86-64-v3 instead of -march=native",
          place, fmt::join(found.code, " ")));
}

}  // namespace footfall
