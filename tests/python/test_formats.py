"""Files of each kind, written and judged by their own libraries."""

import random
import unittest
from unittest import mock

import h5py
import netCDF4
import numpy as np
from harness import Case, field

from sluice.folder.formats import find_variables
from sluice.folder.formats.chunks import ChunkedFile, boxes

BOUND = 0.01
CLASSIC = ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA")
NETCDF_EXACT = ("x", "time", "height", "x_edges", "count", "flag")


def with_gaps(fill, dtype="f4"):
    values = field(dtype=dtype)
    values[2, 5:9] = fill
    return values


def write_netcdf(path, kind, **storage):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.title = "Déjà vu"
        for name, length in (("time", None), ("z", 24), ("y", 40), ("x", 50), ("two", 2), ("n", 3)):
            file.createDimension(name, length)

        def add(name, dimensions, values, fill=None, **attributes):
            options = storage if values.ndim == 3 else {}
            shape = dimensions.split()
            variable = file.createVariable(name, values.dtype, shape, fill_value=fill, **options)
            variable.setncatts(attributes)
            variable.set_auto_maskandscale(False)
            variable[:] = values

        add("x", "x", field((50,)), bounds="x_edges")
        add("x_edges", "x two", field((50, 2)))
        add("time", "time", field((24,), "f8"))
        add("height", "y x", field((40, 50)))
        add("flag", "time n", np.arange(72, dtype="i1").reshape(24, 3))
        add("wind", "time y x", with_gaps(-77.7), fill=-77.7, coordinates="height")
        add("count", "time y x", (field() * 9).astype("i2"))
        add("salt", "z y x", with_gaps(5.55), missing_value=np.float64(5.55))
        add("heat", "time y x", field(dtype="f8"))


def write_hdf5(path, **options):
    with h5py.File(path, "w", **options) as file:
        file.create_dataset("plain", data=with_gaps(3.33), fillvalue=3.33).attrs["note"] = "é"
        file["big"] = field(dtype=">f8")
        file["half"] = field(dtype="f2")
        chunked = {"chunks": (5, 16, 32), "fillvalue": 3.33}
        file.create_dataset("g/chunked", data=with_gaps(3.33), maxshape=(24, None, 50), **chunked)
        filters = {"compression": "gzip", "shuffle": True, "fletcher32": True}
        file.create_dataset("g/zipped", data=with_gaps(3.33, ">f4"), **chunked, **filters)
        file.create_dataset(
            "g/lzf", data=with_gaps(3.33), compression="lzf", shuffle=True, **chunked
        )
        file.create_dataset("rounded", data=field(), scaleoffset=4)
        file.create_dataset("sparse", (10**4, 10**3), "f4", chunks=(10, 10))[0, :5] = 0.123
        file.create_dataset("unwritten", (100,), "f4")
        file.create_dataset("null", dtype="f4")
        file["scalar"], file["empty"] = 0.123, np.zeros((0, 3))
        file["ids"] = np.arange(5000)
        file["scale"] = field((5000,))
        file["scale"].make_scale()
        file["again"], file["soft"] = file["plain"], h5py.SoftLink("/big")


HDF5_LOSSY = {"again", "big", "half", "g/chunked", "g/zipped", "g/lzf"}


