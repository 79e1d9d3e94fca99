#include "capture/native/capture.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "capture/engine/run_end.h"
#include "capture/native/attach_checks.h"
#include "capture/native/image_reader.h"
#include "capture/native/protocol/privileged.h"
#include "capture/native/supervisor_process.h"

namespace footfall {

namespace native {

namespace {

using namespace std::chrono_literals;

// A busy thread fills its ring in about a millisecond. An idle program is looked at less and less
// often.
constexpr std::chrono::nanoseconds kShortestSleep = 100us;
constexpr std::chrono::nanoseconds kLongestSleep = 100ms;
// A thread that runs natively cannot say that its ring is full.
constexpr std::chrono::nanoseconds kLongestNativeSleep = 2ms;
constexpr std::chrono::nanoseconds kBriefSleep = 150us;
constexpr size_t kManyThreads = 128;
constexpr std::chrono::nanoseconds kRestForEachThread = 1us;

uint64_t time_stamp() {
#ifdef __x86_64__
  const uint64_t now = __builtin_ia32_rdtsc();
  __builtin_ia32_lfence();
  return now;
#else
  return 0;  // There is no supervisor here.
#endif
}

bool is_input_a_stream() {
  struct stat status {};
  return ::fstat(STDIN_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || ::isatty(STDIN_FILENO) == 1);
}

class NativeRun {
 public:
  NativeRun(Program& program, const CaptureOptions& options, Catalog& catalog,
            ExecutionConsumer& consumer, Losses& losses)
      : program_(program),
        options_(options),
        consumer_(consumer),
        losses_(losses),
        symbolizer_(catalog, options.search_paths),
        context_{options, catalog, losses, std::bind_front(&NativeRun::open_module, this)} {
    context_.modules.push_back({&symbolizer_.open("[anonymous code]", 0, {})});
  }

  // Returns with the supervisor still holding whatever has not ended.
  CaptureResult run() {
    options_.attach ? attach(*options_.attach) : launch();
    try {
      while (!is_over()) step();
      read_images();
    } catch (const BadData& error) {
      is_broken_ = true;
      fail(fmt::format(
          "a process wrote over the recorder's memory ({}), and the program ran on unrecorded",
          error.what()));
    }
    result_.system_time = context_.system_time.finish();
    result_.system_time.has_outside_source =
        context_.has_received || (context_.has_read_input && is_input_a_stream());
    leave_running_images();
    for (const std::string& problem : symbolizer_.problems())
      losses_.add("unread-debug-info", problem);
    return std::move(result_);
  }

  bool is_broken() const { return is_broken_; }
  bool has_stopped_at_limit() const { return has_stopped_at_limit_; }

 private:
  struct Image {
    std::unique_ptr<ImageReader> reader;
    uint32_t space = 0;
    uint32_t parent = 0;
    uint32_t previous = 0;
    std::optional<ImageEnd> end{};
    bool is_resting = false;
  };

  Watching ask_plan() {
    const Watching wanted = options_.watching();
    longest_sleep_ = wanted == Watching::kOffBriefly ? kBriefSleep
                     : wanted == Watching::kOff      ? kLongestNativeSleep
                                                     : kLongestSleep;
    return wanted == Watching::kOffBriefly ? Watching::kOff : wanted;
  }

  void take_hold(pid_t pid) {
    watching_ = ask_plan();
    const Start start{kProtocolVersion,
                      pid,
                      options_.isa,
                      options_.is_branch_trace,
                      options_.hides_vdso,
                      options_.attach.has_value(),
                      watching_ != Watching::kOff};
    if (watching_ == Watching::kOver) watching_ = Watching::kOn;
    for (const Channel::Received& message :
         supervisor_.start(start, std::bind_front(&NativeRun::add_module, this)))
      take(message);
  }

  void launch() {
    program_.start({.wrapper = {},
                    .variables = {},
                    .on_fork = [this] { take_hold(program_.pid()); },
                    .tracer = supervisor_.pid()});
    symbolizer_.read_c_library_ahead();
    allow_many_open_files();  // There is one for each module.
  }

