#include "support/made_up_kernel.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "runtime/linux/pmus.h"

namespace footfall::test {

namespace {

constexpr uint64_t kSlots = 0x400;

bool is_metric(const perf_event_attr& attributes) {
  return attributes.type == PERF_TYPE_RAW && (attributes.config & ~uint64_t{0x700}) == 0x8000;
}

}  // namespace

MadeUpKernel::MadeUpKernel(int kinds_of_core) : kinds_of_core_(kinds_of_core) {
  std::string folder = std::filesystem::temp_directory_path() / "footfall-kernel-XXXXXX";
  root_ = ::mkdtemp(folder.data());
  const std::string pmus = runtime::kPmuFolder;
  write("/proc/sys/kernel/perf_event_paranoid", "2");
  if (kinds_of_core == 1) write(pmus + "/cpu/type", "4");
  if (kinds_of_core < 2) return;
  write(pmus + "/cpu_core/type", "4");
  write(pmus + "/cpu_core/cpus", "0-1");
  write(pmus + "/cpu_atom/type", std::to_string(kAtomType));
  write(pmus + "/cpu_atom/cpus", "2-3");
}

MadeUpKernel::~MadeUpKernel() { std::filesystem::remove_all(root_); }

void MadeUpKernel::write(const std::string& path, const std::string& text) const {
  const std::filesystem::path file = root_.string() + path;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file) << text << '\n';
}

std::vector<MadeUpKernel::Event*> MadeUpKernel::group_of(int leader) {
  std::vector<Event*> group;
  for (Event& event : events_) {
    if (event.is_open && event.leader == leader) group.push_back(&event);
  }
  return group;
}

size_t MadeUpKernel::open_events() const {
  return std::ranges::count(events_, true, &Event::is_open);
}

int MadeUpKernel::open(perf_event_attr& attributes, int leader) {
  if (!allows_kernel_mode && attributes.exclude_kernel == 0) return -EACCES;
  const bool is_generic = attributes.type == PERF_TYPE_HARDWARE;
  uint32_t pmu = is_generic ? attributes.config >> 32 : attributes.type;
  if (is_generic && pmu != 0 && !takes_extended_types) return -ENOENT;
  if (attributes.precise_ip > most_precision) return -EOPNOTSUPP;
  if (is_metric(attributes) && (leader < 0 || events_[leader].attributes.config != kSlots))
    return -EINVAL;
  if (pmu == 0) pmu = PERF_TYPE_RAW;
  if (pmu != PERF_TYPE_SOFTWARE) {
    if (kinds_of_core_ == 0) return -ENOENT;
    if (is_generic && attributes.config % 256 == PERF_COUNT_HW_REF_CPU_CYCLES) return -ENOENT;
    if (leader >= 0 && (events_[leader].pmu != pmu || group_of(leader).size() == counters))
      return -EINVAL;
  }
  const int fd = static_cast<int>(events_.size());
  events_.push_back({attributes, leader >= 0 ? leader : fd, pmu});
  return fd;
}

void MadeUpKernel::set_enabled(int fd, bool enabled) {
  events_[fd].attributes.disabled = enabled ? 0 : 1;
  take_turn(1);
}

long MadeUpKernel::read(int fd, uint64_t* words, size_t count) {
  ++reads;
  const std::vector<Event*> group = group_of(fd);
  if (group.empty() || count < 3 + group.size()) return -EBADF;
  *words++ = group.size();
  *words++ = group[0]->page.time_enabled;
  *words++ = group[0]->page.time_running;
  for (const Event* event : group) *words++ = event->count;
  return static_cast<long>(3 + group.size());
}

const perf_event_mmap_page* MadeUpKernel::map(int fd, size_t /*pages*/) {
  perf_event_mmap_page& page = events_[fd].page;
  page.cap_user_rdpmc = page.cap_user_time = allows_rdpmc ? 1 : 0;
  page.pmc_width = 48;
  return &page;
}

void MadeUpKernel::work(uint64_t nanoseconds) {
  constexpr uint64_t kTurn = 100;
  for (uint64_t done = 0; done < nanoseconds; done += kTurn)
    take_turn(std::min(kTurn, nanoseconds - done));
}

void MadeUpKernel::take_turn(uint64_t nanoseconds) {
  std::vector<std::vector<Event*>> groups;
  for (size_t fd = 0; fd < events_.size(); ++fd) {
    std::vector<Event*> group = group_of(static_cast<int>(fd));
    if (!group.empty() && group[0]->attributes.disabled == 0) groups.push_back(std::move(group));
  }
  const uint32_t present = cpu >= kAtomCpu ? kAtomType : uint32_t{PERF_TYPE_RAW};
  size_t free = free_counters;
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::vector<Event*>& group = groups[(i + turn_) % groups.size()];
    const size_t needed = std::ranges::count(group, present, &Event::pmu);
    const bool runs = group[0]->pmu == PERF_TYPE_SOFTWARE || (needed > 0 && needed <= free);
    if (runs) free -= needed;
    for (Event* event : group) {
      perf_event_mmap_page& page = event->page;
      page.time_enabled += nanoseconds;
      page.time_running += runs ? nanoseconds : 0;
      page.index = runs ? std::ranges::find(events_, event, [](Event& e) { return &e; }) -
                              events_.begin() + 1
                        : 0;
      if (runs && is_metric(event->attributes)) page.index = (1 << 29) + 1;
      event->loaded_at = event->count;
      page.offset = static_cast<int64_t>(event->count + (runs ? 1000 : 0));
      if (runs && counts) event->count += nanoseconds * rate(event->attributes.config);
    }
  }
  ++turn_;
}

}  // namespace footfall::test
