#include "base/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <optional>

#include "base/error.h"
#include "base/snappy.h"
#include "base/text.h"

namespace footfall {

namespace {

using namespace std::string_view_literals;

constexpr int kMaxNesting = 4;
constexpr size_t kTarMagicOffset = 257;
constexpr size_t kHeadBytes = kTarMagicOffset + 8;
constexpr size_t kZipNameOffset = 30;
constexpr std::string_view kPiecePrefix = "chunk.";

bool is_archive(std::string_view head) {
  return head.starts_with("PK\3\4") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar"));
}

bool is_zip_of_pieces(std::string_view head) {
  return head.starts_with("PK\3\4") && head.size() > kZipNameOffset &&
         head.substr(kZipNameOffset).starts_with(kPiecePrefix);
}

bool is_compressed(std::string_view head) {
  constexpr std::array kMagics = {"\x1f\x8b"sv, "\xfd\x37zXZ\0"sv, "\x28\xb5\x2f\xfd"sv,
                                  "\x50\x2a\x4d\x18"sv, "\x04\x22\x4d\x18"sv};
  const bool bzip2 = head.starts_with("BZh") && head.size() > 10 && head.substr(4, 6) == "1AY&SY";
  return bzip2 || std::ranges::any_of(kMagics, [&](auto magic) { return head.starts_with(magic); });
}

// What macOS adds to the archives that it makes.
bool is_finder_data(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("._") || name == ".DS_Store";
}

// One layer of packing.
class Unpacker {
 public:
  Unpacker(Input packed, bool has_members) : packed_(std::move(packed)) {
    if (has_members) {
      archive_read_support_format_zip_streamable(archive_.get());
      archive_read_support_format_tar(archive_.get());
    } else {
      archive_read_support_filter_gzip(archive_.get());
      archive_read_support_filter_xz(archive_.get());
      archive_read_support_filter_bzip2(archive_.get());
      archive_read_support_filter_zstd(archive_.get());
      archive_read_support_filter_lz4(archive_.get());
      archive_read_support_format_raw(archive_.get());
      archive_read_support_format_empty(archive_.get());
    }
    if (archive_read_open(archive_.get(), this, nullptr, feed, nullptr) != ARCHIVE_OK) fail();
  }

  const std::string& name() const { return packed_.name(); }

  // Goes to the next regular file, and gives its path.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    do {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      if (status < ARCHIVE_WARN) fail();
    } while (archive_entry_filetype(entry) != AE_IFREG);
    const char* path = archive_entry_pathname(entry);
    return path != nullptr ? path : "?";
  }

  size_t read(char* buffer, size_t capacity) {
    const la_ssize_t got = archive_read_data(archive_.get(), buffer, capacity);
    if (got < 0) throw Error(cause());
    return got;
  }

 private:
  static la_ssize_t feed(archive* archive, void* context, const void** bytes) {
    Input& packed = static_cast<Unpacker*>(context)->packed_;
    const std::string_view next = packed.peek(1);
    if (next.empty() && !packed.damage().empty()) {
      archive_set_error(archive, EIO, "%s", packed.damage().c_str());
      return ARCHIVE_FATAL;
    }
    packed.skip(next.size());
    *bytes = next.data();
    return static_cast<la_ssize_t>(next.size());
  }

  std::string cause() const {
    const char* text = archive_error_string(archive_.get());
    return "cannot unpack further: " + std::string(text != nullptr ? text : "cut or damaged data");
  }

  [[noreturn]] void fail() const { throw BadData(packed_.name() + ": " + cause()); }

  Input packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

Input decompress_layer(Input packed) {
  auto unpacker = std::make_shared<Unpacker>(std::move(packed), false);
  if (!unpacker->next()) throw Error(unpacker->name() + " unpacks to nothing");
  return {unpacker->name(),
          [unpacker](char* buffer, size_t capacity) { return unpacker->read(buffer, capacity); }};
}

Input join_pieces(Input packed) {
  auto zip = std::make_shared<Unpacker>(std::move(packed), true);
  return {zip->name(), [zip, pieces = uint64_t{0}](char* buffer, size_t capacity) mutable {
            size_t got = 0;
            while (pieces == 0 || (got = zip->read(buffer, capacity)) == 0) {
              const std::optional<std::string> name = zip->next();
              if (!name) break;
              uint64_t number = UINT64_MAX;
              if (name->starts_with(kPiecePrefix)) {
                std::from_chars(&(*name)[kPiecePrefix.size()], &(*name)[name->size()], number);
              }
              if (number != pieces) {
                throw Error("expected piece number " + std::to_string(pieces) +
                            " of the zip, found " + excerpt(*name) + "; pack the pieces in order");
              }
              ++pieces;
            }
            return got;
          }};
}

void go_deeper(const Input& input, int& depth) {
  if (++depth > kMaxNesting) throw Error(input.name() + " is packed more than 4 layers deep");
}

Input decompress(Input input, int& depth) {
  while (true) {
    const std::string_view head = input.peek(kHeadBytes);
    const auto layer = is_compressed(head)      ? decompress_layer
                       : is_zip_of_pieces(head) ? join_pieces
                       : is_snappy(head)        ? open_snappy
                                                : nullptr;
    if (layer == nullptr) return input;
    go_deeper(input, depth);
    input = layer(std::move(input));
  }
}

void unpack(Input packed, const std::function<void(Input&, bool)>& use, int depth, bool is_member) {
  Input input = decompress(std::move(packed), depth);
  if (!is_archive(input.peek(kHeadBytes))) return use(input, is_member);
  go_deeper(input, depth);

  Unpacker archive(std::move(input), true);
  bool any = false;
  bool is_damaged = false;
  const auto read = [&](char* buffer, size_t capacity) {
    is_damaged = true;  // if it throws
    const size_t got = archive.read(buffer, capacity);
    is_damaged = false;
    return got;
  };
  for (std::optional<std::string> path; !is_damaged && (path = archive.next());) {
    if (is_finder_data(*path)) continue;
    any = true;
    unpack({archive.name() + ":" + *path, read}, use, depth, true);
  }
  if (!any) throw Error(archive.name() + " unpacks to nothing");
}

}  // namespace

Input decompressed(Input input) {
  int depth = 0;
  return decompress(std::move(input), depth);
}

void for_each_unpacked(Input input, const std::function<void(Input&, bool is_member)>& use) {
  unpack(std::move(input), use, 0, false);
}

}  // namespace footfall
