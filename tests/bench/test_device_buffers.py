"""The benchmarks with their buffers on the emulated GPU, whose memory MPI cannot touch."""

import json

from support import BIN, BUILD, Case

# isort: split
from jobs import parse_columns

EMULATED = BUILD / "tests" / "emulated-gpu"
SIZE = 65536


class DeviceBuffers(Case):
    def test_values_arrive_within_the_bound_and_a_gpu_coded_them(self):
        for name, *places in (
            ["latency", "D", "D"],
            ["latency", "h", "d"],
            ["gather", "-d", "cuda"],
            ["file_write", "-d", "CUDA"],
        ):
            with self.subTest(name, places=places):
                settings = [
                    f"LD_PRELOAD={EMULATED}/libsluice-cuda.so:{EMULATED}/libsluice.so",
                    "SLUICE_POLICY=always",
                    "SLUICE_DEVICE=cuda",
                    "SLUICE_MODE=abs:16",
                    "SLUICE_FILES=*.dat",
                    "SLUICE_FILE_MODE=abs:16",
                    "SLUICE_CODEC=pack",
                    "SLUICE_REPORT=report.json",
                ]
                options = ["-m", f"{SIZE}:{SIZE}", "-i", "1", "-x", "0", "--tolerance", "16"]
                done = self.launch(2, "env", *settings, BIN / f"osu_{name}", *options, *places)
                self.assertGreater(float(parse_columns(done.stdout)[SIZE]["Max Error"]), 1)
                report = json.loads((self.folder / "report.json").read_text())
                self.assertGreaterEqual(report["devices"]["cuda"], SIZE)
                self.assertGreater(report["raw_bytes"], 2 * report["wire_bytes"])
