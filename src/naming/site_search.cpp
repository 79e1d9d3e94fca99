#include "naming/site_search.h"

#include <algorithm>

#include "model/function_name.h"
#include "symbols/symbol_table.h"

namespace footfall::naming {

namespace {

constexpr int kMostAskedCallers = 4;

bool is_void(const TypeDie& type) { return !peeled(type); }

std::string function_name_of(const DebugUnit::Scope& scope) {
  const std::string_view name = scope.function ? symbol_name_of(*scope.function) : "";
  return name.empty() ? "" : demangle(name.data());
}

bool has_void_pointer_parameter(const Dwarf_Die& function) {
  bool has_one = false;
  for_each_child(function, [&](const Dwarf_Die& die) {
    const TypeDie type =
        tag_of(die) == DW_TAG_formal_parameter ? peeled(type_of(die)) : std::nullopt;
    const TypeDie target = is_pointer(type) ? peeled(type_of(type)) : std::nullopt;
    has_one |= is_pointer(target) && is_void(type_of(target));
  });
  return has_one;
}

// The compiler may give a clone other parameters.
bool has_own_parameters(std::string_view name) {
  return name.find(".isra") == name.npos && name.find(".constprop") == name.npos;
}

std::string in_fortran(std::string name) {
  std::erase_if(name, [](char letter) {
    return std::string_view("*-[]").find(letter) != std::string_view::npos;
  });
  std::ranges::replace_if(
      name, [](char letter) { return letter == '.' || letter == '>'; }, '%');
  return name;
}

// Rust follows references by itself, and numbers the fields of a tuple.
std::string in_rust(std::string name) {
  std::erase(name, '*');
  for (const std::string_view step : {"->", ".__"}) {
    for (size_t at = 0; (at = name.find(step, at)) != name.npos; ++at)
      name.replace(at, step.size(), ".");
  }
  return name;
}

// Rust's library passes a new buffer outwards within structs, such as a Result and then a Vec.
std::optional<Handover> handed_on_in_struct(const CallTrace& trace) {
  if (!trace.is_rust() || trace.is_users(trace.scopes().size() - 1)) return std::nullopt;
  for (const Binding& binding : trace.bindings) {
    if (binding.argument && binding.displacement == Displacement{})
      return Handover{binding.argument};
  }
  return std::nullopt;
}

bool is_member_of(std::string_view function, const TypeDie& named) {
  const TypeDie type = peeled(named);
  const std::string_view name = type ? text_of(*type) : "";
  const std::string scope = std::string(name.substr(0, name.find('<'))) + "::";
  return without_template_arguments(without_parameters(function)).find(scope) != std::string::npos;
}

// The pointer that is nearest to the block's start names it. A typed one says more than a void one.
const Binding* best_binding(const CallTrace& trace, size_t first_scope, size_t last_scope) {
  const auto rank = [](const Binding& one) {
    return std::tuple(!one.place, one.place && is_pointer(one.place->type) && is_void(one.pointee),
                      one.displacement.before + one.displacement.after);
  };
  const Binding* best = nullptr;
  for (const Binding& binding : trace.bindings) {
    if (binding.scope >= first_scope && binding.scope <= last_scope &&
        (best == nullptr || rank(binding) < rank(*best)))
      best = &binding;
  }
  return best;
}

}  // namespace

SiteSearch::SiteSearch(Catalog& catalog, TypeReader& types, Delivery delivery)
    : catalog_(catalog), types_(types), handover_(Handover{}) {
  if (delivery == Delivery::kThroughFirstArgument) handover_->through.emplace();
}

// A void function may leave the block in the register for results by chance.
std::optional<Handover> SiteSearch::handed_on(const CallTrace& trace) const {
  const TypeDie function = trace.scopes().back().function;
  if (trace.returned && !trace.is_carved &&
      (function ? size_of(type_of(function)) >= 8 : !trace.is_kept))
    return trace.returned;
  for (const Binding& binding : trace.bindings) {
    if (binding.argument && binding.place && binding.place->name.starts_with('*') &&
        is_pointer(binding.place->type))
      return Handover{binding.argument, binding.displacement};
  }
  return std::nullopt;
}

bool SiteSearch::is_wrapper(const CallTrace& trace, size_t scope) const {
  const auto& [function, file, line, is_inlined] = trace.scopes()[scope];
  if (!handover_ || is_in_container_) return false;
  const TypeDie result = type_of(function);
  if (!is_inlined)
    return handed_on(trace) && (trace.is_users(scope) || !function || is_pointer(result));

  // An inlined function has no return, so what the code around it gets must tell.
  const Binding* const own = best_binding(trace, scope, scope);
  if (own != nullptr && own->place && own->place->name.starts_with('*')) return true;
  if (!is_pointer(result)) {
    const auto is_void_pointer = [](const Binding& one) {
      return one.place && is_pointer(one.place->type) && is_void(one.pointee);
    };
    // It has stored the block through a parameter, which leads to its caller's variable.
    return has_void_pointer_parameter(*function) &&
           std::ranges::none_of(trace.bindings, [&](const Binding& one) {
             return one.scope == scope && one.is_kept && !is_void_pointer(one);
           });
  }
  const TypeDie pointee = type_of(peeled(result));
  if (!trace.is_users(scope)) return true;
  if (trace.freeing_scope <= scope && trace.freeing_scope &&
      best_binding(trace, scope + 1, SIZE_MAX) == nullptr)
    return false;
  if (own != nullptr && !is_void(own->pointee) && size_of(own->pointee) > 1 && !is_void(pointee))
    return types_.are_same(element_of(own->pointee), element_of(pointee)) ||
           types_.begins_with(own->pointee, pointee);
  return best_binding(trace, scope + 1, SIZE_MAX) != nullptr || handed_on(trace) ||
         std::ranges::none_of(
             trace.bindings, [&](const Binding& one) { return one.scope <= scope && one.is_kept; });
}

void SiteSearch::pass_wrapper(const CallTrace& trace, size_t scope) {
  const auto& [function, file, line, is_inlined] = trace.scopes()[scope];
  const Binding* const own = best_binding(trace, scope, scope);
  const TypeDie result = type_of(function);
  const std::optional<Handover> out = is_inlined ? handover_ : handed_on(trace);
  // What a wrapper of any type keeps in the block is its own header.
  if (!function || (is_pointer(result) && is_void(type_of(peeled(result)))))
    return evidence_.forget();
  if (own != nullptr) {
    evidence_.add_pointer(own->pointee, own->displacement);
    evidence_.add_uses(trace, scope);
  }
  // Only a real return shows which address an inlined function gives.
  const bool is_at_known_place = !is_inlined || own == nullptr;
  if (is_pointer(result) && is_at_known_place && out && !out->through && out->displacement)
    evidence_.add_pointer(type_of(peeled(result)), *out->displacement);
}

bool SiteSearch::take_container(const CallTrace::Owner& owner) {
  if (!owner.place || !types_.is_library_class(owner.place->type)) return false;
  label_.variable = owner.place->name;
  variable_type_ = owner.place->type;
  asked_ = owner.argument;
  return true;
}

void SiteSearch::take_variable(const CallTrace& trace, size_t scope) {
  if (is_in_container_ && scope > 0 && take_container(trace.object_of(scope - 1))) return;
  if (is_in_container_ && owner_) {
    const CallTrace::Owner owner = trace.owner_in(*owner_);
    if (owner.place &&
        (unread_member_.empty() || is_member_of(unread_member_, owner.place->type)) &&
        take_container(owner))
      return;
  }
  // The stores of the library's inlined code, and of wrappers, are for the site too.
  const Binding* binding = best_binding(trace, scope, is_in_container_ ? SIZE_MAX : scope);
  for (const Binding& other : trace.bindings) {
    const bool is_for_site =
        other.is_kept || (other.scope < scope ? !trace.is_users(other.scope)
                                              : is_in_container_ || binding == nullptr);
    if ((binding == nullptr || !binding->place) && other.place &&
        (is_for_site || other.scope > scope))
      binding = &other;
  }
  if (binding == nullptr) return;
  asked_ = binding->argument;
  if (!binding->place || (is_in_container_ && is_pointer(binding->place->type) &&
                          !is_void(binding->pointee) && container_.elements()))
    return;
  label_.variable = binding->place->name;
  variable_type_ = binding->place->type;
  evidence_.add_pointer(binding->pointee, binding->displacement);
}

void SiteSearch::take_site(const Frame& frame, const CallTrace& trace, size_t scope) {
  const std::vector<DebugUnit::Scope>& scopes = trace.scopes();
  const auto line_of = [](const DebugUnit::Scope& one) {
    return one.file != nullptr ? SourceLine{*one.file, one.line} : SourceLine{};
  };
  site_ = {.return_address = frame.return_address, .caller = frame.caller, .line = frame.line};
  if (scopes[scope].file != nullptr && scopes[scope].line != 0)
    site_->line = catalog_.intern(line_of(scopes[scope]));
  for (size_t inner = scope; inner + 1 < scopes.size(); ++inner) {
    const SourceLine line = line_of(scopes[inner + 1]);
    label_.inlined_calls.push_back({function_name_of(scopes[inner]), line.file, line.line});
  }
  // A call with no line stands for several that the compiler has merged.
  if (scopes[scope].line == 0) return;
  take_variable(trace, scope);
  evidence_.add_uses(trace, scope);
  spelled_ = trace.is_fortran() ? in_fortran : trace.is_rust() ? in_rust : nullptr;
}

// A tail call may have come between, so the caller's name is taken only if its type agrees.
void SiteSearch::take_callers_name(const CallTrace& trace) {
  const CallTrace::Owner owner = trace.owner_in(*asked_);
  const bool agrees =
      owner.place && (variable_type_ ? types_.are_same(owner.place->type, variable_type_)
                                     : types_.is_library_class(owner.place->type));
  if (agrees && owner.place->name != "*this") label_.variable = owner.place->name;
  asked_ =
      (agrees || !owner.place) && ++askings_ < kMostAskedCallers ? owner.argument : std::nullopt;
}

// A function that returns a class allocates for that, and any other member function for its object.
void SiteSearch::find_owner(const std::string& name, const CallTrace& trace, ModuleCode& code) {
  const TypeDie function = trace.scopes().back().function;
  const LocalVariable* const pointer =
      function ? code.variables_of(*function).object_pointer() : nullptr;
  const bool changes_self =
      pointer != nullptr && text_of(pointer->type().value_or(*function)).starts_with("&mut");
  const bool makes_result = is_struct(type_of(function)) && !changes_self;
  unread_member_ = function ? "" : name;
  owner_ = pointer != nullptr ? trace.object_of(trace.scopes().size() - 1).argument : std::nullopt;
  const bool may_be_first = !function || makes_result || (pointer != nullptr && !owner_);
  if (may_be_first && has_own_parameters(name) && (!owner_ || owner_->argument != kRdi))
    owner_.emplace();
}

bool SiteSearch::add(const Frame& frame, const CallTrace& trace, ModuleCode& code) {
  const std::string& name = catalog_.function(frame.caller).name;
  const std::vector<DebugUnit::Scope>& scopes = trace.scopes();
  site_ ? take_callers_name(trace) : evidence_.add_size(trace);
  for (size_t scope = 0; !site_ && scope < scopes.size(); ++scope) {
    const bool is_users = trace.is_users(scope);
    if (!is_users) container_.add(trace, scope, code);
    if (is_users)
      fallback_ = {
          .return_address = frame.return_address, .caller = frame.caller, .line = frame.line};
    const bool is_named =
        is_users && !catalog_.wrappers.empty() &&
        is_named_wrapper(catalog_,
                         scopes[scope].is_inlined ? function_name_of(scopes[scope]) : name);
    if (is_wrapper(trace, scope)) {
      pass_wrapper(trace, scope);
    } else if (!is_users) {
      is_in_container_ = true;
      evidence_.forget();
    } else if (is_named) {
      is_named_by_user_ = true;
    } else {
      take_site(frame, trace, scope);
    }
  }
  if (site_) {
    handover_.reset();
    return asked_.has_value();
  }
  find_owner(name, trace, code);
  handover_ = handed_on(trace);
  if (!handover_ && is_in_container_) handover_ = handed_on_in_struct(trace);
  if (!handover_ && is_named_by_user_ && !is_in_container_) handover_.emplace();
  return true;
}

bool SiteSearch::add_unread(const Frame& frame, bool is_library) {
  if (site_) return false;
  handover_.reset();
  owner_.reset();
  if (is_library || is_named_wrapper(catalog_, catalog_.function(frame.caller).name)) return true;
  site_ = {.return_address = frame.return_address, .caller = frame.caller, .line = frame.line};
  return false;
}

AllocationSite SiteSearch::finish() {
  if (!site_) return {fallback_};
  if (const std::optional<Elements> elements =
          container_.elements() || is_named_by_user_ ? container_.elements() : evidence_.elements();
      elements && elements->type) {
    types_.describe(elements->type, label_);
    label_.start = elements->start;
    label_.extent = label_.type.size == 0 ? Extent::kNone
                    : label_.type.has_flexible_member() && elements->extent != Extent::kNone
                        ? Extent::kFirst
                        : elements->extent;
  }
  if (label_.variable == "this" || label_.variable == "*this") label_.variable.clear();
  if (spelled_ != nullptr) label_.variable = spelled_(label_.variable);
  return {*site_, catalog_.intern(label_)};
}

}  // namespace footfall::naming
