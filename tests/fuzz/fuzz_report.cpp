// A JSON report for `diff`: the bytes take the place of some in a sound one.
#include "base/error.h"
#include "report/diff/writers.h"
#include "report/writers.h"
#include "session/report_job.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace footfall;
  static const std::string kSound = [] {
    Sources sources(Input::from_memory("fuzz", "1,0x40,R,8\n"), {});
    return render_json(report_on(sources, {}), std::nullopt);
  }();
  if (size < 3) return 0;
  const auto byte = [&](size_t i) { return size_t{static_cast<uint8_t>(data[i])}; };
  std::string changed = kSound;
  changed.replace((byte(0) * 256 + byte(1)) % kSound.size(), byte(2) % 8, data + 3, size - 3);
  try {
    const Comparison comparison = compare(parse_run_metrics("old", kSound),
                                          parse_run_metrics("new", changed), {{"L1.misses", 1}});
    render_text(comparison, {});
    render_json(comparison, std::nullopt);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
