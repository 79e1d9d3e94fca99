#pragma once

#include <chrono>
#include <map>

#include "capture/native/block_table.h"
#include "capture/native/call_tracker.h"
#include "capture/native/protocol/channel.h"
#include "capture/native/ring_reader.h"
#include "capture/native/stack_unwinder.h"

namespace footfall::native {

// One process image: it merges its threads' rings into one stream for its sink.
//
// A thread stamps its ring with the time before each locked instruction and system call, and at the
// end of each chunk. The stretches between stamps are taken in the order of their ends. So what a
// thread did before it released a lock comes before what another did after acquiring it.
class ImageReader {
 public:
  // What the reader needs from the run.
  struct Owner {
    Channel& channel;
    // Takes the supervisor's next message, which has been sent. Throws BadData if there is none.
    std::function<void()> take_message;
    std::function<void(uint32_t child)> begin_forked;
  };

  ImageReader(RunContext& context, Owner& owner, const NewImage& image,
              std::shared_ptr<SharedMemory> arena, std::shared_ptr<const PackedBlocks> blocks);

  const ImageInfo& info() const { return info_; }
  const std::shared_ptr<SharedMemory>& arena() const { return arena_; }
  bool has_begun() const { return sink_ != nullptr; }
  bool wants_records() const { return !sink_ || sink_->wants_records(); }
  size_t thread_count() const { return threads_.size(); }

  // `parent` is null, unless the image comes from a fork.
  void begin(ExecutionConsumer& consumer, ImageReader* parent);
  void add_thread(const NewThread& thread);
  void add_note(Note note);

  // Reads what the threads did up to the stamp `horizon`. Every thread that had started by then
  // must have been added. Returns the bytes read. Throws BadData.
  uint64_t read(uint64_t horizon);

  // Lets time pass for the sink while the program sleeps, so that a recording is written out.
  void note_idle_time();
  void note_progress_shown();
  void finish() { sink_->finish(); }

 private:
  struct Thread {
    uint32_t slot;
    ThreadId tid;
    RingReader ring;
    CallTracker calls;
    SystemTimeMeter::Watch watch;
    std::deque<Note> notes{};
    size_t unstamped_words = 0;  // of its unread words, as far as they have been searched
    size_t ready_words = 0;      // of those, as far as they are records already
    bool has_ended = false;
    StackSnapshot caller{};  // of the native call that comes next, unless its pc is 0
  };

  Thread* only_active_thread();
  void merge(uint64_t horizon);
  std::optional<uint64_t> next_stamp(Thread& thread);
  bool read_to_event(Thread& thread);
  void take_event(Thread& thread, const uint64_t* entry);
  void take_call(Thread& thread, const uint64_t* entry);
  void take_note(Thread& thread, const Note& note);
  void switch_to(const Thread& thread);
  void note_time();

  RunContext& context_;
  Owner& owner_;
  uint32_t id_;
  ImageInfo info_;
  std::shared_ptr<SharedMemory> arena_;
  std::shared_ptr<const PackedBlocks> packed_;
  std::unique_ptr<ExecutionSink> sink_;
  std::unique_ptr<BlockTable> blocks_;
  std::unique_ptr<StackUnwinder> unwinder_;
  std::map<uint32_t, Thread> threads_;  // by slot
  std::optional<ThreadId> running_;
  std::chrono::system_clock::time_point time_noted_at_;
  uint64_t last_freed_ = 0;
  bool owes_time_ = false;
};

}  // namespace footfall::native
