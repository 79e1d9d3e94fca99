#include "formats/perf/reader.h"

#include <fmt/format.h>
#include <zstd.h>

#include <bitset>

#include "base/scratch_file.h"
#include "base/text.h"
#include "formats/perf/record_stream.h"

namespace footfall::perf {

namespace {

constexpr std::string_view kFileMagic = "PERFILE2";
constexpr std::string_view kSwappedMagic = "2ELIFREP";
constexpr std::string_view kFirstMagic = "PERFFILE";  // before Linux 3.4; taken as little-endian
constexpr size_t kPipeHeaderBytes = 16;
constexpr size_t kFileHeaderBytes = 104;
constexpr size_t kSectionBytes = 16;
constexpr uint64_t kMostHeaderBytes = 256 << 20;
constexpr size_t kTracepointsFeature = 1;
constexpr uint64_t kToTheEnd = UINT64_MAX;

// False if the input ends first.
bool pass_over(Input& input, uint64_t count, TraceSink* trace = nullptr) {
  for (size_t step = 0; count > 0; count -= step) {
    step = std::min<uint64_t>(input.peek(1).size(), count);
    if (step == 0) return false;
    if (trace != nullptr) trace->add_bytes(input.peek(1).substr(0, step));
    input.skip(step);
  }
  return true;
}

class FileReader {
 public:
  FileReader(Input& input, Header& header, RecordSink& sink, Losses& losses,
             const BeginTimeline& timeline, TraceSink* trace)
      : input_(input),
        is_swapped_(input.peek(kSwappedMagic.size()).starts_with(kSwappedMagic)),
        header_(header),
        losses_(losses),
        trace_(trace),
        scheduling_(header, timeline, losses),
        stream_(header, is_swapped_, sink, timeline ? &scheduling_ : nullptr, trace) {}

  void read(std::span<Input> side_files) {
    uint64_t end = kToTheEnd;
    try {
      Fields start = fields_of(input_.peek(kPipeHeaderBytes));
      if (!is_perf_data(start.bytes(kFileMagic.size()))) throw BadData("it lacks PERFILE2");
      if (start.u64() == kPipeHeaderBytes) {
        input_.skip(kPipeHeaderBytes);
      } else {
        end = read_file_header();
      }
    } catch (const BadData& error) {
      throw Error(fmt::format("{}: expected the header of a perf.data file at offset 0, but {}",
                              input_.name(), error.what()));
    }
    if (header_.has_side_files && side_files.empty()) {
      throw Error(input_.name() +
                  " keeps its samples in the files beside it; name the folder that holds them");
    }
    // Each file has rounds of its own.
    has_rounds_ = side_files.empty();
    read_records(input_, end);
    for (Input& file : side_files) read_records(file, kToTheEnd);
    if (header_.events().empty()) {
      throw Error(fmt::format("{}: expected an event's attributes from offset {}, and found none",
                              input_.name(), kPipeHeaderBytes));
    }
    stream_.finish(input_.name(), 0, losses_);
  }

 private:
  Fields fields_of(std::string_view bytes) const { return {bytes, is_swapped_}; }

  std::string section(Fields& place) const {
    const uint64_t offset = place.u64();
    const uint64_t size = place.u64();
    std::string bytes = input_.read_at(offset, std::min(size, kMostHeaderBytes));
    if (bytes.size() < size)
      throw BadData(fmt::format("its section at offset {} lies beyond its end", offset));
    return bytes;
  }

