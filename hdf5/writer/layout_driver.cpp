#include "hdf5/writer/layout_driver.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "hdf5/writer/space.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

namespace sluice::hdf5 {
namespace {

struct DriverFile {
  H5FD_t base;
  FileImage* image;
};

FileImage& image_of(const H5FD_t* file) {
  return *reinterpret_cast<const DriverFile*>(file)->image;
}

// Null if the bytes would lie among the data, or memory is short.
std::byte* structure_at(FileImage& image, haddr_t address, size_t size) {
  const bool in_tail = address >= image.data_end;
  if (!in_tail && address + size > kFirstDataByte) return nullptr;
  io::Buffer& part = in_tail ? image.tail : image.head;
  const uint64_t offset = in_tail ? address - image.data_end : address;
  try {
    part.resize(std::max<size_t>(part.size(), offset + size));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return part.data() + offset;
}

H5FD_t* open_image(const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*most*/) {
  FileImage* image = *static_cast<FileImage* const*>(H5Pget_driver_info(access));
  return reinterpret_cast<H5FD_t*>(new (std::nothrow) DriverFile{{}, image});
}

haddr_t allocate(H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, hsize_t size) {
  FileImage& image = image_of(file);
  if (kind == H5FD_MEM_DRAW) return image.awaited_chunk;
  const bool in_head = image.allocated_end + size <= kFirstDataByte;
  const haddr_t address =
      in_head ? image.allocated_end : std::max(image.allocated_end, image.data_end);
  image.allocated_end = address + size;
  return address;
}

herr_t read_image(H5FD_t* file, H5FD_mem_t /*kind*/, hid_t /*transfer*/, haddr_t address,
                  size_t size, void* out) {
  const std::byte* place = structure_at(image_of(file), address, size);
  if (place == nullptr) return -1;
  std::memcpy(out, place, size);
  return 0;
}

herr_t write_image(H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, haddr_t address, size_t size,
                   const void* in) {
  FileImage& image = image_of(file);
  if (kind == H5FD_MEM_DRAW) {
    if (address != image.awaited_chunk) return -1;
    image.awaited_chunk = HADDR_UNDEF;
    return 0;
  }
  std::byte* place = structure_at(image, address, size);
  if (place == nullptr) return -1;
  std::memcpy(place, in, size);
  return 0;
}

}  // namespace

hid_t register_layout_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 511;  // from the range for drivers that are not distributed; no file records it
#endif
  driver.name = "sluice_layout";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_STRONG;
  driver.fapl_size = sizeof(FileImage*);
  driver.open = open_image;
  driver.close = [](H5FD_t* file) {
    delete reinterpret_cast<DriverFile*>(file);
    return 0;
  };
  driver.alloc = allocate;
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return image_of(file).allocated_end;
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    image_of(file).allocated_end = end;
    return 0;
  };
  driver.get_eof = driver.get_eoa;
  driver.read = read_image;
  driver.write = write_image;
  // Space that a structure gives up must not be offered to a chunk.
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(free_lists, driver.fl_map);
  return H5FDregister(&driver);
}

herr_t use_layout_driver(hid_t access, hid_t driver, FileImage& image) {
  FileImage* const pointer = &image;
  return H5Pset_driver(access, driver, &pointer);
}

}  // namespace sluice::hdf5
