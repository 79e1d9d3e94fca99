// Writes pprof's profile.proto format, compressed with gzip.
#define ZLIB_CONST
#include <zlib.h>

#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "base/text.h"
#include "profile/exports.h"
#include "profile/labels.h"

namespace footfall {

namespace {

using protozero::pbf_writer;

// The field numbers of the Profile message. fields() numbers those of nested messages from 1.
enum ProfileField : uint32_t {
  kSampleTypeField = 1,
  kSampleField = 2,
  kMappingField = 3,
  kLocationField = 4,
  kFunctionField = 5,
  kStringField = 6,
  kDefaultSampleTypeField = 14,
};

void write_gzip(std::string_view bytes, OutputFile& file) {
  constexpr int kGzipWindow = 15 + 16;
  constexpr size_t kStep = 1 << 18;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, deflateEnd);
  for (int state = Z_OK; state == Z_OK;) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    const size_t offered = stream.avail_in = std::min(bytes.size(), kStep);
    stream.next_out = reinterpret_cast<Bytef*>(file.room(kStep));
    stream.avail_out = kStep;
    state = deflate(&stream, offered == bytes.size() ? Z_FINISH : Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    file.advance_to(reinterpret_cast<const char*>(stream.next_out));
  }
}

class PprofWriter {
 public:
  explicit PprofWriter(const SampleCatalog& catalog)
      : catalog_(catalog), names_(catalog.names()), is_written_(catalog.locations().size() + 1) {
    string("");
  }

  void sample_type(const std::string& name, const std::string& unit, bool is_default) {
    message(kSampleTypeField, {string(name), string(unit == "ns" ? "nanoseconds" : "count")});
    if (is_default) pbf_writer(bytes).add_uint64(kDefaultSampleTypeField, string(name));
  }

  void sample(const StackWeights::Row& row, std::span<const uint64_t> counters) {
    std::vector<uint64_t> locations;
    for (StackId id = row.stack; id != 0; id = catalog_.stacks()[id].caller)
      locations.push_back(location(catalog_.stacks()[id].location));
    if (locations.empty()) locations.push_back(location(catalog_.locations().size()));
    std::vector<uint64_t> values = {row.samples, row.weight};
    values.insert(values.end(), counters.begin(), counters.end());
    const SampledThread& thread = catalog_.threads()[row.thread];
    const std::array labels = {fields({string("thread"), string(thread.name)}),
                               fields({string("pid"), 0, thread.pid}),
                               fields({string("tid"), 0, thread.tid})};
    pbf_writer profile(bytes);
    pbf_writer out(profile, kSampleField);
    out.add_packed_uint64(1, locations.begin(), locations.end());
    out.add_packed_uint64(2, values.begin(), values.end());
    for (const std::string& label : labels) out.add_message(3, label);
  }

  std::string bytes;

 private:
  static std::string fields(std::initializer_list<uint64_t> numbers) {
    std::string text;
    uint32_t field = 0;
    for (const uint64_t number : numbers) {
      ++field;
      if (number != 0) pbf_writer(text).add_uint64(field, number);
    }
    return text;
  }

  void message(ProfileField field, std::initializer_list<uint64_t> numbers) {
    pbf_writer(bytes).add_message(field, fields(numbers));
  }

  uint64_t string(const std::string& text) {
    const auto [found, added] = strings_.try_emplace(text, strings_.size());
    if (added) pbf_writer(bytes).add_string(kStringField, printable(text));
    return found->second;
  }

  // File offsets serve as addresses. Mappings are marked as symbolised, so pprof needs no binaries.
  uint64_t mapping(const Location& found) {
    const std::string& module = names_.function(found.frames.back().function).module;
    const auto [known, added] = mappings_.try_emplace({found.binary, module}, mappings_.size() + 1);
    if (added) {
      message(kMappingField, {known->second, 0, UINT64_MAX, 0, string(module),
                              string(catalog_.binaries()[found.binary].build_id), 1, 1, 1, 1});
    }
    return known->second;
  }

  uint64_t function(const std::string& name, const std::string& file) {
    const auto [found, added] =
        functions_.try_emplace({string(name), string(file)}, functions_.size() + 1);
    if (added) message(kFunctionField, {found->second, string(name), 0, string(file)});
    return found->second;
  }

  // The id one past the last location stands for samples that have no stack.
  uint64_t location(LocationId id) {
    if (is_written_[id]) return id + 1;
    is_written_[id] = true;
    if (id == catalog_.locations().size()) {
      std::string text = fields({id + 1});
      pbf_writer(text).add_message(4, fields({function("[no stack]", "")}));
      pbf_writer(bytes).add_message(kLocationField, text);
      return id + 1;
    }
    const Location& found = catalog_.locations()[id];
    std::string text =
        fields({id + 1, mapping(found), found.binary != 0 ? found.offset : found.address});
    for (const Place& frame : found.frames) {
      const std::string name = exported_name(names_.function(frame.function), found);
      const SourceLine& line = names_.source_line(frame.line);
      pbf_writer(text).add_message(4, fields({function(name, line.file), line.line}));
    }
    pbf_writer(bytes).add_message(kLocationField, text);
    return id + 1;
  }

  const SampleCatalog& catalog_;
  const Catalog& names_;
  std::unordered_map<std::string, uint64_t> strings_;
  std::map<std::pair<BinaryId, std::string>, uint64_t> mappings_;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
  std::vector<bool> is_written_;
};

}  // namespace

void write_pprof(const StackWeights& weights, const SampleCatalog& catalog, OutputFile& file) {
  PprofWriter out(catalog);
  out.sample_type("samples", "", false);
  out.sample_type(weights.event.name, weights.event.unit, true);
  for (const std::string& counter : weights.event.counters)
    out.sample_type(counter, counter.ends_with("-clock") ? "ns" : "", false);
  for (size_t i = 0; i < weights.rows.size(); ++i)
    out.sample(weights.rows[i], weights.counters_of(i));
  write_gzip(out.bytes, file);
}

}  // namespace footfall
