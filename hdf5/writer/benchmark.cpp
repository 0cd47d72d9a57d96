// Times one way to write arrays into a new HDF5 file and sync it. Each rank holds a slab of each.
// The first round is not timed; at the end the file is read back and its error measured.
#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "engine/bits.h"
#include "engine/range.h"
#include "hdf5/parameters.h"
#include "sluice_hdf5.h"

namespace {

constexpr const char* kUsage =
    "usage: hdf5_write_bench plain|filter|sz|sz3|writer FILE REL ARRAY...\n"
    "An ARRAY is named like wind.132x73x144.f32. Its bound is REL times its range.";
constexpr int kRounds = 5;

template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::runtime_error("a call of HDF5 failed");
  return result;
}

struct Slab {
  std::string name;
  sluice::Type type = sluice::Type::f32;
  std::vector<hsize_t> shape, start, count;
  std::vector<hsize_t> chunk;  // the largest slab, so that a filter moves nothing between ranks
  std::vector<std::byte> values;
  double bound = 0;

  [[nodiscard]] bool wide() const { return type == sluice::Type::f64; }
  [[nodiscard]] hid_t native() const { return wide() ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT; }
};

Slab load_slab(const std::filesystem::path& path, double rel, hsize_t rank, hsize_t ranks) {
  Slab slab;
  slab.name = path.stem().stem();
  slab.type = sluice::parse_choice<sluice::Type>(path.extension().string().erase(0, 1));
  std::istringstream dimensions(path.stem().extension());
  size_t bytes = width_of(slab.type);
  for (hsize_t extent = 0; dimensions.ignore() >> extent; bytes *= extent) {
    slab.shape.push_back(extent);
  }
  std::vector<std::byte> all(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  if (slab.shape.empty() || bytes == 0 || bytes != all.size() || width_of(slab.type) < 4 ||
      !file.read(reinterpret_cast<char*>(all.data()), std::ssize(all))) {
    throw std::runtime_error(path.string() + " does not hold the f32 or f64 that its name says");
  }
  sluice::Range range;
  extend_range(range, all, slab.type, {});
  slab.bound = rel * (range.max - range.min);

  slab.chunk = slab.count = slab.shape;
  slab.start.resize(slab.shape.size());
  slab.chunk[0] = sluice::divide_up(slab.shape[0], ranks);
  slab.start[0] = std::min(rank * slab.chunk[0], slab.shape[0]);
  slab.count[0] = std::min(slab.chunk[0], slab.shape[0] - slab.start[0]);
  const size_t row = bytes / slab.shape[0];
  slab.values.assign(all.data() + slab.start[0] * row,
                     all.data() + (slab.start[0] + slab.count[0]) * row);
  return slab;
}

void set_filter(hid_t creation, const std::string& method, const Slab& slab) {
  H5Z_filter_t filter = SLUICE_H5_FILTER;
  std::vector<unsigned> values = sluice::hdf5::to_values({.mode = {.abs = slab.bound}});
  if (method != "filter") {  // both take a mode, 0 for absolute, and four doubles, high half first
    filter = method == "sz" ? 32017 : 32024;
    const auto bits = std::bit_cast<uint64_t>(slab.bound);
    values = {0, static_cast<unsigned>(bits >> 32), static_cast<unsigned>(bits), 0, 0, 0, 0, 0, 0};
  }
  checked(H5Pset_chunk(creation, std::ssize(slab.chunk), slab.chunk.data()));
  checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  checked(H5Pset_filter(creation, filter, H5Z_FLAG_MANDATORY, values.size(), values.data()));
}

// Calls `move` with the dataspaces of the slab in memory and in the file, and closes the dataset.
template <class Move>
void transfer(hid_t dataset, const Slab& slab, Move move) {
  const hid_t memory = H5Screate_simple(std::ssize(slab.count), slab.count.data(), nullptr);
  const hid_t part = H5Dget_space(dataset);
  H5Sselect_hyperslab(part, H5S_SELECT_SET, slab.start.data(), nullptr, slab.count.data(), nullptr);
  checked(move(memory, part));
  H5Sclose(part);
  H5Sclose(memory);
  checked(H5Dclose(dataset));
}

void write_collectively(const std::string& method, const char* path, std::span<const Slab> slabs) {
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t together = H5Pcreate(H5P_DATASET_XFER);
  checked(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  checked(H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE));
  const hid_t file = checked(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access));
  for (const Slab& slab : slabs) {
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (method != "plain") set_filter(creation, method, slab);
    const hid_t space = H5Screate_simple(std::ssize(slab.shape), slab.shape.data(), nullptr);
    const hid_t dataset = checked(H5Dcreate2(file, slab.name.c_str(), slab.native(), space,
                                             H5P_DEFAULT, creation, H5P_DEFAULT));
    transfer(dataset, slab, [&](hid_t memory, hid_t part) {
      return H5Dwrite(dataset, slab.native(), memory, part, together, slab.values.data());
    });
    H5Sclose(space);
    H5Pclose(creation);
  }
  checked(H5Fflush(file, H5F_SCOPE_GLOBAL));
  checked(H5Fclose(file));
  H5Pclose(together);
  H5Pclose(access);
}

