// Sampled profiles, whoever recorded them: samples, and the catalog behind their integers.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/catalog.h"

namespace footfall {

// Id 0 of these three stands for none.
using BinaryId = uint32_t;
using DataObjectId = uint32_t;
using StackId = uint32_t;
using LocationId = uint32_t;

constexpr size_t kMaxSampleCounters = 64;
constexpr size_t kMaxSampleFrames = 4096;  // outer ones beyond these are cut off

constexpr std::string_view kKernelModule = "[kernel]";
constexpr std::string_view kNotSampled = "[not sampled]";  // has the counts that no sample has

// An ELF file, and what tells it from others of its name.
struct Binary {
  std::string path;
  std::string build_id{};  // in hexadecimal; empty if it is not known
  uint64_t inode = 0;
  uint64_t generation = 0;  // of the inode
  auto operator<=>(const Binary&) const = default;
};

// An instruction in a stack.
struct Location {
  // In its process. A caller in a binary has none, so that processes can share stacks.
  uint64_t address = 0;
  uint64_t raw_address = 0;  // as its file gave it
  BinaryId binary = 0;
  uint64_t offset = 0;  // in the binary
  // The functions that are inlined there, innermost first, and last the symbol that holds it.
  std::vector<Place> frames;
  bool operator==(const Location&) const = default;
};

struct StackNode {
  StackId caller = 0;  // always a lower id
  LocationId location = 0;
};

// A thread has one of these for each name that it has had.
struct SampledThread {
  uint32_t pid = 0;
  uint64_t tid = 0;
  std::string name;
  auto operator<=>(const SampledThread&) const = default;
};

// What triggers samples.
struct SampledEvent {
  std::string name;
  std::string unit;                     // of weights: ns, cycles, events or samples
  std::vector<std::string> counters{};  // that are read at each sample
  bool is_user_only = false;
  auto operator<=>(const SampledEvent&) const = default;
};

// What holds the data address of a sample.
struct DataObject {
  // Recordings store these numbers.
  enum class Kind : uint8_t {
    kNone,        // the sample has no address
    kVariable,    // a global variable
    kSection,     // a binary's static data that no symbol covers
    kFile,        // a private mapping of a file
    kShared,      // a mapping that several processes may share
    kAnonymous,   // a process's heap, its stack, or other memory of its own
    kPage,        // a page in no known mapping
    kKernelPage,  // a page of the kernel's
  };

  Kind kind{};
  std::string name{};    // empty for a page, and for anonymous memory that has none
  std::string module{};  // the binary of a variable or section
  uint32_t pid = 0;      // 0 unless the object belongs to one process
  // Where it starts: in its binary, for a variable or section. It is the inode of a file or of a
  // shared mapping, and 0 for a stack, whose start moves.
  uint64_t address = 0;
  uint64_t bytes = 0;  // 0 if it is not known
  auto operator<=>(const DataObject&) const = default;
};

// The load, store or page fault that a sample caught.
struct DataAccess {
  uint64_t address = 0;  // 0 if it is not known
  DataObjectId object = 0;
  uint64_t offset = 0;           // in the object, or in its file
  uint64_t latency = 0;          // in cycles; 0 if it was not measured
  uint64_t source = 0;           // the bits of Linux's perf_mem_data_src
  uint8_t cache_line_shift = 6;  // the machine's cache lines have 1 << this bytes
};

struct Sample {
  uint32_t event = 0;
  uint32_t thread = 0;
  StackId stack = 0;
  uint64_t time_ns = 0;
  uint64_t weight = 0;
  std::span<const uint64_t> counters{};  // one for each of its event's, since the last sample
  bool is_counters_only = false;         // a counter triggered it, so it is no sample of the event
  uint32_t cpu = 0;                      // only while it is being recorded
  std::optional<DataAccess> access{};
};

// Equal entries get one id, whichever input they come from. It belongs to one thread at a time.
class SampleCatalog {
 public:
  explicit SampleCatalog(Catalog& names);
  ~SampleCatalog();

  Catalog& names() const { return names_; }

  uint32_t intern(const SampledEvent& event);
  uint32_t intern(const SampledThread& thread);
  BinaryId intern(const Binary& binary);
  DataObjectId intern(const DataObject& object);
  LocationId intern(const Location& location);
  StackId intern(StackNode node);
  // From the innermost location outwards. If `is_cut`, its outer part is missing, and a frame
  // stands for that.
  StackId intern_stack(std::span<const LocationId> locations, bool is_cut);

  const std::vector<SampledEvent>& events() const;
  const std::vector<SampledThread>& threads() const;
  const std::vector<Binary>& binaries() const;
  const std::vector<DataObject>& data_objects() const;
  const std::vector<Location>& locations() const;
  const std::vector<StackNode>& stacks() const;

  // What a reader of the profile should know, though nothing was lost. Each is kept once.
  void note(const std::string& sentence);
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  struct Tables;

  Catalog& names_;
  std::unique_ptr<Tables> tables_;
  std::vector<std::string> notes_;
};

class SampleSink {
 public:
  virtual ~SampleSink() = default;
  virtual void add(const Sample& sample) = 0;
};

// A table of an Instruments trace that has yet to be exported, and the command that does so.
struct ExportAdvice {
  std::string schema;
  bool has_samples = false;
  std::string command;
};

}  // namespace footfall
