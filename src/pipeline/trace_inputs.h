// The inputs that hold Intel PT: gathering a set of simple-pt's files, and decoding any trace.
#pragma once

#include "formats/pt/trace.h"
#include "pipeline/outlets.h"

namespace footfall {

class TraceInputs {
 public:
  TraceInputs(Sources& sources, const Destination& destination, Outlets& outlets)
      : sources_(sources), destination_(destination), outlets_(outlets) {}

  // The files that a path stands for: the streams of a set, if it is its prefix or its sideband
  // alone; none, if it is a file of a set that says nothing to a decoder; or else itself.
  std::vector<std::string> files_for(const std::string& path) const;

  // By its name and the sideband beside it, whatever it holds.
  static bool is_stream_of_set(const std::string& path);

  // Those with one prefix are one trace. The second is false for a file that is no sideband or CPU
  // report.
  void add_stream(Input& input);
  bool add_companion(Input& input, std::string_view head);
  // Reads those traces.
  void finish(std::vector<uint64_t>& packet_counts);

  void read(pt::Trace& trace, std::vector<uint64_t>& packet_counts);

 private:
  struct Companion {
    std::string name;
    std::string prefix;
    bool is_sideband = false;
    std::string bytes;
  };

  void add_companion_file(const std::string& path, bool is_named);
  void describe(const std::string& prefix, pt::Trace& trace, bool is_sideband);

  Sources& sources_;
  const Destination& destination_;
  Outlets& outlets_;
  std::map<std::string, pt::Trace> sets_;  // by prefix
  std::vector<Companion> companions_;
};

}  // namespace footfall
