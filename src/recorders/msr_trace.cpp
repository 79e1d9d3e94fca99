#include "recorders/msr_trace.h"

#include <unistd.h>

#include "base/error.h"
#include "base/output.h"

namespace footfall {

MsrTrace::MsrTrace() {
  try {
    const TracefsInstance& instance = instance_.emplace();
    if (instance.list("events/msr").empty()) throw Error("the kernel has no msr tracepoints");
    instance.write("options/event-fork", "1");
    instance.write("set_event_pid", std::to_string(::getpid()));
    for (const std::string event : {"events/msr/read_msr/", "events/msr/write_msr/"}) {
      instance.write(event + "filter", "msr >= 0x560 && msr <= 0x587");
      instance.write(event + "enable", "1");
    }
  } catch (const Error& error) {
    instance_.reset();
    problem_ = error.what();
  }
}

std::string MsrTrace::save(const std::string& path) const {
  if (!instance_) return "--msr-trace: " + path + " is not written, since " + problem_;
  instance_->try_write("tracing_on", "0");
  replace_file(path, instance_->read("trace"));
  return "--msr-trace: " + path +
         " has the kernel's uses of Intel PT's registers; tools/spttrace names their bits";
}

std::string msr_trace_path(const RunRequest& request) {
  const bool has_prefix = request.branches && request.branches->prefix;
  return (has_prefix ? request.branches->prefix : request.recording).value_or("ptout") + ".trace";
}

}  // namespace footfall
