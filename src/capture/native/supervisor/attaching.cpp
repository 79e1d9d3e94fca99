// Takes hold of a process that is already running.
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "capture/native/supervisor/arena_mapping.h"
#include "capture/native/supervisor/blocked_calls.h"
#include "capture/native/supervisor/native_stretches.h"
#include "capture/native/supervisor/startup.h"
#include "capture/native/supervisor/supervisor.h"

namespace footfall::native {

namespace {

std::vector<std::string> command_line_of(pid_t pid) {
  std::vector<std::string> words;
  std::istringstream line(read_proc_file(pid, "cmdline"));
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  return words;
}

// Returns whether the thread has stopped, or else nothing if it has ended.
std::optional<bool> has_stopped(pid_t tid) {
  int status = 0;
  const pid_t found = ::waitpid(tid, &status, __WALL | WNOHANG);
  if (found == 0) return false;
  if (found < 0 || !WIFSTOPPED(status)) return std::nullopt;
  if (status >> 16 == PTRACE_EVENT_STOP) {
    if (WSTOPSIG(status) != SIGTRAP)
      throw Error("it has been stopped by a signal; send it SIGCONT");
    return true;
  }
  ::ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
  ::ptrace(PTRACE_CONT, tid, 0L, long{WSTOPSIG(status)});
  return false;
}

}  // namespace

// A thread that has stopped can make no other, so the list comes to an end.
void Supervisor::stop_threads(const std::shared_ptr<Process>& process) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  std::set<pid_t> seen;
  for (size_t count = SIZE_MAX; std::exchange(count, seen.size()) != seen.size() || seen.empty();) {
    std::set<pid_t> running;
    for (const pid_t tid : listed_threads(process->pid)) {
      if (!seen.insert(tid).second) continue;
      if (::ptrace(PTRACE_SEIZE, tid, 0L, 0L) != 0) {
        // A thread that is ending cannot be traced, and has no mappings.
        const int error = errno;
        if (tid != process->pid && (error == ESRCH || read_proc_file(tid, "maps").empty()))
          continue;
        throw Error(describe_errno("ptrace is refused", error));
      }
      ::ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
      running.insert(tid);
    }
    if (seen.empty()) break;
    while (!running.empty()) {
      std::erase_if(running, [&](pid_t tid) {
        const std::optional<bool> is_stopped = has_stopped(tid);
        if (is_stopped != true) return !is_stopped;
        process->threads.insert(tid);
        Thread& thread = *(threads_[tid] = std::make_unique<Thread>(tid, process));
        thread.has_started = thread.is_native = true;
        return true;
      });
      if (std::chrono::steady_clock::now() > deadline)
        throw Error("one of its threads does not stop, as in a call that waits for a disk");
      if (!running.empty()) std::this_thread::sleep_for(20us);
    }
  }
  if (!process->threads.contains(process->pid)) throw Error("it has ended");
}

std::string Supervisor::attach() {
  const auto process = std::make_shared<Process>(Process{options_.pid});
  std::string problem;
  try {
    // These take long, so they are done while the process runs.
    std::vector<Mapping> details = mappings_of(options_.pid, "smaps");
    arena_address() = free_arena_address(details);
    CodeMap code(std::bind_front(&Supervisor::announce, this));
    code.add_modules(details, options_.pid);
    AbsentPageFinder absent_pages;
    absent_pages.read_ahead(options_.pid, details);
    stop_threads(process);
    for (const pid_t tid : process->threads) continue_interrupted_call(*threads_.at(tid));
    adopt(*process, 0, details);
    // A library may have been unloaded meanwhile.
    for (const Mapping& gone : lacking_in(details, process->space->native.mappings))
      code.forget(gone.start, gone.end, true);
    process->space->code->map() = std::move(code);
    process->space->native.absent_pages = std::move(absent_pages);
    processes_[options_.pid] = process;
    return "";
  } catch (const Error& error) {
    problem = error.what();
  } catch (const TraceeGone&) {
    problem = "it has ended";
  }
  process->is_leaving = lets_all_go_ = true;
  for (const pid_t tid : std::set(process->threads)) {
    guarded(tid, [this](Thread& thread) {
      continue_interrupted_call(thread);
      resume(thread);
    });
  }
  return problem;
}

// All of the process's threads are stopped, with their own registers.
void Supervisor::adopt(Process& process, uint32_t previous, std::vector<Mapping> details) {
  for (const pid_t tid : process.threads) {
    const user_regs_struct& registers = threads_.at(tid)->registers();
    const std::string status = read_proc_file(tid, "status");
    if (registers.cs != kCodeSegment64) throw Error("it is not an x86-64 program");
    if (registers.gs_base != 0) throw Error("it uses the gs register, which the recorder needs");
    if (status.find("x86_Thread_features:\tshstk") != status.npos)
      throw Error("it has a shadow stack, which translated calls would break");
    if (has_own_filter(tid))
      throw Error(
          "it has a seccomp filter that footfall lacks, which might end it for the recorder's "
          "calls");
  }
  Thread& first = *threads_.at(process.pid);
  const ProgramMemory memory(process.pid);
  const BorrowedCode code = borrow_code(process.pid, memory);
  first.set_options(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT);
  const std::shared_ptr<Arena> arena = map_arena(
      process.pid, code.empty_text, std::bind_front(&Tracee::inject, &first, code.system_call));
  first.return_to_signal_stop(process.pid);

  process.space = make_space(arena, process.pid, nullptr);
  Space& space = *process.space;
  space.is_attached = true;
  space.native.is_set_up.reset();
  space.native.entry_point = previous != 0 ? entry_point_of(process.pid) : 0;
  space.native.is_wanted = should_run_natively(space);
  process.command = command_line_of(process.pid);
  begin_image(process, previous);
  begin_ring(first);
  note_changed_mappings(first, std::move(details));
  const auto begin_thread = [&](Thread& thread) {
    thread.set_options(kTraceOptions | PTRACE_O_TRACEEXIT);
    thread.runs_natively = true;
    find_stack(thread, space.native.mappings);
    space.native.patches.find_signal_frames(space.memory, thread.registers().rsp, thread.stack_end);
    enter_ring(thread);
    thread.ring->post();
  };
  begin_thread(first);
  for (const pid_t tid : process.threads) {
    if (tid == process.pid) continue;
    add_thread(first, *threads_.at(tid));
    first.ring->prepare_to_run();
    begin_thread(*threads_.at(tid));
  }
}

}  // namespace footfall::native