// Returns the statistics as text.
std::string write_by_forecast(const char* path, std::span<const Slab> slabs) {
  sluice_h5_writer* writer = sluice_h5_create();
  const auto words = [](const auto& sizes) {
    return std::vector<uint64_t>(sizes.begin(), sizes.end());
  };
  for (const Slab& slab : slabs) {
    sluice_h5_add_field(writer, slab.name.c_str(), slab.wide() ? SLUICE_H5_F64 : SLUICE_H5_F32,
                        slab.shape.size(), words(slab.shape).data(),
                        fmt::format("abs:{}", slab.bound).c_str());
    sluice_h5_set_block(writer, slab.name.c_str(), words(slab.start).data(),
                        words(slab.count).data(), slab.values.data(), nullptr);
  }
  if (sluice_h5_write(writer, MPI_COMM_WORLD, path) != SLUICE_OK) {
    throw std::runtime_error(sluice_h5_error(writer));
  }
  const auto get = [&](sluice_h5_statistic which) { return sluice_h5_get(writer, which); };
  std::string text = fmt::format("raw {}\npredicted {}\nwritten {}\noverflowed {}\nunused {}\n",
                                 get(SLUICE_H5_RAW_BYTES), get(SLUICE_H5_PREDICTED_BYTES),
                                 get(SLUICE_H5_WRITTEN_BYTES), get(SLUICE_H5_OVERFLOWED_BYTES),
                                 get(SLUICE_H5_UNUSED_BYTES));
  sluice_h5_destroy(writer);
  return text;
}

// As a share of the bound.
double largest_error(const char* path, std::span<const Slab> slabs) {
  const hid_t file = checked(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
  double largest = 0;
  for (const Slab& slab : slabs) {
    const size_t width = width_of(slab.type);
    std::vector<double> read(slab.values.size() / width);
    const hid_t dataset = checked(H5Dopen2(file, slab.name.c_str(), H5P_DEFAULT));
    transfer(dataset, slab, [&](hid_t memory, hid_t part) {
      return H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, part, H5P_DEFAULT, read.data());
    });
    for (size_t i = 0; i < read.size(); ++i) {
      const std::byte* at = &slab.values[i * width];
      const double given = slab.wide() ? sluice::load<double>(at) : sluice::load<float>(at);
      if (std::isnan(given) != std::isnan(read[i])) largest = INFINITY;
      largest = std::max(largest, std::abs(given - read[i]) / slab.bound);
    }
  }
  H5Fclose(file);
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

void run(std::span<char*> arguments, int rank, int ranks) {
  constexpr std::array kMethods{"plain", "filter", "sz", "sz3", "writer"};
  const std::string method = arguments.size() < 5 ? "" : arguments[1];
  if (std::ranges::count(kMethods, method) == 0) throw std::runtime_error(kUsage);
  const char* path = arguments[2];
  std::vector<Slab> slabs;
  for (const char* array : arguments.subspan(4)) {
    slabs.push_back(load_slab(array, std::stod(arguments[3]), rank, ranks));
  }
  std::vector<double> seconds;
  std::string statistics;
  for (int round = 0; round <= kRounds; ++round) {
    if (rank == 0) std::filesystem::remove(path);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (method == "writer") {
      statistics = write_by_forecast(path, slabs);
    } else {
      write_collectively(method, path, slabs);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (round > 0) seconds.push_back(MPI_Wtime() - start);
  }
  std::ranges::sort(seconds);
  const double error = largest_error(path, slabs);
  if (rank != 0) return;
  fmt::print("seconds {:.4f}\nfile {}\nerror {:.6f}\n{}", seconds[kRounds / 2],
             std::filesystem::file_size(path), error, statistics);
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    run(std::span(argv, argc), rank, ranks);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
