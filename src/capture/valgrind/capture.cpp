#include "capture/valgrind/capture.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <utility>

#include "base/text.h"
#include "capture/engine/run_end.h"
#include "capture/valgrind/image_reader.h"
#include "capture/valgrind/protocol.h"
#include "capture/valgrind/recorder.h"
#include "capture/valgrind/socket.h"

namespace footfall {

namespace {

using Clock = std::chrono::steady_clock;
using Ending = ImageReader::Ending;
using namespace std::chrono_literals;

constexpr int kTickMilliseconds = 100;
constexpr auto kSleepInterval = 500ms;

std::vector<std::string> parse_command(std::string_view bytes) {
  if (bytes.ends_with('\0')) bytes.remove_suffix(1);
  const std::vector<std::string_view> words = split(bytes, '\0');
  return {words.begin(), words.end()};
}

std::string name_of(const ImageReader& image) { return footfall::name_of(image.info()); }

class Session {
 public:
  Session(Program& program, const CaptureOptions& options, Catalog& catalog,
          ExecutionConsumer& consumer, Losses& losses)
      : program_(program),
        options_(options),
        consumer_(consumer),
        symbolizer_(catalog, options.search_paths),
        namer_(catalog),
        context_{catalog,
                 symbolizer_,
                 namer_,
                 losses,
                 system_time_,
                 RingReader::choose_bytes(),
                 options.read_counts,
                 options.wants_places} {}

  CaptureResult run() {
    {
      auto [ours, theirs] = make_socket_pair();
      start_recorded(program_, theirs.get(), options_.is_branch_trace);
      hellos_ = std::move(ours);
    }
    while (!is_over()) step();
    result_.system_time = system_time_.finish();
    leave_running_images();
    note_failed_starts();
    for (const std::string& problem : symbolizer_.problems())
      context_.losses.add("unread-debug-info", problem);
    conclude(program_, stopped_at_limit_, result_, context_.losses);
    return std::move(result_);
  }

 private:
  bool is_over() {
    // Every recorder holds the socket for hellos, even in the middle of an exec.
    if (program_.status() && !hellos_ && images_.empty()) return true;
    uint64_t activity = next_image_;
    for (const auto& image : images_) activity += image->activity() + image->bytes_read();
    return leftovers_.should_give_up(activity, images_.empty() ? nullptr : &images_[0]->info());
  }

  void step() {
    std::vector<pollfd> watched = {{program_.signal_fd(), POLLIN, 0}, {hellos_.get(), POLLIN, 0}};
    for (const auto& image : images_) watched.push_back({image->socket(), POLLIN, 0});
    const bool idle = ::poll(watched.data(), watched.size(), backlog_ ? 0 : kTickMilliseconds) == 0;

    if (watched[0].revents != 0) take_signals();
    const bool read_all =
        std::exchange(backlog_, false) || idle || Clock::now() - time_noted_at_ > kSleepInterval;
    for (size_t i = 0; i < images_.size(); ++i) {
      const short happened = watched[i + 2].revents;
      if (happened == 0 && !read_all) continue;
      backlog_ |= !images_[i]->read_some();
      if ((happened & POLLHUP) != 0 || images_[i]->ending() == Ending::kBrokenRing) {
        end_image(*images_[i]);
        note_if_crashed(*images_[i]);
        note_exit(*images_[i], images_[i]->exit_status());
        images_[i].reset();
      }
    }
    std::erase(images_, nullptr);
    if (watched[1].revents != 0) take_hellos((watched[1].revents & POLLHUP) != 0);
    if (options_.has_enough()) stopped_at_limit_ = ending_all_ = true;
    if (ending_all_) signal_images(SIGKILL);
    if (options_.tick()) {
      for (const auto& image : images_) image->note_progress_shown();
    }
    if (Clock::now() - time_noted_at_ > kSleepInterval) {
      time_noted_at_ = Clock::now();
      for (const auto& image : images_) image->note_time();
    }
  }

  void take_signals() {
    // Under Valgrind, SIGTSTP stops nothing by itself.
    const auto suspend = [this] {
      signal_images(SIGSTOP);
      std::raise(SIGSTOP);
      signal_images(SIGCONT);
    };
    for (const Program::Interruption& interruption : program_.take_signals(suspend)) {
      if (program_.status() && !interruption.from_terminal) signal_images(interruption.signal);
    }
  }

  void take_hellos(bool last) {
    while (std::optional<Message> message = receive_message(hellos_.get())) {
      ByteReader bytes(message->bytes);
      const auto hello = bytes.fixed<FfHello>();
      if (hello.version != kFfProtocolVersion) {
        throw Error("the recorder is from another version of footfall; build or install it again");
      }
      ImageInfo info{0, options_.storable_command(parse_command(bytes.rest()))};
      if (!message->file) {
        context_.losses.add("untraced-program", "footfall had too many files open to follow " +
                                                    info.command[0] + "; raise ulimit -n");
        continue;
      }
      info.is_branch_trace = options_.is_branch_trace;
      info.pid = creator_of(message->file.get());
      ImageReader* parent = catch_up_before(hello, info.pid);
      auto sink = consumer_.begin_image(info, parent != nullptr ? &parent->sink() : nullptr);
      images_.push_back(std::make_unique<ImageReader>(context_, next_image_++, std::move(info),
                                                      std::move(message->file), std::move(sink)));
    }
    if (last) hellos_ = {};
  }

