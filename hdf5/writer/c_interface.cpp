#include <fmt/format.h>

#include <array>

#include "engine/c_status.h"
#include "engine/fp_environment.h"
#include "hdf5/writer/write_file.h"
#include "sluice_hdf5.h"

struct sluice_h5_writer {  // NOLINT(readability-identifier-naming)
  sluice::hdf5::Contents contents;
  sluice::hdf5::Statistics statistics;
  std::exception_ptr first_mistake;
  sluice::ErrorText error{};
};

namespace sluice::hdf5 {
namespace {

constexpr size_t kMostDimensions = 32;  // as in HDF5

// A call that only this rank knows of. Its failure waits for the write, where all learn of it.
template <class Work>
sluice_status describe(sluice_h5_writer* writer, Work work) {
  if (writer == nullptr) return SLUICE_BAD_INPUT;
  return status_after(writer->error, [&] {
    try {
      in_default_fp_environment([&] { work(writer->contents); });
    } catch (...) {
      if (!writer->first_mistake) writer->first_mistake = std::current_exception();
      throw;
    }
  });
}

Element element_of(sluice_h5_type type) {
  constexpr std::array kElements{Element::f32, Element::f64, Element::i32, Element::i64,
                                 Element::u8};
  const size_t index = static_cast<size_t>(type) - SLUICE_H5_F32;
  if (index >= kElements.size()) throw Error(Cause::bad_input, "the type is no sluice_h5_type");
  return kElements[index];
}

Point point_at(const uint64_t* first, size_t dimensions, const char* name) {
  if (dimensions < 1 || dimensions > kMostDimensions) {
    throw Error(Cause::bad_input,
                fmt::format("a field has 1 to {} dimensions, not {}", kMostDimensions, dimensions));
  }
  required(first, name);
  return {first, first + dimensions};
}

void write(sluice_h5_writer* writer, MPI_Comm comm, const char* path) {
  Ranks ranks(comm);
  ranks.together([&] {
    required(writer, "the writer")->statistics = {};
    if (writer->first_mistake) std::rethrow_exception(writer->first_mistake);
    if (*required(path, "the path") == '\0') throw Error(Cause::bad_input, "the path is empty");
  });
  writer->statistics = write_file(ranks, writer->contents, path);
}

}  // namespace
}  // namespace sluice::hdf5

using sluice::required;
using sluice::hdf5::Contents;
using sluice::hdf5::describe;
using sluice::hdf5::point_at;

sluice_h5_writer* sluice_h5_create() { return new (std::nothrow) sluice_h5_writer; }

void sluice_h5_destroy(sluice_h5_writer* writer) { delete writer; }

const char* sluice_h5_error(const sluice_h5_writer* writer) {
  return writer == nullptr ? "the writer is null" : writer->error.data();
}

sluice_status sluice_h5_add_field(sluice_h5_writer* writer, const char* name, sluice_h5_type type,
                                  size_t dimensions, const uint64_t* shape, const char* mode) {
  return describe(writer, [&](Contents& contents) {
    contents.add_field(required(name, "the name"), sluice::hdf5::element_of(type),
                       point_at(shape, dimensions, "the shape"),
                       sluice::parse_mode(required(mode, "the mode")));
  });
}

sluice_status sluice_h5_set_block(sluice_h5_writer* writer, const char* field,
                                  const uint64_t* start, const uint64_t* count, const void* values,
                                  const uint64_t* memory_shape) {
  return describe(writer, [&](Contents& contents) {
    sluice::hdf5::Field& found = contents.field(required(field, "the field"));
    const size_t dimensions = found.shape.size();
    found.set_block({point_at(start, dimensions, "start"), point_at(count, dimensions, "count")},
                    static_cast<const std::byte*>(values),
                    point_at(memory_shape != nullptr ? memory_shape : count, dimensions, "count"));
  });
}

sluice_status sluice_h5_set_fill(sluice_h5_writer* writer, const char* field, const char* fill) {
  return describe(writer, [&](Contents& contents) {
    contents.field(required(field, "the field")).coding.fill =
        sluice::parse_fill(required(fill, "the list of fill values"));
  });
}

sluice_status sluice_h5_set_codec(sluice_h5_writer* writer, const char* field, const char* codec) {
  return describe(writer, [&](Contents& contents) {
    contents.field(required(field, "the field")).coding.codec =
        codec_for_storage(sluice::parse_choice<sluice::Codec>(required(codec, "the codec")));
  });
}

sluice_status sluice_h5_set_text(sluice_h5_writer* writer, const char* object, const char* name,
                                 const char* text) {
  return describe(writer, [&](Contents& contents) {
    contents.set_attribute(required(object, "the object"), required(name, "the name"),
                           required(text, "the text"));
  });
}

sluice_status sluice_h5_set_numbers(sluice_h5_writer* writer, const char* object, const char* name,
                                    const double* numbers, size_t count) {
  return describe(writer, [&](Contents& contents) {
    required(numbers, "the list of numbers", count);
    contents.set_attribute(required(object, "the object"), required(name, "the name"),
                           std::vector(numbers, numbers + count));
  });
}

sluice_status sluice_h5_set_extra_space(sluice_h5_writer* writer, double most_extra) {
  return describe(writer, [&](Contents& contents) {
    if (!(most_extra >= 1 && most_extra <= 4)) {
      throw sluice::Error(sluice::Cause::bad_input,
                          fmt::format("the extra space is {}; use 1 to 4", most_extra));
    }
    contents.most_extra = most_extra;
  });
}

sluice_status sluice_h5_write(sluice_h5_writer* writer, MPI_Comm comm, const char* path) {
  sluice::ErrorText unread{};  // a rank without a writer must still tell the others
  return sluice::status_after(writer != nullptr ? writer->error : unread, [&] {
    sluice::in_default_fp_environment([&] { sluice::hdf5::write(writer, comm, path); });
  });
}

uint64_t sluice_h5_get(const sluice_h5_writer* writer, sluice_h5_statistic statistic) {
  if (writer == nullptr) return 0;
  const sluice::hdf5::Statistics& all = writer->statistics;
  const std::array values{all.raw,    all.predicted, all.written, all.overflowed,
                          all.unused, all.file,      all.moved};
  return static_cast<size_t>(statistic) < values.size() ? values[statistic] : 0;
}
