#include "profile/exports.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "output/json_writer.h"
#include "profile/labels.h"

namespace footfall {

namespace {

class NamedStacks {
 public:
  struct Frame {
    std::string name;
    std::string file;
    auto operator<=>(const Frame&) const = default;
  };

  explicit NamedStacks(const SampleCatalog& catalog)
      : catalog_(catalog), by_location_(catalog.locations().size()) {}

  // Returns indices into `frames`, outermost first.
  std::vector<uint32_t> frames_of(StackId id) {
    std::vector<uint32_t> stack;
    if (id == 0) stack.push_back(number_of({"[no stack]", ""}));
    for (; id != 0; id = catalog_.stacks()[id].caller) {
      const std::vector<uint32_t>& more = frames_at(catalog_.stacks()[id].location);
      stack.insert(stack.end(), more.begin(), more.end());
    }
    std::ranges::reverse(stack);
    return stack;
  }

  std::vector<Frame> frames;

 private:
  uint32_t number_of(const Frame& frame) {
    const auto [found, added] = numbers_.try_emplace(frame, frames.size());
    if (added) frames.push_back(frame);
    return found->second;
  }

  const std::vector<uint32_t>& frames_at(LocationId id) {
    std::vector<uint32_t>& numbers = by_location_[id];
    if (!numbers.empty()) return numbers;
    const Location& location = catalog_.locations()[id];
    for (const Place& place : location.frames) {
      const Function& function = catalog_.names().function(place.function);
      numbers.push_back(number_of({exported_name(function, location), function.file}));
    }
    return numbers;
  }

  const SampleCatalog& catalog_;
  std::vector<std::vector<uint32_t>> by_location_;
  std::map<Frame, uint32_t> numbers_;
};

}  // namespace

void write_folded(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file) {
  NamedStacks stacks(catalog);
  std::vector<std::string> names;
  std::map<std::string, uint64_t> lines;
  for (const StackWeights::Row& row : weights.rows) {
    if (row.weight == 0) continue;
    std::string line;
    for (const uint32_t frame : stacks.frames_of(row.stack)) {
      while (names.size() <= frame) {
        std::string name = printable(stacks.frames[names.size()].name);
        std::ranges::replace(name, ';', ':');
        names.push_back(std::move(name));
      }
      line.append(line.empty() ? "" : ";").append(names[frame]);
    }
    lines[line] += row.weight;
  }
  for (const auto& [line, weight] : lines) file.write(fmt::format("{} {}\n", line, weight));
}

void write_speedscope(const StackWeights& weights, const SampleCatalog& catalog,
                      const std::string& title, OutputFile& file) {
  struct Thread {
    uint32_t id = 0;
    uint64_t total = 0;
    std::vector<StackId> stacks;
    std::vector<uint64_t> weights;
  };
  std::vector<Thread> threads(catalog.threads().size());
  for (const StackWeights::Row& row : weights.rows) {
    if (row.weight == 0) continue;
    Thread& thread = threads[row.thread];
    thread.id = row.thread;
    thread.total += row.weight;
    thread.stacks.push_back(row.stack);
    thread.weights.push_back(row.weight);
  }
  std::erase_if(threads, [](const Thread& thread) { return thread.stacks.empty(); });
  std::ranges::stable_sort(threads, std::greater<>(), &Thread::total);

  NamedStacks stacks(catalog);
  file.write(fmt::format(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"footfall","name":{},"profiles":[)",
      json_string(title)));
  for (const Thread& thread : threads) {
    const SampledThread& who = catalog.threads()[thread.id];
    file.write(fmt::format(
        R"({}{{"type":"sampled","name":{},"unit":"{}","startValue":0,"endValue":{},"weights":[{}],"samples":[)",
        &thread != threads.data() ? ",\n" : "\n",
        json_string(fmt::format("{} (pid {}, tid {})", who.name, who.pid, who.tid)),
        weights.event.unit == "ns" ? "nanoseconds" : "none", thread.total,
        fmt::join(thread.weights, ",")));
    for (size_t i = 0; i < thread.stacks.size(); ++i)
      file.write(fmt::format("{}[{}]", i > 0 ? "," : "",
                             fmt::join(stacks.frames_of(thread.stacks[i]), ",")));
    file.write("]}");
  }
  file.write("],\n\"shared\":{\"frames\":[");
  for (const NamedStacks::Frame& frame : stacks.frames) {
    file.write(fmt::format(R"({}{{"name":{}{}}})", &frame != stacks.frames.data() ? ",\n" : "\n",
                           json_string(frame.name),
                           frame.file.empty() ? "" : ",\"file\":" + json_string(frame.file)));
  }
  file.write("]}}\n");
}

}  // namespace footfall
