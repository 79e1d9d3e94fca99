#include "memory/findings/messages.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

constexpr size_t kLinesListed = 5;
constexpr size_t kInstructionsListed = 3;

constexpr size_t kFieldsListed = 6;

std::string heap_in_words(const ObjectReport& object) {
  const ObjectName& identity = object.identity;
  const std::string site =
      short_place({identity.name, identity.module, identity.file, identity.line, identity.offset});
  if (!object.variable.empty()) return fmt::format("'{}' (allocated at {})", object.variable, site);
  if (identity.block != 0)
    return fmt::format("the {} allocated at {}", block_in_words(identity), site);
  return fmt::format("the {}{} allocated at {}", object.size.is_one_block ? "block" : "blocks",
                     object.type.empty() ? "" : " of " + brief_type_name(object.type), site);
}

std::string object_in_words(const ObjectReport& object) {
  const ObjectName& identity = object.identity;
  if (identity.has_no_site() && !object.type.empty())
    return fmt::format("the blocks of {} that have no site", brief_type_name(object.type));
  if (identity.name.starts_with(kFoundMappingPrefix)) {
    const std::string address = identity.name.substr(kFoundMappingPrefix.size());
    return "the memory mapped at " + address.substr(0, address.find(']'));
  }
  switch (identity.kind) {
    case ObjectKind::kHeap:
      if (identity.module.empty())
        return identity.name == kAllocatorObjectName ? "the allocator's own memory" : "the heap";
      return heap_in_words(object);
    case ObjectKind::kGlobal:
      if (!identity.name.starts_with('[')) return "the global " + brief_name(identity.name);
      return fmt::format("static data in {}", base_name(identity.module));
    case ObjectKind::kStack:
      return identity.name == "main thread" ? "the stack" : "the stack of " + identity.name;
    case ObjectKind::kMapping:
      return identity.name.starts_with('[')
                 ? "mapped memory"
                 : fmt::format("the mapping of {}", base_name(identity.name));
    default:
      return "memory";
  }
}

bool has_source_line(const Finding::Part& part) { return !part.place.file.empty(); }

class MessageBuilder {
 public:
  MessageBuilder(const Fault& fault, const MemoryReport& memory,
                 const std::vector<ObjectReport>& objects, const UserCallerFinder& callers)
      : fault_(fault),
        memory_(memory),
        objects_(objects),
        callers_(callers),
        cache_(memory.caches[fault.level].shape),
        is_one_of_several_(memory.processes.size() > 1) {}

  std::string message() const { return process() + evidence_and_remedy() + other_processes(); }

 private:
  std::string evidence_and_remedy() const {
    switch (fault_.kind) {
      case FindingKind::kLargeStride:
        if (!fault_.what_if.empty()) return low_line_use();
        return fmt::format(
            "{} walks {}, and uses {} of each line that it fetches. {} {}{}", code(), walks(),
            line_use(), share(),
            fault_.fetches_lines_again
                ? "Swap the loops, so that the inner one goes along memory, or work in tiles."
                : "Swap the loops if it is a matrix, or keep the values that it needs side by "
                  "side.",
            fault_.has_conflicts
                ? fmt::format(" Padding each row by {} bytes would avoid some of the misses.",
                              memory_.cache_line_bytes)
                : "");
      case FindingKind::kLowLineUse:
        return low_line_use();
      case FindingKind::kPointerChasing:
        return fmt::format(
            "{} follows a chain of links through {}, so each miss must wait for the one before. {} "
            "Keep the items in an array, or allocate them in the order that they are visited.{}",
            code(), data(), share(), hot_fields());
      case FindingKind::kConflictMisses:
        return conflict();
      case FindingKind::kFalseSharing:
        return sharing();
      case FindingKind::kBandwidth:
        return bandwidth() + hot_fields();
      case FindingKind::kTlbReach:
        return tlb_reach();
      case FindingKind::kAllocationChurn:
        return churn();
      default:
        return capacity() + hot_fields();
    }
  }

  std::string fields() const {
    const std::span<const std::string> all = fault_.fields;
    if (all.size() == 1) return all[0];
    const size_t listed = std::min(all.size() - 1, kFieldsListed);
    return fmt::format(
        "{} and {}", fmt::join(all.first(listed), ", "),
        listed + 1 == all.size() ? all.back() : counted(all.size() - listed, "other field"));
  }

