#include "runtime/linux/thread_counters.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <memory>

#include "support/made_up_kernel.h"

namespace footfall::runtime {
namespace {

using test::MadeUpKernel;

// "3000", "~3000" if it is scaled, or why it is unavailable.
using Shown = std::vector<std::string>;

class Counting {
 public:
  Counting(MadeUpKernel& kernel, const char* list)
      : kernel_(kernel), counters_(std::make_unique<ThreadCounters>(kernel)) {
    EventNames names;
    names.parse(list);
    counters_->open(names, true);
  }

  ThreadCounters* operator->() { return counters_.get(); }

  template <class Work>
  Shown around(Work work) {
    Snapshot span{};
    Snapshot end{};
    counters_->start(span, MadeUpKernel::Cpu{&kernel_});
    work();
    counters_->stop(end, MadeUpKernel::Cpu{&kernel_});
    span.close(end, counters_->size());
    Shown shown;
    for (size_t i = 0; i < counters_->size(); ++i) {
      const footfall_count count = counters_->count(span, i);
      shown.push_back(count.status == FOOTFALL_UNAVAILABLE ? count.note
                      : count.status == FOOTFALL_SCALED    ? "~" + std::to_string(count.value)
                                                           : std::to_string(count.value));
    }
    return shown;
  }

  Shown over(uint64_t nanoseconds) {
    return around([&] { kernel_.work(nanoseconds); });
  }