  // Returns where the records end, having moved on to their start.
  uint64_t read_file_header() {
    if (!input_.can_read_anywhere()) input_ = ScratchFile().keep(input_);
    const std::string bytes = input_.read_at(0, kFileHeaderBytes);
    if (bytes.size() < kFileHeaderBytes)
      throw BadData("it ends after " + counted(bytes.size(), "byte"));
    Fields fields = fields_of(std::string_view(bytes).substr(kPipeHeaderBytes));
    const uint64_t entry_bytes = fields.u64();
    if (entry_bytes <= kSectionBytes) throw BadData("its events have no attributes");
    const std::string entries = section(fields);
    uint64_t id_bytes = 0;
    for (Fields all = fields_of(entries); !all.empty();) {
      Fields attributes = fields_of(all.bytes(entry_bytes - kSectionBytes));
      Event event = parse_attributes(attributes);
      const std::string ids = section(all);
      if ((id_bytes += ids.size()) > kMostHeaderBytes)
        throw BadData("its events have too many ids");
      add_event(std::move(event), fields_of(ids));
    }
    const uint64_t start = fields.u64();
    const uint64_t size = fields.u64();
    fields.bytes(kSectionBytes);
    pass_over(input_, start);
    if (size == 0) {
      losses_.add("cut-file",
                  input_.name() + " was never finished: perf was killed, or still runs");
      return kToTheEnd;
    }
    read_features(fields.words(4), start + size);
    return start + size;
  }

  void add_event(Event event, Fields ids) {
    while (!ids.empty()) event.ids.push_back(ids.u64());
    header_.add_event(std::move(event));
  }

  void read_features(Words words, uint64_t offset) {
    constexpr uint64_t kHostNameBit = 1 << 3;
    // The bits are kept in longs, and every perf names its host.
    const bool has_short_longs = is_swapped_ && (words[0] & kHostNameBit) == 0;
    std::bitset<256> features;
    for (size_t i = 0; i < features.size(); ++i)
      features[i] = (std::rotl(words[i / 64], has_short_longs ? 32 : 0) >> i % 64 & 1) != 0;
    const std::string table = input_.read_at(offset, features.count() * kSectionBytes);
    Fields places = fields_of(table);
    try {
      for (size_t feature = 0; feature < features.size(); ++feature) {
        if (!features[feature]) continue;
        const std::string bytes = section(places);
        if (feature == kTracepointsFeature) read_tracepoints(bytes);
        header_.read_feature(feature, fields_of(bytes));
      }
    } catch (const BadData&) {
      losses_.add(
          "cut-file",
          fmt::format("{}: the event names and build ids from offset {} on are cut or damaged",
                      input_.name(), offset));
    }
  }

  void read_tracepoints(std::string_view bytes) {
    try {
      header_.read_tracepoints(bytes);
    } catch (const BadData& error) {
      losses_.add("damaged-record",
                  input_.name() + ": in the formats of its tracepoints, " + error.what());
    }
  }

  void read_records(Input& input, uint64_t end) {
    zstd_.reset();
    unpacked_.clear();
    const auto stop = [&](LossKind kind, uint64_t offset, std::string_view why) {
      losses_.add(kind, fmt::format("{}: at offset {}, {}", input.name(), offset, why));
    };
    while (input.offset() < end && (end != kToTheEnd || !input.peek(1).empty())) {
      const uint64_t offset = input.offset();
      try {
        const std::string_view record =
            whole_record(input.peek(UINT16_MAX).substr(0, end - offset));
        const uint64_t following = record.empty() ? 0 : take(record, offset);
        const bool is_whole = !record.empty() && pass_over(input, record.size());
        if (is_whole && following > 0 && following < kMostHeaderBytes &&
            is_tracing_data(input.peek(kPipeHeaderBytes)))
          read_tracepoints(input.peek(following).substr(0, following));
        if (!is_whole || !pass_over(input, following, is_before_trace_ ? trace_ : nullptr))
          return stop("cut-file", offset, "the file ends before its records do");
      } catch (const BadData& error) {
        return stop("damaged-record", offset, std::string(error.what()) + "; the rest is unread");
      }
    }
    if (!unpacked_.empty()) stop("cut-file", input.offset(), "a compressed record is incomplete");
  }

