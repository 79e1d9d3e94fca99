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

}  // namespace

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
  return ProcessUsage{minor + major, 1000ms * (user_ticks + system_ticks) / ::sysconf(_SC_CLK_TCK),
                      threads};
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
    if (usage.processor_time - process.first.processor_time < kLeastProcessorTime) return 0;
    process.is_sampled = process.has_news = true;
    // With a random start, each fault has the same chance to be counted.
    process.unsampled = std::uniform_int_distribution<uint64_t>(0, weight_ - 1)(random_);
    alert_until_ = now + kAlertTime;
    return 0;
  }
  const bool were_steady = process.due.are_steady;
  const bool are_thick = static_cast<double>(more) * kLongestThickInterval > time;
  process.thick_share =
      std::lerp(are_thick ? 1.0 : 0.0, process.thick_share, std::exp(-time / kRecentTime));
  process.due.are_steady = process.thick_share > kLeastSteadyShare;
  process.has_news |= process.due.are_steady != were_steady;
  if (were_steady || more == 0) return 0;

  const uint64_t before = std::exchange(process.total, process.total + more);
  if (process.total / weight_ != before / weight_) alert_until_ = now + kAlertTime;
  process.unsampled += more;
  if (static_cast<double>(process.unsampled) < step * static_cast<double>(process.total)) return 0;
  const uint64_t due = process.unsampled / weight_;
  process.unsampled %= weight_;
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
