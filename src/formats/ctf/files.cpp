#include "formats/ctf/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/output.h"
#include "base/text.h"

namespace footfall::ctf {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPacketMagics[] = {"\xc1\x1f\xfc\xc1", "\xc1\xfc\x1f\xc1"};
constexpr std::string_view kMetadataMagics[] = {"\x57\x1d\xd1\x75", "\x75\xd1\x1d\x57"};
constexpr std::string_view kIndexMagic = "\xc1\xf1\xdc\xc1";
constexpr std::string_view kSignature = "/* CTF ";

bool starts_with_one(std::string_view head, std::span<const std::string_view> magics) {
  return std::ranges::any_of(magics,
                             [&](std::string_view magic) { return head.starts_with(magic); });
}

bool is_second_version(std::string_view head) {
  constexpr size_t kMajorAt = 35;
  return head.starts_with("\x1e") ||
         (starts_with_one(head, kMetadataMagics) && head.size() > kMajorAt && head[kMajorAt] == 2);
}

bool is_metadata(std::string_view name, std::string_view head) {
  return (base_name(name) == "metadata" || name.ends_with(":metadata")) &&
         (starts_with_one(head, kMetadataMagics) || head.starts_with(kSignature) ||
          is_second_version(head) || head.find("byte_order") != head.npos);
}

void copy(Input& input, uint64_t bytes, std::string_view lead, const std::string& path) {
  OutputFile file(path);
  file.write(lead);
  for (std::string_view part; bytes > 0 && !(part = input.peek(1).substr(0, bytes)).empty();) {
    file.write(part);
    input.skip(part.size());
    bytes -= part.size();
  }
  file.commit();
}

// Where its last packet starts, by the magic number that the first has.
uint64_t last_packet_of(const std::string& path) {
  Input input = open_file(path);
  const std::string magic(input.peek(4).substr(0, 4));
  uint64_t last = 0;
  for (std::string_view bytes; magic.size() == 4 && (bytes = input.peek(4)).size() >= 4;
       input.skip(bytes.size() - 3)) {
    if (const size_t at = bytes.rfind(magic); at != bytes.npos) last = input.offset() + at;
  }
  return last;
}

}  // namespace

std::vector<Trace> traces_under(const std::string& folder) {
  std::vector<Trace> traces;
  for (const std::string& path : files_under(folder)) {
    if (base_name(path) != "metadata" || !is_metadata(path, open_file(path).peek(4096))) continue;
    traces.push_back({fs::canonical(fs::path(path).parent_path()), fs::path(path).parent_path()});
  }
  return traces;
}

bool is_part_of_trace(std::string_view name, std::string_view head) {
  return starts_with_one(head, kPacketMagics) || head.starts_with(kIndexMagic) ||
         is_metadata(name, head);
}

std::string Copies::new_folder() {
  std::string path =
      fmt::format("{}/{}", (scratch_ ? *scratch_ : scratch_.emplace()).path(), ++folders_);
  fs::create_directory(path);
  return path;
}

// No path is taken from the archive, but for the last part of a name.
void Copies::keep(Input& part) {
  if (part.peek(4).starts_with(kIndexMagic)) return;
  const std::string& name = part.name();
  const size_t end = name.find_last_of("/:");
  std::string& folder = kept_[name.substr(0, end)];
  if (folder.empty()) folder = new_folder();
  copy(part, UINT64_MAX, "", folder + "/" + name.substr(end + 1));
}

std::vector<Trace> Copies::kept(Losses& losses) const {
  std::vector<Trace> traces;
  for (const auto& [name, folder] : kept_) {
    if (fs::exists(folder + "/metadata")) {
      traces.push_back({folder, name});
    } else {
      losses.add("skipped-file", name + " has the streams of a CTF trace, but not its metadata");
    }
  }
  return traces;
}

Trace Copies::mend(const Trace& trace, const Trial& trial, Losses& losses) {
  Input metadata = open_file(trace.folder + "/metadata");
  const std::string_view head = metadata.peek(64);
  if (is_second_version(head)) {
    throw Error(
        trace.name +
        " is CTF 2, which needs libbabeltrace2 2.1 and is not read; LTTng writes CTF 1.8 up to its "
        "release 2.13");
  }
  Trace mended{new_folder(), trace.name};
  const std::string alone = new_folder();
  const bool is_signed = starts_with_one(head, kMetadataMagics) || head.starts_with(kSignature);
  copy(metadata, UINT64_MAX, is_signed ? "" : "/* CTF 1.8 */\n", mended.folder + "/metadata");
  if (!trial(mended.folder).empty()) {
    throw Error(trace.name +
                "/metadata cannot be read: it is cut, or not sound CTF 1.8; babeltrace2 on that "
                "folder names the line");
  }
  fs::create_symlink(mended.folder + "/metadata", alone + "/metadata");

  for (const std::string& path : files_under(trace.folder)) {
    const std::string name(base_name(path));
    if (fs::path(path).parent_path() != trace.folder || name == "metadata" || name.starts_with('.'))
      continue;
    const fs::path tried = fs::path(alone) / name;
    fs::create_symlink(path, tried);
    if (const std::string problem = trial(alone); !problem.empty()) {
      fs::remove(tried);
      const uint64_t whole = last_packet_of(path);
      Input stream = open_file(path);
      copy(stream, whole, "", tried);
      if (whole == 0 || !trial(alone).empty()) {
        fs::remove(tried);
        losses.add("skipped-file",
                   fmt::format("{}/{} cannot be read: {}", trace.name, name, problem));
        continue;
      }
      losses.add("cut-file",
                 fmt::format("{}/{}: the packet at offset {} is cut or damaged, and is left out",
                             trace.name, name, whole));
    }
    fs::rename(tried, fs::path(mended.folder) / name);
  }
  return mended;
}

}  // namespace footfall::ctf
