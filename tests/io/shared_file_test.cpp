#include "io/shared_file.h"

#include <gtest/gtest.h>

#include <csignal>

#include "tests/io/support.h"

namespace sluice::io::test {
namespace {

using Use = SharedFile::Use;

// Runs of `length` bytes, `stride` apart.
struct Pattern {
  uint64_t offset = 0;
  uint64_t length = UINT32_MAX;
  uint64_t stride = UINT32_MAX;

  void operator()(uint64_t done, uint64_t bytes, const RunVisitor& visit) const {
    for (const uint64_t end = done + bytes; done < end;) {
      const uint64_t some = std::min(length - done % length, end - done);
      visit({offset + done / length * stride + done % length, some});
      done += some;
    }
  }
};

Write write_of(const Buffer& values, const Pattern& where, const Coding& coding = {}) {
  const auto source = [&values](uint64_t done, MutableBytes scratch) {
    return Bytes(values).subspan(done, scratch.size());
  };
  return {values.size(), coding, source, where};
}

void apply(Buffer& model, const Buffer& values, const Pattern& where) {
  size_t done = 0;
  where(0, values.size(), [&](const Run& run) {
    model.resize(std::max<size_t>(model.size(), run.end()));
    std::copy_n(&values[done], run.bytes, &model[run.offset]);
    done += run.bytes;
  });
}

Buffer select(const Buffer& model, const Pattern& where, size_t bytes) {
  Buffer values;
  where(0, bytes, [&](const Run& run) {
    if (run.offset >= model.size()) return;
    values.insert(values.end(), model.begin() + run.offset,
                  model.begin() + std::min<size_t>(run.end(), model.size()));
  });
  return values;
}

Buffer read_from(SharedFile& file, const Pattern& where, size_t bytes) {
  Buffer values(bytes, std::byte{0xee});
  values.resize(file.read({bytes, where, values.data()}));
  return values;
}

// Every rank draws the same steps and keeps the same model; only a barrier separates the steps.
class RandomProgram {
 public:
  RandomProgram(Group& group, int seed) : group_(group), random_(seed) {}

  void run(Storage& storage, Use use, SharedCounter counter) {
    SharedFile file(storage, group_, use, 1, std::move(counter));
    for (int step = 0; step < 40; ++step) {
      take_step(file);
      group_.barrier();
      EXPECT_EQ(file.size(), model.size());
      const Pattern where = pattern();
      const size_t bytes = length();
      if (use == Use::read_write && random_() % 2 == 0) {
        EXPECT_TRUE(read_from(file, where, bytes) == select(model, where, bytes)) << step;
      }
      group_.barrier();
    }
    file.close();
  }

  Buffer model;

 private:
  void take_step(SharedFile& file) {
    const auto kind = random_() % 16;
    if (kind == 0) {
      file.commit();
    } else if (kind == 1) {
      model.resize(random_() % 4 == 0 ? 0 : random_() % 900000);
      file.resize(model.size());
    } else if (kind < 6) {
      write_together(file);
    } else {
      const Buffer values = noise(length(), random_());
      const Pattern where = pattern();
      apply(model, values, where);
      if (static_cast<int>(random_() % group_.size()) == group_.rank()) {
        file.write(write_of(values, where));
      }
    }
  }

  void write_together(SharedFile& file) {
    const uint64_t offset = random_() % 500000;
    const uint64_t run = 8 + random_() % 3000;
    for (int rank = 0; rank < group_.size(); ++rank) {
      const Buffer values = noise(length(), random_());
      const Pattern where{offset + rank * run, run, run * group_.size()};
      apply(model, values, where);
      if (rank == group_.rank()) file.write_all(write_of(values, where));
    }
  }

  size_t length() { return random_() % (random_() % 2 == 0 ? 300 : 400000); }

  Pattern pattern() {
    const uint64_t offset = random_() % (random_() % 4 == 0 ? 10 : 700000);
    if (random_() % 2 == 0) return {offset};
    const uint64_t run = 16 + random_() % 500;
    return {offset, run, run + random_() % run};
  }

