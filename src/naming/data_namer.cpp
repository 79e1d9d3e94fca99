#include "naming/data_namer.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include "naming/access_types.h"
#include "naming/site_search.h"

namespace footfall {

namespace {

constexpr size_t kMostFollowedFrames = 48;
constexpr size_t kMostKnownStacks = 1 << 20;

}  // namespace

struct DataNamer::State {
  struct Call {
    Module* module;
    uint64_t return_address;  // the module's own
  };
  // The stacks that have been searched form a tree, from the allocator outwards. A leaf has a site.
  using Step = std::tuple<uint32_t, FunctionId, uint64_t>;

  explicit State(Catalog& names) : catalog(names), origins(names) {}

  naming::ModuleCode& code_of(Module& module) {
    return modules.try_emplace(&module, catalog, module).first->second;
  }

  // Returns whether the search goes on.
  bool add_frame(naming::SiteSearch& search, const Frame& frame) {
    using enum CodeOrigins::Origin;
    const CodeOrigins::Origin origin = origins.of({frame.caller, frame.line});
    const auto call = calls.find({frame.caller, frame.return_address});
    if (call == calls.end() || frame.is_signal) return search.add_unread(frame, origin == kLibrary);
    const auto [module, address] = call->second;
    // In a file that has lines, code without any has been linked in from a library.
    const bool is_linked_in = frame.line == SourceLineId{} && module->has_lines();
    if (is_linked_in && origin == kWithoutLines && !first_without_lines)
      first_without_lines = frame;
    const bool is_runtime = is_linked_in || is_runtime_function(catalog.function(frame.caller)) ||
                            (origin == kLibrary && module->unit_at(address - 1) == nullptr);
    naming::ModuleCode& code = code_of(*module);
    const naming::CallTrace& trace = code.trace(types, address, is_runtime, search.handover());
    if (origin == kLibrary && trace.scopes().back().file == nullptr && !is_runtime)
      return search.add_unread(frame, true);
    return search.add(frame, trace, code);
  }

  Search search(std::span<const Frame> frames, Delivery delivery) {
    if (steps.size() > kMostKnownStacks) {
      steps.clear();
      sites.resize(2);
    }
    naming::SiteSearch search(catalog, types, delivery);
    first_without_lines.reset();
    uint32_t node = static_cast<uint32_t>(delivery) % 2;
    size_t depth = 0;
    for (;; ++depth) {
      const Frame frame = depth < frames.size() ? frames[frames.size() - 1 - depth] : Frame{};
      node =
          steps.try_emplace({node, frame.caller, frame.return_address}, sites.size()).first->second;
      if (node == sites.size()) sites.emplace_back();
      if (depth == frames.size() || depth == kMostFollowedFrames || !add_frame(search, frame))
        break;
    }
    AllocationSite site = search.finish();
    if (site.caller.return_address == 0 && first_without_lines) {
      site.caller = {.return_address = first_without_lines->return_address,
                     .caller = first_without_lines->caller};
    }
    return {sites[node].emplace(site), depth + 1};
  }

  Catalog& catalog;
  CodeOrigins origins;
  naming::TypeReader types;
  std::map<Module*, naming::ModuleCode> modules;
  boost::unordered_flat_map<std::pair<FunctionId, uint64_t>, Call>
      calls;  // by where they return to
  boost::unordered_flat_map<Step, uint32_t> steps;
  std::vector<std::optional<AllocationSite>> sites{
      2};  // by node; there is a root for each delivery
  std::optional<Frame> first_without_lines;
  std::map<const naming::StaticVariables*, std::vector<std::pair<uint64_t, LabelId>>>
      static_variables;
  boost::unordered_flat_map<void*, LabelId> accessed_types;  // by the address of a type's entry
};

DataNamer::DataNamer(Catalog& catalog) : state_(std::make_unique<State>(catalog)) {
  catalog.namer = this;
}

DataNamer::~DataNamer() { state_->catalog.namer = nullptr; }

void DataNamer::note_call(const Block& block, Module& module, uint64_t address) {
  state_->calls[{block.function, block.address + block.code.size()}] = {
      &module, address + block.code.size()};
}

void DataNamer::note_call(const Frame& call, Module& module, uint64_t address) {
  state_->calls[{call.caller, call.return_address}] = {&module, address};
}

AllocationSite DataNamer::site_of(std::span<const Frame> frames, Delivery delivery) {
  return search(frames, delivery).site;
}

DataNamer::Search DataNamer::search(std::span<const Frame> frames, Delivery delivery) {
  uint32_t node = static_cast<uint32_t>(delivery) % 2;
  for (size_t left = frames.size();; --left) {
    const auto step = state_->steps.find(
        left > 0 ? State::Step{node, frames[left - 1].caller, frames[left - 1].return_address}
                 : State::Step{node, FunctionId{}, 0});
    if (step == state_->steps.end()) break;
    node = step->second;
    if (const std::optional<AllocationSite>& site = state_->sites[node])
      return {*site, frames.size() - left + 1};
    if (left == 0) break;
  }
  return state_->search(frames, delivery);
}

LabelId DataNamer::type_accessed_at(Module& module, uint64_t address) {
  const naming::TypeDie type =
      naming::type_accessed_at(state_->code_of(module), state_->types, address);
  if (!type) return {};
  const auto [found, is_new] = state_->accessed_types.try_emplace(type->addr);
  if (!is_new) return found->second;
  DataLabel label;
  state_->types.describe(type, label);
  if (label.type.size == 0) return {};
  label.type = {label.type.name, label.type.size, label.type.alignment};
  return found->second = state_->catalog.intern(label);
}

const std::vector<std::pair<uint64_t, LabelId>>& DataNamer::static_variables(Module& module,
                                                                             DebugUnit& unit) {
  const naming::StaticVariables& variables = state_->code_of(module).static_variables_of(unit);
  const auto [found, is_new] = state_->static_variables.try_emplace(&variables);
  if (!is_new) return found->second;
  for (const auto& [address, die] : variables) {
    DataLabel label{std::string(text_of(die))};
    // An array that Fortran allocates has only its descriptor here.
    const naming::TypeDie type = naming::element_of(naming::type_of(die));
    if (const naming::TypeDie plain = naming::peeled(type);
        plain && tag_of(*plain) != DW_TAG_array_type)
      state_->types.describe(type, label);
    if (label.type.size == 0) continue;
    label.extent = label.type.has_flexible_member() ? Extent::kFirst : Extent::kArray;
    found->second.emplace_back(address, state_->catalog.intern(label));
  }
  return found->second;
}

}  // namespace footfall
