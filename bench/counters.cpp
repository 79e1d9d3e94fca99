// What a start and stop pair costs, beside two bare reads of the same events and beside PAPI.
#include <fmt/format.h>
#include <footfall/footfall.h>
#include <linux/perf_event.h>
#include <papi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <vector>

namespace {

constexpr int kBatches = 201;
constexpr int kPairsInBatch = 1000;

struct Method {
  std::function<void()> batch;
  std::vector<double> nanoseconds{};

  double median() {
    std::ranges::sort(nanoseconds);
    return nanoseconds[nanoseconds.size() / 2];
  }
};

template <class Pair>
Method method_of(Pair pair) {
  return {[pair] {
    for (int i = 0; i < kPairsInBatch; ++i) pair();
  }};
}

int open_bare_group() {
  int leader = -1;
  for (const uint64_t event :
       {PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_CONTEXT_SWITCHES}) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = event;
    attributes.exclude_kernel = 1;
    attributes.read_format = PERF_FORMAT_GROUP;
    const int fd = static_cast<int>(::syscall(SYS_perf_event_open, &attributes, 0, -1, leader, 0));
    if (fd < 0) return fd;
    if (leader < 0) leader = fd;
  }
  return leader;
}

int start_papi() {
  int set = PAPI_NULL;
  bool works = PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
               PAPI_create_eventset(&set) == PAPI_OK;
  for (const char* name : {"perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::CONTEXT-SWITCHES"})
    works = works && PAPI_add_named_event(set, name) == PAPI_OK;
  return works && PAPI_start(set) == PAPI_OK ? set : PAPI_NULL;
}

}  // namespace

int main() {
  const int group = open_bare_group();
  if (group < 0) {
    fmt::print("Counters: perf_event_open is refused here; see footfall doctor\n\n");
    return 0;
  }
  const int papi = start_papi();
  footfall_events* events = footfall_open("task-clock,page-faults,context-switches");
  footfall_span span;
  std::array<long long, 4> values{};

  Method bare = method_of([&] {
    for (int i = 0; i < 2; ++i) std::ignore = ::read(group, values.data(), sizeof values);
  });
  Method theirs = method_of([&] {
    for (int i = 0; i < 2; ++i) PAPI_read(papi, values.data());
  });
  Method ours = method_of([&] {
    footfall_span_start(events, &span);
    footfall_span_stop(&span);
  });
  Method markers = method_of([] {
    footfall_region_begin("idle");
    footfall_region_end("idle");
  });
  for (int i = 0; i < kBatches; ++i) {
    for (Method* method : {&bare, &theirs, &ours, &markers}) {
      const auto start = std::chrono::steady_clock::now();
      method->batch();
      const std::chrono::duration<double, std::nano> time =
          std::chrono::steady_clock::now() - start;
      method->nanoseconds.push_back(time.count() / kPairsInBatch);
    }
  }
  footfall_close(events);

  fmt::print("A start and stop pair on three software events: {:.0f} ns, median of {} batches\n",
             ours.median(), kBatches);
  fmt::print("  {:.2f}x two bare group reads, {:.0f} ns (target 1.1)\n",
             ours.median() / bare.median(), bare.median());
  if (papi == PAPI_NULL) {
    fmt::print("  PAPI does not start on this processor\n");
  } else {
    fmt::print("  {:.2f}x two PAPI_read calls, {:.0f} ns (target 1.0)\n",
               ours.median() / theirs.median(), theirs.median());
  }
  fmt::print("A marker that nobody hears: {:.2f} ns (target 3)\n\n", markers.median() / 2);
}