 private:
  MadeUpKernel& kernel_;
  std::unique_ptr<ThreadCounters> counters_;
};

#define EXPECT_SAYS(text, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text)

TEST(ThreadCounters, SpansNestAndDoNotPileUp) {
  for (const bool allows_rdpmc : {true, false}) {
    MadeUpKernel kernel(1);
    kernel.allows_rdpmc = allows_rdpmc;
    Counting counting(kernel, "page-faults,cycles,instructions");
    const Shown outer = counting.around([&] {
      for (int i = 0; i < 3; ++i) EXPECT_EQ(counting.over(700), (Shown{"2100", "700", "1400"}));
    });
    EXPECT_EQ(outer, (Shown{"6300", "2100", "4200"}));
    kernel.reads = 0;
    counting.over(1);
    EXPECT_EQ(kernel.reads, 2U);
    counting->close(false);
    EXPECT_EQ(kernel.open_events(), 0U);
  }
}

TEST(ThreadCounters, MakeNoSystemCallWhereTheyCanReadThePages) {
  MadeUpKernel kernel(1);
  Counting counting(kernel, "cycles,instructions,context-switches");
  const pid_t child = ::fork();
  if (child == 0) {
    // The clock needs a call only on machines whose vDSO cannot read it.
    sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    const sock_fprog filter{std::size(rules), rules};
    ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) ::_exit(2);
    Snapshot snapshot;
    kernel.reads = 0;
    counting->start(snapshot, MadeUpKernel::Cpu{&kernel});
    counting->stop(snapshot, MadeUpKernel::Cpu{&kernel});
    ::syscall(SYS_exit_group, kernel.reads == 0 ? 0 : 1);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2) GTEST_SKIP() << "there is no seccomp here";
  EXPECT_EQ(status, 0);
}

TEST(ThreadCounters, ScaleWhatHadToShareAndNeverCallNoTurnZero) {
  for (const bool allows_rdpmc : {true, false}) {
    MadeUpKernel kernel(1);
    kernel.counters = kernel.free_counters = 2;
    kernel.allows_rdpmc = allows_rdpmc;
    Counting counting(kernel, "cycles,instructions,branches,branch-misses");
    EXPECT_EQ(counting.over(10'000), (Shown{"~10000", "~20000", "~50000", "~60000"}));
    const Shown brief = counting.over(10);
    EXPECT_NE(brief[0] == "10", brief[2] == "50");
    EXPECT_SAYS(brief[0] + brief[2], "count fewer events");
  }
}

TEST(ThreadCounters, SplitAGroupThatOpensButCannotRun) {
  MadeUpKernel kernel(1);
  kernel.counters = 2;
  kernel.free_counters = 1;
  EXPECT_EQ(Counting(kernel, "cycles,instructions").over(1000), (Shown{"~1000", "~2000"}));
}

TEST(ThreadCounters, SayWhyAnEventIsUnavailableAndCountTheOthers) {
  const auto expect = [](MadeUpKernel& kernel, const std::string& event, const char* words) {
    const Shown shown = Counting(kernel, (event + ",page-faults").c_str()).over(10);
    EXPECT_SAYS(shown[0], words);
    EXPECT_EQ(shown[1], kernel.counts ? "30" : "0");
  };
  MadeUpKernel virtual_machine(0);
  expect(virtual_machine, "cycles", "has no PMU");
  MadeUpKernel kernel(1);
  expect(kernel, "ref-cycles", "no counter of reference cycles");
  expect(kernel, "cylces", "doctor --events");
  expect(kernel, "cpu-migrations:u", "drop the :u");
  kernel.allows_kernel_mode = false;
  expect(kernel, "cpu-migrations", "perf_event_paranoid=1");
  expect(kernel, "cycles:k", "perf_event_paranoid=1");
  kernel.counts = false;
  expect(kernel, "instructions", "stays at 0");
  kernel.free_counters = 0;
  expect(kernel, "cycles", "nmi_watchdog=0");
}

TEST(ThreadCounters, CountUserModeWithoutPrivilegesAndSaySo) {
  MadeUpKernel kernel(1);
  kernel.allows_kernel_mode = false;
  Counting counting(kernel, "cycles,cycles:u");
  EXPECT_EQ(counting.over(10), (Shown{"10", "10"}));
  EXPECT_TRUE(counting->event(0).is_user_only);
  EXPECT_FALSE(counting->event(1).is_user_only);
}

TEST(ThreadCounters, AddUpBothKindsOfCoreWithoutScaling) {
  for (const int first_cpu : {0, MadeUpKernel::kAtomCpu}) {
    MadeUpKernel kernel(2);
    kernel.cpu = first_cpu;
    Counting counting(kernel, "instructions,cpu_core/config=4/");
    const Shown both = counting.around([&] {
      kernel.cpu = MadeUpKernel::kAtomCpu;
      kernel.work(300);
      kernel.cpu = 0;
      kernel.work(700);
    });
    EXPECT_EQ(both[0], "2000");
    EXPECT_SAYS(both[1], "taskset");
    EXPECT_EQ(counting.over(100), (Shown{"200", "500"}));
  }
}

TEST(ThreadCounters, UseEachCoresOwnEventWhereTheKernelTakesNoGenericOneForIt) {
  MadeUpKernel kernel(2);
  kernel.takes_extended_types = false;
  for (const char* name : {"/cpu_core", "/cpu_atom"}) {
    const std::string pmu = kPmuFolder + std::string(name);
    kernel.write(pmu + "/format/event", "config:0-15");
    kernel.write(pmu + "/events/inst_retired", "event=0x0008");
    kernel.write(pmu + "/events/pc_write_retired", "event=0x000c");
  }
  kernel.write(kPmuFolder + std::string("/cpu_core/events/br_retired"), "event=0x0021");
  Counting counting(kernel, "instructions,branches,bus-cycles");
  const Shown shown = counting.around([&] {
    kernel.work(700);
    kernel.cpu = MadeUpKernel::kAtomCpu;
    kernel.work(300);
  });
  EXPECT_EQ(shown[0], std::to_string(1000 * MadeUpKernel::rate(0x08)));
  EXPECT_EQ(shown[1],
            std::to_string(700 * MadeUpKernel::rate(0x21) + 300 * MadeUpKernel::rate(0x0c)));
  EXPECT_SAYS(shown[2], "cannot count it");
}

TEST(ThreadCounters, CountTopDownMetricsUnderSlots) {
  const auto expect = [](const char* list, const Shown& counts, size_t descriptors) {
    MadeUpKernel kernel(1);
    kernel.free_counters = 8;
    kernel.write(kPmuFolder + std::string("/cpu/events/slots"), "event=0x00,umask=0x4");
    Counting counting(kernel, list);
    EXPECT_EQ(counting.over(10), counts) << list;
    EXPECT_EQ(kernel.open_events(), descriptors) << list;
    counting->close(false);
    EXPECT_EQ(kernel.open_events(), 0U);
  };
  expect("r8000", {"1290"}, 2);
  expect("r8000,cycles,r8100,faults", {"1290", "10", "1300", "30"}, 5);
  expect("r8000,r400,r8100", {"1290", "50", "1300"}, 3);
  expect("r8000:u,r8000:k", {"1290", "1290"}, 4);
}

TEST(EventNames, TakePerfsModifiers) {
  MadeUpKernel kernel(1);
  kernel.most_precision = 2;
  const CorePmus cores(kernel);
  const auto opened = [&](const char* name, uint64_t period) {
    const EventSpec spec = specify(kernel, cores, name, Purpose::kTrigger);
    perf_event_attr attributes{};
    attributes.sample_period = period;
    if (spec.part_count == 0) return std::string(spec.problem.view());
    const int fd = open_event(kernel, spec, spec.parts[0], attributes, -1).fd;
    if (fd < 0) return std::string(explain_refusal(kernel, cores, spec, -fd).view());
    attributes = kernel.attributes_of(fd);
    return std::string(attributes.exclude_user != 0 ? "" : "u") +
           (attributes.exclude_kernel != 0 ? "" : "k") + std::string(attributes.precise_ip, 'p');
  };
  EXPECT_EQ(opened("cpu-clock:u", 1), "u");
  EXPECT_EQ(opened("task-clock:k", 1), "k");
  EXPECT_EQ(opened("cycles:ppu", 1), "upp");
  EXPECT_EQ(opened("cycles:ppu", 0), "u");
  EXPECT_EQ(opened("cycles:PH", 1), "ukpp");
  EXPECT_EQ(opened("cpu/config=1/kp", 1), "kp");
  EXPECT_SAYS(opened("cycles:ppp", 1), "that precisely");
  for (const char* name : {"cycles:G", "cycles:pppp", "cpu/config=1/D"})
    EXPECT_SAYS(opened(name, 1), "of perf's modifiers");
  EXPECT_SAYS(specify(kernel, cores, "cpu-clock:u").problem.c_str(), "count in both modes");
}

TEST(ThreadCounters, NoticeADescriptorThatTheProgramHasClosed) {
  MadeUpKernel kernel(0);
  Counting counting(kernel, "page-faults");
  EXPECT_SAYS(counting.around([&] { kernel.close(1); })[0], "could not be read");
}

TEST(EventNames, AreEncodedAsPerfEncodesThem) {
  MadeUpKernel kernel(1);
  const std::string pmu = std::string(kPmuFolder) + "/cpu/";
  kernel.write(pmu + "format/event", "config:0-7,32-35");
  kernel.write(pmu + "format/umask", "config:8-15");
  kernel.write(pmu + "format/edge", "config:18");
  kernel.write(pmu + "format/ldlat", "config1:0-15");
  kernel.write(pmu + "events/mem-loads", "event=0xcd,umask=0x1,ldlat=3");
  kernel.write("/sys/kernel/tracing/events/sched/sched_switch/id", "316");
  const CorePmus cores(kernel);
  using Encoded = std::array<uint64_t, 3>;
  const auto encoded = [&](const char* name) {
    const Encoding part = specify(kernel, cores, name).parts[0];
    return Encoded{part.type, part.configs[0], part.configs[1]};
  };
  EXPECT_EQ(encoded("branch-misses:u"), (Encoded{0, 5, 0}));
  EXPECT_EQ(encoded("branch-load-misses"), (Encoded{3, 0x10005, 0}));
  EXPECT_EQ(encoded("LLC-store-misses"), (Encoded{3, 0x10102, 0}));
  EXPECT_EQ(encoded("r1c2"), (Encoded{4, 0x1c2, 0}));
  EXPECT_EQ(encoded("cpu/event=0x1c2,umask=3,edge/k"), (Encoded{4, 0x1000403c2, 0}));
  EXPECT_EQ(encoded("cpu/mem-loads,ldlat=30/"), (Encoded{4, 0x1cd, 30}));
  EXPECT_EQ(encoded("sched:sched_switch"), (Encoded{2, 316, 0}));
  EXPECT_EQ(encoded("PERF_COUNT_SW_PAGE_FAULTS"), (Encoded{1, 2, 0}));  // by libpfm4
  for (const auto& [name, words] :
       {std::pair("cpu/umask=256/", "fits in config:8-15"),
        std::pair("cpu/unmask=1/", "no event or field 'unmask'"),
        std::pair("gpu/event=1/", "no PMU named 'gpu'"),
        std::pair("cpu/event=1", "is written as in"), std::pair("L1.misses", "only simulated")}) {
    EXPECT_SAYS(specify(kernel, cores, name).problem.c_str(), words);
  }
}

TEST(EventNames, AreSplitAtCommasOutsideSlashes) {
  EventNames names;
  ASSERT_TRUE(names.parse(" cycles, cpu/event=1,umask=2/u ,,faults\r\n"));
  ASSERT_EQ(names.size(), 3U);
  EXPECT_EQ(names[1].view(), "cpu/event=1,umask=2/u");
  EXPECT_EQ(names[2].view(), "faults");
  EXPECT_FALSE(names.parse("a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q"));
  EXPECT_FALSE(names.parse(std::string(128, 'x')));
}

}  // namespace
}  // namespace footfall::runtime