  std::string hot_fields() const {
    if (fault_.fields.empty()) return "";
    const bool is_one = fault_.fields.size() == 1;
    const std::string remedy = fault_.what_if.empty() ? "."
                               : fault_.what_if.starts_with("split")
                                   ? fmt::format(": move {} to an array of {} own.",
                                                 is_one ? "it" : "them", is_one ? "its" : "their")
                                   : ": put them side by side.";
    return fmt::format(" It needs only {}, {} of the {} bytes of each {}{}", fields(),
                       with_commas(fault_.field_bytes), with_commas(fault_.type_bytes),
                       fault_.type_name, remedy);
  }

  std::string low_line_use() const {
    return fmt::format(
        "{} walks {}, and uses only {} of each line that it fetches. {}{}{}", code(), walks(),
        line_use(), share(), hot_fields(),
        fault_.what_if.empty()
            ? " Move the fields that it needs into arrays of their own, or split off the rest."
            : "");
  }

  std::string contending_fields() const {
    if (fault_.fields.empty()) return "";
    if (fault_.fields.size() == 2)
      return fmt::format(" The fields {} of {} share a line.", fields(), fault_.type_name);
    return fmt::format(" Each uses the field {} of its own {}, which takes only {}.", fields(),
                       fault_.type_name, counted(fault_.type_bytes, "byte"));
  }

  std::string bandwidth() const {
    const size_t supplier = fault_.level + 1;
    return fmt::format(
        "{} walks {} in sequential order, which the prefetcher follows, but waits for {} to "
        "deliver {}. {} The order is good, so move fewer bytes: use smaller types, merge passes, "
        "or work in blocks that fit the {}.",
        code(), data(),
        supplier < memory_.caches.size() ? "the " + memory_.caches[supplier].shape.name : "memory",
        short_bytes(fault_.level_misses * memory_.cache_line_bytes), share(), cache_.name);
  }

  // Bursts touch only a part of what the run does, so the objects' sizes stand in for that.
  bool has_extent_by_size() const {
    return memory_.bursts && std::ranges::all_of(fault_.objects, [this](size_t object) {
             return objects_[object].size.peak_bytes > 0;
           });
  }
  uint64_t extent() const {
    if (!has_extent_by_size()) return fault_.footprint_lines * memory_.cache_line_bytes;
    uint64_t bytes = 0;
    for (const size_t object : fault_.objects) bytes += objects_[object].size.peak_bytes;
    return bytes;
  }
  std::string extent_in_words() const {
    return short_bytes(extent()) + (has_extent_by_size() ? " in size"
                                    : memory_.bursts     ? " touched in the bursts"
                                                         : " touched");
  }

  std::string tlb_reach() const {
    return fmt::format(
        "{} jumps about in {} ({}), which spans more pages than the {} that the TLB holds. That "
        "causes {} page walks. Use huge pages: align the memory to 2 MiB, and call "
        "madvise(MADV_HUGEPAGE) before touching it. For malloc, "
        "GLIBC_TUNABLES=glibc.malloc.hugetlb=1 does so.",
        code(), data(), extent_in_words(), with_commas(memory_.tlb_shape.entries),
        short_count(fault_.events));
  }

  std::string churn() const {
    return fmt::format(
        "{} gives memory back to the kernel and takes it again, so {} pages fault in again, most "
        "of all in {}, at {}. Allocate once and reuse the memory, or let malloc keep it: "
        "mallopt(M_TRIM_THRESHOLD, -1) and mallopt(M_MMAP_MAX, 0).",
        sentence_start("The program"), short_count(fault_.events),
        object_in_words(objects_[fault_.object]), place_in_words(fault_.parts[0]));
  }

  std::string conflict() const {
    uint64_t period = cache_.size_bytes / cache_.ways;
    for (const uint64_t stride : fault_.strides) {
      if (stride % memory_.cache_line_bytes == 0)
        period = std::min(period, uint64_t{1} << std::countr_zero(stride));
    }
    return fmt::format(
        "{} uses {} at addresses that crowd into a few sets of a cache that has room for them. {} "
        "Pad each row or array by {} bytes, so that they are not a multiple of {} apart{}.",
        code(), fault_.strides.empty() ? data() : walks() + ",", share(), memory_.cache_line_bytes,
        short_bytes(period),
        fault_.is_irregular ? "; for a search, avoid a length that is a power of two"
        : fault_.fetches_lines_again && !fault_.strides.empty() ? ", or swap the loops"
                                                                : "");
  }

