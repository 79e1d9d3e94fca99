#include "timeline/code_names.h"

#include <fmt/format.h>

#include "base/text.h"

namespace footfall {

void CodeNames::add(Process process, const TimelineEvent& event) {
  AddressSpace& space = spaces_[process];
  space.known.clear();
  if (event.kind == TimelineEvent::Kind::kCode) {
    space.files.erase(
        space.files.lower_bound(event.address),
        space.files.lower_bound(std::max(event.address + event.bytes, event.address)));
    space.files[event.address] = {event.bytes, event.is_relocated, {std::string(event.text)}};
  } else if (const auto file = space.files.find(event.address); file != space.files.end()) {
    file->second.binary.build_id = event.text;
  }
}

void CodeNames::fork(Process child, Process parent) {
  if (child == parent) return;
  spaces_.erase(child);
  if (const auto found = spaces_.find(parent); found != spaces_.end())
    spaces_[child].files = found->second.files;
}

Function CodeNames::look_up(const AddressSpace& space, uint64_t address) {
  const auto after = space.files.upper_bound(address);
  if (after == space.files.begin() ||
      address - std::prev(after)->first >= std::prev(after)->second.bytes) {
    std::string name = find_({}, address);
    has_unplaced_code_ |= name.empty();
    return {name.empty() ? fmt::format("{:#x}", address) : std::move(name), "", ""};
  }
  const auto& [start, file] = *std::prev(after);
  if (file.is_relocated) address -= start;
  std::string name = find_(file.binary, address);
  if (name.empty()) name = fmt::format("[{:#x} in {}]", address, base_name(file.binary.path));
  return {std::move(name), file.binary.path, ""};
}

uint32_t CodeNames::number_of(Process process, const TimelineEvent& call) {
  AddressSpace& space = spaces_[process];
  const auto [known, is_new] = space.known.try_emplace(call.address);
  if (!is_new) return known->second;
  const Function function = call.text.empty()
                                ? look_up(space, call.address)
                                : Function{std::string(call.text), std::string(call.detail), ""};
  const auto [found, added] =
      numbers_.try_emplace({function.name, function.module}, functions_.size());
  if (added) functions_.push_back(function);
  return known->second = found->second;
}

}  // namespace footfall