  void attach(pid_t pid) {
    try {
      check_attachable(pid);
      // A message to the terminal must not stop footfall in the background, and the process too.
      sigset_t output;
      sigemptyset(&output);
      sigaddset(&output, SIGTTOU);
      ::pthread_sigmask(SIG_BLOCK, &output, nullptr);
      allow_many_open_files();
      // The process would have to wait while its symbols are read.
      const auto deadline = std::chrono::steady_clock::now() + 500ms;
      for (const Mapping& one : mappings_of(pid)) {
        if ((one.protection & PROT_EXEC) == 0 || one.inode == 0) continue;
        const LoadedModule module =
            open_module({static_cast<uint32_t>(pid), one.name, one.inode, one.start - one.offset});
        module.read_ahead(deadline);
        if (module.has_restartable_sequences())
          throw Error(one.name + " has restartable sequences, which translated code would break");
      }
      take_hold(pid);
    } catch (const Error& error) {
      const std::string_view cause = error.what();
      throw Error(
          fmt::format("cannot attach to {}: {}{}", pid, cause,
                      cause.starts_with("ptrace is refused") ? "; " + cure_for_refusal(pid) : ""));
    }
    if (!program_.path().empty()) program_.start({});
  }

  void follow_plan() {
    const bool has_enough = options_.has_enough();
    if (has_enough && !options_.attach) {
      has_stopped_at_limit_ = true;
      channel_.send(SignalAll{SIGKILL});
    }
    if (watching_ == Watching::kOver) return;
    const bool is_done_attached =
        options_.attach &&
        (has_enough || must_leave_ || program_.is_interrupted() || program_.status());
    const Watching wanted = is_done_attached ? Watching::kOver : ask_plan();
    if (std::exchange(watching_, wanted) != wanted)
      wanted == Watching::kOver ? channel_.send(Leave{})
                                : channel_.send(Watch{wanted == Watching::kOn ? 1U : 0U});
    for (auto& [id, image] : images_) {
      if (options_.may_run_natively && !image.reader->wants_records() &&
          !std::exchange(image.is_resting, true))
        channel_.send(Rest{id});
    }
  }

  bool is_over() {
    if (options_.attach || watching_ == Watching::kOver)
      return channel_.is_closed() || program_.is_out_of_time();
    if (program_.status() && channel_.is_closed()) return true;
    return leftovers_.should_give_up(
        activity_, images_.empty() ? nullptr : &images_.begin()->second.reader->info());
  }

  void step() {
    const uint64_t bytes = read_images();
    follow_plan();
    channel_.flush(false);
    const bool is_progress_shown = options_.tick();
    size_t threads = 0;
    for (const auto& [id, image] : images_) {
      threads += image.reader->thread_count();
      if (is_progress_shown) image.reader->note_progress_shown();
      if (bytes == 0) image.reader->note_idle_time();
    }

    // Each pass looks at every ring, so thousands of threads that do little are not read at each
    // message.
    if (threads >= kManyThreads && bytes < 2 * kChunkBytes)
      std::this_thread::sleep_for(threads * kRestForEachThread);
    sleep_ = bytes != 0 ? kShortestSleep : std::min(2 * sleep_, longest_sleep_);
    const bool has_more =
        bytes >= 2 * kChunkBytes || std::exchange(has_news_, false) || channel_.has_buffered();
    const timespec timeout{0, has_more ? 0 : sleep_.count()};
    const auto wanted = static_cast<short>(POLLIN | (channel_.has_unsent() ? POLLOUT : 0));
    std::array<pollfd, 2> watched = {{{program_.signal_fd(), POLLIN, 0},
                                      {channel_.is_closed() ? -1 : channel_.fd(), wanted, 0}}};
    ::ppoll(watched.data(), watched.size(), &timeout, nullptr);
    if (watched[0].revents == 0) return;
    if (options_.attach) {
      // The process would stop with footfall, once its rings were full.
      program_.take_signals([this] { must_leave_ = true; });
      return;
    }
    for (const Program::Interruption& interruption : program_.take_signals()) {
      if (program_.status() && !interruption.from_terminal)
        channel_.send(SignalAll{static_cast<uint64_t>(interruption.signal)});
    }
  }

