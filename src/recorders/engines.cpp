#include "recorders/engines.h"

#include "capture/native/capture.h"
#include "capture/native/supervisor_process.h"
#include "capture/valgrind/capture.h"
#include "capture/valgrind/recorder.h"

namespace footfall {

namespace {

bool uses_native_engine(const RunRequest& request) {
  const std::vector<std::string>& needs_it = request.watch.words;
  if (request.engine == EngineChoice::kValgrind) {
    if (needs_it.empty()) return false;
    throw UsageError(needs_it[0] +
                     " needs the native engine, since Valgrind cannot let a program go");
  }
  native::check_installed();
  if (request.attach()) return true;
  const std::optional<std::string> obstacle = native::why_unusable();
  if (!obstacle) return true;
  const std::string problem = "the native engine cannot run here, because " + *obstacle;
  if (request.engine || !needs_it.empty() ||
      request.isa.value_or(ProgramIsa::kV3) != ProgramIsa::kV3)
    throw Error(problem);
  if (!has_valgrind_recorder())
    throw Error(problem + ", and this footfall was built without Valgrind");
  request.input.warn(problem + "; Valgrind records instead");
  return false;
}

}  // namespace

Engine choose_engine(const RunRequest& request, RunMetadata& metadata) {
  const bool is_native = uses_native_engine(request);
  const ProgramIsa isa = request.isa.value_or(is_native ? ProgramIsa::kHost : ProgramIsa::kV3);
  metadata.engine = is_native ? "native" : "valgrind";
  metadata.isa = kIsaNames[static_cast<size_t>(isa)];
  if (request.isa) check_host_has(isa);
  if (isa == ProgramIsa::kHost) metadata.cpu_features = host_features();
  if (is_native) return capture_natively;
  if (isa != ProgramIsa::kV3) throw UsageError("--engine valgrind has only --isa x86-64-v3");
  check_valgrind_can_run(request.command[0]);
  return capture_with_valgrind;
}

}  // namespace footfall
