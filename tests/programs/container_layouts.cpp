// With -DPADDED or -DSPLIT, Body has the layout that a test tries with --what-if.
#include <deque>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

namespace {

constexpr int kCount = 48 << 10;  // No layout only just fits one of the test's caches.
constexpr int kRounds = 8;

#ifdef SPLIT
struct Body {
  long rest[6];
};
struct Moving {
  volatile long place;
  volatile long speed;
};
#else
struct Body {
  volatile long place;
  long rest[6];
  volatile long speed;
#ifdef PADDED
  long padding[4];
#endif
};
using Moving = Body;
#endif

void advance(Moving& body) { body.place = body.place + body.speed; }

[[gnu::noinline]] void use_deque() {
  std::deque<Body> bodies;
#ifdef SPLIT
  std::deque<Moving> moving;
  for (int i = 0; i < kCount; ++i) {
    bodies.emplace_back();
    moving.emplace_back();
  }
#else
  std::deque<Body>& moving = bodies;
  for (int i = 0; i < kCount; ++i) bodies.emplace_back();
#endif
  for (int round = 0; round < kRounds; ++round) {
    for (Moving& body : moving) advance(body);
  }
}

[[gnu::noinline]] void use_list() {
  std::list<Moving> bodies(kCount);
  for (int round = 0; round < kRounds; ++round) {
    for (Moving& body : bodies) advance(body);
  }
}

[[gnu::noinline]] void use_shared() {
  std::vector<std::shared_ptr<Moving>> bodies(kCount);
  for (std::shared_ptr<Moving>& body : bodies) body = std::make_shared<Moving>();
  for (int round = 0; round < kRounds; ++round) {
    for (const std::shared_ptr<Moving>& body : bodies) advance(*body);
  }
}

}  // namespace

int main(int words, char** arguments) {
  const std::string_view how = arguments[words - 1];
  if (how == "deque") use_deque();
  if (how == "list") use_list();
  if (how == "shared") use_shared();
}
