#include "formats/ctf/reader.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/error.h"
#include "formats/ctf/decoder_process.h"
#include "formats/ctf/receiver.h"
#include "formats/ctf/repair.h"

namespace footfall::ctf {

namespace {

bool lies_under(const std::string& name, const std::string& path) {
  const std::string whole = std::filesystem::path(name).lexically_normal();
  std::string start = std::filesystem::path(path).lexically_normal();
  if (start.ends_with('/')) start.pop_back();
  return whole.starts_with(start) &&
         (whole.size() == start.size() || whole[start.size()] == '/' || whole[start.size()] == ':');
}

// The pieces of a rotated trace share an identity. A trace that kills the decoder has none.
std::vector<std::string> identities_of(const std::vector<Trace>& traces) {
  if (traces.size() == 1) return {""};
  std::vector<std::string> identities;
  while (identities.size() < traces.size()) {
    Request request{Request::Task::kIdentify};
    for (size_t i = identities.size(); i < traces.size(); ++i)
      request.sources.push_back({"", {traces[i].folder}});
    run_decoder(request, [&](Record, ByteReader& in) { identities.emplace_back(in.text()); });
    if (identities.size() < traces.size()) identities.emplace_back();
  }
  return identities;
}

std::vector<Source> group(const std::vector<Trace>& traces, const ClockOffsets& offsets) {
  const std::vector<std::string> identities = identities_of(traces);
  std::vector<Source> sources;
  std::map<std::string, size_t> by_identity;
  for (size_t i = 0; i < traces.size(); ++i) {
    const size_t index = identities[i].empty()
                             ? sources.size()
                             : by_identity.try_emplace(identities[i], sources.size()).first->second;
    if (index == sources.size()) sources.push_back({traces[i].name, {}});
    sources[index].folders.push_back(traces[i].folder);
    for (const auto& [path, nanoseconds] : offsets) {
      if (lies_under(traces[i].name, path)) sources[index].offset_ns = nanoseconds;
    }
  }
  return sources;
}

// A source keeps its place even if none of its folders is left.
void repair_all(const std::vector<Trace>& traces, std::vector<Source>& sources, Copies& copies,
                Losses& losses) {
  std::map<std::string, const Trace*> by_folder;
  for (const Trace& trace : traces) by_folder[trace.folder] = &trace;
  for (Source& source : sources) {
    for (const std::string& folder : std::exchange(source.folders, {})) {
      try {
        source.folders.push_back(repair(*by_folder.at(folder), copies, source, losses));
      } catch (const UnknownFormat& error) {
        losses.add("skipped-file", error.what());
      }
    }
  }
}

}  // namespace

void read(std::vector<Trace> traces, const ClockOffsets& offsets, TimelineSink& sink,
          Losses& losses) {
  std::set<std::string> seen;
  std::erase_if(traces, [&](const Trace& trace) { return !seen.insert(trace.folder).second; });
  for (const auto& offset : offsets) {
    if (std::ranges::none_of(
            traces, [&](const Trace& trace) { return lies_under(trace.name, offset.first); }))
      throw UsageError("--clock-offset: no trace among the inputs lies under " + offset.first);
  }
  std::vector<Source> sources = group(traces, offsets);
  Receiver receiver(sink, losses);
  if (receiver.merge(sources).empty()) return;

  Copies copies;
  Losses damage;
  repair_all(traces, sources, copies, damage);
  if (const std::string problem = receiver.merge(sources); !problem.empty()) {
    damage.add("damaged-record",
               traces[0].name + (traces.size() > 1 ? " and the other traces" : "") +
                   " cannot be read to the end, even without damaged packets: " + problem);
  }
  if (!receiver.has_events() && !damage.list().empty()) throw Error(damage.list()[0].detail);
  losses.add_all(damage.list());
}

}  // namespace footfall::ctf
