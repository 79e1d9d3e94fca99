// The supervisor holds the program with ptrace, translates its code, and handles the few things
// that translated code cannot: new code, signals, new threads and processes, and changes of
// mappings. It is a process of its own, so that the program can be let go when footfall dies.
//
// The methods are in several files, whose names stand above them.
#pragma once

#include <map>

#include "capture/native/supervisor/blocked_calls.h"
#include "capture/native/supervisor/process.h"
#include "capture/native/supervisor/stop_finder.h"
#include "capture/native/supervisor/stop_guard.h"

namespace footfall::native {

class Supervisor {
 public:
  explicit Supervisor(Descriptor socket) : channel_(std::move(socket)) {}

  // Returns when no traced process is left.
  void run();

 private:
  // supervisor.cpp
  bool take_hold();
  void finish_transfers();
  void read_messages();
  void take_message(const Channel::Received& message);
  Hooks announce(const NewModule& module);
  void guarded(pid_t tid, const std::function<void(Thread&)>& work);
  void on_status(pid_t tid, int status);
  void on_stop(Thread& thread, int status);
  void on_system_call_stop(Thread& thread);
  void on_clone(Thread& parent);
  void add_thread(Thread& parent, Thread& child);
  void add_process(Thread& parent, Thread& child, bool shares_memory);
  static void start_child(Thread& child);
  void on_exec(pid_t pid);
  void begin_program(Thread& thread, uint32_t previous);
  void begin_image(Process& process, uint32_t previous);
  void on_exit(pid_t tid, int status);
  std::shared_ptr<Space> make_space(std::shared_ptr<Arena> arena, pid_t tid, const Space* parent);
  void begin_ring(Thread& thread);
  static void enter_ring(Thread& thread);
  void end_ring(Thread& thread, bool has_exited);
  void end_image(Process& process, ImageEnd::Cause cause, int wait_status = 0);
  void remove(pid_t tid, bool has_exited);
  // `reason` is a whole loss; or a clause, if it starts with a space; or empty if there is no loss.
  void let_go(Process& process, const std::string& reason);
  void let_all_go();
  void release_last_leavers();
  void release_orphans();

  // attaching.cpp
  // Returns the reason if it cannot.
  std::string attach();
  void stop_threads(const std::shared_ptr<Process>& process);
  void adopt(Process& process, uint32_t previous, std::vector<Mapping> details);

  // switching.cpp
  bool should_run_natively(const Space& space) const;
  void switch_spaces();
  bool try_to_switch(Space& space, const std::vector<pid_t>& tids);
  void tidy(Space& space, const std::vector<pid_t>& tids);

  // traps.cpp
  void on_trap(Thread& thread, const Point& point);
  void on_watched_call(Thread& thread, const Point& point);
  void on_request(Thread& thread);
  void answer_counts(Thread& thread, const Counts& counts);

  // signals.cpp
  void on_signal(Thread& thread, int signal);
  bool on_trap_signal(Thread& thread, const siginfo_t& info);
  void deliver_held_signal(Thread& thread);
  // Lets a stopped thread go on. `signal` is one that the program has no handler for.
  void resume(Thread& thread, int signal = 0);
  void set_going(Thread& thread, int signal);
  std::optional<TimerBrake::Clock::time_point> end_timer_pauses();
  bool must_wait_for_room(Thread& thread);
  void detach(Thread& thread, int signal, const std::optional<WatchedCall>& unfinished);

  // program_traps.cpp
  bool is_held(pid_t tid) const;
  pid_t thread_named_by(pid_t sender, pid_t id) const;
  bool defer_sent_trap(Thread& sender, const WatchedCall& call);
  void send_traps_to(const Thread& receiver, bool is_interrupted);
  void send_traps(pid_t stopped = 0);
  bool stop_trap_blockers(const Thread& receiver);

  Channel channel_;
  StopFinder stops_;
  Start options_;
  UnfinishedTransfers transfers_;
  std::optional<StopGuard> stop_guard_;
  std::map<pid_t, std::unique_ptr<Thread>> threads_;
  std::map<pid_t, std::shared_ptr<Process>> processes_;
  std::set<pid_t> early_children_;  // They have stopped before their parents reported them.
  // A parent that is killed in a fork never reports its child. This has the program's own address
  // after each such call, by the translated one.
  std::map<uint64_t, uint64_t> abandoned_forks_;
  std::set<pid_t> last_leavers_;
  std::set<pid_t> braking_;  // They may be in a TimerBrake's pause.
  // The receiver of each thread that waits to send SIGTRAP.
  std::map<pid_t, pid_t> trap_senders_;
  std::deque<Channel::Received> deferred_;
  // The slots of ended threads that footfall has yet to read, by image << 32 | slot.
  std::map<uint64_t, std::shared_ptr<Arena>> unread_;
  uint32_t next_image_ = 1;
  uint32_t next_space_ = 1;
  uint64_t enabled_state_ = 0;
  bool has_unread_messages_ = false;  // announce() may have taken some from the socket
  bool lets_all_go_ = false;
  bool may_switch_ = false;  // Some space may not run in the way that it should.
};

// Gives the thread the program's own registers, if it is at a point that has them.
bool make_native(Thread& thread);

// Whether something must be taken out of the space before its processes are let go.
bool needs_tidying(const Space& space);

}  // namespace footfall::native
