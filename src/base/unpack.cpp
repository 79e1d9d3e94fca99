#include "base/unpack.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace footfall {

namespace {

using namespace std::string_view_literals;

constexpr int kMaxNesting = 4;
constexpr size_t kTarMagicOffset = 257;

bool is_archive(std::string_view head) {
  return head.starts_with("PK\3\4") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar"));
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
  Unpacker(Input& packed, bool has_members) : packed_(packed) {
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

  // The next regular file, or null.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    do {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return nullptr;
      if (status < ARCHIVE_WARN) fail();
    } while (archive_entry_filetype(entry) != AE_IFREG);
    return entry;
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

  Input& packed_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

void unpack(Input& input, const std::function<void(Input&)>& use, int depth) {
  const std::string_view head = input.peek(kTarMagicOffset + 8);
  const bool has_members = is_archive(head);
  if (!has_members && !is_compressed(head)) return use(input);
  if (depth == kMaxNesting) throw Error(input.name() + " is packed more than 4 layers deep");

  Unpacker unpacker(input, has_members);
  bool any = false;
  while (archive_entry* entry = unpacker.next()) {
    const char* path = archive_entry_pathname(entry);
    const std::string member = path != nullptr ? path : "?";
    if (has_members && is_finder_data(member)) continue;
    Input inner(has_members ? input.name() + ":" + member : input.name(),
                [&](char* buffer, size_t capacity) { return unpacker.read(buffer, capacity); });
    any = true;
    unpack(inner, use, depth + 1);
    if (!has_members || !inner.damage().empty()) return;
  }
  if (!any) throw Error(input.name() + " unpacks to nothing");
}

}  // namespace

void for_each_unpacked(Input& input, const std::function<void(Input&)>& use) {
  unpack(input, use, 0);
}

}  // namespace footfall
