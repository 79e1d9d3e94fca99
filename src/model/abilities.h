// What this machine and user can do, as `footfall doctor` finds it.
#pragma once

#include <string>
#include <vector>

namespace footfall {

struct Capability {
  std::string key;
  std::string title;
  bool works = false;
  std::string detail;  // if it does not, the reason and the remedy
};

struct EventCatalog {
  struct Event {
    std::string name;
    std::string kind;  // hardware, cache, software, pmu, model or simulated
    bool is_available = false;
    std::string note;
  };

  std::vector<Event> events;
};

}  // namespace footfall