  // A capacity fault belongs to an object, so it may be spread over many places.
  std::string capacity() const {
    const bool is_spread = fault_.parts.size() > 1;
    std::string text =
        fmt::format("{} comes back to {} ({}) only after it has left the {} {}. {}",
                    is_spread ? sentence_start("The code") : code(), data(), extent_in_words(),
                    short_bytes(cache_.size_bytes), cache_.name, share());
    if (fault_.enough_lines > 0) {
      // The miss curve is that of all the threads together.
      text += fmt::format(" A {}cache of {} would avoid most of these misses.",
                          memory_.processes[fault_.process].threads > 1 ? "shared " : "",
                          short_bytes(fault_.enough_lines * memory_.cache_line_bytes));
    }
    if (extent() <= cache_.size_bytes) {
      return text +
             " The data would fit by itself: bring its uses closer together, or touch less other "
             "data between them.";
    }
    return text +
           (fault_.is_irregular
                ? " Most of these accesses follow no regular order: make the data smaller, or "
                  "sort the work by address."
                : " Work on the data in blocks that fit, merge the passes over it, or use smaller "
                  "types.");
  }

  // The counts are those of the cache lines. The places come from a sample of the writes.
  std::string sharing() const {
    std::string places = place_in_words(fault_.parts[0]);
    for (size_t i = 1; i < std::min(fault_.parts.size(), kInstructionsListed); ++i)
      places += " and " + short_place(fault_.parts[i].place);
    const bool is_one = fault_.shared_cache_lines == 1;
    const std::string lines = fmt::format(
        "{} {}",
        is_one ? "one line that holds"
               : fmt::format("each of {} lines that hold", with_commas(fault_.shared_cache_lines)),
        data());
    const std::string_view party = fault_.is_between_processes ? "process" : "thread";
    const std::string_view parties = fault_.is_between_processes ? "processes" : "threads";
    if (fault_.reader) {
      return fmt::format(
          "{} {} writes some bytes of {}, for example at {}, while other {} read other bytes, for "
          "example at {}.{} Up to {} of its writes can each take the line from the readers. Give "
          "the data that is written a line of its own with alignas({}), or read the rest once into "
          "a local variable.",
          sentence_start("A"), party, lines, places, parties, short_place(*fault_.reader),
          contending_fields(), short_count(fault_.weight), memory_.cache_line_bytes);
    }
    const bool has_more =
        !fault_.is_between_processes && !is_one && fault_.writers > fault_.threads;
    const std::string who =
        has_more
            ? fmt::format("{} threads, up to {} on a line,", with_commas(fault_.writers),
                          fault_.threads)
            : fmt::format("{}{} {}", is_one || fault_.threads == 2 ? "" : sentence_start("Up to "),
                          fault_.threads, parties);
    return fmt::format(
        "{} write different bytes of {}, for example at {}.{} Up to {} of {} writes can each "
        "take the line from another core. Give each {}'s data a line of its own with alignas({}), "
        "or add up in a local variable.",
        who, lines, places, contending_fields(), short_count(fault_.weight),
        fault_.is_between_processes ? "this one's" : "their", party, memory_.cache_line_bytes);
  }

  std::string process() const {
    if (!is_one_of_several_) return "";
    const ImageInfo& image = memory_.processes[fault_.process].image;
    const std::string_view program = image.command.empty() ? "" : base_name(image.command[0]);
    return fmt::format("In {}{}, ", program.empty() ? "one process" : program,
                       image.pid != 0 ? fmt::format(" (pid {})", image.pid) : "");
  }

  // Lowers the case of the message's first words if the process's name precedes them.
  std::string sentence_start(std::string_view words) const {
    return is_one_of_several_ ? lower_case(words) : std::string(words);
  }

  std::string other_processes() const {
    if (fault_.processes == 1) return "";
    return fmt::format(" {} {} this problem too.", counted(fault_.processes - 1, "other process"),
                       fault_.processes == 2 ? "has" : "have");
  }

  std::string place_in_words(const Finding::Part& part) const {
    std::string text = short_place(part.place);
    if (fault_.spans_functions) return text + " (in several functions)";
    const std::string& library = part.place.library_function;
    if (has_source_line(part) && !part.place.function.empty()) {
      text += fmt::format(" ({}{})", brief_name(part.place.function),
                          library.empty() ? "" : ", in " + brief_name(library));
    }
    if (fault_.kind == FindingKind::kFalseSharing) return text;
    if (const auto caller = callers_.of(part.place, fault_.level, part.count))
      text += (caller->has_all ? " under " : " mostly under ") + brief_name(caller->name);
    return text;
  }

  // A fault of a loop has one source line, or else some instructions. Others have several places.
  std::string code() const {
    const size_t others = fault_.parts.size() - 1;
    return place_in_words(fault_.parts[0]) +
           (others == 0 ? ""
                        : fmt::format(", with {},",
                                      counted(others, has_several_loops() ? "other place"
                                                                          : "other instruction")));
  }

