// Each block is filled with a number of words that is its own, by which a test finds its object.
#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#define APART __attribute__((noinline))

namespace shop {
struct Order {
  long id;
  int customer;
  double price;
};
}  // namespace shop

struct Shape {
  virtual ~Shape() = default;
};

struct Circle : Shape {
  APART Circle() {}
  long radius[127] = {};
};

struct Matrix {
  APART explicit Matrix(size_t count) : cells(new double[count]) {}
  std::unique_ptr<double[]> cells;
};

template <class Value>
struct Index {
  Value& at(int key) { return table[key]; }
  std::unordered_map<int, Value> table;
};

struct Page {
  long words[128];
};

struct Book : Page {
  long more[128];
};

void* volatile last;

extern "C" APART void fill(void* block, long words) {
  for (long i = 0; i < words; ++i) static_cast<volatile long*>(block)[i] = i;
  last = block;
}

APART void grow(std::vector<long>& values, long count) {
  for (long i = 0; i < count; ++i)
    values.push_back(i);  // NOLINT(performance-inefficient-vector-operation)
}

APART void use_vectors() {
  std::vector<shop::Order> orders(100);
  fill(orders.data(), 101);
  std::vector<long> odd;
  std::vector<long> even;
  grow(odd, 200);
  grow(even, 300);
  fill(odd.data(), 102);
  fill(even.data(), 103);
}

APART void use_nodes() {
  Index<Page> by_number;
  fill(&by_number.at(1), 104);
  std::map<int, Page> tree;
  fill(&tree[1], 105);
  std::list<Page> pages;
  pages.emplace_back();
  fill(&pages.back(), 106);
}

APART void use_pointers() {
  Shape* shape = new Circle;
  fill(static_cast<Circle*>(shape)->radius, 107);
  delete shape;
  const Matrix left(200);
  const Matrix right(200);
  fill(left.cells.get(), 108);
  fill(right.cells.get(), 109);
}

// The temporaries here have the same places on the stack as `later`.
APART void use_temporaries() {
  std::vector<std::unique_ptr<Page>> owners;
  owners.push_back(std::make_unique<Page>());
  fill(owners[0].get(), 110);
  last = &owners;
  Page* base = new Book();
  fill(base, 111);
  delete static_cast<Book*>(base);
  std::vector<int> later(1000);
  last = &later;
  last = nullptr;
}

APART void use_algorithms() {
  std::vector<unsigned> keys(50000);
  unsigned next = 1;
  for (unsigned& key : keys) key = next = next * 1664525 + 1013904223;
  std::vector<unsigned> others = keys;
  std::sort(keys.begin(), keys.end());                // sorts all
  std::sort(others.begin(), others.begin() + 10000);  // sorts some
  last = keys.data();
  last = others.data();
}

int main() {
  use_vectors();
  use_nodes();
  use_pointers();
  use_temporaries();
  use_algorithms();
}
