// The files of CTF traces: each trace is a folder with its metadata and its streams.
#pragma once

#include <map>
#include <optional>

#include "base/input.h"
#include "base/scratch_file.h"
#include "model/losses.h"

namespace footfall::ctf {

struct Trace {
  std::string folder;
  std::string name;  // for messages
};

std::vector<Trace> traces_under(const std::string& folder);

bool is_part_of_trace(std::string_view name, std::string_view head);

// These two take the first bytes of a trace's metadata.
bool has_signature(std::string_view head);
bool is_second_version(std::string_view head);

// The offsets of a stream's magic numbers. Each packet starts with one, but an event may hold one
// too.
std::vector<uint64_t> packet_starts(const std::string& path);

// Writes a file that has `lead`, and then what is left of the input.
void copy_rest(Input& input, std::string_view lead, const std::string& path);

// Copies on disk, since libbabeltrace2 reads only folders.
class Copies {
 public:
  // A member of an archive.
  void keep(Input& part);
  std::vector<Trace> kept(Losses& losses) const;

  std::string new_folder();

 private:
  std::optional<ScratchFolder> scratch_;
  size_t folders_ = 0;
  std::map<std::string, std::string> kept_;  // folders, by their names in the archives
};

}  // namespace footfall::ctf