  Group& group_;
  std::mt19937 random_;
};

TEST(SharedFile, RandomProgramsMatchAPlainFile) {
  for (int seed = 0; seed < 12; ++seed) {
    MemoryStorage storage;
    ThreadGroup::run(1 + seed % 3, [&](Group& group) {
      SCOPED_TRACE(seed);
      RandomProgram program(group, seed);
      for (const Use use : {Use::write, Use::read_write, Use::write}) {
        program.run(storage, use, seed % 2 == 0 ? share_counter(group) : nullptr);
        if (!group.leads()) continue;
        EXPECT_TRUE(read_whole(storage) == program.model);
        const Buffer start = select(program.model, {}, 8);
        EXPECT_TRUE(std::equal(start.begin(), start.end(), storage.content.begin()));
      }
    });
  }
}

TEST(SharedFile, UnevenWritersLeaveFewGaps) {
  const Buffer values = noise(9 << 20, 1);
  for (const Use use : {Use::write, Use::read_write}) {
    for (const bool collective : {false, true}) {
      MemoryStorage storage;
      ThreadGroup::run(4, [&](Group& group) {
        SharedFile file(storage, group, use);
        const Write write = group.rank() == 2 ? write_of(values, {}) : Write{};
        collective ? file.write_all(write) : file.write(write);
        file.close();
      });
      EXPECT_LT(storage.size(), values.size() * 1.07);
      EXPECT_TRUE(read_whole(storage) == values);
    }
  }
}

TEST(SharedFile, RanksThatShareACounterStoreEarlyAndOnlyOnce) {
  const Buffer values = noise(12 << 20, 1);
  MemoryStorage storage;
  storage.records = true;
  ThreadGroup::run(4, [&](Group& group) {
    SharedFile file(storage, group, Use::write, 1, share_counter(group));
    file.write(write_of(noise(1 << 20, 2), {}));
    file.resize(0);
    if (group.leads()) storage.history.clear();
    group.barrier();
    if (group.rank() == 2) file.write(write_of(values, {}));
    file.close();
  });
  std::vector<size_t> batches;
  for (const auto& event : storage.history) {
    if (event.bytes.size() >= kChunkBytes) batches.push_back(event.bytes.size());
  }
  ASSERT_FALSE(batches.empty());
  EXPECT_LT(batches.front(), 2 * kChunkBytes);
  EXPECT_GT(std::ranges::max(batches), 2 << 20);
  EXPECT_LT(std::reduce(batches.begin(), batches.end()), values.size() * 1.001);
  EXPECT_LT(storage.size(), values.size() * 1.001);
  EXPECT_TRUE(read_whole(storage) == values);
}

// One of two ranks, which hears nothing of the other but that it has found no counter.
class DistantGroup final : public Group {
 public:
  explicit DistantGroup(int rank) : Group(rank, 2) {}

