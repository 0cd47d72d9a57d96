#include <fmt/format.h>

#include <algorithm>

#include "config/error.h"
#include "engine/codec_trial.h"
#include "engine/cuda.h"
#include "engine/fpga/device.h"
#include "engine/workers.h"
#include "io/reader.h"
#include "io/room.h"
#include "io/writer.h"
#include "tools/commands.h"
#include "tools/description.h"
#include "tools/output_file.h"
#include "tools/progress.h"
#include "tools/read_step.h"

namespace sluice::tools {
namespace {

// Each thread holds chunks of its own, and long before this many the storage is the limit.
constexpr unsigned kMostStreamThreads = 64;

unsigned stream_threads(unsigned allowed) { return threads_for(allowed, kMostStreamThreads); }

Range range_of(const InputFile& file, const Array& array) {
  Progress progress("finding the range", array.values.bytes);
  Workers workers(threads_for(array.coding.threads, array.values.bytes / kBlockBytes));
  std::vector<Range> ranges(workers.window());  // no two unfinished tasks share one
  for (uint64_t done = 0; done < array.values.bytes; done += kBlockBytes) {
    workers.add([&, done] {
      thread_local std::vector<std::byte> block;
      block.resize(std::min(kBlockBytes, array.values.bytes - done));
      file.read(array.values.offset + done, block, array.swap);
      extend_range(ranges[done / kBlockBytes % ranges.size()], block, array.coding.type,
                   array.coding.fill);
    });
    progress.reach(done);
  }
  workers.finish_all();
  return {std::ranges::min(ranges, {}, &Range::min).min,
          std::ranges::max(ranges, {}, &Range::max).max};
}

// A file opens on any machine, whichever device is named.
DeviceKind decoder_for(DeviceKind asked) {
  try {
    return find_device(asked).kind();
  } catch (const Error& absence) {
    warn_of_handover(absence);
    return DeviceKind::cpu;
  }
}

// With more than one thread, a block is written while the next is decoded.
void copy_out(io::Reader& reader, const std::optional<ByteSwap>& swap, OutputFile& output,
              unsigned threads, DeviceKind device) {
  constexpr size_t kMostBlocks = 64;
  Progress progress("decompressing", reader.size());
  const size_t for_threads = threads == 1 ? 1 : std::min<size_t>(2 * threads, kMostBlocks);
  ReadStep step(kBlockBytes * (device == DeviceKind::cpu ? for_threads : kMostBlocks));
  std::array<io::Room, 2> rooms;
  Workers writer(std::min(threads, 2U));
  for (uint64_t done = 0, turn = 0; done < reader.size(); ++turn) {
    const uint64_t hole = (reader.next_data(done) - done) / kBlockBytes * kBlockBytes;
    done += hole;
    const uint64_t end = std::min(reader.end_of_block(done + step.bytes()), reader.size());
    const MutableBytes block = rooms[turn % 2].take(end - done);
    reader.read(done, block);
    step.adapt(reader, block.size());
    if (swap) swap->apply(done, block);
    done += block.size();
    writer.finish_all();
    writer.add([&output, block, hole] {
      output.append_zeros(hole);
      output.append(block);
    });
    if (threads == 1) writer.finish_all();
    progress.reach(done);
  }
  writer.finish_all();
}

Codec choose_codec(const InputFile& file, const Array& array, std::optional<double> storage) {
  const auto source = [&](uint64_t at, MutableBytes scratch) {
    file.read(array.values.offset + at, scratch, array.swap);
    return Bytes(scratch);
  };
  return choose_stored_codec(array.coding, array.values.bytes, source, storage);
}

struct Written {
  EncodeTotals totals;
  uint64_t stored_bytes = 0;
};

Written write_array(const InputFile& file, const Array& array, io::Storage& storage) {
  io::Writer writer(storage, describe(array));
  const auto write = [&](io::Run run, const Coding& coding) {
    if (run.bytes == 0) return EncodeTotals{};
    Progress progress("compressing", run.bytes);
    return writer.write(run.offset, run.bytes, coding, [&](uint64_t done, MutableBytes scratch) {
      file.read(run.offset + done, scratch, array.swap);
      progress.reach(done);
      return Bytes(scratch);
    });
  };
  // The values go last, so that under ratio:N they leave room for all the rest.
  write({0, array.values.offset}, {});
  write({array.values.end(), file.size() - array.values.end()}, {});
  const EncodeTotals totals = write(array.values, array.coding);
  return {totals, writer.commit()};
}

// The user has never heard of the hidden file.
Error naming_the_output(const Error& error, const std::string& hidden, const std::string& out) {
  std::string message = error.what();
  const size_t at = message.find(hidden);
  if (at != std::string::npos) message.replace(at, hidden.size(), out);
  return {error.cause(), message};
}

}  // namespace

Result compress(const ArrayOptions& options, const std::string& in, const std::string& out) {
  const InputFile file(in);
  Array array = find_array(file, options);
  array.coding.threads = stream_threads(array.coding.threads);
  if (OutputFile::is_stream(out)) {
    throw Error(Cause::io, fmt::format("cannot write {}: the output must be a regular file", out));
  }
  OutputFile output(out, in);
  const Mode& mode = array.coding.mode;
  if (mode.rel > 0) array.coding.range = range_of(file, array);
  array.coding.codec = choose_codec(file, array, options.storage_bytes_per_second);
  Written written;
  try {
    written = write_array(file, array, *io::open_file(output.hidden_path(), io::Access::update));
  } catch (const Error& error) {
    throw naming_the_output(error, output.hidden_path(), out);
  }
  output.commit();

  const double ratio = ratio_of(file.size(), written.stored_bytes);
  if (ratio < mode.ratio) {
    warn(
        fmt::format("the ratio is {:.4g}, not {}: headers, bounds or values that must stay exact "
                    "need more room",
                    ratio, mode.ratio));
  }
  Result result{{{"type", std::string(name_of(array.coding.type))},
                 {"shape", array.coding.shape},
                 {"mode", to_string(mode)},
                 {"device", std::string(name_of(written.totals.device()))},
                 {"raw_bytes", file.size()},
                 {"stored_bytes", written.stored_bytes},
                 {"ratio", ratio},
                 {"largest_bound", written.totals.largest_bound}}};
  if (is_fpga(array.coding.device)) {
    result.fields.push_back({"fpga_bytes", written.totals.offloaded[array.coding.device]});
    result.fields.push_back({"fpga_cycles", FpgaDevice::work().encode_cycles});
  }
  return result;
}

Result decompress(const std::string& in, const std::string& out, unsigned threads,
                  DeviceKind device) {
  const InputFile file(in);
  device = decoder_for(device);
  threads = stream_threads(threads);
  io::Reader reader(file.storage(), threads, device);
  const auto description = read_description(reader);
  OutputFile output(out, in);
  copy_out(reader, description ? description->swap : std::nullopt, output, threads, device);
  output.commit();
  Result result{{{"raw_bytes", reader.size()},
                 {"stored_bytes", file.size()},
                 {"ratio", ratio_of(reader.size(), file.size())}}};
  if (is_fpga(device)) {
    result.fields.push_back({"fpga_bytes", FpgaDevice::work().decoded_bytes});
    result.fields.push_back({"fpga_cycles", FpgaDevice::work().decode_cycles});
  }
  return result;
}

}  // namespace sluice::tools
