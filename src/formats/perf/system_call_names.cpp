#include "formats/perf/system_call_names.h"

#include <seccomp.h>

#include <cstdlib>
#include <memory>

namespace footfall::perf {

namespace {

constexpr uint32_t kNoTable = 0;

uint32_t table_of(const std::string& architecture) {
  if (architecture.starts_with('i') && architecture.ends_with("86")) return SCMP_ARCH_X86;
  if (architecture == "arm64") return SCMP_ARCH_AARCH64;
  if (architecture.starts_with("armv")) return SCMP_ARCH_ARM;
  return seccomp_arch_resolve_name(architecture.c_str());
}

}  // namespace

SystemCallNames::SystemCallNames(const std::string& architecture)
    : table_(table_of(architecture)) {}

const std::string& SystemCallNames::of(int32_t number) {
  const auto [found, is_new] = names_.try_emplace(number);
  if (!is_new) return found->second;
  // libseccomp gives negative numbers to the calls that an architecture lacks.
  const std::unique_ptr<char, void (*)(void*)> name(
      table_ != kNoTable && number >= 0 ? seccomp_syscall_resolve_num_arch(table_, number)
                                        : nullptr,
      std::free);
  return found->second = name ? name.get() : "syscall " + std::to_string(number);
}

}  // namespace footfall::perf
