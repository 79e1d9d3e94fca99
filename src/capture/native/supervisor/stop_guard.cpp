#include "capture/native/supervisor/stop_guard.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "capture/native/protocol/proc_files.h"

namespace footfall::native {

StopGuard::StopGuard()
    : thread_([footfall = ::getppid()](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kInterval(10);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        while (!sleeper.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }) &&
               ::getppid() == footfall) {
          if (read_proc_file(footfall, "status").find("\nState:\tT") == std::string::npos) continue;
          ::kill(footfall, SIGCONT);
          ::kill(footfall, SIGTSTP);
        }
      }) {}

}  // namespace footfall::native
