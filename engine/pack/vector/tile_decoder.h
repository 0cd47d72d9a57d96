// A tile's streams to its elements. Part of a target: see lanes.h.
#pragma once

// For words that become elements later.
struct WordSink {
  static constexpr bool kKeepsWords = true;

  SLUICE_INLINE void put(size_t /*i*/, U32 /*words*/) const {}
};

// Turns the words of a tile's last stream into elements.
template <Mapping kMapping>
struct ElementSink {
  static constexpr bool kKeepsWords = false;
  const uint32_t* low;  // the first stream, if there are two
  double step;
  std::byte* out;

  SLUICE_INLINE void put(size_t i, U32 words) const {
    std::byte* const to = out + i * element_bytes(kMapping);
    if constexpr (kMapping == Mapping::ints) {
      write(to, words);
    } else if constexpr (kMapping == Mapping::bits32) {
      write(to, sign_to_top(words));
    } else if constexpr (kMapping == Mapping::grid32) {
      write(to, __builtin_convertvector(as<I32>(words), F32) * static_cast<float>(step));
    } else if constexpr (kMapping == Mapping::bits64) {
      const Pair<U32> pair = interleave(read<U32>(low + i), sign_to_top(words));
      write(to, pair.first);
      write(to + kVectorBytes, pair.second);
    } else {
      Pair<F64> steps = to_doubles(words);
      if constexpr (kMapping == Mapping::wide_grid64) {
        const Pair<F64> lows = to_doubles(read<U32>(low + i));
        steps = {steps.first * 0x1p32 + lows.first, steps.second * 0x1p32 + lows.second};
      }
      write(to, steps.first * step);
      write(to + kVectorBytes, steps.second * step);
    }
  }
};

template <Mapping kMapping>
const std::byte* decode_tile_as(const Parameters& parameters, Words words, Bytes coded,
                                std::byte* out) {
  constexpr size_t kStreams = streams_of(kMapping);
  const std::byte* in = coded.data();
  const Prefetch elements = Prefetch::coming_tile(out, element_bytes(kMapping));
  const Prefetch code = Prefetch::after(in, coded.size(), coded.size());
  StreamDecoder decoder;
  for (size_t s = 0; s < kStreams; ++s) {
    const Stream stream{words[s], kTile, parameters.predictor, elements.of_stream(s, kStreams),
                        code.of_stream(s, kStreams)};
    in = decoder.parse(stream, in, coded.data() + coded.size());
    if (in == nullptr) return nullptr;
    if (s + 1 < kStreams) {
      decoder.finish(stream, WordSink{});
    } else {
      const double step = power_of_two(parameters.exponent);
      decoder.finish(stream, ElementSink<kMapping>{words[0], step, out});
    }
  }
  return in;
}

template <Mapping kMapping>
void restore_as(const Parameters& parameters, const Words words, std::byte* out) {
  const ElementSink<kMapping> sink{words[0], power_of_two(parameters.exponent), out};
  const uint32_t* const last = words[streams_of(kMapping) - 1];
  for (size_t i = 0; i < kTile; i += kLanes) sink.put(i, read<U32>(last + i));
}

inline void restore(const Parameters& parameters, Words words, std::byte* out) {
  static constexpr std::array kWithSinks{
      restore_as<Mapping::ints>,   restore_as<Mapping::bits32>, restore_as<Mapping::bits64>,
      restore_as<Mapping::grid32>, restore_as<Mapping::grid64>, restore_as<Mapping::wide_grid64>};
  switch (parameters.mapping) {
    case Mapping::bits16:
      return write_halves(words[0], out, Rotation<15>{});
    case Mapping::grid_f16:
    case Mapping::tapered_f16:
      return restore_halves<Type::f16>(parameters, words[0], out);
    case Mapping::grid_bf16:
    case Mapping::tapered_bf16:
      return restore_halves<Type::bf16>(parameters, words[0], out);
    case Mapping::tapered32:
      return restore_tapered32(parameters, words[0], out);
    case Mapping::tapered64:
      return restore_tapered64<false>(parameters, words, out);
    case Mapping::wide_tapered64:
      return restore_tapered64<true>(parameters, words, out);
    default:
      return kWithSinks[static_cast<size_t>(parameters.mapping)](parameters, words, out);
  }
}

// For the mappings that have no sink of their own.
inline const std::byte* decode_then_restore(const Parameters& parameters, Words words, Bytes coded,
                                            std::byte* out) {
  const size_t streams = streams_of(parameters.mapping);
  const std::byte* in = coded.data();
  const Prefetch elements = Prefetch::coming_tile(out, element_bytes(parameters.mapping));
  const Prefetch code = Prefetch::after(in, coded.size(), coded.size());
  StreamDecoder decoder;
  for (size_t s = 0; s < streams; ++s) {
    const Stream stream{words[s], kTile, parameters.predictor, elements.of_stream(s, streams),
                        code.of_stream(s, streams)};
    in = decoder.parse(stream, in, coded.data() + coded.size());
    if (in == nullptr) return nullptr;
    decoder.finish(stream, WordSink{});
  }
  restore(parameters, words, out);
  return in;
}

inline const std::byte* decode_tile(const Parameters& parameters, Words words, Bytes coded,
                                    std::byte* out) {
  if (parameters.mapping >= Mapping::bits16)
    return decode_then_restore(parameters, words, coded, out);
  static constexpr std::array kByMapping{
      decode_tile_as<Mapping::ints>,   decode_tile_as<Mapping::bits32>,
      decode_tile_as<Mapping::bits64>, decode_tile_as<Mapping::grid32>,
      decode_tile_as<Mapping::grid64>, decode_tile_as<Mapping::wide_grid64>};
  return kByMapping[static_cast<size_t>(parameters.mapping)](parameters, words, coded, out);
}
