// Four threads take batches from a queue. Each sorts its batch of random keys, and counts them in
// a shared table, whose stripes have a lock each. No thread spins, so the work is the same whether
// the threads run in parallel or take turns.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kThreads = 4, kBatches = 1000, kBatchKeys = 4096, kStripes = 256, kStripeKeys = 1024 };

static struct Stripe {
  pthread_mutex_t lock;
  uint32_t counts[kStripeKeys];
} table[kStripes];

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static int batches_left = kBatches;

// Returns 0 when there is none.
static int take_batch(void) {
  pthread_mutex_lock(&queue_lock);
  const int batch = batches_left > 0 ? batches_left-- : 0;
  pthread_mutex_unlock(&queue_lock);
  return batch;
}

static int compare_keys(const void* left, const void* right) {
  const uint32_t one = *(const uint32_t*)left;
  const uint32_t other = *(const uint32_t*)right;
  return (one > other) - (one < other);
}

static void add_sorted(const uint32_t* keys) {
  for (int i = 0; i < kBatchKeys;) {
    const uint32_t number = keys[i] / kStripeKeys;
    pthread_mutex_lock(&table[number].lock);
    for (; i < kBatchKeys && keys[i] / kStripeKeys == number; i++)
      table[number].counts[keys[i] % kStripeKeys]++;
    pthread_mutex_unlock(&table[number].lock);
  }
}

static void* work(void* argument) {
  uint32_t keys[kBatchKeys];
  for (uint64_t state = take_batch(); state != 0; state = take_batch()) {
    for (int i = 0; i < kBatchKeys; i++) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      keys[i] = (uint32_t)(state >> 32) % (kStripes * kStripeKeys);
    }
    qsort(keys, kBatchKeys, sizeof *keys, compare_keys);
    add_sorted(keys);
  }
  return argument;
}

int main(void) {
  for (int i = 0; i < kStripes; i++) pthread_mutex_init(&table[i].lock, NULL);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; i++) {
    if (pthread_create(&threads[i], NULL, work, NULL) != 0) return 1;
  }
  for (int i = 0; i < kThreads; i++) pthread_join(threads[i], NULL);
  int total = 0;
  for (int i = 0; i < kStripes * kStripeKeys; i++)
    total += (int)table[i / kStripeKeys].counts[i % kStripeKeys];
  printf("%d\n", total);
  return total == kBatches * kBatchKeys ? 0 : 1;
}