  bool has_several_loops() const {
    return fault_.parts.size() > 1 && (fault_.is_several || fault_.kind >= FindingKind::kCapacity);
  }

  bool has_two_unlike_objects() const {
    return fault_.objects.size() == 2 && object_in_words(objects_[fault_.objects[0]]) !=
                                             object_in_words(objects_[fault_.objects[1]]);
  }

  std::string data() const {
    std::string first = object_in_words(objects_[fault_.object]);
    const size_t others = fault_.objects.size() - 1;
    if (others == 0) return first;
    return first + " and " +
           (has_two_unlike_objects() ? object_in_words(objects_[fault_.objects[1]])
                                     : counted(others, "other object"));
  }

  std::string walks() const {
    const std::string_view steps = fault_.has_other_steps ? "mostly in steps of" : "in steps of";
    const std::vector<uint64_t>& strides = fault_.strides;
    if (strides.empty()) return data() + " in long steps";
    if (strides.size() == 2 && has_two_unlike_objects() && fault_.walks.size() == 2) {
      const auto walk = [&](size_t object) {
        return fmt::format("{} {} {}", object_in_words(objects_[object]), steps,
                           short_bytes(fault_.walks.lower_bound({object, 0})->second));
      };
      return walk(fault_.objects[0]) + " and " + walk(fault_.objects[1]);
    }
    std::string text = fmt::format("{} {} {}", data(), steps, short_bytes(strides.front()));
    if (strides.size() == 1) return text;
    return text + (strides.size() == 2 ? " and of " : " to ") + short_bytes(strides.back());
  }

  std::string line_use() const { return fmt::format("{:.0f}%", 100 * fault_.line_use.value_or(1)); }

  std::string of_level(uint64_t misses) const {
    return fmt::format("{} of {}{} misses", percent(misses, fault_.process_misses),
                       is_one_of_several_ ? "that process's " : "", cache_.name);
  }

  // Gives the place's share of the misses, as in the report's tables, then the fault's part of it.
  std::string share() const {
    if (has_several_loops()) return shares_of_parts();
    const CodePlace& place = fault_.place;
    if (place.file.empty() && place.module.empty() && place.offset == 0)
      return fmt::format("That causes {}.", of_level(fault_.level_misses));
    const std::string_view subject =
        !place.file.empty()
            ? (place.line != 0 ? "That source line has" : "All such code in that file has")
        : fault_.parts.size() == 1 ? "That instruction has"
                                   : "Those instructions have";
    const bool is_nearly_all = fault_.level_misses * 100 >= fault_.place_misses * 99;
    return fmt::format("{} {}{}.", subject, of_level(fault_.place_misses),
                       is_nearly_all
                           ? ""
                           : fmt::format(", and this causes {} of those",
                                         percent(fault_.level_misses, fault_.place_misses)));
  }

  std::string shares_of_parts() const {
    const std::vector<Finding::Part>& parts = fault_.parts;
    const bool are_lines = std::ranges::all_of(parts, has_source_line);
    const size_t listed =
        std::min(parts.size(), has_source_line(parts[0]) ? kLinesListed : kInstructionsListed);
    std::string text =
        fmt::format("That causes {}, over {}. Of its stall,", of_level(fault_.level_misses),
                    counted(parts.size(), are_lines ? "source line" : "place"));
    uint64_t rest = fault_.process_stall_ns;
    for (size_t i = 0; i < listed; ++i) {
      text += fmt::format("{} {} {}at {}", i == 0 ? "" : ",",
                          percent(parts[i].stall_ns, fault_.process_stall_ns), i == 0 ? "is " : "",
                          i == 0 && fault_.kind == FindingKind::kCapacity
                              ? place_in_words(parts[i])
                              : short_place(parts[i].place));
      rest -= parts[i].stall_ns;
    }
    if (listed == parts.size()) return text + ".";
    return fmt::format("{} and {} at {}.", text, percent(rest, fault_.process_stall_ns),
                       counted(parts.size() - listed, "other"));
  }

  const Fault& fault_;
  const MemoryReport& memory_;
  const std::vector<ObjectReport>& objects_;
  const UserCallerFinder& callers_;
  const CacheShape& cache_;
  bool is_one_of_several_;
};

}  // namespace

std::string describe(const Fault& fault, const MemoryReport& memory,
                     const std::vector<ObjectReport>& objects, const UserCallerFinder& callers) {
  return MessageBuilder(fault, memory, objects, callers).message();
}

}  // namespace footfall
