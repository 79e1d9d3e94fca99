#include "formats/xctrace/xml.h"

#include <fmt/format.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include <algorithm>
#include <memory>

#include "base/background_queue.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/text.h"

namespace footfall::xctrace {

namespace {

constexpr size_t kMostDepth = 64;
constexpr size_t kStepBytes = 32 << 10;
constexpr size_t kTagsInBatch = 4096;

struct TagBatch {
  // A start tag and its attributes, or an end tag and the text before it.
  struct Tag {
    const char* name;  // null for an end
    uint32_t start;
    uint32_t size;
    uint64_t line;
  };

  std::vector<Tag> tags;
  std::vector<Attributes::One> attributes;
  std::string text;
};

class Tokeniser {
 public:
  Tokeniser(Input& input, BackgroundQueue<TagBatch>::Consume consume)
      : input_(input), batches_(8, std::move(consume)) {
    xmlSAXHandler handler{};
    handler.initialized = XML_SAX2_MAGIC;
    handler.startElementNs = [](void* self, Text name, Text, Text, int, Text*, int count, int,
                                Text* attributes) {
      guarded(self, [&](Tokeniser& to) {
        to.start(name, {attributes, 5 * static_cast<size_t>(count)});
      });
    };
    handler.endElementNs = [](void* self, Text, Text, Text) {
      guarded(self, [](Tokeniser& to) { to.end(); });
    };
    handler.characters = handler.ignorableWhitespace = [](void* self, Text text, int size) {
      guarded(self, [&](Tokeniser& to) { to.keep(text, text + size); });
    };
    // It comes before anything that the DOCTYPE declares or refers to is read.
    handler.internalSubset = [](void* self, Text, Text, Text) {
      guarded(self, [](Tokeniser& to) {
        to.refuse(
            "expected an xctrace export, and found a DOCTYPE; footfall expands no entity and "
            "fetches no file, so remove it");
      });
    };
    handler.serror = [](void* self, auto* error) {
      guarded(self, [&](Tokeniser& to) {
        const std::string_view words = error->message != nullptr ? error->message : "";
        if (error->level == XML_ERR_FATAL) to.damage_ = words.substr(0, words.find('\n'));
      });
    };
    xmlSetStructuredErrorFunc(nullptr, [](void*, auto*) {});  // or it prints those of encodings
    parser_.reset(xmlCreatePushParserCtxt(&handler, this, nullptr, 0, nullptr));
    if (!parser_) throw std::bad_alloc();
    // Without NOENT, &amp; would stay in values. No other entity can be declared.
    xmlCtxtUseOptions(parser_.get(), XML_PARSE_NONET | XML_PARSE_NOENT);
  }

  std::optional<std::string> run() {
    // Nothing may stand before the declaration, but a pasted file often has blank lines there.
    const std::string_view head = input_.peek(256);
    const std::string_view blank = head.substr(0, head.find_first_not_of(" \t\r\n"));
    skipped_lines_ = std::ranges::count(blank, '\n');
    input_.skip(blank.size());
    bool is_last = false;
    while (!is_last && !damage_) {
      const std::string_view bytes = input_.peek(1).substr(0, kStepBytes);
      is_last = bytes.empty();
      const int status = xmlParseChunk(parser_.get(), bytes.data(), static_cast<int>(bytes.size()),
                                       is_last ? 1 : 0);
      if (failure_) std::rethrow_exception(failure_);
      // Before release 2.12, libxml2 tells of bytes that it cannot decode by this status alone.
      if (!damage_ && status != 0) damage_ = "it is not in its encoding";
      input_.skip(bytes.size());
    }
    batches_.submit();
    batches_.finish();
    if (is_last && depth_ > 0) return at_line("the XML ends before its elements do");
    if (!damage_) return std::nullopt;
    return at_line("the XML is damaged (" + printable(*damage_) + "), and the rest is unread");
  }

 private:
  using Text = const xmlChar*;

  // No exception may pass through libxml2.
  template <class Work>
  static void guarded(void* self, Work work) {
    auto& to = *static_cast<Tokeniser*>(self);
    try {
      if (!to.failure_ && !to.damage_) work(to);
    } catch (...) {
      to.failure_ = std::current_exception();
      xmlStopParser(to.parser_.get());
    }
  }

  uint64_t line() const { return xmlSAX2GetLineNumber(parser_.get()) + skipped_lines_; }
  std::string at_line(std::string_view words) const {
    return fmt::format("{}:{}: {}", input_.name(), line(), words);
  }
  [[noreturn]] void refuse(std::string_view why) const { throw Error(at_line(why)); }

  void keep(Text first, Text last) {
    if (batch_->text.size() > INT32_MAX) refuse("a text is longer than in any xctrace export");
    batch_->text.append(reinterpret_cast<const char*>(first), last - first);
  }

  // Each attribute has five pointers: to its name first, and to its value's ends last.
  void start(Text name, std::span<Text> attributes) {
    if (++depth_ > kMostDepth)
      refuse("elements nest more deeply than in any xctrace export: over 64 levels");
    const size_t first = batch_->attributes.size();
    for (size_t i = 0; i < attributes.size(); i += 5) {
      batch_->attributes.push_back({reinterpret_cast<const char*>(attributes[i]),
                                    static_cast<uint32_t>(batch_->text.size()),
                                    static_cast<uint32_t>(attributes[i + 4] - attributes[i + 3])});
      keep(attributes[i + 3], attributes[i + 4]);
    }
    add(reinterpret_cast<const char*>(name), first, attributes.size() / 5);
  }

  void end() {
    --depth_;
    add(nullptr, text_start_, batch_->text.size() - text_start_);
  }

  void add(const char* name, size_t start, size_t size) {
    batch_->tags.push_back(
        {name, static_cast<uint32_t>(start), static_cast<uint32_t>(size), line()});
    if (batch_->tags.size() == kTagsInBatch) {
      batches_.submit();
      batch_ = &batches_.current();
    }
    text_start_ = batch_->text.size();
  }

  Input& input_;
  std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser_{nullptr, xmlFreeParserCtxt};
  BackgroundQueue<TagBatch> batches_;  // after the parser, which owns the names
  TagBatch* batch_ = &batches_.current();
  size_t text_start_ = 0;
  uint64_t skipped_lines_ = 0;
  size_t depth_ = 0;
  std::exception_ptr failure_;
  std::optional<std::string> damage_;
};

}  // namespace

std::optional<std::string> XmlReader::read(Input& input) {
  name_ = input.name();
  const auto consume = [this](TagBatch& batch) {
    const std::string_view text = batch.text;
    for (const TagBatch::Tag& tag : batch.tags) {
      line_ = tag.line;
      if (tag.name == nullptr) {
        end(text.substr(tag.start, tag.size));
      } else {
        start(tag.name, {std::span(batch.attributes).subspan(tag.start, tag.size), text});
      }
    }
    batch.tags.clear();
    batch.attributes.clear();
    batch.text.clear();
  };
  return Tokeniser(input, consume).run();
}

std::string root_of(std::string_view head) {
  const std::string text = to_utf8(head.substr(0, 4096));
  size_t at = text.find_first_not_of(" \t\r\n");
  if (at == text.npos || text[at] != '<') return "";
  for (; at != text.npos; at = text.find('<', at + 1)) {
    if (text.compare(at, 10, "<!DOCTYPE ") == 0) at += 9;
    if (std::isalpha(static_cast<unsigned char>(text[at + 1])) != 0)
      return text.substr(at + 1, text.find_first_of(" \t\r\n/>[", at + 1) - at - 1);
  }
  return "";
}

}  // namespace footfall::xctrace
