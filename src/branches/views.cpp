#include "branches/views.h"

#include <elf.h>
#include <fmt/format.h>

#include "base/error.h"
#include "formats/pt/decoder.h"
#include "symbols/disassembly.h"

namespace footfall {

namespace {

std::vector<std::string> disassemble_block(const Block& block) {
  std::vector<std::string> texts;
  const std::string_view code(reinterpret_cast<const char*>(block.code.data()), block.code.size());
  for (size_t at = 0; const uint8_t length : block.lengths) {
    const uint16_t machine = block.is_32_bit ? EM_386 : EM_X86_64;
    std::string& text = texts.emplace_back();
    // The recorder treats a marker's instruction sequence as a single instruction.
    for (const Instruction& part :
         disassemble({machine, 0, block.address + at, code.substr(at, length)}))
      text += (text.empty() ? "" : "; ") + part.text;
    at += length;
  }
  return texts;
}

void list_packets(const pt::Trace& trace, PacketListing& listing, Losses& losses) {
  pt::note_unsynced_bytes(trace, losses);
  for (const pt::Stream& stream : trace.streams) {
    for (const pt::Piece& piece : stream.pieces()) {
      const std::string bytes = trace.store.fetch(piece.place);
      for (const pt::Segment& segment : stream.segments_of(piece, bytes)) {
        const size_t fault = pt::for_each_packet(segment.bytes, [&](const pt::Packet& packet) {
          if (packet.kind != pt::PacketKind::kPad)
            listing.add({stream.name, segment.offset + packet.offset,
                         pt::kPacketNames[static_cast<size_t>(packet.kind)],
                         pt::describe_value(packet)});
          return true;
        });
        if (fault != segment.bytes.npos) {
          listing.add({stream.name, segment.offset + fault, "error", "no packet"});
          losses.add("bad-packet", fmt::format("{} has bytes that are no packet, at offset {}",
                                               stream.name, segment.offset + fault));
        }
        if (!segment.is_before_gap) continue;
        listing.add(
            {stream.name, segment.offset + segment.bytes.size(), "error", "gap in the trace"});
        losses.add("lost-trace", stream.name + " has a gap, where its buffer was full");
      }
    }
    listing.end_stream();
  }
}

BranchAnalysis::Options threads_chosen_in(const Sources& sources) {
  return {sources.options().selection.pid, sources.options().selection.thread};
}

}  // namespace

BranchReport branch_report_of(BranchAnalysis& analysis, Sources& sources) {
  BranchReport report = analysis.finish(sources.losses());
  if (report.instructions == 0 && !sources.options().selection.is_everything())
    sources.options().warn("no instructions are left after " +
                           describe(sources.options().selection)[0]);
  const std::vector<uint64_t>& counts = sources.state().packet_counts;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0 || i <= static_cast<size_t>(pt::PacketKind::kOvf))
      report.packets.emplace_back(pt::kPacketNames[i], counts[i]);
  }
  return report;
}

Report summarise_branches(Sources& sources) {
  BranchAnalysis analysis(sources.catalog(), threads_chosen_in(sources));
  sources.read({.branches = [&]() -> ExecutionConsumer& { return analysis; }});
  BranchReport branches = branch_report_of(analysis, sources);
  Report report{sources.metadata(), sources.paths(), sources.losses().list()};
  report.add(std::move(branches));
  return report;
}

void list_branches(Sources& sources, const BranchListingOptions& options, OutputFile& file) {
  if (options.view == BranchView::kPackets) {
    if (!sources.options().selection.is_everything())
      throw UsageError("--pid and --thread cannot choose among packets, which belong to no thread");
    PacketListing listing(options, file);
    sources.read({.packets = [&](const pt::Trace& trace) {
      list_packets(trace, listing, sources.losses());
    }});
    return listing.finish();
  }
  BranchAnalysis analysis(sources.catalog(), threads_chosen_in(sources));
  FlowListing listing(options, analysis.functions(), disassemble_block, file);
  analysis.serve(listing);
  sources.read({.branches = [&]() -> ExecutionConsumer& { return analysis; }});
  listing.finish();
  if (analysis.finish(sources.losses()).instructions == 0)
    sources.options().warn("there are no instructions");
}

}  // namespace footfall