class Finding(Case):
    def found(self, name, content):
        (self.folder / name).write_bytes(content)
        return [(v.name, v.type, v.shape) for v in find_variables(self.folder / name)]

    def test_the_absent_chunks_of_a_hugely_sparse_dataset_are_not_walked(self):
        with h5py.File(self.folder / "sparse.h5", "w", libver="latest") as file:
            file.create_dataset("u", (10**9,), "f4", chunks=(1,), maxshape=(None,))[-1] = 0.5
        with mock.patch("sluice.folder.formats.hdf5._stored_chunks", side_effect=self.fail):
            self.assertEqual(find_variables(self.folder / "sparse.h5"), [])

    def test_raw_names(self):
        data = bytes(48)
        self.assertEqual(self.found("air-t.3x4.f32", data), [("air-t", "f32", (3, 4))])
        self.assertEqual(self.found("U_2X3.D64", data), [("U", "f64", (2, 3))])
        self.assertEqual(self.found("w.9x9.bfloat16", data), [("w", "bf16", (24,))])
        self.assertEqual(self.found("odd.f32", data[1:]), [])
        self.assertEqual(self.found("data.bin", data), [])

    def test_a_compressed_file_is_not_taken_for_what_it_holds(self):
        field().tofile(self.folder / "plain.f32")
        self.sluice("compress", self.folder / "plain.f32", self.folder / "small.f32")
        content = (self.folder / "small.f32").read_bytes()
        self.assertEqual(self.found("small.f32", content + bytes(-len(content) % 4)), [])

    def test_classic_netcdf(self):
        for kind in CLASSIC:
            write_netcdf(path := self.folder / kind, kind)
            content, found = path.read_bytes(), {v.name: v for v in find_variables(path)}
            self.assertEqual({n for n, v in found.items() if not v.exact}, {"wind", "salt", "heat"})
            self.assertEqual(found["salt"].fills[0], np.float32(5.55))
            with netCDF4.Dataset(path) as file:
                file.set_auto_mask(False)
                for name, variable in found.items():
                    stored = b"".join(content[at : at + size] for at, size in variable.extents())
                    self.assertEqual(stored, file[name][:].byteswap().tobytes(), name)

    def test_damaged_headers_give_no_ranges_outside_the_file(self):
        write_netcdf(self.folder / "nc", CLASSIC[2])
        np.save(self.folder / "npy.npy", field())
        choose = random.Random(1).randrange
        for name, header in (("nc", 1400), ("npy.npy", 128)):
            content = (self.folder / name).read_bytes()
            self.assertEqual(self.found("cut", content[: len(content) // 2]), [])
            for _ in range(150):
                with (self.folder / "bad").open("wb") as file:
                    file.write(content)
                    file.seek(choose(header))
                    file.write(bytes([choose(256)]))
                for variable in find_variables(self.folder / "bad"):
                    self.assertLessEqual(sum(variable.extents()[-1]), len(content))

    def test_other_files_are_not_followed(self):
        with h5py.File(self.folder / "far.h5", "w") as file:
            file["t"] = field()
        with h5py.File(self.folder / "near.h5", "w") as file:
            file["link"] = h5py.ExternalLink("far.h5", "t")
            layout = h5py.VirtualLayout(field().shape, "f4")
            layout[...] = h5py.VirtualSource("far.h5", "t", field().shape)
            file.create_virtual_dataset("virtual", layout)
            file.create_dataset("outside", data=field(), external=str(self.folder / "outside.bin"))
            file["own"] = field()
        self.assertEqual([v.name for v in find_variables(self.folder / "near.h5")], ["own"])

    def test_blanked_chunks_are_written_back(self):
        for options in ({}, {"libver": "latest"}, {"userblock_size": 1024}):
            write_hdf5(path := self.folder / "t.h5", **options)
            found = find_variables(path)
            self.assertEqual({v.name for v in found if not v.exact}, HDF5_LOSSY)
            chunked = [v for v in found if v.chunk_shape]
            with ChunkedFile(path) as file:
                pieces = [(v.name, *box) for v in chunked for box in boxes(v, 50_000)]
                values = [file.read(*piece) for piece in pieces]
            with path.open("r+b") as file:
                for offset, size in (extent for v in chunked for extent in v.extents()):
                    file.seek(offset)
                    file.write(bytes(size))
            with ChunkedFile(path, writable=True) as file:
                for piece, data in zip(pieces, values, strict=True):
                    file.write(*piece, data.tobytes())
            with h5py.File(path, "r+") as file:
                for name in HDF5_LOSSY - {"big", "half"}:
                    np.testing.assert_array_equal(file[name], with_gaps(3.33))
                file["g/chunked"].resize(44, axis=1)
                self.assertTrue((file["g/chunked"][:, 40:] == np.float32(3.33)).all())


class Packing(Case):
    def setUp(self):
        super().setUp()
        self.before, self.after = self.folder / "before", self.folder / "after"
        self.before.mkdir()

    def round_trip(self, mode=f"abs:{BOUND}"):
        self.sluice("pack", "--mode", mode, self.before, self.folder / "packed")
        self.sluice("unpack", self.folder / "packed", self.after)

    def assert_rounded(self, before, after, name):
        self.assertEqual((before.dtype, before.shape), (after.dtype, after.shape), name)
        self.assertTrue(0 < np.abs(before.astype("c16") - after).max() <= BOUND, name)
        fills = np.abs(before) > 3
        np.testing.assert_array_equal(after[fills], before[fills], name)

    def test_npy(self):
        arrays = {"f": field().T, "big": field(dtype=">f8"), "complex": field(dtype="c8")}
        for name, array in arrays.items():
            np.save(self.before / name, array)
        self.round_trip()
        for name, array in arrays.items():
            self.assert_rounded(array, np.load(self.after / f"{name}.npy"), name)

    def test_netcdf(self):
        for kind in (*CLASSIC, "NETCDF4"):
            write_netcdf(self.before / kind, kind)
        write_netcdf(self.before / "deflated", "NETCDF4_CLASSIC", zlib=True)
        self.round_trip()
        for path in self.before.iterdir():
            with netCDF4.Dataset(path) as old, netCDF4.Dataset(self.after / path.name) as new:
                self.assertEqual((repr(old), old.title), (repr(new), "Déjà vu"))
                for name in old.variables:
                    self.assertEqual(repr(old[name]), repr(new[name]))
                    self.assertEqual(old[name].filters(), new[name].filters())
                for file in (old, new):
                    file.set_auto_mask(False)
                for name in NETCDF_EXACT:
                    self.assertEqual(old[name][:].tobytes(), new[name][:].tobytes(), name)
                for name in ("wind", "salt", "heat"):
                    self.assert_rounded(old[name][:], new[name][:], f"{name} in {path.name}")

    def test_hdf5(self):
        write_hdf5(self.before / "old.h5")
        write_hdf5(self.before / "new.mat", libver="latest", userblock_size=512)
        cut = (self.before / "old.h5").read_bytes()[:300_000]
        (self.before / "cut.h5").write_bytes(cut)
        self.round_trip()
        self.assertEqual((self.after / "cut.h5").read_bytes(), cut)
        for path in ("old.h5", "new.mat"):
            with h5py.File(self.before / path) as old, h5py.File(self.after / path) as new:
                for name in HDF5_LOSSY:
                    self.assert_rounded(old[name][...], new[name][...], name)
                    self.assertEqual(old[name].compression, new[name].compression)
                for name in ("rounded", "unwritten", "scalar", "empty", "ids", "scale"):
                    np.testing.assert_array_equal(old[name][()], new[name][()], name)
                self.assertEqual(new["sparse"][0, 0], np.float32(0.123))
                self.assertEqual(new["plain"].attrs["note"], "é")

    def test_lossless_is_byte_for_byte(self):
        write_hdf5(self.before / "t.h5")
        for kind in (CLASSIC[0], "NETCDF4"):
            write_netcdf(self.before / kind, kind)
        self.round_trip("lossless")
        for path in self.before.iterdir():
            self.assertEqual(path.read_bytes(), (self.after / path.name).read_bytes(), path.name)


if __name__ == "__main__":
    unittest.main()