  void max(std::span<uint64_t> values) override { values[0] |= leads() ? 1 : 0; }
  uint64_t sum_before(uint64_t /*value*/) override { return 0; }
  void broadcast(MutableBytes /*bytes*/, int /*root*/) override {}
  std::vector<Extent> gather(std::span<const Extent> /*mine*/, bool /*all*/) override { return {}; }
};

TEST(SharedFile, RanksOnDifferentHostsShareNoCounter) {
  for (const int rank : {0, 1}) {
    DistantGroup group(rank);
    EXPECT_EQ(share_counter(group), nullptr);
  }
}

TEST(SharedFile, TheHeaderMirrorsTheStartThroughOverwritesAndCuts) {
  MemoryStorage storage;
  ThreadGroup::run(2, [&](Group& group) {
    SharedFile file(storage, group, Use::write);
    Buffer model;
    const auto write = [&](int rank, uint64_t offset, size_t bytes) {
      const Buffer values = noise(bytes, model.size() + offset + rank);
      apply(model, values, {offset});
      if (rank == group.rank()) file.write(write_of(values, {offset}));
      file.meet();
    };
    const auto expect_mirror = [&](uint64_t size) {
      file.resize(size);
      model.resize(size);
      Buffer start = model;
      start.resize(sizeof(Mirror));
      EXPECT_TRUE(std::ranges::equal(read_header(storage).mirror, start)) << size;
    };
    write(0, 0, 20);
    expect_mirror(20);
    write(1, 0, 21);
    expect_mirror(21);
    write(0, 0, 22);
    write(1, 7, 1);
    expect_mirror(22);
    expect_mirror(5);
    expect_mirror(30);
    write(0, 0, 8);
    expect_mirror(2);
  });
}

TEST(SharedFile, SmallWritesShareFramesAndKeepTheirOwnBounds) {
  const Buffer values = wave(100000);
  MemoryStorage storage;
  ThreadGroup::run(1, [&](Group& group) {
    SharedFile file(storage, group, Use::write);
    for (size_t at = 0; at < values.size(); at += 400) {
      const Buffer row(&values[at], &values[at] + 400);
      Coding coding{.type = Type::f32, .mode = {.rel = 0.01}};
      extend_range(coding.range, row, coding.type, coding.fill);
      file.write(write_of(row, {at}, coding));
    }
    file.close();
  });
  EXPECT_LT(storage.size(), values.size() / 4);
  const Buffer whole = read_whole(storage);
  for (size_t at = 0; at < values.size(); at += 400) {
    const Bytes row = Bytes(values).subspan(at, 400);
    Range range;
    extend_range(range, row, Type::f32, {});
    ASSERT_LE(largest_error(row, Bytes(whole).subspan(at)), 0.01 * (range.max - range.min));
  }
}

TEST(SharedFile, NetcdfStaysLosslessOnEveryRank) {
  const Buffer signature{std::byte{'C'}, std::byte{'D'}, std::byte{'F'}, std::byte{5}};
  const Buffer values = wave(50000);
  MemoryStorage storage;
  ThreadGroup::run(2, [&](Group& group) {
    SharedFile file(storage, group, Use::write);
    if (group.leads()) file.write(write_of(signature, {}));
    group.barrier();
    if (!group.leads()) file.write(write_of(values, {4}, {.type = Type::f32, .mode = {.abs = 9}}));
    file.close();
  });
  EXPECT_TRUE(select(read_whole(storage), {4}, values.size()) == values);
}

TEST(SharedFile, AFullDiskFailsAllRanksAndKeepsTheLastCommit) {
  const Buffer first = noise(1000, 1);
  const Buffer second = noise(3 << 20, 2);
  for (const bool collective : {false, true}) {
    MemoryStorage storage;
    storage.capacity = 2 << 20;
    ThreadGroup::run(3, [&](Group& group) {
      SharedFile file(storage, group, Use::write);
      if (group.rank() == 1) file.write(write_of(first, {}));
      file.commit();
      const Write write = group.rank() == 2 ? write_of(second, {}) : Write{};
      error_of([&] { collective ? file.write_all(write) : file.write(write); });
      EXPECT_EQ(error_of([&] { file.close(); }), "the disk is full");
    });
    EXPECT_TRUE(read_whole(storage) == first);
  }
}

TEST(WriteQueue, ItsThreadTakesNoneOfTheProgramsSignals) {
  struct : MemoryStorage {
    void write(uint64_t /*position*/, Bytes /*bytes*/) override {
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    }
    sigset_t blocked{};
  } storage;
  WriteQueue queue(storage);
  Buffer bytes(1 << 20);
  queue.push(0, bytes);
  queue.drain();
  EXPECT_EQ(sigismember(&storage.blocked, SIGUSR1), 1);
}

TEST(SharedFile, AWriterThatCameBetweenIsNoticedWithoutLocks) {
  const Buffer values = noise(100, 1);
  MemoryStorage storage;
  ThreadGroup::run(1, [&](Group& group) {
    SharedFile first(storage, group, Use::write);
    SharedFile second(storage, group, Use::write);
    second.resize(5);
    first.write(write_of(values, {}));
    EXPECT_THROW(first.close(), InUse);
  });
}

TEST(SharedFile, AtomicModeWithoutLocksIsRefused) {
  MemoryStorage storage;
  ThreadGroup::run(2, [&](Group& group) {
    SharedFile file(storage, group, Use::read_write);
    EXPECT_NE(error_of([&] { file.set_atomic(true); }).find("locks"), std::string::npos);
  });
}

// Power fails after each event in turn, and any of the writes since the last sync may be lost.
void crash_at_every_moment(bool with_counter) {
  MemoryStorage storage;
  storage.records = true;
  std::vector<std::pair<size_t, Buffer>> commits;  // events so far, and the content
  ThreadGroup::run(2, [&](Group& group) {
    SharedFile file(storage, group, Use::read_write, 1,
                    with_counter ? share_counter(group) : nullptr);
    const auto note = [&] {
      if (group.leads()) commits.emplace_back(storage.history.size(), read_whole(storage));
      group.barrier();
    };
    note();
    for (int round = 0; round < 4; ++round) {
      if (round == 1) {
        file.resize(0);
        note();
      }
      file.write(write_of(noise(40000, round + 9 * group.rank()), {group.rank() * 40000U + round}));
      round < 3 ? file.commit() : file.close();
      note();
    }
  });
  ASSERT_LT(storage.size(), with_counter ? 200000 : 400000)
      << "the history should include a compaction";

  std::mt19937 random(1);
  size_t last = 0;
  for (size_t end = commits[0].first, durable = end; end <= storage.history.size(); ++end) {
    if (storage.history[end - 1].sync) durable = end;
    while (last + 1 < commits.size() && commits[last + 1].first <= end) ++last;
    for (int trial = 0; trial < 3; ++trial) {
      MemoryStorage after;
      for (size_t i = 0; i < end; ++i) {
        if (i < durable || random() % 2 == 0) after.happen(storage.history[i]);
      }
      const Buffer found = read_whole(after);
      ASSERT_TRUE(found == commits[last].second ||
                  (last + 1 < commits.size() && found == commits[last + 1].second))
          << end;
    }
  }
}

TEST(SharedFile, ACrashLeavesTheLastCommitOrALaterOne) {
  crash_at_every_moment(false);
  crash_at_every_moment(true);
}

}  // namespace
}  // namespace sluice::io::test