  // Empty if it is not all there.
  std::string_view whole_record(std::string_view bytes) const {
    if (bytes.size() < RecordHeader::kBytes) return {};
    Fields fields = fields_of(bytes);
    const RecordHeader header(fields);
    if (header.size < RecordHeader::kBytes || header.type == 0 || header.type >= kBeyondAllKinds) {
      throw BadData(fmt::format("expected a record, and found one of type {} and {}", header.type,
                                counted(header.size, "byte")));
    }
    return bytes.substr(0, bytes.size() >= header.size ? header.size : 0);
  }

  // Returns how many bytes that are no records follow it.
  uint64_t take(std::string_view record, uint64_t offset) {
    Fields fields = fields_of(record);
    const RecordHeader header(fields);
    is_before_trace_ = header.type == kAuxtrace;
    switch (header.type) {
      case kAttributes: {
        Event event = parse_attributes(fields);
        add_event(std::move(event), fields);
        break;
      }
      case kTracingData:
        return (fields.u32() + uint64_t{7}) / 8 * 8;
      case kAuxtraceInfo:
        if (trace_ != nullptr) trace_->describe(fields);
        break;
      case kAuxtrace:
        if (trace_ != nullptr) {
          trace_->begin_bytes(fields);
        } else {
          losses_.add_once(
              "unread-trace",
              input_.name() + " also holds a hardware trace, which is not decoded here");
        }
        return fields.u64();
      case kBuildId:
        header_.read_build_id(fields, header.misc);
        break;
      case kFinishedRound:
        if (has_rounds_) stream_.end_round();
        break;
      case kThreadMap:
        header_.read_thread_map(fields);
        break;
      case kEventUpdate:
        header_.read_event_update(fields);
        break;
      case kFeature: {
        const uint64_t feature = fields.u64();
        if (!fields.empty()) header_.read_feature(feature, fields);
        break;
      }
      case kCompressed:
      case kAlignedCompressed:
        unpack(header.type == kCompressed ? fields.rest() : fields.bytes(fields.u64()), offset);
        break;
      default:
        stream_.add(record, offset);
    }
    return 0;
  }

  // All are one zstd stream, in which a record may go on from one to the next.
  void unpack(std::string_view packed, uint64_t offset) {
    constexpr size_t kStepBytes = 256 << 10;
    if (!zstd_) zstd_.reset(ZSTD_createDCtx());
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (bool is_full = true; is_full || in.pos < in.size;) {
      step_.resize(kStepBytes);
      ZSTD_outBuffer out{step_.data(), step_.size(), 0};
      if (const size_t code = ZSTD_decompressStream(zstd_.get(), &out, &in);
          ZSTD_isError(code) != 0)
        throw BadData(std::string("a compressed record is damaged: ") + ZSTD_getErrorName(code));
      is_full = out.pos == out.size;
      unpacked_.append(step_, 0, out.pos);
      std::string_view rest = unpacked_;
      for (std::string_view record; !(record = whole_record(rest)).empty();
           rest.remove_prefix(record.size())) {
        stream_.add(record, offset);
      }
      unpacked_.erase(0, unpacked_.size() - rest.size());
    }
  }

  Input& input_;
  bool is_swapped_;
  Header& header_;
  Losses& losses_;
  TraceSink* trace_;
  bool is_before_trace_ = false;  // the last record is followed by a trace's bytes
  Scheduling scheduling_;
  RecordStream stream_;
  bool has_rounds_ = true;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  std::string step_;
  std::string unpacked_;  // the start of a record
};

}  // namespace

bool is_perf_data(std::string_view head) {
  return head.starts_with(kFileMagic) || head.starts_with(kSwappedMagic) ||
         head.starts_with(kFirstMagic);
}

void read(Input& input, std::span<Input> side_files, Header& header, RecordSink& sink,
          Losses& losses, const BeginTimeline& timeline, TraceSink* trace) {
  FileReader(input, header, sink, losses, timeline, trace).read(side_files);
}

}  // namespace footfall::perf
