#include "support/made_up_execution.h"

#include <map>
#include <utility>

#include "formats/ffr/writer.h"
#include "metadata/run_metadata.h"
#include "model/call_stack.h"
#include "support/dice.h"

namespace footfall::test {

namespace {

constexpr BlockId kBlocks = 40;

Block made_up_block(Dice& dice, BlockId id, Catalog& catalog) {
  Block block;
  block.address = 0x400000 + uint64_t{id} * 0x100;
  block.function =
      catalog.intern(Function{"f" + std::to_string(id % 7), "/made/up/app", "/made/up/app.c"});
  block.exit = static_cast<BlockExit>(dice.below(7));
  block.record_words = 2 + dice.pick({0, 0, 1, 2, 3, 4, 9});
  block.lengths.resize(1 + dice.below(6));
  for (uint8_t& length : block.lengths) length = 1 + dice.below(7);
  block.code.resize(block.instruction_address(block.lengths.size()) - block.address, id);
  block.retired = block.lengths.size() - (dice.one_in(5) ? 1 : 0);
  if (block.exit == BlockExit::kCall || block.exit == BlockExit::kReturn)
    block.stack_pointer = {8, 1};
  for (size_t i = 0; i < block.lengths.size(); ++i) {
    for (uint32_t count = dice.pick({0, 0, 1, 1, 2}); count > 0; --count) {
      const Place place{block.function,
                        catalog.intern(SourceLine{"/made/up/app.c", 1 + dice.below(90)})};
      const Site site{block.instruction_address(i), place, dice.pick({1, 4, 8, 8, 10, 32})};
      block.accesses.push_back(
          {{dice.below(200), static_cast<uint8_t>(dice.below(block.record_words))},
           catalog.intern(site, dice.one_in(3)),
           static_cast<uint8_t>(i)});
    }
  }
  return block;
}

struct Player {
  Dice& dice;
  const Catalog& catalog;
  const std::vector<Block>& blocks;
  std::unique_ptr<ExecutionSink> sink;
  ThreadId first_thread;
  ThreadId thread = first_thread;
  std::vector<PlainAccess> accesses{};
  uint64_t instructions = 0;

  void start() {
    for (BlockId id = 1; id <= kBlocks; ++id) sink->define(id, blocks[id - 1]);
    sink->event({EventKind::kThreadSwitch, {thread}});
  }

  void play(size_t records) {
    while (records > 0) {
      std::vector<uint64_t> words;
      for (size_t run = 1 + dice.below(60); run > 0 && records > 0; --run, --records)
        add_record(words);
      sink->execute(words);
      add_event();
    }
  }

  void add_record(std::vector<uint64_t>& words) {
    const BlockId id = 1 + dice.below(kBlocks);
    const Block& block = blocks[id - 1];
    const size_t start = words.size();
    words.push_back(record_header(id, block.record_words));
    while (words.size() < start + block.record_words) {
      words.push_back(dice.one_in(50) ? dice.any()
                                      : 0x7f0000 + dice.below(1U << dice.below(16)) * 8);
    }
    for (const BlockAccess& access : block.accesses) {
      const Site& site = catalog.site(access.site);
      accesses.push_back({thread, access.address.in(&words[start]), site.size,
                          is_write(access.site), true, catalog.source_line(site.place.line).line});
    }
    instructions += block.retired;
  }

  void add_event() {
    const uint32_t choice = dice.below(12);
    if (choice < 3) sink->event({EventKind::kThreadSwitch, {thread = first_thread + choice}});
    if (choice == 3) sink->event({EventKind::kTime, {1'000'000 + instructions}});
    if (choice == 4) sink->event({EventKind::kMap, {0x10000, 4096, 0, 3}, "/made/up/data"});
    if (choice == 5) sink->event({EventKind::kSignalEnter, {10, 0, 0x7f8000, 0x400100}});
    if (choice == 6) sink->event({EventKind::kSignalReturn, {10}});
    if (choice == 7)
      sink->event({static_cast<EventKind>(999), {1, 2, 3, UINT64_MAX}, "from the future"});
  }
};

class TranscriptSink final : public ExecutionSink {
 public:
  TranscriptSink(const Catalog& catalog, Transcript& owner, const TranscriptSink* parent)
      : catalog_(catalog), owner_(owner), image_(owner.images.size() - 1) {
    if (parent != nullptr) inherited_ = parent->stacks_.at(parent->thread_);
  }

  void define(BlockId id, const Block& block) override { blocks_[id] = block; }