  // Images come in the order of their making, so one pass also reads those that it begins.
  uint64_t read_images() {
    const uint64_t horizon = time_stamp();
    while (const std::optional<Channel::Received> message = channel_.receive(false)) take(*message);
    has_news_ = false;
    uint64_t bytes = 0;
    // A child's last accesses must get their time before those of a parent that has waited for it.
    for (auto& [id, image] : images_) {
      if (image.end && image.reader->has_begun()) bytes += image.reader->read(UINT64_MAX);
    }
    for (auto next = images_.begin(); next != images_.end();) {
      Image& image = next->second;
      if (!image.reader->has_begun() && !images_.contains(image.parent) &&
          !images_.contains(image.previous))
        image.reader->begin(consumer_, nullptr);
      // Once an image has ended, nothing more is written in its rings.
      const std::optional<ImageEnd> end = image.end;
      if (image.reader->has_begun()) bytes += image.reader->read(end ? UINT64_MAX : horizon);
      if (!end || !image.reader->has_begun()) {
        ++next;
        continue;
      }
      if (image.reader->thread_count() != 0) throw BadData("a thread's ring has no end");
      end_image(image, *end);
      const uint32_t space = image.space;
      next = images_.erase(next);
      if (spaces_[space].use_count() == 1) spaces_.erase(space);
    }
    activity_ += bytes;
    return bytes;
  }

  void take(const Channel::Received& message) {
    has_news_ = true;
    switch (message.type) {
      case MessageType::kNewImage:
        return add_image(message.as<NewImage>());
      case MessageType::kNewThread: {
        const auto thread = message.as<NewThread>();
        return images_.at(thread.image).reader->add_thread(thread);
      }
      case MessageType::kNewModule:
        return add_module(message.as<NewModule>());
      case MessageType::kDefinitions: {
        auto definitions = message.as<Definitions>();
        std::ranges::move(definitions.blocks, std::back_inserter(*spaces_.at(definitions.space)));
        return;
      }
      case MessageType::kNote: {
        auto note = message.as<Note>();
        ImageReader& reader = *images_.at(note.image).reader;
        return reader.add_note(std::move(note));
      }
      case MessageType::kImageEnd: {
        const auto end = message.as<ImageEnd>();
        images_.at(end.image).end = end;
        return;
      }
      case MessageType::kLoss: {
        const auto loss = message.as<LossMessage>();
        if (loss.kind == LossMessage::kFailure) return fail(loss.detail);
        if (loss.kind == LossMessage::kUntraced)
          return losses_.add("untraced-program", loss.detail);
        return losses_.add("unsupported-instruction", loss.detail);
      }
      case MessageType::kStaysOn:
        return supervisor_.let_it_stay();
      default:
        return;
    }
  }

  void add_image(const NewImage& image) {
    std::shared_ptr<SharedMemory> arena =
        image.parent != 0 ? images_.at(image.parent).reader->arena()
                          : std::make_shared<SharedMemory>(
                                supervisor_.open_its_file(image.arena_fd).get(), image.shape);
    std::shared_ptr<PackedBlocks>& blocks = spaces_[image.space];
    if (!blocks) blocks = std::make_shared<PackedBlocks>();
    images_[image.image] = {
        std::make_unique<ImageReader>(context_, owner_, image, std::move(arena), blocks),
        image.space, image.parent, image.previous};
  }

  LoadedModule open_module(const NewModule& module) {
    // The program may have another root, and the file another content by now.
    Descriptor file;
    for (const std::string& path : {fmt::format("/proc/{}/root{}", module.tid, module.path),
                                    module.path, fmt::format("/proc/{}/exe", module.tid)}) {
      struct stat status {};
      if (!file && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
          status.st_ino == module.inode)
        file = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    }
    return {&symbolizer_.open(module.path, module.inode, std::move(file)), module.bias, module.path,
            options_.is_branch_trace ? nullptr : &context_.namer};
  }

