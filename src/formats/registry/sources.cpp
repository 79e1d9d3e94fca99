#include "formats/registry/sources.h"

#include <map>
#include "base/error.h"
#include "base/text.h"
#include "base/unpack.h"
#include "formats/registry/text_detection.h"

namespace footfall {

namespace {

// Leads each input to the reader of its format.
class InputDispatcher {
 public:
  explicit InputDispatcher(ImportContext& context) : context_(context), state_(context.state) {
    for (const Importer& importer : importers()) {
      if (importer.open != nullptr) readers_[&importer] = importer.open(context);
    }
  }

  void read_path(const std::string& path) {
    if (context_.control.has_enough()) return;
    if (is_folder(path)) return read_folder(path);
    for (const std::string& file : files_for(path, false)) read_packed(context_.open(file));
  }

  void read_packed(Input packed) {
    const std::string name = packed.name();
    const size_t before = state_.formats.size();
    std::vector<std::string> refusals;
    try {
      for_each_unpacked(std::move(packed), [&](Input& input, bool is_member) {
        if (!is_member) return read_unpacked(input, false);
        try {
          if (!context_.control.has_enough() && !files_for(input.name(), true).empty())
            read_unpacked(input, true);
        } catch (const UnknownFormat& error) {
          refusals.emplace_back(error.what());
        }
      });
    } catch (const BadData& error) {  // an archive that breaks off between its files
      if (state_.formats.size() == before) throw;
      state_.losses.add("cut-file", error.what());
    }
    if (state_.formats.size() == before)
      throw Error(refusals.empty() ? name + " holds no trace" : refusals[0]);
    for (const std::string& refusal : refusals) state_.losses.add("skipped-file", refusal);
  }

  void finish() {
    for (const auto& [importer, reader] : readers_) reader->finish();
  }

 private:
  std::vector<std::string> files_for(const std::string& name, bool is_member) {
    for (const auto& [importer, reader] : readers_) {
      if (auto files = reader->files_for(name, is_member)) return std::move(*files);
    }
    return {name};
  }

  void read_folder(const std::string& folder) {
    for (const Certainty certainty :
         {Certainty::kByMagic, Certainty::kByShape, Certainty::kByName}) {
      for (const auto& [importer, reader] : readers_) {
        if (importer->folders == certainty && reader->read_folder(folder))
          return state_.formats.push_back(importer->name);
      }
    }
    throw Error(folder +
                " is a folder, and holds no drmemtrace or CTF trace; name the files in it instead");
  }

  void read_unpacked(Input& input, bool is_member) {
    const std::string name = input.name();
    const std::string_view head = input.peek(kFormatHeadBytes).substr(0, kFormatHeadBytes);
    if (head.empty() && !input.damage().empty()) throw Error(name + ": " + input.damage());
    const std::string& chosen = context_.options.format;
    const Importer* importer = chosen.empty() ? recognise({name, head}) : &importer_named(chosen);
    if (importer == nullptr && is_json(head)) {
      throw UnknownFormat(
          name + " is JSON, which holds results and no accesses; `footfall diff` takes reports");
    }
    bool is_kept = false;
    if (importer != nullptr && importer->open != nullptr) {
      is_kept = readers_.at(importer)->keeps_inputs();
      readers_.at(importer)->read(input, is_member);
    } else {
      LineReader lines(input);
      if (importer == nullptr)
        importer = &detect_text_format(lines, context_.options.needs_operations);
      read_text(lines, *importer, context_);
    }
    // Damage that lies beyond what was wanted is no loss.
    if (!is_kept && !input.damage().empty() && input.peek(1).empty()) {
      state_.losses.add(
          "cut-file", name + ": after " + counted(input.offset(), "byte") + ", " + input.damage());
    }
    if (importer->name != "ffr") state_.metadata.system_time.reset();
    state_.formats.push_back(importer->name);
  }

  ImportContext& context_;
  InputState& state_;
  std::map<const Importer*, std::unique_ptr<FormatReader>> readers_;  // in the table's order
};

}  // namespace

void Sources::read(const Destination& destination, const ReadControl& control) {
  for (const std::string& name : state_.options.wrappers) state_.catalog.wrappers[name] = false;
  ImportContext context(state_, destination, control);
  InputDispatcher dispatcher(context);
  if (input_) {
    dispatcher.read_packed(std::move(*input_));
  } else {
    for (const std::string& path : state_.paths) dispatcher.read_path(path);
  }
  dispatcher.finish();
  context.finish();
  if (state_.formats.empty()) throw Error("none of the inputs holds a trace");
  if (state_.refuses_unused_options) options().refuse_unused_options(state_.uses);
}

RunMetadata Sources::metadata() const {
  RunMetadata metadata = state_.metadata;
  if (metadata.version.empty()) metadata.version = footfall_version();
  for (std::string& words : describe(options().selection))
    metadata.selection.push_back(std::move(words));
  for (const auto& [option, time] :
       {std::pair("--since ", options().since_ns), std::pair("--until ", options().until_ns)}) {
    if (time) metadata.selection.push_back(option + std::to_string(*time) + "ns");
  }
  return metadata;
}

}  // namespace footfall
