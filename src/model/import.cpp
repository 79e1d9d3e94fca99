#include "model/import.h"

#include <utility>

#include "base/error.h"

namespace footfall {

AccessBuilder::AccessBuilder(const Import& import, const ImageInfo& image)
    : catalog_(import.catalog),
      name_(image.command.at(0)),
      sink_(import.consumer.begin_image(image)),
      wants_more_(sink_->wants_accesses()) {}

void AccessBuilder::note_thread(ThreadId thread) {
  uint64_t& recent = recent_threads_[thread % recent_threads_.size()];
  if (recent == thread + uint64_t{1}) return;
  recent = thread + uint64_t{1};
  live_threads_.insert(thread);
  if (live_threads_.size() > kMaxLiveThreads) {
    throw Error(name_ + ": a trace may have at most 16,384 threads at once; are those thread ids?");
  }
}

void AccessBuilder::give(const AccessBatch& batch) {
  note_thread(batch.thread);
  for (const ThreadId thread : batch.threads) note_thread(thread);
  sink_->accept(batch);
  wants_more_ = sink_->wants_accesses();
}

void AccessBuilder::flush() {
  const size_t size = std::exchange(size_, 0);
  if (size == 0) return;
  flushed_ += size;
  AccessBatch batch{.thread = threads_[0],
                    .counted = counted_,
                    .time = times_[0],
                    .addresses = {addresses_.data(), size},
                    .sites = {sites_.data(), size},
                    .times = {times_.data(), size}};
  ThreadId differences = 0;
  for (size_t i = 0; i < size; ++i) differences |= threads_[i] ^ batch.thread;
  for (size_t i = 0; i < size; ++i) batch.instructions += leads_[i];
  if (differences != 0) batch.threads = {threads_.data(), size};
  if (batch.instructions != 0) batch.leads = {leads_.data(), size};
  if (keeps_misses_) batch.misses = {misses_.data(), size};
  give(batch);
}

// Those that no access of their thread has followed.
void AccessBuilder::flush_instructions() {
  flush();
  if (lead_ != 0) give({thread_, counted_, std::exchange(lead_, 0), time_});
}

void AccessBuilder::end_thread() {
  flush_instructions();
  live_threads_.erase(thread_);
  recent_threads_[thread_ % recent_threads_.size()] = 0;
  sink_->end_thread(thread_);
}

void AccessBuilder::finish() {
  flush_instructions();
  sink_->finish();
}

}  // namespace footfall
