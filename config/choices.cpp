#include "config/choices.h"

#include <fmt/format.h>

#include <array>
#include <span>

#include "config/error.h"
#include "config/text.h"

namespace sluice {
namespace {

template <class Choice>
struct Word {
  std::string_view text;
  Choice value;
};

constexpr auto kFamilyWords = std::to_array<Word<Family>>({
    {"send", Family::send},
    {"gather", Family::gather},
    {"scatter", Family::scatter},
    {"bcast", Family::bcast},
    {"allgather", Family::allgather},
    {"alltoall", Family::alltoall},
    {"reduce", Family::reduce},
    {"file_write", Family::file_write},
    {"file_read", Family::file_read},
});
constexpr auto kTypeWords = std::to_array<Word<Type>>({
    {"f16", Type::f16},
    {"bf16", Type::bf16},
    {"f32", Type::f32},
    {"f64", Type::f64},
    {"bytes", Type::bytes},
});
constexpr auto kPolicyWords = std::to_array<Word<Policy>>({
    {"auto", Policy::automatic},
    {"always", Policy::always},
    {"estimate", Policy::estimate},
});
constexpr auto kCodecWords = std::to_array<Word<Codec>>({
    {"auto", Codec::automatic},
    {"pack", Codec::pack},
    {"huffman", Codec::huffman},
    {"multilevel", Codec::multilevel},
    {"zfp", Codec::zfp},
});
constexpr auto kDeviceWords = std::to_array<Word<DeviceKind>>({
    {"auto", DeviceKind::automatic},
    {"cpu", DeviceKind::cpu},
    {"cuda", DeviceKind::cuda},
    {"fpga", DeviceKind::fpga},
    {"fpga-sim", DeviceKind::fpga_sim},
});
constexpr auto kTransportWords = std::to_array<Word<TransportKind>>({
    {"mpi", TransportKind::mpi},
    {"ucx", TransportKind::ucx},
    {"ofi", TransportKind::ofi},
});

constexpr auto kProgressWords = std::to_array<Word<ProgressThread>>({
    {"auto", ProgressThread::automatic},
    {"on", ProgressThread::on},
    {"off", ProgressThread::off},
});
constexpr auto kAlgorithmWords = std::to_array<Word<Algorithm>>({
    {"auto", Algorithm::automatic},
    {"direct", Algorithm::direct},
    {"chain", Algorithm::chain},
    {"tree", Algorithm::tree},
    {"leaders", Algorithm::leaders},
    {"ring", Algorithm::ring},
});

template <class Choice>
struct Vocabulary {
  std::string_view noun;
  std::span<const Word<Choice>> words;
};

template <class Choice>
constexpr Vocabulary<Choice> kVocabulary;
template <>
constexpr Vocabulary<Family> kVocabulary<Family>{"call family", kFamilyWords};
template <>
constexpr Vocabulary<Type> kVocabulary<Type>{"type", kTypeWords};
template <>
constexpr Vocabulary<Policy> kVocabulary<Policy>{"policy", kPolicyWords};
template <>
constexpr Vocabulary<Codec> kVocabulary<Codec>{"codec", kCodecWords};
template <>
constexpr Vocabulary<DeviceKind> kVocabulary<DeviceKind>{"device", kDeviceWords};
template <>
constexpr Vocabulary<TransportKind> kVocabulary<TransportKind>{"transport", kTransportWords};
template <>
constexpr Vocabulary<ProgressThread> kVocabulary<ProgressThread>{"choice", kProgressWords};
template <>
constexpr Vocabulary<Algorithm> kVocabulary<Algorithm>{"algorithm", kAlgorithmWords};

template <class Choice>
std::string_view word_for(Choice choice) {
  for (const auto& word : kVocabulary<Choice>.words) {
    if (word.value == choice) return word.text;
  }
  return "unknown";
}

}  // namespace

std::string_view name_of(Family family) { return word_for(family); }
std::string_view name_of(Type type) { return word_for(type); }
std::string_view name_of(Policy policy) { return word_for(policy); }
std::string_view name_of(Codec codec) { return word_for(codec); }
std::string_view name_of(DeviceKind device) { return word_for(device); }
std::string_view name_of(TransportKind transport) { return word_for(transport); }
std::string_view name_of(ProgressThread progress) { return word_for(progress); }
std::string_view name_of(Algorithm algorithm) { return word_for(algorithm); }

template <class Choice>
std::vector<std::string_view> words_of() {
  std::vector<std::string_view> list;
  for (const auto& word : kVocabulary<Choice>.words) list.push_back(word.text);
  return list;
}

template <class Choice>
Choice parse_choice(std::string_view text) {
  const std::string typed = lower_case(trim(text));
  const std::string_view noun = kVocabulary<Choice>.noun;
  for (const auto& [word, value] : kVocabulary<Choice>.words) {
    if (word == typed) return value;
  }
  throw Error(Cause::bad_input, fmt::format("{} is not a {}; use {}", in_quotes(text), noun,
                                            one_of(words_of<Choice>())));
}

#define SLUICE_INSTANTIATE(Choice)                        \
  template Choice parse_choice<Choice>(std::string_view); \
  template std::vector<std::string_view> words_of<Choice>();
SLUICE_INSTANTIATE(Family)
SLUICE_INSTANTIATE(Type)
SLUICE_INSTANTIATE(Policy)
SLUICE_INSTANTIATE(Codec)
SLUICE_INSTANTIATE(DeviceKind)
SLUICE_INSTANTIATE(TransportKind)
SLUICE_INSTANTIATE(ProgressThread)
SLUICE_INSTANTIATE(Algorithm)
#undef SLUICE_INSTANTIATE

}  // namespace sluice
