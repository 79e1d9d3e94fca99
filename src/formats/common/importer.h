#pragma once

#include "base/lines.h"
#include "formats/common/import_context.h"

namespace footfall {

namespace text {
class Dialect;
}

// How much of an input shows which format it is in.
constexpr size_t kFormatHeadBytes = 64 << 10;

// How sure an importer is that a file or a folder is of its format.
enum class Certainty : uint8_t {
  kNo,
  kByName,   // only its name or its neighbours say so
  kByShape,  // the format has no magic number, but the bytes make sense in it
  kByMagic,
};

struct FileHead {
  std::string_view name;
  std::string_view bytes;
};

// Reads the inputs of one format for one command. Formats whose files belong together gather them,
// and read them in finish().
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  virtual void read(Input& input, bool is_member) = 0;
  // Whether read() takes or copies its input, and so must itself report one that is cut short.
  virtual bool keeps_inputs() const { return false; }
  // Returns false if the folder is not of its format.
  virtual bool read_folder(const std::string& /*folder*/) { return false; }
  // It is called after the last input, even if none was of its format.
  virtual void finish() {}

  // Every reader is asked about every name. It may put other files, or none, in that name's place.
  virtual std::optional<std::vector<std::string>> files_for(const std::string& /*name*/,
                                                            bool /*is_member*/) {
    return std::nullopt;
  }
};

// A row of the table in formats/registry/importers.cpp. It has one of the last three members.
struct Importer {
  enum Gives : uint8_t {
    kSeparateAccesses,  // Each file is an address space of its own, so files can be analysed apart.
    kOther,
  };

  std::string_view name;  // for --input-format; empty if the content always shows the format
  Gives gives = kSeparateAccesses;
  Certainty (*recognise)(const FileHead&) =
      nullptr;                         // Text formats are told by their lines instead.
  Certainty folders = Certainty::kNo;  // The surest reader is asked first.

  std::unique_ptr<FormatReader> (*open)(ImportContext&) = nullptr;
  void (*read_lines)(LineReader&, ImportContext&) = nullptr;
  std::unique_ptr<text::Dialect> (*dialect)(const std::vector<std::string_view>& sample) = nullptr;
};

// An Importer::open for a format that reads each file by itself.
template <void (*Read)(Input&, ImportContext&)>
std::unique_ptr<FormatReader> each_file(ImportContext& context) {
  struct Reader final : FormatReader {
    explicit Reader(ImportContext& shared) : context(shared) {}
    void read(Input& input, bool /*is_member*/) override { Read(input, context); }
    ImportContext& context;
  };
  return std::make_unique<Reader>(context);
}

}  // namespace footfall
