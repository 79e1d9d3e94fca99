#include "capture/native/supervisor/supervisor.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "capture/native/protocol/privileged.h"
#include "capture/native/supervisor/blocked_calls.h"
#include "capture/native/supervisor/cpu_model.h"
#include "capture/native/supervisor/native_stretches.h"
#include "capture/native/supervisor/startup.h"
#include "capture/native/supervisor/system_calls.h"

namespace footfall::native {

namespace {

constexpr uint64_t kMostStackBytes = uint64_t{8} << 30;
constexpr uint64_t kUsualThreadStackBytes = 8 << 20;

std::string name_of(const Process& process) {
  const std::string name = process.command.empty() ? "a program" : process.command[0];
  return name.substr(name.rfind('/') + 1);
}

// The supervisor may leave before the thread is gone. PTRACE_O_EXITKILL would then kill its whole
// process.
void let_end(Thread& thread) {
  thread.set_options(0);
  thread.go_on(PTRACE_CONT);
}

}  // namespace

bool Supervisor::take_hold() {
  const std::optional<Channel::Received> message = channel_.receive(true);
  if (!message) return false;
  std::string problem;
  if (ByteReader(message->body).varint() == kProtocolVersion) {
    options_ = message->as<Start>();
    enabled_state_ = enabled_state(options_.isa);
    if (options_.attaches) {
      stop_guard_.emplace();
      problem = attach();
    } else if (::ptrace(PTRACE_SEIZE, options_.pid, 0L, kTraceOptions) != 0) {
      problem = describe_errno("ptrace is refused", errno);
    }
  } else {
    problem = "the supervisor is from another version of footfall; build or install it again";
  }
  channel_.send(Started{problem});
  channel_.flush(true);
  if (!problem.empty()) return false;
  if (options_.attaches) {
    for (const pid_t tid : std::set(processes_.at(options_.pid)->threads))
      guarded(tid, [this](Thread& thread) { resume(thread); });
    return true;
  }

  const std::string status = read_proc_file(options_.pid, "status");
  const auto process = processes_[options_.pid] = std::make_shared<Process>(Process{options_.pid});
  process->trap_action.handler =
      (status_value(status, "SigIgn", 16) & signal_bit(SIGTRAP)) != 0 ? 1 : 0;
  process->threads.insert(options_.pid);
  (threads_[options_.pid] = std::make_unique<Thread>(options_.pid, process))->has_started = true;
  return true;
}

void Supervisor::run() {
  ::fcntl(channel_.fd(), F_SETOWN, ::getpid());
  ::fcntl(channel_.fd(), F_SETFL, O_ASYNC);
  if (!take_hold()) return finish_transfers();

  const auto all_threads = [this] {
    std::vector<pid_t> tids;
    tids.reserve(threads_.size());
    for (const auto& [tid, thread] : threads_) tids.push_back(tid);
    return tids;
  };
  for (bool has_messages = true;;
       has_messages = has_unread_messages_ || stops_.sleep(end_timer_pauses())) {
    if (has_messages) read_messages();
    stops_.find(threads_.size(), all_threads, std::bind_front(&Supervisor::on_status, this));
    switch_spaces();
    release_last_leavers();
    release_orphans();
    send_traps();
    channel_.flush(true);
    if (threads_.empty() && unread_.empty() &&
        (abandoned_forks_.empty() || !StopFinder::has_tracees() || !transfers_.empty()))
      return finish_transfers();
  }
}

// That may take for ever, so neither footfall nor a reader of its output may wait for it.
void Supervisor::finish_transfers() {
  stop_guard_.reset();
  if (transfers_.empty()) return;
  ::prctl(PR_SET_NAME, kFinisherName);
  channel_.send(StaysOn{});
  channel_.flush(true);
  ::shutdown(channel_.fd(), SHUT_RDWR);
  ::close(STDERR_FILENO);
  transfers_.finish();
}

void Supervisor::read_messages() {
  while (true) {
    has_unread_messages_ = false;
    if (deferred_.empty()) {
      std::optional<Channel::Received> message = channel_.receive(false);
      if (!message) break;
      deferred_.push_back(std::move(*message));
    }
    const Channel::Received message = std::move(deferred_.front());
    deferred_.pop_front();
    take_message(message);
  }
  if (!channel_.is_closed()) return;
  unread_.clear();
  let_all_go();
}

void Supervisor::take_message(const Channel::Received& message) {
  switch (message.type) {
    case MessageType::kRoom:
      return guarded(static_cast<pid_t>(message.as<Room>().value), [this](Thread& thread) {
        if (thread.wait == Thread::Wait::kForRoom) resume(thread);
      });
    case MessageType::kCounts: {
      const auto counts = message.as<Counts>();
      return guarded(static_cast<pid_t>(counts.tid),
                     [&](Thread& thread) { answer_counts(thread, counts); });
    }
    case MessageType::kRelease:
      if (const auto unread = unread_.extract(message.as<Release>().value))
        unread.mapped()->give_back_slot(static_cast<uint32_t>(unread.key()));
      return;
    case MessageType::kSignalAll:
      // A traced process keeps its pid until the supervisor has reaped it.
      for (const auto& [pid, process] : processes_)
        ::kill(pid, static_cast<int>(message.as<SignalAll>().value));
      return;
    case MessageType::kWatch:
      options_.is_watching = message.as<Watch>().value != 0;
      may_switch_ = true;
      return;
    case MessageType::kRest:
      for (const auto& [pid, process] : processes_) {
        // A child of vfork does not decide for its parent.
        if (process->image == message.as<Rest>().value && process->space.use_count() == 1)
          process->space->native.is_resting = may_switch_ = true;
      }
      return;
    case MessageType::kLeave:
      return let_all_go();
    default:
      return;
  }
}

void Supervisor::let_all_go() {
  const bool is_first_call = !std::exchange(lets_all_go_, true);
  may_switch_ = true;
  std::vector<pid_t> waiting;
  for (const auto& [pid, process] : processes_) {
    if (!process->space || !needs_tidying(*process->space)) let_go(*process, "");
    if (process->space && is_first_call) process->space->native.is_parking = false;
  }
  for (const auto& [tid, thread] : threads_) {
    if (thread->wait != Thread::Wait::kNone) waiting.push_back(tid);
  }
  for (const pid_t tid : waiting) guarded(tid, [this](Thread& thread) { resume(thread); });
}

Hooks Supervisor::announce(const NewModule& module) {
  channel_.send(module);
  channel_.flush(true);
  has_unread_messages_ = true;
  while (std::optional<Channel::Received> message = channel_.receive(true)) {
    if (message->type == MessageType::kHooks) return message->as<Hooks>();
    deferred_.push_back(std::move(*message));
  }
  return {};
}

// A thread that cannot be recorded any longer is let go, with its whole process.
void Supervisor::guarded(pid_t tid, const std::function<void(Thread&)>& work) {
  if (!threads_.contains(tid)) return;
  try {
    try {
      work(*threads_.at(tid));
    } catch (const Error& error) {
      if (!threads_.contains(tid)) return;
      Thread& thread = *threads_.at(tid);
      let_go(*thread.process, std::string(" ") + error.what());
      resume(thread);
    }
  } catch (const TraceeGone& gone) {
    if (gone.wait_status) on_exit(gone.tid, *gone.wait_status);
  } catch (const Error& error) {
    channel_.send(LossMessage{LossMessage::kFailure,
                              std::string("a process was ended, since ") + error.what()});
    ::kill(tid, SIGKILL);
  }
}

void Supervisor::on_status(pid_t tid, int status) {
  if (transfers_.take_status(tid, status)) return;
  if (!WIFSTOPPED(status)) return on_exit(tid, status);
  if (status >> 16 == PTRACE_EVENT_EXEC) return on_exec(tid);
  if (!threads_.contains(tid)) early_children_.insert(tid);
  guarded(tid, [&](Thread& thread) { on_stop(thread, status); });
}

void Supervisor::on_stop(Thread& thread, int status) {
  const int event = status >> 16;
  const int signal = WSTOPSIG(status);
  send_traps_to(thread, event == PTRACE_EVENT_STOP && signal == SIGTRAP);
  if (!thread.has_started) start_child(thread);
  if (thread.brake.release(thread, event == 0 && signal == SIGTRAP) && signal == (SIGTRAP | 0x80) &&
      !thread.call) {
    if (thread.process->is_leaving || thread.space().native.is_parking) thread.interrupt();
    return thread.go_on(PTRACE_CONT);
  }
  if (event == 0)
    return signal == (SIGTRAP | 0x80) ? on_system_call_stop(thread) : on_signal(thread, signal);
  if (event == PTRACE_EVENT_EXIT) {
    end_ring(thread, true);
    thread.has_ended = true;
    thread.wait = Thread::Wait::kNone;
    return let_end(thread);
  }
  if (event != PTRACE_EVENT_STOP) {
    on_clone(thread);
    return resume(thread);
  }
  // The process has been stopped by a signal, and stays so until SIGCONT.
  if (signal != SIGTRAP && !thread.process->is_leaving && !lets_all_go_)
    return thread.go_on(PTRACE_LISTEN);
  // The trap of a step may still be pending.
  if (thread.step != Thread::Step::kNone) return thread.go_on(PTRACE_SINGLESTEP);
  if (signal == SIGTRAP) continue_interrupted_call(thread);
  resume(thread);
}

void Supervisor::on_system_call_stop(Thread& thread) {
  if (!thread.call) return resume(thread);
  WatchedCall& call = *thread.call;
  call.is_entered = !call.is_entered;
  if (call.is_entered && call.number == SYS_exit) {
    // A thread that joins this one must find its end already in the ring.
    end_ring(thread, true);
    return let_end(thread);
  }
  if (call.may_block) {
    if (follow_blocked_call(thread, call)) end_system_call(thread);
  } else if (thread.runs_natively) {
    if (!call.is_entered && !is_restart(thread.registers().rax)) end_system_call(thread);
  } else if (call.is_entered) {
    at_system_call_entry(thread, call);
    if (defer_sent_trap(thread, call)) return;
  } else if (call.number == SYS_rt_sigreturn ||
             (!is_restart(thread.registers().rax) && !repeat_without_hint(thread, call))) {
    after_system_call(thread, call);
    end_system_call(thread);
  }
  resume(thread);
}

std::shared_ptr<Space> Supervisor::make_space(std::shared_ptr<Arena> arena, pid_t tid,
                                              const Space* parent) {
  const uint32_t id = next_space_++;
  auto space = std::make_shared<Space>(Space{id, std::move(arena), ProgramMemory(tid)});
  const auto publish = [this, id](std::vector<std::string> blocks) {
    channel_.send(Definitions{id, std::move(blocks)});
    channel_.flush(true);
  };
  space->code = std::make_unique<CodeCache>(
      space->arena,
      parent != nullptr ? parent->code->map()
                        : CodeMap(std::bind_front(&Supervisor::announce, this)),
      TranslationOptions{options_.omits_accesses, options_.isa != ProgramIsa::kHost,
                         enabled_state_},
      publish);
  if (parent == nullptr) return space;
  space->placement = parent->placement;
  space->heap_end = parent->heap_end;
  space->is_attached = parent->is_attached;
  space->native = parent->native;
  space->native.is_parking = false;
  // A child is watched even if its parent is no longer, and footfall knows nothing of its memory.
  if (std::exchange(space->native.is_resting, false) && parent->native.is_set_up != false)
    space->native.mappings.clear();
  space->native.is_wanted = should_run_natively(*space);
  may_switch_ |= lets_all_go_;
  return space;
}

void Supervisor::begin_ring(Thread& thread) {
  const Process& process = *thread.process;
  thread.ring = std::make_unique<ThreadRing>(process.space->arena, process.image, channel_);
  channel_.send(NewThread{process.image, thread.ring->slot(), static_cast<uint32_t>(thread.tid())});
}

// The thread is stopped, and is about to run its first instruction.
void Supervisor::enter_ring(Thread& thread) {
  user_regs_struct& registers = thread.registers();
  registers.gs_base = thread.ring->address();
  thread.ring->control().fs_base = registers.fs_base;
  thread.blocks_trap = (thread.signal_mask() & signal_bit(SIGTRAP)) != 0;
  thread.ring->note(EventKind::kThreadStart,
                    {thread.number, registers.fs_base, thread.stack_start, thread.stack_end});
}

void Supervisor::on_clone(Thread& parent) {
  const auto tid = static_cast<pid_t>(parent.event_message());
  if (parent.runs_natively) watch_native_clone(parent);
  WatchedCall unwatched;  // only `int $0x80` makes one
  unwatched.next_pc = parent.space().code->point_at(parent.registers().rip) != nullptr
                          ? parent.space().code->point_at(parent.registers().rip)->pc
                          : 0;
  WatchedCall& call = parent.call ? *parent.call : unwatched;
  call.awaits_child = false;
  call.is_in_vfork = (call.clone_flags & CLONE_VFORK) != 0;
  const bool is_thread = (call.clone_flags & CLONE_THREAD) != 0;
  std::shared_ptr<Process> process = parent.process;
  if (!is_thread) {
    process = processes_[tid] =
        std::make_shared<Process>(Process{.pid = tid,
                                          .command = process->command,
                                          .is_leaving = process->is_leaving,
                                          .trap_action = process->trap_action,
                                          .is_trap_action_lost = process->is_trap_action_lost});
  }
  Thread& child = *(threads_[tid] = std::make_unique<Thread>(tid, process));
  process->threads.insert(tid);
  stops_.expect(tid);
  child.first_pc = call.next_pc;
  child.runs_natively = parent.runs_natively;
  child.stack_start = is_thread ? 0 : parent.stack_start;
  child.stack_end = is_thread ? 0 : parent.stack_end;
  try {
    if (!process->is_leaving)
      is_thread ? add_thread(parent, child)
                : add_process(parent, child, (call.clone_flags & CLONE_VM) != 0);
  } catch (const Error& error) {
    let_go(*process, std::string(" ") + error.what());
  }
  if (early_children_.erase(tid) == 0) return;
  guarded(tid, [this](Thread& thread) {
    start_child(thread);
    resume(thread);
  });
}

void Supervisor::add_thread(Thread& parent, Thread& child) {
  begin_ring(child);
  parent.ring->control().is_threaded = child.ring->control().is_threaded = 1;
  child.number = ++parent.process->threads_created;
  parent.ring->note(EventKind::kThreadCreate, {child.number});
  parent.ring->post();
}

void Supervisor::add_process(Thread& parent, Thread& child, bool shares_memory) {
  Process& process = *child.process;
  // A parent that will never be translated again has no code to share, and its child is watched.
  const NativeState& native = parent.space().native;
  process.space = shares_memory && !(native.is_resting && native.is_wanted)
                      ? parent.process->space
                      : make_space(parent.space().arena, child.tid(), &parent.space());
  process.image = next_image_++;
  channel_.send(NewImage{.image = process.image,
                         .space = process.space->id,
                         .pid = static_cast<uint32_t>(process.pid),
                         .parent = parent.process->image,
                         .shape = {},
                         .command = process.command});
  parent.ring->note(Note::kFork, {process.image});
  parent.ring->post();
  begin_ring(child);
  if (!parent.runs_natively) return;
  // The fork may be that of a signal handler, in the middle of a patched function.
  const ThreadControl& from = parent.ring->control();
  ThreadControl& to = child.ring->control();
  to.minus_watched_sp = from.minus_watched_sp;
  to.call_kind = FF_SKIPPED_CALL;
  to.native_return = from.native_return;
  to.stack_low = from.stack_low;
  to.stack_high = from.stack_high;
}

void Supervisor::start_child(Thread& child) {
  child.has_started = child.is_native = true;
  user_regs_struct& registers = child.registers();
  registers.rip = registers.rcx = child.first_pc;
  if (!child.ring) return;
  if (!is_in_an_arena(registers.gs_base)) throw Error("it uses the gs register");
  if (child.number != 0 && child.runs_natively) {
    find_stack(child, mappings_of(child.tid()));
  } else if (child.number != 0) {
    child.stack_end = round_up(registers.rsp);
    child.stack_start = child.stack_end - std::min(child.stack_end, kUsualThreadStackBytes);
  }
  enter_ring(child);
}

// The thread that made the exec has taken the process's id, and all the others are gone.
void Supervisor::on_exec(pid_t pid) {
  const auto found = processes_.find(pid);
  if (found == processes_.end()) {
    ::ptrace(PTRACE_DETACH, pid, 0L, 0L);
    return;
  }
  const std::shared_ptr<Process> process = found->second;
  const uint32_t previous = process->image;
  for (const pid_t tid : std::set(process->threads)) remove(tid, true);
  end_image(*process, ImageEnd::kExec);
  process->trap_action = {process->trap_action.is_ignored() ? 1U : 0U};
  process->is_leaving = lets_all_go_;
  process->threads = {pid};
  process->threads_created = 0;
  threads_[pid] = std::make_unique<Thread>(pid, process);
  guarded(pid, [&](Thread& thread) {
    thread.has_started = thread.is_native = true;
    thread.run_to_system_call_stop();
    if (!process->is_leaving) begin_program(thread, previous);
    resume(thread);
  });
}

void Supervisor::begin_program(Thread& thread, uint32_t previous) {
  Process& process = *thread.process;
  const std::string command = read_proc_file(process.pid, "cmdline");
  process.command = {command.substr(0, command.find('\0'))};
  // Only a process that runs natively comes so far with such a program.
  if (const auto loss = loss_if_privileged(proc_path(process.pid, "exe"), process.command[0])) {
    repeat_exec(thread);
    return let_go(process, *loss);
  }
  if (options_.attaches) return adopt(process, previous, {});
  if (thread.registers().cs != kCodeSegment64) throw Error("it is not an x86-64 program");
  // The filter might end the process for the calls that map the arena.
  if (has_own_filter(process.pid)) throw Error("it was started under a seccomp filter");
  const ProgramMemory memory(process.pid);
  ProgramStart start = prepare_program(thread, memory, options_);
  const std::shared_ptr<Arena>& arena = start.arena;

  process.space = make_space(arena, process.pid, nullptr);
  process.space->heap_end = start.heap_end;
  process.command = std::move(start.command);
  process.space->native.entry_point = start.entry_point;
  begin_image(process, previous);
  begin_ring(thread);
  for (const Mapping& one : mappings_of(process.pid)) {
    process.space->placement.take(one.start, one.end);
    if (arena->overlaps(one.start, one.end - one.start) || one.name.starts_with("[v")) continue;
    thread.ring->note(
        EventKind::kMap,
        {one.start, one.end - one.start, one.offset, static_cast<uint64_t>(one.protection)},
        one.inode != 0 ? one.name : "");
  }
  rlimit stack{};
  ::prlimit(process.pid, RLIMIT_STACK, nullptr, &stack);
  thread.stack_end = start.stack_end;
  thread.stack_start = start.stack_end - std::min<uint64_t>(stack.rlim_cur, kMostStackBytes);
  enter_ring(thread);
}

void Supervisor::begin_image(Process& process, uint32_t previous) {
  const Arena& arena = *process.space->arena;
  process.image = next_image_++;
  channel_.send(NewImage{process.image, process.space->id, static_cast<uint32_t>(process.pid), 0,
                         previous, arena.fd(), arena.shape(), process.command});
}

void Supervisor::on_exit(pid_t tid, int status) {
  early_children_.erase(tid);
  remove(tid, true);
  // The first thread is reported last, with the whole process's status.
  if (const auto process = processes_.extract(tid))
    end_image(*process.mapped(), ImageEnd::kExit, status);
}

void Supervisor::end_ring(Thread& thread, bool has_exited) {
  const std::unique_ptr<ThreadRing> ring = std::move(thread.ring);
  if (!ring) return;
  thread.has_ended = has_exited;
  ring->end(has_exited);
  if (!channel_.is_closed())
    unread_[uint64_t{thread.process->image} << 32 | ring->slot()] = thread.space().arena;
}

void Supervisor::end_image(Process& process, ImageEnd::Cause cause, int wait_status) {
  if (process.image != 0) channel_.send(ImageEnd{process.image, cause, wait_status});
  process.image = 0;
  channel_.flush(true);  // Freeing a large program's translations takes a while.
  process.space.reset();
}

void Supervisor::remove(pid_t tid, bool has_exited) {
  const auto removed = threads_.extract(tid);
  if (!removed) return;
  Thread& thread = *removed.mapped();
  end_ring(thread, has_exited);
  last_leavers_.erase(tid);
  if (const std::optional<WatchedCall>& call = thread.call;
      call && call->awaits_child && (call->clone_flags & CLONE_THREAD) == 0)
    abandoned_forks_[call->translated_next] = call->next_pc;
  Process& process = *thread.process;
  process.threads.erase(tid);
  if (has_exited) return;
  // A first thread that has called exit cannot be detached, and an untraced exec ends it without a
  // word.
  if (process.threads.size() == 1 && threads_.at(*process.threads.begin())->has_ended)
    return remove(*process.threads.begin(), false);
  if (!process.threads.empty()) return;
  end_image(process, ImageEnd::kLetGo);
  processes_.erase(process.pid);
}

void Supervisor::let_go(Process& process, const std::string& reason) {
  if (std::exchange(process.is_leaving, true)) return;
  if (reason.starts_with(' ')) {
    const char* const when = process.image != 0 ? " went on unrecorded:" : " ran unrecorded:";
    channel_.send(LossMessage{LossMessage::kUntraced, name_of(process) + when + reason});
  } else if (!reason.empty()) {
    channel_.send(LossMessage{LossMessage::kUntraced, reason});
  }
  may_switch_ = true;
  for (const pid_t tid : process.threads) {
    Thread& thread = *threads_.at(tid);
    thread.interrupt();
    if (thread.wait == Thread::Wait::kForOthers) last_leavers_.insert(tid);
  }
}

void Supervisor::release_orphans() {
  if (abandoned_forks_.empty()) return;
  for (const pid_t tid : std::set(early_children_)) {
    try {
      Tracee child(tid);
      user_regs_struct& registers = child.registers();
      const auto fork = abandoned_forks_.find(registers.rip);
      const auto may_be_parent = [&](const auto& entry) {
        const std::optional<WatchedCall>& call = entry.second->call;
        return call && call->awaits_child && call->translated_next == registers.rip;
      };
      if (fork == abandoned_forks_.end() || std::ranges::any_of(threads_, may_be_parent)) continue;
      early_children_.erase(tid);
      registers.rip = registers.rcx = fork->second;
      registers.gs_base = 0;
      child.go_on(PTRACE_DETACH);
      channel_.send(LossMessage{LossMessage::kUntraced,
                                "a process ran unrecorded: its parent was killed while it forked"});
    } catch (const TraceeGone&) {
      early_children_.erase(tid);
    }
  }
}

// A thread that is about to use ptrace goes once those that it may want are free.
void Supervisor::release_last_leavers() {
  if (last_leavers_.empty()) return;
  for (const auto& [tid, thread] : threads_) {
    const bool cannot_stop = thread->has_ended || (thread->call && thread->call->is_in_vfork);
    if (thread->process->is_leaving && !last_leavers_.contains(tid) && !cannot_stop) return;
  }
  for (const pid_t tid : std::exchange(last_leavers_, {}))
    guarded(tid, [this](Thread& thread) { resume(thread); });
}

}  // namespace footfall::native
