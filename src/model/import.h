// What the readers of other tools' traces have in common.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <unordered_set>

#include "model/accesses.h"
#include "model/losses.h"

namespace footfall {

// Where a reader puts what it finds.
struct Import {
  Catalog& catalog;
  AccessConsumer& consumer;
  Losses& losses;
  // Given what the user should know that is not a loss.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
  // Whether timestamps and stored hits and misses are used. If not, a damaged one is no loss.
  bool needs_details = true;
  // Once this says so, nothing more can matter, in any image.
  std::function<bool()> has_enough = [] { return false; };
  // If not, a table that does not tell reads from writes is all reads.
  bool needs_operations = true;
};

// Gathers one image's accesses into batches. The thread, the time and the instruction hold until
// they are set again.
class AccessBuilder {
 public:
  // The first word of the image's command names it in messages.
  AccessBuilder(const Import& import, const ImageInfo& image);

  void set_thread(ThreadId thread) {
    if (lead_ != 0 && thread != thread_) flush_instructions();
    thread_ = thread;
  }
  void set_time(uint64_t time) { time_ = time; }
  void set_instruction(uint64_t address) { instruction_ = address; }
  void count_instructions(uint64_t count) { lead_ += count; }
  void set_counted(bool counted) {
    if (counted != counted_) flush_instructions();
    counted_ = counted;
  }
  // From now on add() is told whether each access missed.
  void keep_misses() { keeps_misses_ = true; }

  // The id for a read of this size by the present instruction. That for a write is one more.
  SiteId read_site(uint32_t size) {
    KnownSite& known = known_sites_[(instruction_ + size * 61) % known_sites_.size()];
    if (known.instruction != instruction_ || known.size != size) [[unlikely]] {
      known = {instruction_, size, catalog_.intern(Site{instruction_, {}, size}, false)};
    }
    return known.id;
  }

  void add_at(SiteId site, uint64_t address, bool missed) {
    addresses_[size_] = address;
    sites_[size_] = site;
    threads_[size_] = thread_;
    times_[size_] = time_;
    leads_[size_] = lead_;
    misses_[size_] = missed;
    lead_ = 0;
    if (++size_ == kBatchAccesses) flush();
  }
  void add(uint64_t address, uint32_t size, bool write, bool missed = false) {
    add_at(read_site(size) + (write ? 1 : 0), address, missed);
  }

  // For a reader that makes its own columns.
  void add_batch(const AccessBatch& batch) {
    flush();
    flushed_ += batch.size();
    give(batch);
  }

  // Gives out the accesses so far.
  void flush();
  void end_thread();
  void finish();

  uint64_t accesses() const { return flushed_ + size_; }
  // False once no later access can matter.
  bool wants_more() const { return wants_more_; }

 private:
  static constexpr size_t kBatchAccesses = 512;
  template <class T>
  using Column = std::array<T, kBatchAccesses>;

  struct KnownSite {
    uint64_t instruction = 0;
    uint32_t size = 0;
    SiteId id = 0;
  };

  void flush_instructions();
  void note_thread(ThreadId thread);
  void give(const AccessBatch& batch);

  Catalog& catalog_;
  std::string name_;
  std::unique_ptr<AccessSink> sink_;
  bool wants_more_;
  bool counted_ = true;
  bool keeps_misses_ = false;
  ThreadId thread_ = 0;
  uint64_t time_ = 0;
  uint64_t instruction_ = 0;
  uint64_t lead_ = 0;
  uint64_t flushed_ = 0;
  uint32_t size_ = 0;
  std::unordered_set<ThreadId> live_threads_;
  std::array<uint64_t, 64> recent_threads_{};  // some of the live ones, each plus 1
  std::array<KnownSite, 2048> known_sites_{};
  Column<uint64_t> addresses_{};
  Column<SiteId> sites_{};
  Column<ThreadId> threads_{};
  Column<uint64_t> times_{};
  Column<uint64_t> leads_{};
  Column<bool> misses_{};
};

}  // namespace footfall
