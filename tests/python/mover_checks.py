"""What every mover to another site must do."""

import argparse
import random
import sys

import harness

from sluice.errors import SluiceError
from sluice.transfer import routes
from sluice.transfer.mover import Shipment

NAMES = ["a b", 'it\'s "so"', "100%", "%41", "été ☃", "-rf", "$(x);*?[#]", "back\\slash", " ends "]


def options(*words):
    parser = argparse.ArgumentParser()
    routes.add_route_arguments(parser)
    return parser.parse_args([str(word) for word in words])


class MoverChecks:
    """Mixed into a harness.Case that sets self.destination, and has self.words for options."""

    words = ("--remote-python", sys.executable)

    far = "far/l'été 100% sûr"

    @property
    def target(self):
        return self.folder / self.far

    def mover(self, *words):
        mover = routes.open_mover(self.destination, options(*self.words, *words))
        self.addCleanup(mover.close)
        return mover

    def shipment(self, name, size):
        source = self.folder / f"source {name.replace('/', '_')}"
        source.write_bytes(random.Random(name).randbytes(size))
        return Shipment(source, name, size)

    def test_files_of_any_name_and_size_arrive_and_can_be_renamed_and_removed(self):
        mover = self.mover()
        self.assertEqual(mover.list_folder(""), {})
        for _ in range(2):
            mover.make_folders(["", ".a %", ".a %/deep"])
        sizes = [0, 1, 1 << 18, (1 << 20) + 3, 5, 6, 7, 8, 9]
        files = [self.shipment(f".a %/{n}", size) for n, size in zip(NAMES, sizes, strict=True)]
        (self.target / files[1].name).write_text("an older, longer file")
        arrived = []

        def note(one):
            self.assertEqual((self.target / one.name).read_bytes(), one.source.read_bytes())
            arrived.append(one)

        mover.send(files, note)
        self.assertCountEqual(arrived, files)
        listing = dict(zip(NAMES, sizes, strict=True)) | {"deep": None}
        self.assertEqual(mover.list_folder(".a %"), listing)
        self.assertEqual(mover.list_folder(""), {".a %": None})
        (self.target / "final é").write_text("replaced")
        mover.rename([(files[3].name, "final é"), (".a %", "b")])
        self.assertEqual(mover.fetch("final é"), files[3].source.read_bytes())
        (self.target / "b/deep/link").symlink_to(self.folder)
        mover.remove(["absent", "b"])
        self.assertEqual([path.name for path in self.target.iterdir()], ["final é"])
        self.assertTrue(files[0].source.exists())

    def test_a_file_that_cannot_be_written_is_named_and_the_mover_goes_on(self):
        mover = self.mover()
        mover.make_folders([""])
        (self.target / "plain").touch()
        with self.assertRaisesRegex(SluiceError, "plain/x.*Not a directory"):
            mover.send([self.shipment("plain/x", 1 << 20)], self.fail)
        with self.assertRaises(SluiceError):
            mover.rename([("absent", "y"), ("plain", "z")])
        self.assertEqual(mover.list_folder(""), {"plain": 0})

    def transfer_and_check(self, *words, **how):
        import numpy as np

        source, values = self.folder / "source", harness.field()
        source.mkdir()
        np.save(source / "l'été 5%.npy", values)
        (source / "notes é").write_text("exact")
        words = [*self.words, *words, "--mode", "abs:0.01"]
        report = self.report("transfer", source, self.destination, *words, **how)
        self.assertGreater(report["ratio"], 3)
        error = np.abs(np.load(self.target / "l'été 5%.npy") - values).max()
        self.assertTrue(0 < error <= 0.01, error)
        self.assertEqual((self.target / "notes é").read_text(), "exact")
        self.assertEqual(len(list(self.target.iterdir())), 2)
