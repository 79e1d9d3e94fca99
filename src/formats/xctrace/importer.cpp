#include "formats/xctrace/importer.h"

#include <fmt/format.h>
#include <filesystem>
#include "base/error.h"
#include "base/text.h"
#include "formats/xctrace/samples.h"

namespace footfall::xctrace {

namespace {

class Exports final : public FormatReader {
 public:
  explicit Exports(ImportContext& context) : context_(context) {}

  void read(Input& input, bool /*is_member*/) override {
    InputState& state = context_.state;
    state.uses.insert(Use::kXctrace);
    if (is_contents(input.peek(kFormatHeadBytes))) {
      if (!contents_name_.empty())
        throw Error(input.name() + " is a second table of contents; give that of one trace");
      contents_name_ = input.name();
      contents_ = read_contents(input, state.losses);
      return;
    }
    context_.samples(input.name());
    exports_.push_back(read_export(input, state.catalog, state.losses));
  }

  bool read_folder(const std::string& folder) override {
    const std::string name = folder.substr(0, folder.find_last_not_of('/') + 1);
    std::error_code ignored;
    if (!std::filesystem::exists(name + "/form.template", ignored) && !name.ends_with(".trace"))
      return false;
    throw Error(fmt::format(
        "{0} is an Instruments bundle, which only macOS can read. There, list its tables "
        "with `xctrace "
        "export --input {1} --toc --output toc.xml`; `footfall report toc.xml` then "
        "gives the command "
        "for each, such as `xctrace export --input {1} --xpath "
        "'/trace-toc/run[@number=\"1\"]/data/table[@schema=\"time-profile\"]' --output "
        "time-profile.xml`",
        name, shell_words({name})));
  }

  // The table of contents may come after its tables, so they become samples only now.
  void finish() override {
    InputState& state = context_.state;
    const Destination& destination = context_.destination;
    for (const Export& source : exports_)
      xctrace::import(source, contents_, context_.options.leaves, state.sample_catalog,
                      destination.samples(), state.losses);
    if (!exports_.empty() || contents_.empty()) return;
    // Only a report, which takes every kind of data, can show the tables.
    if (!destination.accesses || !destination.timeline) {
      throw Error(contents_name_ +
                  " only lists the tables of an Instruments trace; `footfall report` on it says "
                  "how to export one");
    }
    for (const ListedTable& table : contents_)
      state.export_advice.push_back(
          {table.schema, holds_samples(table.schema), export_command(table, "APP.trace")});
  }

 private:
  ImportContext& context_;
  std::vector<Export> exports_;
  std::string contents_name_;
  std::vector<ListedTable> contents_;
};

}  // namespace

std::unique_ptr<FormatReader> open_reader(ImportContext& context) {
  return std::make_unique<Exports>(context);
}

}  // namespace footfall::xctrace
