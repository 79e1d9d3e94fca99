// Follows one block up a call stack, to the user's line that keeps it and the variable that holds
// it. docs/data.md has the rules.
#pragma once

#include "model/allocation_sites.h"
#include "naming/type_evidence.h"

namespace footfall::naming {

class SiteSearch {
 public:
  SiteSearch(Catalog& catalog, TypeReader& types, Delivery delivery);

  // What the next call's trace is to start from.
  const std::optional<Handover>& handover() const { return handover_; }

  // Takes the next frame outwards. Returns whether a further one could tell more.
  bool add(const Frame& frame, const CallTrace& trace, ModuleCode& code);
  // For a frame whose code cannot be read.
  bool add_unread(const Frame& frame, bool is_library);

  AllocationSite finish();

 private:
  bool is_wrapper(const CallTrace& trace, size_t scope) const;
  std::optional<Handover> handed_on(const CallTrace& trace) const;
  void pass_wrapper(const CallTrace& trace, size_t scope);
  void take_site(const Frame& frame, const CallTrace& trace, size_t scope);
  void take_variable(const CallTrace& trace, size_t scope);
  bool take_container(const CallTrace::Owner& owner);
  void find_owner(const std::string& name, const CallTrace& trace, ModuleCode& code);
  void take_callers_name(const CallTrace& trace);

  Catalog& catalog_;
  TypeReader& types_;
  std::optional<Handover> handover_;
  bool is_in_container_ = false;   // The library keeps the block, for one of its objects.
  bool is_named_by_user_ = false;  // --alloc-fn has named a function that seemed to keep it.
  ContainerReader container_;
  // Where the last function that was passed has got the library's object, and its name if only that
  // can show that it is a member.
  std::optional<ArgumentPlace> owner_;
  std::string unread_member_;
  TypeEvidence evidence_{types_};

  std::optional<Frame> site_;
  Frame fallback_;  // the user's last frame, in case only the runtime is further out
  DataLabel label_;
  TypeDie variable_type_;
  std::optional<ArgumentPlace> asked_;  // The caller may have a better name for this.
  int askings_ = 0;
  std::string (*spelled_)(std::string) = nullptr;  // for a language that differs from C
};

}  // namespace footfall::naming
