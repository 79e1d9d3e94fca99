#include "support/made_up_timeline.h"

#include "formats/ffr/writer.h"

namespace footfall::test {

std::string made_up_timeline(int turns) {
  using enum TimelineEvent::Kind;
  constexpr uint32_t kTid = 7;
  std::string file;
  Catalog names;
  ffr::Writer writer(names, "{}", [&](std::string_view bytes) { file += bytes; }, {1, 1});
  TimelineSink& sink = writer.timeline();
  int64_t start = 0;
  const auto add = [&](int64_t time, TimelineEvent event) {
    event.time_ns = start + time;
    event.cpu = 1;
    event.tid = event.pid = kTid;
    sink.add(event);
  };
  const TimelineEvent enter{.kind = kSwitch, .subject = kUntraced, .next = kTid, .detail = "app"};
  const TimelineEvent leave{.kind = kSwitch,
                            .subject = kTid,
                            .next = kUntraced,
                            .state = TimelineEvent::State::kBlocked,
                            .text = "app"};
  for (int turn = 0; turn < turns; ++turn) {
    start += 2000;
    add(0, enter);
    add(10, {.kind = kFork, .subject = 8, .subject_pid = kTid, .text = "app"});
    add(20, {.kind = kRename, .subject = 8, .text = "helper"});
    add(90, {.kind = kBeginRegion, .is_user = true, .text = "step"});
    add(100, {.kind = kCall, .is_user = true, .address = 1, .text = "solve", .detail = "app"});
    add(110, {.kind = kInterrupt, .text = "timer"});
    add(115, {.kind = kSample, .is_user = true, .bytes = 100, .text = "main\nsolve"});
    add(120, {.kind = kEndInterrupt});
    add(150, {.kind = kSyscallEnter, .text = "read"});
    add(200, leave);
    add(700, {.kind = kWaking, .subject = kTid, .is_in_interrupt = true, .text = "app"});
    add(800, enter);
    add(850, {.kind = kSyscallExit});
    add(900, {.kind = kReturn, .is_user = true, .address = 1, .text = "solve", .detail = "app"});
    add(910, {.kind = kEndRegion, .is_user = true, .text = "step"});
    add(1000, leave);
    sink.reach(start + 1000);
  }
  writer.finish("{}", {});
  return file;
}

}  // namespace footfall::test
