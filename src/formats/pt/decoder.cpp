#include "formats/pt/decoder.h"

#include <sys/mman.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "formats/pt/run_walker.h"

namespace footfall::pt {

namespace {

struct PieceJob {
  const Stream* stream;
  const Piece* piece;
  uint64_t ticks;
  uint64_t end_ticks;  // the start of the stream's next piece
};

// Decodes pieces ahead of their use. The thread that asks for one works too while it waits.
class PiecePool {
 public:
  PiecePool(const Trace& trace, const CodeSpaces& spaces, std::span<const PieceJob> jobs,
            uint32_t threads)
      : decoder_(trace, spaces), jobs_(jobs), window_(size_t{4} * threads), pool_(threads) {
    for (size_t i = 1; i < std::min<size_t>(threads, jobs.size()); ++i) {
      const auto decode = [this, &trace, &spaces] {
        const PieceDecoder decoder(trace, spaces);
        for (std::unique_lock lock(mutex_); !is_ending_;)
          has_work() ? work(decoder, lock) : changed_.wait(lock);
      };
      workers_.emplace_back(pool_, decode).offer();
    }
  }

  ~PiecePool() {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
    changed_.notify_all();
  }

  // Returns the next decoded piece, in the order of the jobs.
  DecodedPiece next() {
    std::unique_lock lock(mutex_);
    while (!done_.contains(taken_)) has_work() ? work(decoder_, lock) : changed_.wait(lock);
    std::future<DecodedPiece> result = std::move(done_.extract(taken_++).mapped());
    changed_.notify_all();
    return result.get();
  }

 private:
  bool has_work() const { return begun_ < std::min(jobs_.size(), taken_ + window_); }

  void work(const PieceDecoder& decoder, std::unique_lock<std::mutex>& lock) {
    const size_t number = begun_++;
    lock.unlock();
    std::packaged_task<DecodedPiece()> task(
        [&] { return decoder.decode(*jobs_[number].stream, *jobs_[number].piece); });
    task();
    lock.lock();
    done_[number] = task.get_future();
    changed_.notify_all();
  }

  PieceDecoder decoder_;
  std::span<const PieceJob> jobs_;
  size_t window_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_ending_ = false;
  size_t begun_ = 0;
  size_t taken_ = 0;
  std::map<size_t, std::future<DecodedPiece>> done_;
  ThreadPool pool_;
  std::deque<ThreadPool::Task> workers_;  // last, so that they stop first
};

// Gives decoded pieces to the sinks of their processes.
class PiecePlayer {
 public:
  // The execution records of a run's blocks. Most runs have very few.
  struct Walk {
    std::array<uint64_t, 4> first{};
    uint32_t count = 0;
    bool is_plain = false;  // all records fit in `first`, and there is no fault
    std::vector<uint64_t> records;
    std::string fault;
  };

  struct Cursor {
    DecodedPiece piece;
    std::vector<const Walk*> walks;  // by run, once they are needed
    size_t mark = 0;
    size_t step = 0;
  };

  PiecePlayer(const Trace& trace, const CodeSpaces& spaces, RunWalker& walker,
              ExecutionConsumer& consumer, Losses& losses)
      : trace_(trace),
        spaces_(spaces),
        walker_(walker),
        consumer_(consumer),
        losses_(losses),
        images_(spaces.images().size()) {}

  // Plays from one position mark up to the next. Returns false at the end of the piece.
  bool play(Cursor& cursor) {
    using enum DecodedPiece::Mark::Kind;
    const DecodedPiece& piece = cursor.piece;
    for (const size_t first = cursor.mark; cursor.mark < piece.marks.size(); ++cursor.mark) {
      const DecodedPiece::Mark& mark = piece.marks[cursor.mark];
      play_steps(cursor, mark.step);
      if (mark.kind == kPosition && cursor.mark > first) return true;
      if (mark.kind == kPosition) position_ = mark.position;
      if (mark.kind == kPosition || mark.kind == kTime) {
        ticks_ = mark.value;
        is_sink_current_ = false;
      } else if (mark.kind == kBreak) {
        sink().event({EventKind::kFlowBreak,
                      {static_cast<uint64_t>(mark.cause), mark.value},
                      piece.texts[mark.text]});
      } else if (is_new_note(piece.texts[mark.text])) {
        sink().event({EventKind::kFlowNote, {}, piece.texts[mark.text]});
      }
    }
    play_steps(cursor, piece.steps.size());
    return false;
  }

