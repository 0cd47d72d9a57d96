"""For Spack 1.0 or later. This recipe has not yet been built with Spack."""

from pathlib import Path

from spack.package import EnvironmentModifications, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Sluice(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Makes unmodified MPI jobs send and write fewer bytes, losslessly or within a bound."""

    # Spack clones the checkout that holds this file.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("BSD-3-Clause")
    version("main", branch="main")

    variant("fpga", default=False, description="The FPGA's simulator, and its plugin if XRT is set")
    variant("hdf5", default=True, description="The HDF5 filter and the parallel writer")
    variant("ofi", default=False, description="The libfabric transport")
    variant("ucx", default=False, description="The UCX transport")
    variant("zfp", default=True, description="The zfp codec")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("fmt@9: +pic")
    depends_on("hwloc@2:")
    depends_on("isa-l@2.30:")
    depends_on("mpi@3:")
    depends_on("python@3.10:", type=("build", "run"))
    depends_on("py-numpy@1.21:", type="run")

    depends_on("cmake@3.25:", type="build", when="+cuda")
    depends_on("cuda@12:", when="+cuda")
    depends_on("verilator@5:", type="build", when="+fpga")
    depends_on("hdf5@1.10.3:", when="+hdf5")
    depends_on("libfabric@1.9:", when="+ofi")
    depends_on("ucx@1.13:", when="+ucx")
    depends_on("zfp@1 +shared bsws=64 round=never ~daz ~tight-error", when="+zfp")

    def cmake_args(self) -> list[str]:
        parts = ("cuda", "fpga", "hdf5", "ofi", "ucx", "zfp")
        options = [self.define_from_variant(f"SLUICE_{part.upper()}", part) for part in parts]
        options.append(self.define("SLUICE_MPICC", self.spec["mpi"].mpicc))
        options.append(self.define("CMAKE_INSTALL_LIBDIR", "lib"))
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            options.append(self.define_from_variant("CMAKE_CUDA_ARCHITECTURES", "cuda_arch"))
        return options

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.sluice.python)
        if self.spec.satisfies("+hdf5"):
            env.prepend_path("HDF5_PLUGIN_PATH", self.prefix.lib.hdf5.plugin)
