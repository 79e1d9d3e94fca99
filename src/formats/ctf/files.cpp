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

constexpr std::string_view kPacketMagics[] = {"\xc1\x1f\xfc\xc1", "\xc1\xfc\x1f\xc1"};
constexpr std::string_view kMetadataMagics[] = {"\x57\x1d\xd1\x75", "\x75\xd1\x1d\x57"};
constexpr std::string_view kIndexMagic = "\xc1\xf1\xdc\xc1";
constexpr std::string_view kSignature = "/* CTF ";

bool starts_with_one(std::string_view head, std::span<const std::string_view> magics) {
  return std::ranges::any_of(magics,
                             [&](std::string_view magic) { return head.starts_with(magic); });
}

bool is_metadata(std::string_view name, std::string_view head) {
  return (base_name(name) == "metadata" || name.ends_with(":metadata")) &&
         (has_signature(head) || is_second_version(head) || head.find("byte_order") != head.npos);
}

}  // namespace

bool has_signature(std::string_view head) {
  return starts_with_one(head, kMetadataMagics) || head.starts_with(kSignature);
}

bool is_second_version(std::string_view head) {
  constexpr size_t kMajorAt = 35;
  return head.starts_with("\x1e") ||
         (starts_with_one(head, kMetadataMagics) && head.size() > kMajorAt && head[kMajorAt] == 2);
}

void copy_rest(Input& input, std::string_view lead, const std::string& path) {
  OutputFile file(path);
  file.write(lead);
  for (std::string_view part; !(part = input.peek(1)).empty(); input.skip(part.size()))
    file.write(part);
  file.commit();
}

std::vector<uint64_t> packet_starts(const std::string& path) {
  constexpr size_t kMagicBytes = 4;
  Input input = open_file(path);
  std::vector<uint64_t> starts;
  for (std::string_view bytes; (bytes = input.peek(kMagicBytes)).size() >= kMagicBytes;
       input.skip(bytes.size() - (kMagicBytes - 1))) {
    for (const std::string_view magic : kPacketMagics) {
      for (size_t at = bytes.find(magic); at != bytes.npos; at = bytes.find(magic, at + 1))
        starts.push_back(input.offset() + at);
    }
  }
  std::ranges::sort(starts);
  return starts;
}

std::vector<Trace> traces_under(const std::string& folder) {
  std::vector<Trace> traces;
  for (const std::string& path : files_under(folder)) {
    if (base_name(path) != "metadata" || !is_metadata(path, open_file(path).peek(4096))) continue;
    traces.push_back({std::filesystem::canonical(std::filesystem::path(path).parent_path()),
                      std::filesystem::path(path).parent_path()});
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
  std::filesystem::create_directory(path);
  return path;
}

// No path is taken from the archive, but for the last part of a name.
void Copies::keep(Input& part) {
  if (part.peek(4).starts_with(kIndexMagic)) return;
  const std::string& name = part.name();
  const size_t end = name.find_last_of("/:");
  std::string& folder = kept_[name.substr(0, end)];
  if (folder.empty()) folder = new_folder();
  copy_rest(part, "", folder + "/" + name.substr(end + 1));
}

std::vector<Trace> Copies::kept(Losses& losses) const {
  std::vector<Trace> traces;
  for (const auto& [name, folder] : kept_) {
    if (std::filesystem::exists(folder + "/metadata")) {
      traces.push_back({folder, name});
    } else {
      losses.add("skipped-file", name + " has the streams of a CTF trace, but not its metadata");
    }
  }
  return traces;
}

}  // namespace footfall::ctf
