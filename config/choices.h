// The words that settings, flags and the report choose among.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace sluice {

enum class Family : uint8_t {
  send,
  gather,
  scatter,
  bcast,
  allgather,
  alltoall,
  reduce,
  file_write,
  file_read
};
inline constexpr size_t kFamilies = 9;

// Anything that is not floating point counts as bytes.
enum class Type : uint8_t { bytes, f32, f64, f16, bf16 };
inline constexpr size_t kTypeCount = 5;

enum class Policy : uint8_t { automatic, always, estimate };
enum class Codec : uint8_t { automatic, pack, huffman, multilevel, zfp };
enum class DeviceKind : uint8_t { automatic, cpu, cuda, fpga, fpga_sim };
enum class TransportKind : uint8_t { mpi, ucx, ofi };
enum class ProgressThread : uint8_t { automatic, on, off };
enum class Algorithm : uint8_t { automatic, direct, chain, tree, leaders, ring };

inline constexpr size_t kDeviceKinds = 5;
inline constexpr std::array kAccelerators{DeviceKind::cuda, DeviceKind::fpga, DeviceKind::fpga_sim};

constexpr bool is_fpga(DeviceKind device) {
  return device == DeviceKind::fpga || device == DeviceKind::fpga_sim;
}

// These code blocks of many MiB, along all axes of an array.
constexpr bool is_block_codec(Codec codec) {
  return codec == Codec::multilevel || codec == Codec::zfp;
}

constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }
constexpr size_t width_of(Type type) {
  if (is_half(type)) return 2;
  return type == Type::f64 ? 8 : type == Type::f32 ? 4 : 1;
}

std::string_view name_of(Family family);
std::string_view name_of(Type type);
std::string_view name_of(Policy policy);
std::string_view name_of(Codec codec);
std::string_view name_of(DeviceKind device);
std::string_view name_of(TransportKind transport);
std::string_view name_of(ProgressThread progress);
std::string_view name_of(Algorithm algorithm);

// Reads a word in any letter case, or throws an Error that lists the words.
template <class Choice>
Choice parse_choice(std::string_view text);

template <class Choice>
std::vector<std::string_view> words_of();

}  // namespace sluice
