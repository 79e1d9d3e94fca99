#include "selection/fault_sampler.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <utility>

namespace footfall {

namespace {

using namespace std::chrono_literals;

// Most faults of a younger process are the recorder's own, so its bursts count what they meet.
constexpr auto kLeastProcessorTime = 100ms;
constexpr auto kAlertTime = 2s;
// Faults are steady if they have come this close together for most of the recent time.
constexpr auto kLongestThickInterval = 50us;
constexpr auto kRecentTime = 500ms;
constexpr double kLeastSteadyShare = 0.6;
// Reading takes longer with more threads, so those are read less often.
constexpr auto kShortestInterval = 150us;
constexpr auto kIntervalForEachProcess = 100us;
constexpr auto kIntervalForEachThread = 2us;

// Code takes from one to over two times as long as predicted. Faults must be sampled as densely as
// the accesses, and so by the predicted time.
constexpr double kUsualSlowness = 1.5;

}  // namespace

double ProcessUsage::unpredicted_ns() const {
  constexpr double kPredictedFaultNs = 1200;
  return std::chrono::duration<double, std::nano>(system_time).count() -
         static_cast<double>(faults) * kPredictedFaultNs * kUsualSlowness;
}

std::optional<ProcessUsage> read_process_usage(uint32_t pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line, '\0');
  // The program's name is in brackets, and may hold any character.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string other;
  uint64_t minor = 0;
  uint64_t major = 0;
  int64_t user_ticks = 0;
  int64_t system_ticks = 0;
  int64_t threads = 0;
  for (int i = 0; i < 7; ++i) fields >> other;
  fields >> minor >> other >> major >> other >> user_ticks >> system_ticks;
  for (int i = 0; i < 4; ++i) fields >> other;
  if (!(fields >> threads)) return std::nullopt;
  const long ticks_each_second = ::sysconf(_SC_CLK_TCK);
  return ProcessUsage{minor + major, 1000ms * user_ticks / ticks_each_second,
                      1000ms * system_ticks / ticks_each_second, threads};
}

void FaultSampler::begin_image(uint32_t pid) {
  const ProcessUsage usage = meter_(pid).value_or(ProcessUsage{});
  processes_[pid] = {usage, usage.faults};
}

void FaultSampler::restart() {
  for (auto& [pid, process] : processes_) {
    if (const std::optional<ProcessUsage> usage = meter_(pid)) process.faults = usage->faults;
  }
}

uint64_t FaultSampler::follow(Process& process, const ProcessUsage& usage, double step,
                              Clock::time_point now) {
  const uint64_t more =
      usage.faults - std::min(usage.faults, std::exchange(process.faults, usage.faults));
  const std::chrono::duration<double> time = now - std::exchange(process.read_at, now);
  if (!process.is_sampled) {
    const auto before = process.first.user_time + process.first.system_time;
    if (usage.user_time + usage.system_time - before < kLeastProcessorTime) return 0;
    process.is_sampled = process.has_news = true;
    // With a random start, each fault has the same chance to be counted.
    process.owed = std::uniform_real_distribution(0.0, 1.0)(random_);
    alert_until_ = now + kAlertTime;
    return 0;
  }
  const bool were_steady = process.due.are_steady;
  const bool are_thick = static_cast<double>(more) * kLongestThickInterval > time;
  process.thick_share =
      std::lerp(are_thick ? 1.0 : 0.0, process.thick_share, std::exp(-time / kRecentTime));
  process.due.are_steady = process.thick_share > kLeastSteadyShare || std::isinf(step);
  process.has_news |= process.due.are_steady != were_steady;
  if (were_steady || more == 0) return 0;

  const double counted = static_cast<double>(more) * kUsualSlowness / work_for_one_counted_;
  if (std::floor(process.total + counted) > process.total) alert_until_ = now + kAlertTime;
  process.total += counted;
  process.owed += counted;
  if (process.owed < step * process.total) return 0;
  const auto due = static_cast<uint64_t>(process.owed);
  process.owed -= static_cast<double>(due);
  process.due.count += due;
  process.has_news |= due > 0;
  return due;
}

uint64_t FaultSampler::poll(double step, Clock::time_point now) {
  if (now < next_poll_) return 0;
  uint64_t due = 0;
  Clock::duration interval{};
  for (auto next = processes_.begin(); next != processes_.end();) {
    const std::optional<ProcessUsage> usage = meter_(next->first);
    if (usage) due += follow(next->second, *usage, step, now);
    if (usage) interval += kIntervalForEachProcess + usage->threads * kIntervalForEachThread;
    next = usage ? std::next(next) : processes_.erase(next);
  }
  next_poll_ = now + std::max<Clock::duration>(interval, kShortestInterval);
  return due;
}

std::optional<FaultSampler::Due> FaultSampler::take_due(uint32_t pid) {
  const auto found = processes_.find(pid);
  if (found == processes_.end() || !std::exchange(found->second.has_news, false))
    return std::nullopt;
  Due& due = found->second.due;
  return Due{std::exchange(due.count, 0), due.are_steady};
}

}  // namespace footfall
