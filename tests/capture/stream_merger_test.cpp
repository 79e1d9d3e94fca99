// What a recording makes of the kernel's events, on made-up ones.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "capture/timeline/thread_filter.h"
#include "formats/ffr/layout.h"
#include "session/report_job.h"
#include "support/made_up_timeline.h"
#include "timeline/analysis.h"

namespace footfall::test {
namespace {

using Woven = TimelineEvent::Kind;

struct Heard final : TimelineSink {
  uint32_t host(const std::string& /*name*/) override { return 0; }
  bool wants_fields() const override { return false; }
  void add_discarded(uint64_t /*events*/) override {}
  void add(const TimelineEvent& event) override {
    const auto id = [](uint32_t tid) { return tid == kUntraced ? "?" : std::to_string(tid); };
    lines += fmt::format("{}:", event.time_ns);
    lines += event.kind == Woven::kSwitch     ? id(event.subject) + ">" + id(event.next)
             : event.kind == Woven::kWaking   ? "woken by " + std::string(event.thread_name)
             : event.kind == Woven::kGapStart ? "("
             : event.kind == Woven::kGapEnd   ? ")"
                                              : "pid " + id(event.pid.value_or(kUntraced));
    lines += ' ';
  }

  std::string lines;
};

std::string filtered(bool follows_all) {
  Heard heard;
  StreamMerger merger(heard);
  ThreadFilter filter(merger, follows_all, [](uint32_t tid) {
    return ThreadFilter::OtherThread{tid * 10, "other"};
  });
  int64_t time = 0;
  for (TimelineEvent event : std::initializer_list<TimelineEvent>{
           {.kind = Woven::kSwitch, .tid = 0, .subject = 0, .next = 5},
           {.kind = Woven::kExec, .tid = 5},
           {.kind = Woven::kFork, .tid = 5, .subject = 6},
           {.kind = Woven::kWaking, .tid = 5, .subject = 9},
           {.kind = Woven::kSwitch, .tid = 5, .subject = 5, .next = 9},
           {.kind = Woven::kWaking, .tid = 9, .subject = 6},
           {.kind = Woven::kInterrupt, .tid = 9},
           {.kind = Woven::kSwitch, .tid = 9, .subject = 9, .next = 6},
           {.kind = Woven::kSyscallEnter, .tid = 6},
           {.kind = Woven::kExec, .tid = 5}}) {
    event.cpu = 0;
    event.time_ns = ++time;
    filter.add(event);
  }
  return heard.lines;
}

TEST(StreamMerging, OneProgramStartsAtItsExecAndHasNoOthers) {
  EXPECT_EQ(filtered(false),
            "2:?>5 2:pid 5 3:pid 5 5:5>? 6:woken by other 8:?>6 9:pid 5 10:6>5 10:pid 5 ");
}

TEST(StreamMerging, TheWholeMachineKeepsEveryThread) {
  EXPECT_EQ(filtered(true),
            "1:0>5 2:pid 5 3:pid 5 4:woken by  5:5>9 6:woken by  7:pid 90 8:9>6 9:pid 5 10:6>5 "
            "10:pid 5 ");
}

TEST(StreamMerging, ASwitchThatFtraceLeftOutIsTakenFromPerf) {
  Heard heard;
  StreamMerger merger(heard);
  ThreadFilter filter(merger, false, {});
  TimelineEvent exec{Woven::kExec, false, 0, 0, 1, 5};
  filter.add(exec);
  EXPECT_EQ(filter.confirm_switch_in(0, 2, kUntraced), 5U);
  TimelineEvent leave{
      .kind = Woven::kSwitch, .cpu = 0, .time_ns = 3, .tid = 5, .subject = 5, .next = 9};
  filter.add(leave);
  filter.confirm_switch_in(0, 4, kUntraced);
  filter.confirm_switch_in(0, 5, 5);
  EXPECT_EQ(heard.lines, "1:?>5 1:pid 5 3:5>? 5:?>5 ");
}

TEST(StreamMerging, AThreadThatRunsWithoutASwitchHasNoKnownState) {
  TimelineAnalysis analysis({}, {});
  analysis.host("");
  analysis.note_own_recording();
  analysis.add({.kind = Woven::kSwitch, .cpu = 0, .time_ns = 1, .subject = 5, .next = kUntraced});
  for (const Woven kind : {Woven::kCall, Woven::kReturn})
    analysis.add({.kind = kind,
                  .is_user = true,
                  .time_ns = kind == Woven::kCall ? 10 : 20,
                  .tid = 5,
                  .address = 1,
                  .text = "f"});
  Losses losses;
  const TimelineFunction row = analysis.finish(losses).functions.at(0);
  EXPECT_EQ(std::pair(row.wall_ns, row.time.known_ns()), std::pair(10UL, 0UL));
  EXPECT_EQ(losses.list().at(0).kind, "lost-events");
}

// Each letter is a record at its place in the alphabet, after a loss if it is a capital.
class LetterRing final : public RingStream {
 public:
  LetterRing(StreamMerger& merger, uint32_t cpu) : RingStream(merger, cpu) {}

 private:
  std::optional<Record> advance(std::string_view& bytes) override {
    if (bytes.empty()) return std::nullopt;
    const Record record{time_ = bytes[0] % 32 * int64_t{10'000}, bytes[0] < 'a'};
    bytes.remove_prefix(1);
    return record;
  }
  void deliver() override { sink().add({Woven::kOther, false, 0, cpu(), time_, {}, cpu()}); }

  int64_t time_ = 0;
};

TEST(StreamMerging, RingsMergeByTimeAndALateEventIsALoss) {
  Heard heard;
  StreamMerger merger(heard);
  LetterRing first(merger, 0);
  LetterRing second(merger, 1);
  const std::array<EventStream*, 2> streams = {&first, &second};
  first.append("a");
  first.append("Eg");
  second.append("bd");
  merger.merge(streams, 60'000);
  EXPECT_EQ(std::exchange(heard.lines, ""),
            "10000:pid 0 10000:( 20000:pid 1 40000:pid 1 50000:) 50000:pid 0 ");
  second.append("df");
  merger.merge(streams, 90'000);
  EXPECT_EQ(heard.lines, "50000:pid 1 60000:pid 1 70000:pid 0 ");
  Losses losses;
  merger.note_losses(losses);
  EXPECT_EQ(losses.list().at(0).kind, "bad-timestamp");
}

TEST(StreamMerging, ADamagedChunkIsAGap) {
  std::string file = made_up_timeline(3);
  size_t third = 0;
  for (int i = 0; i < 3; ++i) third = file.find(ffr::kSyncWord, third + 1);
  file[third + 40] ^= 1;
  Sources sources(Input::from_memory("made up", file), {});
  const Report report = report_on(sources, {});
  const auto& timeline = report.get<TimelineReport>();
  EXPECT_EQ(report.losses.at(0).kind, "damaged-chunk");
  EXPECT_EQ(timeline.functions.at(0).calls, 2U);
  EXPECT_EQ(timeline.threads.at(0).time.blocked_ns, 1000U);  // and none between the turns
}

}  // namespace
}  // namespace footfall::test
