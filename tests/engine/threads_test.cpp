#include <gtest/gtest.h>

#include <latch>

#include "engine/buffers.h"
#include "engine/threaded_encoder.h"
#include "engine/workers.h"
#include "sluice.h"
#include "tests/engine/messages.h"

namespace sluice::test {
namespace {

constexpr size_t kFloats = kChunkBytes / sizeof(float);

// Flat at first, then with rows, noise, values that no grid holds, and a short last chunk.
Buffer changing_message(size_t chunks, size_t more) {
  std::vector<float> values = terrain<float>(chunks * kFloats + more);
  Random random(chunks);
  std::fill_n(values.begin(), 2 * kFloats, 1.5F);
  for (size_t i = 16 * kFloats; i < 17 * kFloats; ++i) {
    values[i] = std::bit_cast<float>(static_cast<uint32_t>(random()));
  }
  for (size_t i = 20 * kFloats; i < values.size(); ++i) {
    values[i] =
        i % 997 == 0 ? hard_value<float>(random) : values[i] + (i % 311 % 3 == 0 ? 40.F : 0);
  }
  return bytes_of(values);
}

void expect_the_same_on_threads(Coding coding, const Buffer& message) {
  SCOPED_TRACE(testing::Message() << name_of(coding.codec) << " " << name_of(coding.type) << " "
                                  << to_string(coding.mode));
  const Encoded alone = encode(coding, message);
  EXPECT_LT(alone.frames.size(), message.size());
  ASSERT_TRUE(ThreadedEncoder::suits(coding, message.size()));
  coding.range = range_of_buffer(message, coding);
  BufferEncoder encoder(coding, message);
  Buffer frames(frames_capacity(message.size()));
  frames.resize(encoder.encode(frames));
  ASSERT_TRUE(frames == alone.frames);
  EXPECT_EQ(encoder.totals().largest_bound, alone.totals.largest_bound);
  EXPECT_EQ(encoder.totals().largest_error, alone.totals.largest_error);
  EXPECT_EQ(encoder.totals().over_ratio, alone.totals.over_ratio);
  Buffer values(message.size());
  decode_buffer(frames, values, DeviceKind::cpu, {}, coding.threads);
  EXPECT_TRUE(values == decode(frames));
}

TEST(Threads, ChangeNoByte) {
  const Buffer message = changing_message(35, 2);
  for (const Codec codec : kCodecs) {
    for (Coding coding :
         std::vector<Coding>{{.type = Type::bytes},
                             {.type = Type::f32, .checksum = true},
                             {.type = Type::f32, .mode = {.abs = 0.1}, .verify = true},
                             {.type = Type::f32, .mode = {.rel = 1e-40}, .shape = {100, 100, 150}},
                             {.type = Type::f64, .mode = {.pwrel = 1e-3}},
                             {.type = Type::bf16, .mode = {.abs = 0.5}}}) {
      coding.codec = codec;
      coding.threads = coding.type == Type::f32 ? 2 : 5;
      expect_the_same_on_threads(coding, message);
    }
  }
}

TEST(Threads, ChangeNoByteUnderARatio) {
  const Buffer message = changing_message(65, 2);
  for (const Codec codec : kCodecs) {
    const size_t bytes = codec == Codec::pack ? message.size() : 23 * kChunkBytes + 8;
    for (const Mode mode : {Mode{.ratio = 7}, Mode{.abs = 0.1, .ratio = 3}}) {
      expect_the_same_on_threads({.type = Type::f32, .mode = mode, .codec = codec, .threads = 3},
                                 Buffer(message.data(), message.data() + bytes));
    }
  }
}

std::string failure_of(Bytes frames, size_t raw_bytes, unsigned threads) {
  Buffer values(raw_bytes);
  try {
    decode_buffer(frames, values, DeviceKind::cpu, {}, threads);
    return "";
  } catch (const Error& error) {
    return std::to_string(static_cast<int>(error.cause())) + error.what();
  }
}

TEST(Threads, ReportTheSameDamageAsOne) {
  const Buffer message = bytes_of(terrain<float>(25 * kFloats));
  const Buffer frames =
      encode({.type = Type::f32, .mode = {.abs = 1}, .checksum = true}, message).frames;
  const size_t second = read_frame_header(frames).frame_bytes;
  std::vector<Buffer> damaged(4, frames);
  damaged[0][frames.size() / 2] ^= std::byte{1};
  damaged[1][second] = damaged[1][second / 2] ^= std::byte{0x55};
  damaged[2].resize(second);
  damaged[3].pop_back();
  for (const Buffer& each : damaged) {
    EXPECT_NE(failure_of(each, message.size(), 1), "");
    EXPECT_EQ(failure_of(each, message.size(), 3), failure_of(each, message.size(), 1));
  }
}

TEST(Threads, RunTasksAtOnceAndThrowTheOldestFailure) {
  std::latch all_running(3);
  Workers workers(3);
  for (const char* name : {"first", "second", "third"}) {
    workers.add([&all_running, name] {
      all_running.arrive_and_wait();
      throw Error(Cause::device, name);
    });
  }
  try {
    workers.finish_all();
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "first");
  }
}

TEST(Threads, PassThroughTheCInterface) {
  const Buffer message = bytes_of(terrain<float>(9 * kFloats + 5));
  sluice_context* context = sluice_create();
  const auto compress = [&](int threads, size_t room) {
    EXPECT_EQ(sluice_set_threads(context, threads), SLUICE_OK);
    Buffer out(room);
    size_t size = 0;
    sluice_compress(context, SLUICE_F32, message.data(), message.size(), out.data(), room, &size);
    out.resize(size);
    return out;
  };
  const Buffer packed = compress(1, message.size());
  EXPECT_EQ(sluice_set_codec(context, "huffman"), SLUICE_OK);
  const Buffer alone = compress(1, message.size());
  EXPECT_LT(alone.size(), packed.size());
  EXPECT_TRUE(compress(0, alone.size()) == alone);
  EXPECT_TRUE(compress(4, alone.size() / 2).empty());
  EXPECT_STREQ(sluice_error(context), "the output buffer is too small");
  Buffer values(message.size());
  size_t size = 0;
  sluice_decompress(context, alone.data(), alone.size(), values.data(), values.size(), &size);
  EXPECT_TRUE(values == message);
  EXPECT_EQ(sluice_set_threads(context, -1), SLUICE_BAD_INPUT);
  EXPECT_EQ(sluice_set_threads(context, 1025), SLUICE_BAD_INPUT);
  sluice_destroy(context);
}

}  // namespace
}  // namespace sluice::test
