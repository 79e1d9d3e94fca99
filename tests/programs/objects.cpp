// Gets memory in every way, and writes a known number of words to each piece.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <string_view>
#include <vector>

long table[300];
long neighbour[7];

extern "C" [[gnu::noinline]] void fill(void* start, long words) {
  for (long i = 0; i < words; ++i) static_cast<volatile long*>(start)[i] = i;
}

namespace {

struct alignas(256) Wide {
  long words[64];
};

void* filled(void* start, long words) {
  fill(start, words);
  return start;
}

void* fill_own_stack(void* words) {
  long local[400];
  fill(local, *static_cast<long*>(words));
  return nullptr;
}

void use_each_allocator() {
  std::free(filled(std::malloc(808), 101));
  std::free(filled(std::malloc(804), 100));  // at the same address
  void* grown = filled(std::calloc(102, 8), 102);
  grown = filled(std::realloc(grown, 8 << 20), 103);
  const volatile size_t too_much = size_t{1} << 60;
  void* const refused = std::realloc(grown, too_much);
  std::free(refused != nullptr ? refused : filled(grown, 1000));
  std::free(filled(std::aligned_alloc(64, 832), 104));
  if (void* block = nullptr; posix_memalign(&block, 4096, 840) == 0) std::free(filled(block, 105));
  delete[] static_cast<long*>(filled(new long[106], 106));
  delete static_cast<Wide*>(filled(new Wide, 64));
  try {
    delete[] static_cast<long*>(filled(new char[too_much], 1));
  } catch (const std::bad_alloc&) {
    std::free(filled(strdup("a text that is longer than three words"), 3));
  }
  std::vector<long> values(107);
  fill(values.data(), 107);
  std::map<int, long> tree;
  for (int key = 0; key < 108; ++key) fill(&tree[key], 1);
}

void use_mappings(const char* own_path) {
  constexpr int kBoth = PROT_READ | PROT_WRITE;
  munmap(filled(mmap(nullptr, 8192, kBoth, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 109), 8192);
  const int file = open(own_path, O_RDONLY);
  munmap(filled(mmap(nullptr, 4096, kBoth, MAP_PRIVATE, file, 0), 110), 4096);
}

void use_the_rest() {
  static long hidden[111];
  fill(hidden, 111);
  fill(table, 300);
  fill(neighbour, 7);
  for (long words : {112, 113}) {
    pthread_t thread;
    pthread_create(&thread, nullptr, fill_own_stack, &words);
    pthread_join(thread, nullptr);
  }
  long words = 114;
  fill_own_stack(&words);
  void* inherited = std::malloc(920);
  if (fork() == 0) _exit(filled(inherited, 115) == nullptr ? 1 : 0);
  wait(nullptr);
  std::free(inherited);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "late") {
    void* early = std::malloc(8000);
    for (int i = 0; i < 3000; ++i) fill(table, 300);
    std::free(filled(early, 1000));
    return 0;
  }
  use_each_allocator();
  use_mappings(argv[0]);
  use_the_rest();
  return 0;
}
