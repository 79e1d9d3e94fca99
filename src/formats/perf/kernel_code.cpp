#include "formats/perf/kernel_code.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "symbols/binary_finder.h"

namespace footfall {

namespace {

// In a mapping's path, this is followed by a symbol whose address is the mapping's offset.
constexpr std::string_view kKernelPath = "[kernel.kallsyms]";
constexpr const char* kOwnNames = "/proc/kallsyms";

}  // namespace

bool is_of_this_machine(const perf::Header& header) {
  utsname system{};
  ::uname(&system);
  return header.host == system.nodename && header.kernel_release == system.release;
}

KernelCode::KernelCode(const perf::Header& header, bool is_live, Losses& losses)
    : header_(header),
      is_live_(is_live),
      losses_(losses),
      load_own_names_([] { return std::make_unique<KernelNames>(kOwnNames); }),
      own_names_(load_own_names_.get_future()) {}

void KernelCode::map(const perf::Mapping& mapping) {
  if (mapping.binary.path.starts_with(kKernelPath)) {
    kernel_ = mapping;
    if (!loader_ && !has_sought_names_ && is_this_machines() &&
        !std::ranges::all_of(header_.events(), &perf::Event::excludes_kernel)) {
      loader_.emplace(pool_, std::ref(load_own_names_)).offer();
    }
  } else {
    modules_[mapping.start + mapping.bytes] = mapping;
  }
}

std::string KernelCode::build_id() const {
  const auto recorded = header_.build_ids.find(kKernelPath);
  if (recorded != header_.build_ids.end()) return recorded->second;
  return kernel_ ? kernel_->binary.build_id : "";
}

bool KernelCode::is_this_machines() const {
  return is_live_ || (build_id().empty() ? is_of_this_machine(header_)
                                         : is_same_build(build_id(), build_id_of_kernel()));
}

void KernelCode::load_names() {
  const bool is_this_one = is_this_machines();
  loader_.reset();
  names_ = is_this_one && own_names_.wait_for(std::chrono::seconds(0)) == std::future_status::ready
               ? own_names_.get()
               : std::make_unique<KernelNames>(
                     is_this_one ? kOwnNames : BinaryFinder::in_perf_cache(build_id(), "kallsyms"));
  const KernelNames& names = *names_;
  const uint64_t reference =
      kernel_ ? names.address_of(kernel_->binary.path.substr(kKernelPath.size())) : 0;
  if (kernel_) shift_ = reference - kernel_->offset;
  if (!names.empty() && (is_live_ || (reference != 0 && kernel_ && kernel_->offset != 0))) return;
  names_.reset();
  losses_.add_once(
      "unnamed-code",
      is_this_one
          ? "the kernel's code has no names, since its addresses were hidden "
            "from this user; run sudo sysctl kernel.kptr_restrict=0"
          : "the kernel's code has no names, since nothing shows that it is this machine's");
}

Function KernelCode::function_at(uint64_t address) {
  if (!std::exchange(has_sought_names_, true)) load_names();
  std::string module(kKernelModule);
  const auto holder = modules_.upper_bound(address);
  const bool is_in_module = holder != modules_.end() && holder->second.start <= address;
  if (is_in_module) {
    std::string name(base_name(holder->second.binary.path));
    std::ranges::replace(name, '-', '_');
    module = name.starts_with('[') ? name : "[" + name.substr(0, name.find(".ko")) + "]";
  }
  // Modules move with each boot, so their symbols are usable only if the kernel has not moved.
  const KernelNames::Symbol* symbol =
      names_ && (shift_ == 0 || !is_in_module) ? names_->find(address + shift_) : nullptr;
  if (symbol == nullptr) return {"", module, ""};
  if (is_live_ && !symbol->module.empty()) module = symbol->module;
  const bool is_right = (symbol->module.empty() ? kKernelModule : symbol->module) == module;
  return {is_right ? std::string(symbol->name) : "", module, ""};
}

}  // namespace footfall
