// What the kernel writes into a perf ring, and perf copies into its files.
#pragma once

#include <optional>
#include <vector>

#include "formats/perf/fields.h"
#include "model/samples.h"

namespace footfall::perf {

// Those of its attributes that say what an event is, and how its records are laid out.
struct Event {
  uint32_t type = 0;
  uint64_t config = 0;
  uint64_t period = 0;  // or frequency
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t branch_sample_type = 0;
  uint64_t user_registers = 0;
  bool is_inherited = false;
  bool excludes_user = false;
  bool excludes_kernel = false;
  bool is_by_frequency = false;
  bool records_switches = false;
  bool stamps_all = false;  // records other than samples end in their ids and time
  std::string name;
  std::vector<uint64_t> ids;  // one for each CPU and thread on which it was opened
};

// From a perf_event_attr of any size. Throws BadData.
Event parse_attributes(Fields& fields);

enum class Mode : uint8_t { kUser, kKernel, kHypervisor, kGuest };

struct SampleRecord {
  struct Reading {
    uint64_t id;
    uint64_t value;
  };

  size_t event = 0;
  uint64_t id = 0;
  Mode mode{};
  uint64_t ip = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  uint64_t time = 0;
  uint64_t period = 0;
  uint64_t data_address = 0;
  uint64_t latency = 0;           // perf calls it the weight
  uint64_t data_source = 0;       // a perf_mem_data_src
  std::vector<Reading> readings;  // of its group, leader first
  Words callchain;
  std::string_view raw;
  Words branches;  // three words each
  bool has_short_registers = false;
  Words registers;
  std::string_view stack;
  bool is_stack_full = false;  // there was more than the copy has
};

// From after the header. Throws BadData.
void parse_sample(Fields fields, uint16_t misc, const Event& event, SampleRecord& out);

// Where and when a record that is no sample was made; zeros for what its event does not say.
struct Stamp {
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  uint64_t time = 0;
};

// From after the header. Throws BadData.
Stamp parse_stamp(Fields fields, const Event& event);

// A range of addresses that a process, or the kernel, has mapped.
struct Mapping {
  uint32_t pid = 0;
  bool is_kernels = false;
  uint64_t start = 0;
  uint64_t bytes = 0;
  uint64_t offset = 0;
  Binary binary;
  bool is_shared = false;
};

// Nothing for data, or a guest's code. Throws BadData.
std::optional<Mapping> parse_mapping(Fields fields, const RecordHeader& header);
// Nothing for code, or a guest's data. Throws BadData.
std::optional<Mapping> parse_data_mapping(Fields fields, const RecordHeader& header);

// Is told what happened, in the order of time.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void sample(const SampleRecord& /*sample*/) {}
  // The latest sample's stack as a timeline event carries it, or nothing if that is not known.
  virtual std::string_view latest_stack(bool /*is_of_wait*/) { return {}; }
  // The user part of earlier samples' callchains, which ended in this cookie.
  virtual void deferred_callchain(uint64_t /*cookie*/, Words /*callchain*/) {}
  virtual void map(const Mapping& /*mapping*/) {}
  // Of memory that cannot be executed, which perf records along with data addresses.
  virtual void map_data(const Mapping& /*mapping*/) {}
  virtual void name(uint32_t /*pid*/, uint32_t /*tid*/, std::string_view /*name*/,
                    bool /*is_exec*/) {}
  // The parent process is the one whose mappings it starts with.
  virtual void fork(uint32_t /*pid*/, uint32_t /*tid*/, uint32_t /*parent_pid*/,
                    uint32_t /*parent_tid*/) {}
  virtual void exit(uint32_t /*pid*/, uint32_t /*tid*/) {}
};

// Is told of a hardware trace, and of all that bears on it, in the file's order.
class TraceSink {
 public:
  virtual ~TraceSink() = default;
  // From after the header of AUXTRACE_INFO.
  virtual void describe(Fields fields) = 0;
  // From after the header of AUXTRACE; its bytes then come in parts.
  virtual void begin_bytes(Fields fields) = 0;
  virtual void add_bytes(std::string_view bytes) = 0;
  // One of the kernel's records, but no sample. It may throw BadData.
  virtual void add(const RecordHeader& header, Fields fields, const Stamp& stamp) = 0;
};

}  // namespace footfall::perf