  void add_module(const NewModule& module) {
    const LoadedModule& loaded = context_.modules.emplace_back(open_module(module));
    Hooks hooks{static_cast<uint32_t>(context_.modules.size() - 1), {}};
    if (!options_.is_branch_trace) hooks.functions = loaded.hooks();
    if (!options_.is_branch_trace && loaded.has_restartable_sequences())
      hooks.rseq_user = module.path;
    channel_.send(hooks);
    channel_.flush(false);
  }

  void end_image(const Image& image, const ImageEnd& end) {
    constexpr int kKilled = 128;
    image.reader->finish();
    if (end.cause == ImageEnd::kExec) return;  // The process goes on in another image.
    const ImageInfo& info = image.reader->info();
    must_leave_ |= options_.attach == static_cast<pid_t>(info.pid);
    const int signal = WIFSIGNALED(end.wait_status) ? WTERMSIG(end.wait_status) : 0;
    const bool is_known =
        end.cause == ImageEnd::kExit && !(has_stopped_at_limit_ && signal == SIGKILL);
    const int status = signal != 0 ? kKilled + signal : WEXITSTATUS(end.wait_status);
    result_.processes.push_back(
        {info.pid, name_of(info), is_known ? std::optional(status) : std::nullopt});
    if (is_known) note_if_crashed(info, signal, program_, result_);
  }

  void leave_running_images() {
    if (channel_.is_closed() && !images_.empty() && !is_broken_)
      fail("the supervisor died, and the program with it");
    for (const auto& [id, image] : images_) {
      if (image.reader->has_begun()) end_image(image, {id, ImageEnd::kLetGo});
      if (!result_.failed) note_left_running(image.reader->info(), losses_);
    }
  }

  void fail(const std::string& detail) {
    losses_.add("recorder-failure", detail);
    result_.failed = true;
  }

  // The supervisor sends a message before it lets a ring refer to that.
  void take_sent_message() {
    const std::optional<Channel::Received> message = channel_.receive(false);
    if (!message) throw BadData("an entry of a ring refers to nothing");
    take(*message);
  }

  void begin_forked(uint32_t child) {
    const Image& image = images_.at(child);
    image.reader->begin(consumer_, images_.at(image.parent).reader.get());
  }

  Program& program_;
  const CaptureOptions& options_;
  ExecutionConsumer& consumer_;
  Losses& losses_;
  SupervisorProcess supervisor_;
  Channel& channel_ = supervisor_.channel();
  Symbolizer symbolizer_;
  RunContext context_;
  ImageReader::Owner owner_{channel_, [this] { take_sent_message(); },
                            [this](uint32_t child) { begin_forked(child); }};
  LeftoverWatch leftovers_{program_, options_};
  std::map<uint32_t, std::shared_ptr<PackedBlocks>> spaces_;
  std::map<uint32_t, Image> images_;
  CaptureResult result_;
  std::chrono::nanoseconds sleep_ = kShortestSleep;
  std::chrono::nanoseconds longest_sleep_ = kLongestSleep;
  uint64_t activity_ = 0;
  bool has_news_ = false;  // A message has come in the middle of a pass.
  bool has_stopped_at_limit_ = false;
  bool is_broken_ = false;
  Watching watching_ = Watching::kOn;  // as the supervisor has been told
  bool must_leave_ = false;
};

}  // namespace

}  // namespace native

CaptureResult capture_natively(Program& program, const CaptureOptions& options, Catalog& catalog,
                               ExecutionConsumer& consumer, Losses& losses) {
  CaptureResult result;
  bool has_stopped_at_limit = false;
  bool runs_unrecorded = true;
  if (options.attach) return native::NativeRun(program, options, catalog, consumer, losses).run();
  if (const auto loss = native::loss_if_privileged(program.path(), program.path())) {
    losses.add("untraced-program", *loss);
    program.start({});
  } else {
    native::NativeRun run(program, options, catalog, consumer, losses);
    result = run.run();
    has_stopped_at_limit = run.has_stopped_at_limit();
    runs_unrecorded = run.is_broken();
  }
  if (runs_unrecorded) program.wait();
  conclude(program, has_stopped_at_limit, result, losses);
  return result;
}

}  // namespace footfall