  void finish() {
    for (Image& image : images_) {
      if (image.sink) image.sink->finish();
    }
  }

 private:
  struct Image {
    std::unique_ptr<ExecutionSink> sink;
    std::optional<uint32_t> space;
    std::optional<ThreadId> thread;
    BlockId last_block = 0;
  };

  // Each PSB repeats the frequency.
  bool is_new_note(const std::string& note) {
    return !note.starts_with("frequency") || std::exchange(frequency_, note) != note;
  }

  Image& image() { return images_[spaces_.spaces()[position_.space].image]; }

  // Returns the current position's sink, after sending it any new mappings, thread and time.
  ExecutionSink& sink() {
    const CodeSpaces::Space& space = spaces_.spaces()[position_.space];
    Image& current = image();
    if (std::exchange(is_sink_current_, true)) return *current.sink;
    if (!current.sink) current.sink = consumer_.begin_image(spaces_.images()[space.image], nullptr);
    if (std::exchange(current.space, position_.space) != position_.space) {
      for (const auto& [start, code] : space.code)
        current.sink->event({EventKind::kMap,
                             {start, code.bytes, code.offset, PROT_READ | PROT_EXEC},
                             code.file->path()});
    }
    if (std::exchange(current.thread, position_.thread) != position_.thread)
      current.sink->event({EventKind::kThreadSwitch, {position_.thread}});
    if (ticks_ != 0)
      current.sink->event(
          {EventKind::kTime, {trace_.gives_ticks ? ticks_ : trace_.clock.time_of(ticks_)}});
    if (position_.is_guessed) {
      losses_.add_once("guessed-process", trace_.name +
                                              " does not always say which process ran, so footfall "
                                              "has guessed that from the addresses of the code");
    }
    return *current.sink;
  }

  const Walk& walk_of(const Run& run) {
    const auto [found, added] = walks_.try_emplace(run);
    if (!added) return *found->second;
    Walk& walk = *(found->second = &kept_walks_.emplace_back());
    try {
      for (const Block& block : walker_.blocks_of(run)) {
        sink().define(++image().last_block, block);
        walk.records.push_back(record_header(image().last_block, 1));
      }
    } catch (const BadData& error) {
      walk.fault = error.what();
    }
    walk.count = walk.records.size();
    walk.is_plain = walk.fault.empty() && walk.count <= walk.first.size();
    if (walk.is_plain) std::ranges::copy(walk.records, walk.first.begin());
    return walk;
  }

  void play_steps(Cursor& cursor, size_t end) {
    if (cursor.step == end) return;
    ExecutionSink& target = sink();
    std::array<uint64_t, 1024> records;
    size_t used = 0;
    const auto flush = [&] { target.execute({records.data(), std::exchange(used, 0)}); };
    for (const uint32_t run :
         std::span(cursor.piece.steps).subspan(cursor.step, end - cursor.step)) {
      const Walk*& known = cursor.walks[run];
      if (known == nullptr) known = &walk_of(cursor.piece.runs[run]);
      const Walk& walk = *known;
      if (walk.is_plain) [[likely]] {
        std::memcpy(&records[used], walk.first.data(), sizeof walk.first);
        used += walk.count;
        if (used + walk.first.size() > records.size()) flush();
        continue;
      }
      flush();
      target.execute(walk.records);
      if (walk.fault.empty()) continue;
      losses_.add("decode-error",
                  "the trace does not fit the code; are the binaries the very ones that ran?");
      target.event({EventKind::kFlowBreak, {static_cast<uint64_t>(FlowBreak::kLost)}, walk.fault});
    }
    flush();
    cursor.step = end;
  }

