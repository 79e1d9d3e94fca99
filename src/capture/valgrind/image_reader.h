#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "capture/engine/capture.h"
#include "capture/engine/loaded_module.h"
#include "capture/engine/system_time_meter.h"
#include "capture/valgrind/engine_messages.h"
#include "capture/valgrind/ring_reader.h"
#include "model/execution.h"
#include "model/losses.h"
#include "symbols/symbolizer.h"

namespace footfall {

// What the images of one run share.
struct CaptureContext {
  Catalog& catalog;
  Symbolizer& symbolizer;
  DataNamer& namer;
  Losses& losses;
  SystemTimeMeter& system_time;
  uint32_t ring_bytes;
  CountReader read_counts{};
  bool wants_places = false;
};

// One traced process image: reads its ring, gives its code names, and feeds its sink.
class ImageReader {
 public:
  enum class Ending { kNone, kExit, kExec, kUntracedExec, kAvx512, kBrokenRing };

  ImageReader(const CaptureContext& context, uint32_t id, ImageInfo info, Descriptor socket,
              std::unique_ptr<ExecutionSink> sink);

  uint32_t id() const { return id_; }
  const ImageInfo& info() const { return info_; }
  int socket() const { return socket_.get(); }
  ExecutionSink& sink() { return *sink_; }
  uint64_t activity() const { return ring_.activity(); }
  uint64_t bytes_read() const { return bytes_read_; }

  // Reads at most about a ring's worth, so that other images get their turn. True if it read
  // all that there was.
  bool read_some();

  // Lets time pass for the sink while the program sleeps, so that a recording is written out.
  // For calling at intervals: it acts once, when nothing has been read for a whole one.
  void note_time();
  void note_progress_shown() { ring_.note_progress_shown(); }

  // Reads what is left, and ends the sink.
  void finish();

  // How the engine last said that the image would end.
  Ending ending() const { return ending_; }
  // What it runs next, for kExec and kUntracedExec; what went wrong, for the other two faults.
  const std::string& ending_detail() const { return ending_detail_; }
  // 0 unless the engine has said that a signal ended the process, which it cannot for SIGKILL.
  int fatal_signal() const { return fatal_signal_; }
  // As a shell would give it, once the process has ended; nothing if its end was not seen.
  std::optional<int> exit_status() const;
  // The end of what the engine has printed.
  const EngineMessages& engine_messages() const { return engine_messages_; }

 private:
  bool read_packets();
  void read_messages();
  void handle(const RingReader::Packet& packet);
  void execute(std::string_view records);
  void add_module(ByteReader body);
  void add_block(ByteReader body);
  void answer_read(ByteReader body);
  void note_undecodable(ByteReader body);
  const LoadedModule& module(uint32_t id) const;

  CaptureContext context_;
  uint32_t id_;
  ImageInfo info_;
  Descriptor socket_;
  RingReader ring_;
  SystemTimeMeter::Watch watch_ =
      context_.system_time.watch(info_.pid, [this] { return ring_.is_in_system_calls(); });
  std::unique_ptr<ExecutionSink> sink_;
  std::deque<Descriptor> module_files_;
  std::vector<LoadedModule> modules_;
  std::set<const void*> announced_units_;
  Block block_;  // reused, to keep its vectors
  BlockId last_block_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_at_last_time_ = 0;
  bool owes_time_ = false;
  Ending ending_ = Ending::kNone;
  int fatal_signal_ = 0;
  std::optional<int> exit_code_;
  std::string ending_detail_;
  EngineMessages engine_messages_;
};

}  // namespace footfall