  // Reads all that came before a new image. Returns its parent, after a fork.
  ImageReader* catch_up_before(const FfHello& hello, uint32_t pid) {
    for (auto image = images_.begin(); image != images_.end(); ++image) {
      if ((*image)->id() == hello.parent_image) {
        while (!(*image)->read_some()) continue;
        return image->get();
      }
      if (hello.parent_image == 0 && (*image)->info().pid == pid &&
          has_hung_up((*image)->socket())) {
        end_image(**image);
        images_.erase(image);
        break;
      }
    }
    awaited_.erase(pid);
    return nullptr;
  }

  void end_image(ImageReader& image) {
    image.finish();
    const std::string& detail = image.ending_detail();
    context_.losses.add_all(image.engine_messages().warnings().list());
    // Valgrind can also fail after it has announced an exec, as when the kernel refuses that exec.
    const std::optional<std::string>& cause = image.engine_messages().failure();
    if (cause && (image.ending() == Ending::kNone || image.ending() == Ending::kExec ||
                  image.ending() == Ending::kUntracedExec))
      return fail("recorder-failure",
                  "the recorder stopped inside " + name_of(image) + ": " + *cause);
    switch (image.ending()) {
      case Ending::kNone:  // SIGKILL leaves no word, and loses nothing
      case Ending::kExit:
        break;
      case Ending::kExec:
        awaited_[image.info().pid] = detail;
        break;
      case Ending::kUntracedExec:
        context_.losses.add("untraced-program",
                            detail + " ran unrecorded: it is set-uid, unreadable or not x86-64");
        break;
      case Ending::kAvx512:
        fail("avx512", "the run stopped in " + detail +
                           " at an AVX-512 instruction, which Valgrind cannot run. Use --engine "
                           "native, or build that code "
                           "with -march=x86-64-v3 instead of -march=native. The results "
                           "cover the run up to there");
        ending_all_ = true;
        break;
      case Ending::kBrokenRing:
        fail("recorder-failure", name_of(image) + " wrote over the recorder's memory (" + detail +
                                     "), and ran on unrecorded");
        break;
    }
  }

  void note_exit(const ImageReader& image, std::optional<int> status) {
    if (image.ending() == Ending::kExec) return;  // the process goes on in another image
    const bool was_ended_by_us = ending_all_ && image.ending() == Ending::kNone;
    result_.processes.push_back(
        {image.info().pid, name_of(image), was_ended_by_us ? std::nullopt : status});
  }

  void note_if_crashed(const ImageReader& image) {
    const int signal = image.ending() == Ending::kNone ? SIGKILL : image.fatal_signal();
    if (!ending_all_) footfall::note_if_crashed(image.info(), signal, program_, result_);
  }

  void fail(LossKind kind, const std::string& detail) {
    context_.losses.add(kind, detail);
    result_.failed = true;
  }

  // An open socket shows that the pid is still the process's own.
  void signal_images(int signal) {
    if (signal == SIGKILL && !program_.status()) ::kill(program_.pid(), signal);
    for (const auto& image : images_) {
      if (!has_hung_up(image->socket())) ::kill(static_cast<pid_t>(image->info().pid), signal);
    }
  }

  // Closing an image's socket lets its process run on without the recorder.
  void leave_running_images() {
    for (const auto& image : images_) {
      end_image(*image);
      note_exit(*image, std::nullopt);
      note_left_running(image->info(), context_.losses);
    }
    images_.clear();
  }

  void note_failed_starts() {
    if (program_.is_interrupted() || ending_all_) return;
    if (next_image_ == 1 && !program_.was_killed()) {
      throw Error("the recorder could not start the program");
    }
    for (const auto& [pid, path] : awaited_) {
      context_.losses.add("untraced-program", path + " ended before the recorder could start it");
    }
  }

  Program& program_;
  const CaptureOptions& options_;
  ExecutionConsumer& consumer_;
  Symbolizer symbolizer_;
  DataNamer namer_;
  SystemTimeMeter system_time_;
  CaptureContext context_;
  Descriptor hellos_;
  std::vector<std::unique_ptr<ImageReader>> images_;
  std::map<uint32_t, std::string> awaited_;  // by pid: the program that it said it would exec
  LeftoverWatch leftovers_{program_, options_};
  CaptureResult result_;
  uint32_t next_image_ = 1;
  bool backlog_ = false;
  bool ending_all_ = false;
  bool stopped_at_limit_ = false;
  Clock::time_point time_noted_at_ = Clock::now();
};

}  // namespace

CaptureResult capture_with_valgrind(Program& program, const CaptureOptions& options,
                                    Catalog& catalog, ExecutionConsumer& consumer, Losses& losses) {
  return Session(program, options, catalog, consumer, losses).run();
}

}  // namespace footfall
