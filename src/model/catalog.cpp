#include "model/catalog.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <mutex>
#include <utility>
#include <vector>

#include "base/stable_list.h"
#include "base/zeroed_array.h"

namespace footfall {

namespace {

struct Hash {
  size_t operator()(const Function& f) const { return of(f.name, f.module, f.file); }
  size_t operator()(const SourceLine& l) const { return of(l.file, l.line); }
  size_t operator()(const Site& s) const {
    return of(s.instruction_address, s.place.function, s.place.line, s.size, s.object,
              s.module_start, s.caller.line, s.fields.first, s.fields.count);
  }

  template <class... Fields>
  static size_t of(const Fields&... fields) {
    size_t seed = 0;
    (boost::hash_combine(seed, fields), ...);
    return seed;
  }
};

template <class Entry>
struct Table {
  StableList<Entry> entries;
  boost::unordered_flat_map<Entry, uint32_t, Hash> ids;

  uint32_t intern(const Entry& entry) {
    const auto [found, added] = ids.try_emplace(entry, entries.size());
    if (added) entries.push_back(entry);
    return found->second;
  }
};

// There may be millions of sites, so their index holds no second copy of them.
struct SiteList {
  StableList<Site> entries;
  ZeroedArray<uint64_t> slots{1024};  // each a hash above an index plus 1

  uint32_t intern(const Site& site) {
    if (2 * entries.size() > slots.size()) {
      ZeroedArray<uint64_t> old = std::exchange(slots, ZeroedArray<uint64_t>(4 * slots.size()));
      for (const uint64_t slot : old.span()) {
        if (slot != 0) find(slot >> 32, [](size_t) { return false; }) = slot;
      }
    }
    const auto hash = static_cast<uint32_t>(Hash()(site));
    uint64_t& slot = find(hash, [&](size_t index) { return entries[index] == site; });
    if (slot == 0) {
      entries.push_back(site);
      slot = uint64_t{hash} << 32 | entries.size();
    }
    return static_cast<uint32_t>(slot) - 1;
  }

  template <class IsWanted>
  uint64_t& find(uint32_t hash, IsWanted is_wanted) {
    for (size_t place = hash;; ++place) {
      uint64_t& slot = slots[place & (slots.size() - 1)];
      if (slot == 0 || (slot >> 32 == hash && is_wanted(static_cast<uint32_t>(slot) - 1)))
        return slot;
    }
  }
};

}  // namespace

struct Catalog::Tables {
  Table<Function> functions;
  Table<SourceLine> lines;
  std::mutex sites_mutex;  // It is held to add one.
  SiteList sites;
  StableList<uint32_t> without_fields;  // by the index of a site
  StableList<DataLabel> labels;
  std::map<DataLabel, LabelId> label_ids;
  std::map<std::string, SourceOrigin> origins;
};

Catalog::Catalog() : tables_(std::make_unique<Tables>()) {
  intern(Function{});
  intern(SourceLine{});
  intern(DataLabel{});
}

Catalog::~Catalog() = default;

FunctionId Catalog::intern(const Function& function) {
  return FunctionId{tables_->functions.intern(function)};
}

SourceLineId Catalog::intern(const SourceLine& line) {
  return SourceLineId{tables_->lines.intern(line)};
}

LabelId Catalog::intern(const DataLabel& label) {
  const auto [found, added] =
      tables_->label_ids.try_emplace(label, static_cast<LabelId>(tables_->labels.size()));
  if (added) tables_->labels.push_back(label);
  return found->second;
}

SiteId Catalog::intern(const Site& site, bool write) {
  const std::lock_guard lock(tables_->sites_mutex);
  Site whole = site;
  whole.fields = {};
  const uint32_t of_whole = tables_->sites.intern(whole);
  const uint32_t index = site.fields == FieldSpan{} ? of_whole : tables_->sites.intern(site);
  while (tables_->without_fields.size() <= index) tables_->without_fields.push_back(of_whole);
  return index * 2 + (write ? 1 : 0);
}

void Catalog::note_origin(const std::string& file, const SourceOrigin& origin) {
  constexpr int64_t kBeforeAnyFile = INT64_MIN;
  SourceOrigin& known = tables_->origins.try_emplace(file, origin).first->second;
  known.built_ns = std::min(known.built_ns, origin.built_ns);
  if (origin.digest.empty() || known.built_ns == kBeforeAnyFile) return;
  if (known.digest.empty()) known.digest = origin.digest;
  // If two versions of the file were compiled, no one text is right for all of its lines.
  if (known.digest != origin.digest) known = {"", kBeforeAnyFile};
}

const std::map<std::string, SourceOrigin>& Catalog::source_origins() const {
  return tables_->origins;
}

const Function& Catalog::function(FunctionId id) const {
  return tables_->functions.entries[static_cast<uint32_t>(id)];
}

const SourceLine& Catalog::source_line(SourceLineId id) const {
  return tables_->lines.entries[static_cast<uint32_t>(id)];
}

const DataLabel& Catalog::label(LabelId id) const {
  return tables_->labels[static_cast<uint32_t>(id)];
}

const Site& Catalog::site(SiteId id) const { return tables_->sites.entries[id / 2]; }

SiteId Catalog::without_fields(SiteId id) const {
  return tables_->without_fields[id / 2] * 2 + id % 2;
}

size_t Catalog::function_count() const { return tables_->functions.entries.size(); }
size_t Catalog::source_line_count() const { return tables_->lines.entries.size(); }
size_t Catalog::site_count() const { return tables_->without_fields.size() * 2; }

}  // namespace footfall