  void execute(std::span<const uint64_t> records) override {
    for (size_t at = 0; at < records.size(); at += record_words(records[at])) {
      const Block& block = blocks_.at(record_block(records[at]));
      std::string line = "block " + catalog_.function(block.function).name +
                         numbers({thread_, block.address, block.retired, block.code.size(),
                                  block.code[0], static_cast<uint8_t>(block.exit)});
      for (const BlockAccess& access : block.accesses) {
        const Site& site = catalog_.site(access.site);
        line += numbers({access.address.in(&records[at]), access.site & 1, site.size,
                         site.instruction_address, catalog_.source_line(site.place.line).line});
      }
      CallStack& stack = stacks_[thread_];
      if (block.stack_pointer)
        stack.follow(StackEffect(record_block(records[at]), block), &records[at]);
      for (const Frame& frame : stack.frames()) {
        line += " in " + catalog_.function(frame.caller).name + numbers({frame.return_address});
      }
      owner_.images[image_].push_back(line);
    }
  }

  void event(const Event& event) override {
    if (event.kind == EventKind::kThreadSwitch) {
      stacks_.try_emplace(thread_ = event.values[0], std::exchange(inherited_, {}));
    }
    stacks_[thread_].follow(event);
    const auto& [a, b, c, d] = event.values;
    owner_.images[image_].push_back("event" +
                                    numbers({static_cast<uint32_t>(event.kind), a, b, c, d}) +
                                    std::string(event.text));
  }

  void set_stack(std::span<const Frame> frames) override { stacks_[thread_].assign(frames); }
  void finish() override { owner_.images[image_].emplace_back("end"); }

 private:
  static std::string numbers(std::initializer_list<uint64_t> values) {
    std::string text;
    for (const uint64_t value : values) text += " " + std::to_string(value);
    return text;
  }

  const Catalog& catalog_;
  Transcript& owner_;
  size_t image_;
  std::map<BlockId, Block> blocks_;
  std::map<ThreadId, CallStack> stacks_;
  CallStack inherited_;
  ThreadId thread_ = 0;
};

struct LogSink final : AccessSink {
  LogSink(const Catalog& names, AccessLog& owner)
      : catalog(names), log(owner), image(owner.accesses.size() - 1) {}

  void accept(const AccessBatch& batch) override {
    log.counted_instructions += batch.counted ? batch.instructions : 0;
    for (size_t i = 0; i < batch.sites.size(); ++i) {
      const Site& site = catalog.site(batch.sites[i]);
      log.accesses[image].push_back({batch.thread_at(i), batch.addresses[i], site.size,
                                     is_write(batch.sites[i]), batch.counted,
                                     catalog.source_line(site.place.line).line});
    }
  }
  void end_thread(ThreadId /*thread*/) override {}
  void finish() override {}

  const Catalog& catalog;
  AccessLog& log;
  size_t image;
};

}  // namespace

MadeUp play_made_up(uint64_t seed, size_t records, Catalog& catalog, ExecutionConsumer& consumer) {
  Dice dice(seed);
  std::vector<Block> blocks;
  for (BlockId id = 1; id <= kBlocks; ++id) blocks.push_back(made_up_block(dice, id, catalog));

  Player parent{dice, catalog, blocks, consumer.begin_image({100, {"app", "--made-up"}}, nullptr),
                100};
  parent.start();
  parent.play(records / 4);
  Player child{dice, catalog, blocks, consumer.begin_image({200, {"app"}}, parent.sink.get()), 200};
  child.start();
  for (Player* player : {&child, &parent, &child}) player->play(records / 4);
  child.sink->finish();
  parent.sink->finish();
  return {{parent.accesses, child.accesses}, parent.instructions + child.instructions};
}

std::unique_ptr<ExecutionSink> Transcript::begin_image(const ImageInfo& image,
                                                       ExecutionSink* parent) {
  images.push_back({"pid " + std::to_string(image.pid) + " " + image.command.back()});
  return std::make_unique<TranscriptSink>(catalog_, *this,
                                          static_cast<const TranscriptSink*>(parent));
}

std::unique_ptr<AccessSink> AccessLog::begin_image(const ImageInfo& /*image*/) {
  accesses.emplace_back();
  return std::make_unique<LogSink>(catalog_, *this);
}

std::string made_up_recording(uint64_t seed, size_t records, size_t chunk_records) {
  const Machine machine{
      "Made-up CPU", "x86_64", "1.0", 4, 1 << 30, {{1, 2048, 4, 64}, {2, 12288, 8, 64}}};
  RunMetadata metadata{"0.1.0", {"app", "--made-up"}, {}, {{"OMP_NUM_THREADS", "3"}}, machine, {}};
  std::string file;
  Catalog catalog;
  ffr::Writer writer(catalog, to_json(metadata), [&](std::string_view bytes) { file += bytes; },
                     {.records = chunk_records});
  play_made_up(seed, records, catalog, writer);
  metadata.exit_status = 3;
  writer.finish(to_json(metadata), {});
  return file;
}

}  // namespace footfall::test
