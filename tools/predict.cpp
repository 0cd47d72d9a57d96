#include "tools/predict.h"

#include <fmt/format.h>

#include "config/text.h"
#include "engine/prediction/predictor.h"
#include "io/index_blocks.h"
#include "tools/description.h"
#include "tools/mapped_file.h"

namespace sluice::tools {
namespace {

constexpr size_t kMostBounds = 200;
constexpr uint64_t kUsualFileOverhead = 80;   // a header, and an index without its records
constexpr uint64_t kUsualWriteOverhead = 64;  // for the bytes around the values

std::vector<Field> fields_of(const Prediction& made, uint64_t value_bytes, uint64_t file_bytes) {
  const double ratio = value_bytes == 0 ? 0
                                        : made.ratio * static_cast<double>(file_bytes) /
                                              static_cast<double>(value_bytes);
  return {{"mode", to_string(made.mode)}, {"codec", std::string(name_of(made.codec))},
          {"bound", made.bound},          {"ratio", ratio},
          {"seconds", made.seconds},      {"psnr", made.psnr}};
}

// Whether a file has a type, and how its bytes are ordered, depends on whether values may move.
Mode telling_mode(const Mode& given, const Question& question) {
  if (question.psnr || question.ratio) return {.rel = 1e-3};
  if (!question.bounds) return given;
  const auto lossy = std::ranges::find_if(*question.bounds, &Mode::lossy);
  return lossy == question.bounds->end() ? Mode{} : *lossy;
}

}  // namespace

std::vector<Mode> parse_bounds(std::string_view text) {
  std::vector<Mode> modes;
  std::string kind = "rel:";
  for (const std::string_view part : split(text, ',')) {
    const bool is_number = part.find_first_of("0123456789+-.") == 0;
    modes.push_back(parse_mode((is_number ? kind : "") + std::string(part)));
    if (const size_t colon = part.find(':'); colon != std::string_view::npos) {
      kind = part.substr(0, colon + 1);
    }
  }
  if (modes.empty() || modes.size() > kMostBounds) {
    throw Error(Cause::bad_input,
                fmt::format("give 1 to {} bounds, as in rel:1e-2,1e-3,1e-4", kMostBounds));
  }
  return modes;
}

Result predict(const ArrayOptions& options, const Question& question, const std::string& in) {
  const InputFile file(in);
  ArrayOptions told = options;
  told.coding.mode = telling_mode(options.coding.mode, question);
  Array array = find_array(file, told);
  const MappedFile mapped(in, file.size(), array.swap.has_value());
  if (array.swap) array.swap->apply(0, mapped.bytes());
  PredictorOptions how{question.exact_range, options.storage_bytes_per_second};
  if (!question.exact_range && array.values.bytes > kLargestReadForRange) {
    mapped.expect_scattered_reads();
    if (!mapped.is_in_memory()) how.read_ahead = [&](Bytes part) { mapped.read_ahead(part); };
  }
  array.coding.frame_overhead = io::kFollowingRecordBytes;
  const uint64_t around = file.size() - array.values.bytes;
  array.coding.message_overhead =
      kUsualFileOverhead + describe(array).size() + (around > 0 ? around + kUsualWriteOverhead : 0);
  const Predictor predictor(array.coding,
                            mapped.bytes().subspan(array.values.offset, array.values.bytes), how);
  const auto fields = [&](const Prediction& made) {
    return fields_of(made, array.values.bytes, file.size());
  };

  Result result{{{"type", std::string(name_of(array.coding.type))},
                 {"shape", array.coding.shape},
                 {"raw_bytes", file.size()},
                 {"range", std::max(predictor.range().max - predictor.range().min, 0.0)},
                 {"range_is_exact", predictor.range_is_exact()}}};
  if (question.bounds) {
    result.table.key = "predictions";
    for (const Mode& mode : *question.bounds) {
      result.table.rows.push_back(fields(predictor.predict(mode)));
    }
    return result;
  }
  const Prediction made = question.psnr    ? predictor.reach(Goal::psnr, *question.psnr)
                          : question.ratio ? predictor.reach(Goal::ratio, *question.ratio)
                                           : predictor.predict(array.coding.mode);
  std::ranges::copy(fields(made), std::back_inserter(result.fields));
  return result;
}

}  // namespace sluice::tools