  const Trace& trace_;
  const CodeSpaces& spaces_;
  RunWalker& walker_;
  ExecutionConsumer& consumer_;
  Losses& losses_;
  std::vector<Image> images_;
  std::deque<Walk> kept_walks_;
  boost::unordered_flat_map<Run, Walk*, RunHash> walks_;
  CodeSpaces::Position position_;
  uint64_t ticks_ = 0;
  bool is_sink_current_ = false;
  std::string frequency_;
};

uint64_t latest_start(const Trace& trace) {
  uint64_t latest = 0;
  for (const Stream& stream : trace.streams) {
    if (!stream.pieces().empty()) latest = std::max(latest, stream.pieces().back().ticks);
  }
  return latest;
}

std::vector<PieceJob> jobs_of(const Trace& trace, uint64_t latest) {
  std::vector<PieceJob> jobs;
  for (const Stream& stream : trace.streams) {
    const std::vector<Piece>& pieces = stream.pieces();
    for (size_t i = 0; i < pieces.size(); ++i)
      jobs.push_back(
          {&stream, &pieces[i], unwrapped_ticks(pieces[i].ticks, latest),
           i + 1 < pieces.size() ? unwrapped_ticks(pieces[i + 1].ticks, latest) : UINT64_MAX});
  }
  std::ranges::stable_sort(
      jobs, {}, [](const PieceJob& job) { return std::pair(job.ticks, job.stream->number); });
  return jobs;
}

}  // namespace

void note_unsynced_bytes(const Trace& trace, Losses& losses) {
  for (const Stream& stream : trace.streams) {
    if (stream.unsynced_bytes() == 0) continue;
    losses.add("lost-trace", stream.name + " lacks its start, as a ring that has wrapped does; " +
                                 counted(stream.unsynced_bytes(), "byte") +
                                 " before a PSB cannot be decoded");
  }
}

PacketCounts decode(const Trace& trace, const BinaryPlaces& places, uint32_t jobs, Catalog& catalog,
                    ExecutionConsumer& consumer, Losses& losses) {
  note_unsynced_bytes(trace, losses);
  BinaryFinder finder(catalog, places);
  const CodeSpaces spaces(trace, places, finder);
  RunWalker walker(spaces, finder, catalog);
  PiecePlayer player(trace, spaces, walker, consumer, losses);
  const uint64_t latest = latest_start(trace);
  const std::vector<PieceJob> all = jobs_of(trace, latest);
  PiecePool pool(trace, spaces, all, jobs);

  // A thread may migrate between CPUs, so the pieces of all streams are interleaved by time.
  PacketCounts packets{};
  std::map<std::pair<uint64_t, size_t>, PiecePlayer::Cursor> open;
  for (size_t next = 0; next < all.size() || !open.empty();) {
    if (next < all.size() && (open.empty() || all[next].ticks < open.begin()->first.first)) {
      PiecePlayer::Cursor& cursor = open[{all[next].ticks, next}];
      cursor.piece = pool.next();
      for (DecodedPiece::Mark& mark : cursor.piece.marks) {
        using enum DecodedPiece::Mark::Kind;
        if (mark.kind == kPosition || mark.kind == kTime)
          mark.value = unwrapped_ticks(mark.value, latest);
      }
      cursor.walks.resize(cursor.piece.runs.size());
      for (size_t i = 0; i < packets.size(); ++i) packets[i] += cursor.piece.packets[i];
      losses.add_all(cursor.piece.losses.list());
      ++next;
      continue;
    }
    auto earliest = open.extract(open.begin());
    PiecePlayer::Cursor& cursor = earliest.mapped();
    if (!player.play(cursor)) continue;
    auto& [ticks, job] = earliest.key();
    ticks = std::clamp(cursor.piece.marks[cursor.mark].value, ticks, all[job].end_ticks);
    open.insert(std::move(earliest));
  }
  player.finish();
  for (const CodeFile* file : spaces.replacing_files())
    losses.add_once("guessed-binary", file->path() +
                                          " was mapped over another file at an unknown time, so "
                                          "the two may be mistaken for each other");
  // simple-pt's files never identify a binary.
  for (const std::string& doubt : trace.is_from_perf ? walker.doubts() : std::vector<std::string>{})
    losses.add_once("guessed-binary", doubt);
  return packets;
}

}  // namespace footfall::pt
